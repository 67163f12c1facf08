"""SDCTS's sequential assignment (eq. 13-15): a host loop over rows that the device computes."""

from typing import NamedTuple

import numpy as np

from jaxts.backend.precision import working_dtype
from jaxts.backend.progress import progress
from jaxts.backend.stages import Stages
from jaxts.backend.streaming import join, run_blocks
from jaxts.distances.aligned import (
    Batch,
    outline_distance,
    pairwise,
    reduce_batches,
    shape_similarity,
)
from jaxts.series.canonical import Series
from jaxts.series.scaling import common_length, unit_range

# The paper's settings.
MAX_ERROR = 0.075
THRESHOLD = 0.225
# The host holds this many rows of comparisons at a time.
HOST_ROWS = 512


class _Clusters(NamedTuple):
    members: np.ndarray
    """(series, time, channel), scaled to [0, 1]."""

    labels: np.ndarray
    medoids: np.ndarray
    max_error: float
    threshold: float


class AlignedModel(_Clusters):
    """The clusters of SDCTS as published. A new series is compared with all their members."""

    def reduced(self) -> list[list[Batch]]:
        """The members cluster by cluster, and the medoids. The model keeps them on the device."""
        if (precision := working_dtype(self.members).name) not in vars(self):
            chosen = np.argsort(self.labels, kind="stable"), self.medoids
            vars(self)[precision] = [_reduce(self.members[rows], self.max_error) for rows in chosen]
        return vars(self)[precision]

    def __getstate__(self) -> None:
        """A pickle holds the fields only."""

    def reduce(self, series: Series) -> list[Batch]:
        """Other series, reduced as the members were."""
        values = _scaled(series, self.members.shape[1])
        return _reduce(values.astype(working_dtype(self.members), copy=False), self.max_error)


def fit_aligned(series: Series, max_error: float, threshold: float, stages: Stages) -> AlignedModel:
    """Cluster the series in their given order. One pass serves all the thresholds of a sweep."""
    thresholds = stages.planned("threshold", threshold)
    members, clusterings = stages.once(
        "sequential", (max_error, thresholds), lambda: _assign(series, max_error, thresholds)
    )
    return AlignedModel(members, *clusterings[threshold].result(), max_error, threshold)


def predict_aligned(model: AlignedModel, series: Series) -> np.ndarray:
    """Each series' most alike cluster or, where none is alike enough, its nearest centre."""
    (members, centres), sizes = model.reduced(), np.bincount(model.labels)

    def decide(batch: Batch) -> np.ndarray:
        rows = pairwise(shape_similarity, [batch], members)
        sums = np.add.reduceat(rows, sizes.cumsum() - sizes, axis=1, dtype=float)
        labels = sums.argmin(axis=1)
        alike = sums.min(axis=1) <= sizes[labels] * model.threshold
        if alike.all():
            return labels
        return np.where(alike, labels, pairwise(outline_distance, [batch], centres).argmin(axis=1))

    return join(run_blocks(decide, model.reduce(series), "Predicting"))


def similarity_to_medoids(model: AlignedModel, series: Series, labels: np.ndarray) -> np.ndarray:
    """Eq. 12 between each series and the medoid of its cluster."""
    centres = model.reduced()[1]

    def own(batch: Batch) -> np.ndarray:
        rows = pairwise(shape_similarity, [batch], centres)
        return rows[np.arange(len(rows)), labels[batch.rows]]

    return join(run_blocks(own, model.reduce(series)))


def similarities_among(series: Series, max_error: float, length: int | None = None) -> np.ndarray:
    """Eq. 12 between all the series, as SDCTS computes it."""
    return pairwise(shape_similarity, _reduce(_scaled(series, length), max_error))


