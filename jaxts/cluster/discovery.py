"""Find how many clusters there are: the paper's sequential rule, at the grain that fits best."""

from typing import NamedTuple

import jax
import numpy as np

from jaxts.cluster.diffusion import Modes, diffuse
from jaxts.cluster.membership import cluster_means
from jaxts.distances.neighbors import Neighbors

# Each grain is finer than the last: its walk is shorter, and a series must be more alike to join.
WALKS = 28 * 2 ** (-np.arange(6) / 2)
LEAST_COSINES = (0.1, 0.15, 0.25, 0.35, 0.45, 0.55)
# The points that found the clusters, and those whose silhouette judges them.
N_FOUNDERS = 400
N_JUDGED = 1000
# Twice the clusters must raise the silhouette by 11% to be preferred.
PARSIMONY = 0.15


class Grain(NamedTuple):
    """The clusters after one length of walk."""

    diffused: jax.Array
    centres: np.ndarray
    merit: float


def best_grain(
    points: np.ndarray, neighbors: Neighbors, modes: Modes, strengths: np.ndarray
) -> Grain:
    """The grain whose clusters stand apart best among the `points`, and part fewest neighbours."""

    def grain(walk: float, least_cosine: float) -> Grain:
        padded = diffuse(modes, float(walk))
        diffused = np.asarray(padded)[: len(points)]
        centres = found_clusters(diffused, strengths, least_cosine)
        labels = np.argmax(diffused @ centres.T - np.sum(centres**2, axis=1) / 2, axis=1)
        together = np.mean(labels.take(neighbors.indices[:, 1:4], mode="clip") == labels[:, None])
        judged = np.unique(labels[:N_JUDGED], return_inverse=True)[1]
        silhouette = rough_silhouette(points[:N_JUDGED], judged)
        return Grain(padded, centres, silhouette * together**2 * len(centres) ** -PARSIMONY)

    return max(map(grain, WALKS, LEAST_COSINES), key=lambda each: each.merit)


def found_clusters(diffused: np.ndarray, strengths: np.ndarray, least_cosine: float) -> np.ndarray:
    """The centres that sequential assignment gives. Strongly linked points go first."""
    founders = diffused[np.argsort(-strengths[:N_FOUNDERS], kind="stable")]
    centres = assign_sequentially(founders, least_cosine)
    # A small group may have had no member among the founders.
    strays = diffused[N_FOUNDERS:][np.max(diffused[N_FOUNDERS:] @ centres.T, axis=1) < 0.05]
    return np.vstack([centres, assign_sequentially(strays, least_cosine)])


def assign_sequentially(points: np.ndarray, least_cosine: float) -> np.ndarray:
    """The means of clusters that grow one unit vector at a time.

    As in the paper, a point joins the cluster whose members it is most like, or founds one if it
    is not like enough. Its mean cosine with the members is its product with their mean.
    """
    means, sizes = np.zeros_like(points), [0]
    for point in points:
        cosines = means[: len(sizes)].dot(point)
        cluster = int(cosines.argmax())
        if sizes[0] and cosines[cluster] < least_cosine:
            cluster = len(sizes)
            sizes.append(0)
        sizes[cluster] += 1
        mean = means[cluster]
        mean += (point - mean) / sizes[cluster]
    return means[: len(sizes)]


def rough_silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """The silhouette with root mean square distances, which need no pair of points."""
    sizes, own = np.bincount(labels), (np.arange(len(points)), labels)
    if len(sizes) == 1:
        return 0.0
    norms = np.sum(points**2, axis=1)
    squares = norms[:, None] - 2 * points @ cluster_means(points, labels).T
    squares = np.maximum(squares + np.bincount(labels, norms) / sizes, 1e-12)
    inside = np.sqrt(squares[own] * (sizes / np.maximum(sizes - 1, 1))[labels])
    squares[own] = np.inf
    outside = np.sqrt(squares.min(axis=1))
    return float(np.mean((outside - inside) / np.maximum(inside, outside) * (sizes > 1)[labels]))
