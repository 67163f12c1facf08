"""Barycentres under any metric, for all the clusters of a labelling at once."""

from collections import deque

import numpy as np
from scipy.sparse import csc_array

from jaxts.distances.batch import Batch, as_batch, median_length
from jaxts.distances.metric import Metric, Pull, Slope
from jaxts.distances.pairwise import Pairing, distance_matrix, map_pairs
from jaxts.series.canonical import pack
from jaxts.series.resampling import resample_packed

# A descent ends after so many steps in a row that gain less than the tolerance.
PATIENCE = 5
# The members that `first_centre` tries.
CANDIDATES = 16


def refine(
    metric: Metric,
    series: Batch,
    weights: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    n_steps: int,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Move `centres` (cluster, time, channel) towards the barycentres of their members.

    Also says which clusters' costs still changed by more than the share `tolerance`.
    Series of weight 0 cost nothing.
    """
    members = np.flatnonzero(weights > 0)
    k, length, _ = centres.shape

    def digest(which: np.ndarray, pull: Pull) -> np.ndarray:
        rows = members[which]
        membership = csc_array(
            (weights[rows], labels[rows], np.arange(len(rows) + 1)), (k, len(rows))
        )
        parts = (part[:, :length].reshape(len(rows), -1) for part in pull[1:])
        return membership @ np.column_stack([metric.cost(np.asarray(pull.distances)), *parts])

    def slope_at(centres: np.ndarray) -> Slope:
        pairs = Pairing(centre_batch(centres, series), labels[members], series, members)
        sums = np.sum(list(map_pairs(metric, "pulls", pairs, digest)), axis=0)
        residuals, counts = (part.reshape(centres.shape) for part in np.hsplit(sums[:, 1:], 2))
        return Slope(sums[:, 0], residuals / np.where(counts > 0, counts, np.inf))

    descent, costs = metric.descend(slope_at, centres), deque[np.ndarray](maxlen=PATIENCE + 1)
    for _ in range(n_steps + 1):
        centres, cost = next(descent)
        costs.append(cost)
        moving = np.abs(costs[0] - cost) > tolerance * np.abs(cost)
        if len(costs) > PATIENCE and not moving.any():
            break
    return centres, moving


def first_centre(metric: Metric, series: Batch, weights: np.ndarray) -> np.ndarray:
    """(1, time, channel): the cheapest of the plain mean and some members, near it and far."""
    stretched = as_centres(series.take(np.flatnonzero(weights)), median_length(series.lengths))
    mean = np.average(stretched, axis=0, weights=weights[weights > 0], keepdims=True)
    by_distance = np.argsort(np.square(stretched - mean).sum(axis=(1, 2)))
    candidates = np.concatenate([mean, stretched[by_distance[:: -(-len(stretched) // CANDIDATES)]]])
    costs = metric.cost(distance_matrix(metric, centre_batch(candidates, series), series))
    return candidates[[np.argmin(costs @ weights)]]


def centre_batch(centres: np.ndarray, like: Batch) -> Batch:
    """Centres (cluster, time, channel) at the precision of the series."""
    return as_batch(centres, np.full(len(centres), centres.shape[1]), like.values.dtype)


def as_centres(series: Batch, length: int) -> np.ndarray:
    """The series as float64 (series, time, channel), stretched to one length."""
    return resample_packed(pack(series.restored(), series.lengths), series.lengths, None, length)