def validity(series: Series, labels: np.ndarray, max_error: float) -> float:
    """SDCTS's index V, for dense `labels` of at least two clusters."""
    batches = _reduce(members := _scaled(series), max_error)
    sums = np.empty(len(series))
    with progress("Scoring", len(batches), "blocks") as bar:
        for batch in batches:
            fellows = labels[batch.rows, None] == labels
            similarities = pairwise(shape_similarity, [batch], batches)
            sums[batch.rows] = (similarities * fellows).sum(axis=1, dtype=float)
            bar.update()
    sizes = np.bincount(labels)
    medoids = np.lexsort((sums, labels))[sizes.cumsum() - sizes]
    centres, closest = _reduce(members[medoids], max_error), np.inf
    for batch in centres:
        similarities = pairwise(shape_similarity, [batch], centres)
        np.fill_diagonal(similarities[:, batch.rows], np.inf)
        closest = min(closest, float(similarities.min()))
    return float(sums[medoids].sum()) / len(series) / closest if closest else np.inf


class _Members:
    """A cluster's series, each with its summed similarity and largest distance to the rest."""

    def __init__(self, dtype: np.dtype) -> None:
        self.size = 0
        self._columns = [np.zeros(4, each) for each in (np.intp, float, dtype)]

    def add(
        self, series: int, total: float, similarities: np.ndarray, distances: np.ndarray
    ) -> tuple[int, float]:
        """Take in a series whose similarities to the members sum to `total`.

        Returns the medoid, and its largest distance.
        """
        if self.size == len(self._columns[0]):
            self._columns = [np.append(column, np.zeros_like(column)) for column in self._columns]
        self.size = size = self.size + 1
        members, sums, radii = self._columns
        members, sums, radii = members[:size], sums[:size], radii[:size]
        members[-1] = series
        sums += similarities.take(members)
        np.maximum(radii, distances := distances.take(members), out=radii)
        sums[-1], radii[-1] = total, distances[distances.argmax()]
        medoid = sums.argmin()
        return members[medoid], radii[medoid]


class GrowingClusters:
    """Clusters that take one series at a time, and keep their medoids up to date."""

    def __init__(self, n_series: int, threshold: float) -> None:
        self._threshold = threshold
        self._clusters: list[_Members] = []
        self._labels, self._medoids = np.zeros((2, n_series), np.intp)
        self._radii = np.zeros(n_series)

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the medoids."""
        return self._labels.copy(), self._medoids[: len(self._clusters)].copy()

    def add(self, series: int, similarities: np.ndarray, distances: np.ndarray) -> None:
        """Place the next series, given its comparisons with itself and all earlier ones."""
        clusters = self._clusters
        sums = np.bincount(self._labels[:series], similarities[:series])
        label = self._choose(sums, distances) if clusters else 0
        if label == len(clusters):
            clusters.append(_Members(distances.dtype))
        total = sums[label] if label < len(sums) else 0
        self._labels[series] = label
        self._medoids[label], self._radii[label] = clusters[label].add(
            series, total, similarities, distances
        )

    def _choose(self, sums: np.ndarray, distances: np.ndarray) -> int:
        """The most alike cluster, or else the nearest one that reaches this far, or a new one."""
        label = int(sums.argmin())
        if sums[label] <= self._clusters[label].size * self._threshold:
            return label
        to_medoids = distances.take(self._medoids[: len(sums)])
        label = int(to_medoids.argmin())
        return label if to_medoids[label] <= self._radii[label] else len(sums)


def _assign(
    series: Series, max_error: float, thresholds: tuple[float, ...]
) -> tuple[np.ndarray, dict[float, GrowingClusters]]:
    batches = _reduce(members := _scaled(series), max_error)
    clusterings = {threshold: GrowingClusters(len(series), threshold) for threshold in thresholds}
    with progress("Assigning", len(series)) as bar:
        for index, batch in enumerate(batches):
            rows = (
                pairwise(measure, [batch], batches[: index + 1])
                for measure in (shape_similarity, outline_distance)
            )
            for own, (similarities, distances) in enumerate(
                zip(*rows, strict=True), batch.rows.start
            ):
                similarities = similarities.astype(float)
                for clusters in clusterings.values():
                    clusters.add(own, similarities, distances)
                bar.update()
    return members, clusterings


def _scaled(series: Series, length: int | None = None) -> np.ndarray:
    """The series as SDCTS compares them: of one length, and each scaled to [0, 1]."""
    return np.asarray(unit_range(series.resampled(length or common_length(series.lengths))))


def _reduce(members: np.ndarray, max_error: float) -> list[Batch]:
    return reduce_batches(members.__getitem__, len(members), max_error, HOST_ROWS)
