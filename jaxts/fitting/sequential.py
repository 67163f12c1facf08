"""SDCTS's sequential assignment (eq. 13-15): a host loop over rows that the device computes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxts.core.aligned import outline_distance, shape_similarity
from jaxts.data.canonical import Series
from jaxts.fitting.progress import progress
from jaxts.fitting.scaling import common_length, unit_range
from jaxts.fitting.tiles import HOST_ROWS, Batch, compare_rows, reduce_batches


class AlignedModel(NamedTuple):
    """The clusters of SDCTS as published. A new series is compared with all their members."""

    members: np.ndarray
    """(series, time, channel), scaled to [0, 1]."""

    labels: np.ndarray
    medoids: np.ndarray
    max_error: float
    threshold: float


class GrowingClusters:
    """Clusters that take one series at a time, and keep their medoids up to date."""

    def __init__(self, n_series: int, threshold: float) -> None:
        self.threshold = threshold
        self.labels = np.zeros(n_series, np.intp)
        self.n_clusters = 0
        self._medoids = np.zeros(n_series, np.intp)
        self._sizes = np.zeros(n_series, np.intp)
        # For each series, over its fellow members: the summed similarity and the largest distance.
        self._sums = np.zeros(n_series)
        self._radii = np.zeros(n_series)

    @property
    def medoids(self) -> np.ndarray:
        return self._medoids[: self.n_clusters]

    def add(self, similarities: np.ndarray, distances: np.ndarray) -> None:
        """Place the next series, given its comparisons with all earlier ones."""
        series = len(similarities)
        cluster = self._choose(similarities, distances) if series else 0
        self.n_clusters = max(self.n_clusters, cluster + 1)
        self.labels[series] = cluster
        self._sizes[cluster] += 1
        members = np.flatnonzero(self.labels[: series + 1] == cluster)
        fellows = members[:-1]
        similarities, distances = similarities[fellows].astype(float), distances[fellows]
        self._sums[series] = similarities.sum()
        self._radii[series] = distances.max(initial=0)
        self._sums[fellows] += similarities
        self._radii[fellows] = np.maximum(self._radii[fellows], distances)
        self._medoids[cluster] = members[self._sums[members].argmin()]

    def _choose(self, similarities: np.ndarray, distances: np.ndarray) -> int:
        sums = np.bincount(self.labels[: len(similarities)], similarities)
        cluster, alike = most_alike(sums, self._sizes, self.threshold)
        if alike:
            return int(cluster)
        nearest = int(distances[self.medoids].argmin())
        centre = self.medoids[nearest]
        return nearest if distances[centre] <= self._radii[centre] else self.n_clusters


def most_alike(
    sums: np.ndarray, sizes: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """The cluster with the least summed similarity, and whether its mean is within `threshold`."""
    cluster = sums.argmin(axis=-1)
    return cluster, sums.min(axis=-1) <= sizes[cluster] * threshold


def scaled_members(series: Series, length: int | None = None) -> np.ndarray:
    """The series as SDCTS compares them: of one length, and each scaled to [0, 1]."""
    return unit_range(series.resampled(length or common_length(series.lengths)))  # type: ignore


def reduce_members(members: np.ndarray, max_error: float) -> list[Batch]:
    """`members` in batches that the host can hold the rows of."""
    return reduce_batches(members.__getitem__, len(members), max_error, HOST_ROWS)


def fit_aligned(series: Series, max_error: float, threshold: float) -> AlignedModel:
    """Cluster the series in their given order. Memory holds one block of rows at a time."""
    members = scaled_members(series)
    batches = reduce_members(members, max_error)
    clusters = GrowingClusters(len(series), threshold)
    with progress("Assigning", len(series)) as bar:
        for similarities, distances in _earlier_comparisons(batches):
            clusters.add(similarities, distances)
            bar.update()
    return AlignedModel(members, clusters.labels, clusters.medoids.copy(), max_error, threshold)


def _earlier_comparisons(batches: list[Batch]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for index, batch in enumerate(batches):
        similarities = compare_rows(shape_similarity, batch, batches[: index + 1])
        distances = compare_rows(outline_distance, batch, batches[: index + 1])
        for row, series in enumerate(range(batch.rows.start, batch.rows.stop)):
            yield similarities[row, :series], distances[row, :series]


def predict_aligned(model: AlignedModel, series: Series) -> np.ndarray:
    """Each series' most alike cluster or, where none is alike enough, its nearest centre."""
    by_cluster = np.argsort(model.labels, kind="stable")
    sizes = np.bincount(model.labels)
    members = reduce_members(model.members[by_cluster], model.max_error)
    centres = reduce_members(model.members[model.medoids], model.max_error)
    new = scaled_members(series, model.members.shape[1]).astype(members[0].outlines.kept.dtype)
    labels = np.empty(len(series), np.intp)
    with progress("Predicting", len(series)) as bar:
        for batch in reduce_members(new, model.max_error):
            similarities = compare_rows(shape_similarity, batch, members)
            sums = np.add.reduceat(similarities, sizes.cumsum() - sizes, axis=1, dtype=float)
            cluster, alike = most_alike(sums, sizes, model.threshold)
            nearest = compare_rows(outline_distance, batch, centres).argmin(axis=1)
            labels[batch.rows] = np.where(alike, cluster, nearest)
            bar.update(len(cluster))
    return labels
