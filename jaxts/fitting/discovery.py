"""Find how many clusters there are: the paper's sequential rule, at the grain that fits best."""

import numpy as np

from jaxts.core.diffusion import Modes, diffuse
from jaxts.fitting.membership import cluster_means
from jaxts.fitting.sharing import shared

# Each grain is finer than the last: its walk is shorter, and a series must be more alike to join.
N_GRAINS = 6
LONGEST_WALK = 28.0
# The points that found the clusters, and those on which a grain is judged.
N_FOUNDERS = 400
N_JUDGED = 1000
# Twice the clusters must raise the silhouette by 7% to be preferred.
PARSIMONY = 0.1


def walk_length(grain: float) -> float:
    return LONGEST_WALK * 2 ** (-grain / 2)


@shared
def choose_grain(points: np.ndarray, modes: Modes, strengths: np.ndarray) -> int:
    """The grain whose clusters stand apart best among the `points` themselves."""

    def merit(grain: int) -> float:
        diffused = np.asarray(diffuse(modes, walk_length(grain)))[: min(len(points), N_JUDGED)]
        centres = found_clusters(diffused, strengths, grain)
        nearest = np.argmax(diffused @ centres.T - np.sum(centres**2, axis=1) / 2, axis=1)
        labels = np.unique(nearest, return_inverse=True)[1]
        return rough_silhouette(points[:N_JUDGED], labels) * len(centres) ** -PARSIMONY

    return max(range(N_GRAINS), key=merit)


def found_clusters(diffused: np.ndarray, strengths: np.ndarray, grain: float) -> np.ndarray:
    """The centres that sequential assignment gives. Strongly linked points go first."""
    least_cosine = min(max(0.05 + 0.1 * grain, 0.1), 0.9)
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
