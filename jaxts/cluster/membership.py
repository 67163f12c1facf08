"""Each cluster's representative and extent, and how typical of its cluster a series is."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from jaxts.represent.compression import Compressed

# In squared distance, where the data set's variance is at most about 1. Identical members would
# otherwise make a stranger of any series that differs in the least.
LEAST_SPREAD = 0.01
# A series this many times as far from the centre as the mean member, squared, is half typical.
HALF_TYPICAL = 3.0


class Extents(NamedTuple):
    """Where the clusters lie."""

    centres: np.ndarray
    spreads: np.ndarray
    """The mean squared distance from its centre at which a new member would lie."""

    medoids: np.ndarray
    """The row of the member nearest to each centre."""


def measure_clusters(
    encoded: Compressed, labels: np.ndarray, rows: np.ndarray, least_spread: float = LEAST_SPREAD
) -> Extents:
    """The clusters of the series in those `rows` of the data set. No label may be left out."""
    sizes = np.bincount(labels)
    centres = cluster_means(encoded.points, labels)
    distances = _distances(encoded, centres[labels])
    sums = np.bincount(labels, distances)
    # One imagined member at the pooled variance gives a lone series a spread.
    pooled = sums.sum() / max(len(labels) - len(sizes), 1)
    spreads = (sums + pooled) / sizes * (1 + 1 / sizes)
    medoids = rows[np.lexsort((distances, labels))[np.cumsum(sizes) - sizes]]
    return Extents(centres, np.maximum(spreads, least_spread), medoids)


def cluster_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of each cluster's points."""
    return averaging(labels, points.dtype) @ points


def cluster_variances(encoded: Compressed, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each cluster's variance, summed over the coordinates. That of a lone point is zero."""
    sizes = np.bincount(labels)
    return (
        np.bincount(labels, _distances(encoded, centres[labels]))
        * (sizes > 1)
        / np.maximum(sizes - 1, 1)
    )


def averaging(labels: np.ndarray, dtype: np.dtype) -> csr_array:
    """The (cluster, point) matrix that takes each cluster's mean."""
    shares = 1 / np.bincount(labels)[labels]
    return csr_array((shares, (labels, np.arange(len(labels)))), dtype=dtype)


def typicality(extents: Extents, encoded: Compressed, labels: np.ndarray) -> np.ndarray:
    """From 1 at the centre of a series' cluster to 0 far outside it."""
    ratios = _distances(encoded, extents.centres[labels]) / extents.spreads[labels]
    return 1 / (1 + (ratios / HALF_TYPICAL) ** 3)


def largest_first(labels: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """The same clusters, numbered from 0 by falling size with no number left out."""
    return np.argsort(np.argsort(-np.bincount(labels, copies), kind="stable"))[labels]


def _distances(encoded: Compressed, centres: np.ndarray) -> np.ndarray:
    return np.sum((encoded.points - centres) ** 2, axis=1) + encoded.residuals
