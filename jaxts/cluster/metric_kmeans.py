"""k-means under any metric: assign to the nearest centre, then step towards the barycentres."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxts.backend.progress import progress
from jaxts.cluster.medoids import Swaps
from jaxts.cluster.starts import draw_rows, seed_rows
from jaxts.distances.barycenters import as_centres, centre_batch, refine
from jaxts.distances.batch import Batch
from jaxts.distances.dtw import DTW
from jaxts.distances.metric import Metric
from jaxts.distances.pairwise import Pairing, distance_matrix, paired_distances
from jaxts.distances.soft_dtw import SoftDTW

# A lower bound must clear a distance by this share, so that rounding cannot decide a label.
MARGIN = 1e-4


class Limits(NamedTuple):
    """When to stop."""

    max_iter: int
    max_iter_barycenter: int
    tolerance: float
    """The share of the inertia that an iteration must gain."""


class Partition(NamedTuple):
    """Centres (cluster, time, channel), and each series' nearest with its distance."""

    centres: np.ndarray
    labels: np.ndarray
    distances: np.ndarray
    inertia: float
    n_empty: int
    n_iter: int = 0


def best_of(partitions: Iterable[Partition]) -> Partition:
    """The one with the least inertia, among those with the fewest empty clusters."""
    return min(partitions, key=lambda partition: (partition.n_empty, partition.inertia))


def seed_centres(
    metric: Metric,
    series: Batch,
    weights: np.ndarray,
    shape: tuple[int, int],
    init: str,
    rng: np.random.Generator,
) -> np.ndarray:
    """Starting centres of this `shape`, (cluster, time)."""
    # Soft-DTW can be negative, and odds cannot.
    metric = DTW(metric.window) if isinstance(metric, SoftDTW) else metric

    def costs_from(rows: np.ndarray) -> np.ndarray:
        return metric.cost(distance_matrix(metric, series.take(rows), series))

    return as_centres(series.take(seed_rows(costs_from, weights, shape[0], init, rng)), shape[1])


def swap_centre(
    metric: Metric,
    series: Batch,
    weights: np.ndarray,
    centres: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """A start that may leave a local minimum: the cheapest swap of a centre for a series.

    The candidates are drawn as k-means++ draws them (Lattanzi and Sohler 2019).
    """

    def costs_from(centres: np.ndarray) -> np.ndarray:
        return metric.cost(distance_matrix(metric, centre_batch(centres, series), series))

    swaps = Swaps(costs_from(centres), weights)
    rows = draw_rows(weights * (swaps.nearest - swaps.nearest.min()), rng.random(len(centres)))
    candidates, swapped = as_centres(series.take(rows), centres.shape[1]), centres.copy()
    centre, candidate, _ = swaps.best(costs_from(candidates))
    swapped[centre] = candidates[candidate]
    return swapped


def lloyd(
    metric: Metric, series: Batch, weights: np.ndarray, centres: np.ndarray, limits: Limits
) -> Partition:
    """Iterate from `centres`, and return the best partition on the way."""
    table = _Distances(metric, series, centres)

    def assign(centres: np.ndarray) -> Partition:
        labels, distances = table.nearest(centres)
        n_empty = np.count_nonzero(np.bincount(labels, weights, len(centres)) == 0)
        return Partition(centres, labels, distances, metric.cost(distances) @ weights, int(n_empty))

    best = now = assign(centres)
    active, n_iter = np.ones(len(centres), bool), 0
    with progress("Clustering", None, "iterations") as bar:
        while n_iter < limits.max_iter and active.any():
            centres, labels = _refill(metric, series, weights, now)
            active |= _changed(now.labels, labels, len(centres))
            # A cluster that has settled and kept its members needs no more work.
            centres, moving = refine(
                metric, series, weights * active[labels], labels, centres, *limits[1:]
            )
            before, now, n_iter = now, assign(centres), n_iter + 1
            active = moving | _changed(labels, now.labels, len(centres))
            best = best_of([best, now])
            bar.update()
            gain = before.inertia - now.inertia
            if gain <= limits.tolerance * abs(now.inertia) and now.n_empty <= before.n_empty:
                break
    return best._replace(n_iter=n_iter)


def _changed(before: np.ndarray, after: np.ndarray, k: int) -> np.ndarray:
    """The clusters that gained or lost a member."""
    moved = before != after
    return np.bincount(np.append(before[moved], after[moved]), minlength=k) > 0


def _refill(
    metric: Metric, series: Batch, weights: np.ndarray, now: Partition
) -> tuple[np.ndarray, np.ndarray]:
    """Centres and labels, after each empty cluster has taken one of the worst served series."""
    if not now.n_empty:
        return now.centres, now.labels
    centres, labels = now.centres.copy(), now.labels.copy()
    for cluster in np.flatnonzero(np.bincount(labels, weights, len(centres)) == 0):
        sizes = np.bincount(labels, weights > 0)
        spare = (weights > 0) & (sizes[labels] > 1)
        row = int(np.where(spare, metric.cost(now.distances), -np.inf).argmax())
        centres[cluster] = as_centres(series.take([row]), centres.shape[1])[0]
        labels[row] = cluster
    return centres, labels


class _Distances:
    """From each centre to each series: exact, or else a lower bound (Elkan 2003).

    Without the triangle inequality, only the distances to a centre that has not moved are kept.
    """

    def __init__(self, metric: Metric, series: Batch, centres: np.ndarray) -> None:
        self._metric, self._series, self._centres = metric, series, centres
        self._bounds = distance_matrix(metric, centre_batch(centres, series), series)
        self._exact = np.ones(self._bounds.shape, bool)
        self._labels = self._bounds.argmin(axis=0)

    def nearest(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each series' nearest of the new `centres`, and its distance."""
        batch, each = centre_batch(centres, self._series), np.arange(self._series.size)
        moved = np.flatnonzero((centres != self._centres).any(axis=(1, 2)))
        self._exact[moved] = False
        needed = ~self._exact
        if self._metric.triangular() and len(moved):
            old = centre_batch(self._centres, self._series)
            drift = paired_distances(self._metric, Pairing(old, moved, batch, moved))
            self._bounds[moved] -= drift[:, None]
            self._measure(batch, needed & (np.arange(len(centres))[:, None] == self._labels))
            own = self._bounds[self._labels, each]
            detour = distance_matrix(self._metric, batch)[:, self._labels] - own
            np.maximum(self._bounds, detour, out=self._bounds, where=~self._exact)
            needed = ~self._exact & (self._bounds <= own * (1 + MARGIN))
        self._measure(batch, needed)
        self._centres = centres
        self._labels = np.where(self._exact, self._bounds, np.inf).argmin(axis=0)
        return self._labels, self._bounds[self._labels, each]

    def _measure(self, centres: Batch, needed: np.ndarray) -> None:
        # Whole rows go by tiles, which are quicker for each pair.
        if len(whole := np.flatnonzero(needed.mean(axis=1) > 0.7)):
            self._bounds[whole] = distance_matrix(self._metric, centres.take(whole), self._series)
            self._exact[whole] = True
        rows, columns = np.nonzero(needed & ~self._exact)
        pairs = Pairing(centres, rows, self._series, columns)
        self._bounds[rows, columns] = paired_distances(self._metric, pairs)
        self._exact[rows, columns] = True
