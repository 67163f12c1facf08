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
    members, clusters = stages.once(
        "sequential", (max_error, thresholds), lambda: _assign(series, max_error, thresholds)
    )
    labels, medoids = clusters.result(thresholds.index(threshold))
    return AlignedModel(members, labels, medoids, max_error, threshold)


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
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    medoids = order[_medoids(sums[order], sizes.cumsum() - sizes, sizes)]
    centres, closest = _reduce(members[medoids], max_error), np.inf
    for batch in centres:
        similarities = pairwise(shape_similarity, [batch], centres)
        np.fill_diagonal(similarities[:, batch.rows], np.inf)
        closest = min(closest, float(similarities.min()))
    return float(sums[medoids].sum()) / len(series) / closest if closest else np.inf


class GrowingClusters:
    """Clusters that take one series at a time, and keep their medoids up to date.

    Many thresholds are followed at once. Each has a row of its own in every array.
    """

    def __init__(self, n_series: int, thresholds: np.ndarray, dtype: np.dtype) -> None:
        self._thresholds = thresholds
        self._rows = np.arange(len(thresholds))
        self._n_clusters = np.zeros(len(thresholds), np.intp)
        shape = len(thresholds), n_series
        self._labels = np.full(shape, -1, np.int32)
        self._medoids, self._sizes = np.zeros(shape, np.intp), np.zeros(shape, np.intp)
        # For each series, over its fellow members: the summed similarity and the largest distance.
        self._sums, self._radii = np.zeros(shape), np.zeros(shape, dtype)
        # The labels again, as bins that one bincount fills for all thresholds.
        self._bins = np.zeros(shape[::-1], np.intp)

    def result(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the medoids at one threshold."""
        medoids = self._medoids[row, : self._n_clusters[row]]
        return self._labels[row].astype(np.intp), medoids.copy()

    def add(self, similarities: np.ndarray, distances: np.ndarray) -> None:
        """Place a series, given its comparisons with all earlier ones and, last, with itself."""
        series, rows = len(similarities) - 1, self._rows
        clusters = self._choose(similarities[:-1], distances) if series else self._n_clusters.copy()
        self._n_clusters += clusters == self._n_clusters
        self._labels[:, series], self._bins[series] = clusters, clusters * len(rows) + rows
        self._sizes[rows, clusters] = sizes = self._sizes[rows, clusters] + 1

        # The members of the chosen clusters, threshold by threshold. The new series ends each.
        joined = self._labels[:, : series + 1] == clusters.astype(np.int32)[:, None]
        members = joined.ravel().nonzero()[0] - (rows * (series + 1)).repeat(sizes)
        cells = members + (rows * self._labels.shape[1]).repeat(sizes)
        ends = sizes.cumsum()
        starts = ends - sizes

        similarities, distances = similarities.take(members), distances.take(members)
        sums = self._sums.take(cells) + similarities
        radii = np.maximum(self._radii.take(cells), distances)
        sums[ends - 1] = np.add.reduceat(similarities, starts, dtype=float)
        radii[ends - 1] = np.maximum.reduceat(distances, starts)
        self._sums.ravel()[cells], self._radii.ravel()[cells] = sums, radii
        self._medoids[rows, clusters] = members[_medoids(sums, starts, sizes)]

    def _choose(self, similarities: np.ndarray, distances: np.ndarray) -> np.ndarray:
        rows, most = self._rows, self._n_clusters.max()
        bins = self._bins[: len(similarities)].ravel()
        weights = similarities.astype(float).repeat(len(rows))
        sums = np.bincount(bins, weights, most * len(rows)).reshape(most, -1).T
        unused = self._sizes[:, :most] == 0
        sums[unused] = np.inf
        clusters = sums.argmin(axis=1)
        alike = sums[rows, clusters] <= self._sizes[rows, clusters] * self._thresholds
        if alike.all():
            return clusters
        to_centres = np.where(unused, np.inf, distances.take(self._medoids[:, :most]))
        nearest = to_centres.argmin(axis=1)
        within = to_centres[rows, nearest] <= self._radii[rows, self._medoids[rows, nearest]]
        return np.where(alike, clusters, np.where(within, nearest, self._n_clusters))


def _assign(
    series: Series, max_error: float, thresholds: tuple[float, ...]
) -> tuple[np.ndarray, GrowingClusters]:
    batches = _reduce(members := _scaled(series), max_error)
    clusters = GrowingClusters(len(series), np.array(thresholds), members.dtype)
    with progress("Assigning", len(series)) as bar:
        for index, batch in enumerate(batches):
            similarities = pairwise(shape_similarity, [batch], batches[: index + 1])
            distances = pairwise(outline_distance, [batch], batches[: index + 1])
            for row, own in enumerate(range(batch.rows.start, batch.rows.stop)):
                clusters.add(similarities[row, : own + 1], distances[row, : own + 1])
            bar.update(len(distances))
    return members, clusters


def _medoids(sums: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Where each cluster, a run of `sums`, first has its least summed dissimilarity."""
    least = (sums == np.minimum.reduceat(sums, starts).repeat(sizes)).nonzero()[0]
    return least[least.searchsorted(starts)]


def _scaled(series: Series, length: int | None = None) -> np.ndarray:
    """The series as SDCTS compares them: of one length, and each scaled to [0, 1]."""
    return np.asarray(unit_range(series.resampled(length or common_length(series.lengths))))


def _reduce(members: np.ndarray, max_error: float) -> list[Batch]:
    return reduce_batches(members.__getitem__, len(members), max_error, HOST_ROWS)
