"""Groups of points with empty space between them: cut the points finely, and join what touches."""

import numpy as np

from jaxts.cluster.membership import averaging, cluster_variances
from jaxts.represent.compression import Compressed

MOST_CELLS = 128
# Two groups are apart if their centres are, by this many times the sum of their deviations along
# the line between them. The halves of an even spread reach 1.7, those of a bell curve 1.3.
APART = 2.5
# A squared deviation imagined in every group, since a few points show little of their own.
PRIOR_SCATTER = 0.002


def separate_groups(encoded: Compressed, copies: np.ndarray, noises: np.ndarray) -> np.ndarray:
    """Labels for groups that all lie apart.

    Each point stands for `copies` series. Noise has moved it by a squared `noises` at most.
    """
    labels = _cells(encoded.points)
    while True:
        labels = np.unique(labels, return_inverse=True)[1]
        gaps = _gaps(encoded, labels, copies, noises)
        np.fill_diagonal(gaps, np.inf)
        groups, nearest = np.arange(len(gaps)), gaps.argmin(axis=1)
        touching = gaps[groups, nearest] < 1
        if not touching.any():
            return labels
        # A group joins only a larger one, so a stray point cannot bridge two groups.
        ranks = np.bincount(labels).argsort(kind="stable").argsort()
        joined = np.where(touching & (ranks < ranks[nearest]), nearest, groups)
        while (joined != joined[joined]).any():
            joined = joined[joined]
        labels = joined[labels]


def _cells(points: np.ndarray) -> np.ndarray:
    """Cells around leaders, each the point farthest from those before it (Gonzalez, 1985).

    However small a distant group is, it gets a leader.
    """
    columns, norms = np.ascontiguousarray(points.T), np.sum(points**2, axis=1)
    nearest, labels = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
    for cell in range(min(len(points), MOST_CELLS)):
        leader = nearest.argmax()
        distances = norms + (norms[leader] - np.dot(2 * points[leader], columns))
        labels[distances < nearest] = cell
        np.minimum(nearest, distances, out=nearest)
    return labels


def _gaps(
    encoded: Compressed, labels: np.ndarray, copies: np.ndarray, noises: np.ndarray
) -> np.ndarray:
    """For each pair of groups, their distance over the distance that sets them apart."""
    points, sizes = encoded.points, np.bincount(labels)
    mean_of = averaging(labels, points.dtype)
    centres = mean_of @ points
    products = centres @ centres.T
    squared = np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 1e-12)
    along = (points - centres[labels]) @ centres.T
    along -= along[np.arange(len(points)), labels][:, None]
    scatter = mean_of @ np.square(along, out=along) / squared
    deviations = np.sqrt(scatter + PRIOR_SCATTER / np.bincount(labels, copies)[:, None])
    # Series that are closer together than their roughness allows owe that roughness to their shape.
    noise = mean_of @ noises
    noise = np.where(
        sizes > 1, np.minimum(noise, cluster_variances(encoded, labels, centres)), noise
    )
    # Noise alone puts this squared distance between the centres of two samples of one shape.
    blur = noise / sizes
    return np.sqrt(
        squared / ((APART * (deviations + deviations.T)) ** 2 + 2 * (blur[:, None] + blur))
    )
