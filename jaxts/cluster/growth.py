"""SDCTS's rules for placing the next series (eq. 13-15), followed for many thresholds at once."""

import numpy as np


class GrowingClusters:
    """Clusters that take one series at a time, and keep their medoids up to date.

    Each threshold has a lane of its own in every array.
    """

    def __init__(self, n_series: int, thresholds: np.ndarray, dtype: np.dtype) -> None:
        self._thresholds = thresholds
        self._lanes = np.arange(len(thresholds))
        self._n_clusters = np.zeros(len(thresholds), np.intp)
        shape = len(thresholds), n_series
        self._labels = np.full(shape, -1, np.int32)
        self._medoids, self._sizes = np.zeros(shape, np.intp), np.zeros(shape, np.intp)
        # For each series, over its fellow members: the summed similarity and the largest distance.
        self._sums, self._radii = np.zeros(shape), np.zeros(shape, dtype)
        # The labels again, as bins that one bincount fills for all lanes.
        self._bins = np.zeros(shape[::-1], np.intp)

    def result(self, lane: int) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the medoids at one threshold."""
        medoids = self._medoids[lane, : self._n_clusters[lane]]
        return self._labels[lane].astype(np.intp), medoids.copy()

    def add(self, similarities: np.ndarray, distances: np.ndarray) -> None:
        """Place a series, given its comparisons with all earlier ones and, last, with itself."""
        series, lanes = len(similarities) - 1, self._lanes
        clusters = self._choose(similarities[:-1], distances) if series else self._n_clusters.copy()
        self._n_clusters += clusters == self._n_clusters
        self._labels[:, series], self._bins[series] = clusters, clusters * len(lanes) + lanes
        self._sizes[lanes, clusters] = sizes = self._sizes[lanes, clusters] + 1

        # The members of the chosen clusters, lane after lane. The new series ends each lane.
        joined = self._labels[:, : series + 1] == clusters.astype(np.int32)[:, None]
        members = joined.ravel().nonzero()[0] - (lanes * (series + 1)).repeat(sizes)
        cells = members + (lanes * self._labels.shape[1]).repeat(sizes)
        ends = sizes.cumsum()
        starts = ends - sizes

        similarities, distances = similarities.take(members), distances.take(members)
        sums = self._sums.take(cells) + similarities
        radii = np.maximum(self._radii.take(cells), distances)
        sums[ends - 1] = np.add.reduceat(similarities, starts, dtype=float)
        radii[ends - 1] = np.maximum.reduceat(distances, starts)
        self._sums.ravel()[cells], self._radii.ravel()[cells] = sums, radii
        least = (sums == np.minimum.reduceat(sums, starts).repeat(sizes)).nonzero()[0]
        self._medoids[lanes, clusters] = members[least[least.searchsorted(starts)]]

    def _choose(self, similarities: np.ndarray, distances: np.ndarray) -> np.ndarray:
        lanes, most = self._lanes, self._n_clusters.max()
        bins = self._bins[: len(similarities)].ravel()
        weights = similarities.astype(float).repeat(len(lanes))
        sums = np.bincount(bins, weights, most * len(lanes)).reshape(most, -1).T
        unused = self._sizes[:, :most] == 0
        sums[unused] = np.inf
        clusters = sums.argmin(axis=1)
        alike = sums[lanes, clusters] <= self._sizes[lanes, clusters] * self._thresholds
        if alike.all():
            return clusters
        to_centres = np.where(unused, np.inf, distances.take(self._medoids[:, :most]))
        nearest = to_centres.argmin(axis=1)
        within = to_centres[lanes, nearest] <= self._radii[lanes, self._medoids[lanes, nearest]]
        return np.where(alike, clusters, np.where(within, nearest, self._n_clusters))
