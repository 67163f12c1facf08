"""Cluster points by diffusion on their neighbour graph, with or without a number of clusters."""

from typing import NamedTuple

import jax
import numpy as np

from jaxts.backend.padding import pad_rows, padded_size, row_mask
from jaxts.backend.sharing import shared
from jaxts.cluster.diffusion import Modes, diffuse, slow_modes
from jaxts.cluster.discovery import best_grain
from jaxts.cluster.graph import neighbor_graph
from jaxts.cluster.kmeans.runs import best_kmeans, pad_centres
from jaxts.distances.neighbors import Neighbors
from jaxts.represent.encoder import random_start

N_MODES = 48
# Told k, the walk ends once the first mode that k clusters do not need has faded by e^-1.5.
FADING = 1.5
LONGEST_WALK = 16.0
N_RESTARTS = 10


class Diffusion(NamedTuple):
    """The walk on a graph. It serves any resolution or number of clusters that it has modes for."""

    modes: Modes
    valid: jax.Array
    strengths: np.ndarray
    """The weight of each point's links."""


def cluster_by_diffusion(
    points: np.ndarray, neighbors: Neighbors, n_clusters: int | None, resolution: float, seed: int
) -> np.ndarray:
    """Labels for points, given their `own_neighbors`."""
    if n_clusters is None:
        labels = discover(points, neighbors, fit_diffusion(neighbors, None, seed))
        found = len(np.unique(labels))
        n_clusters = count_at(resolution, found)
        if n_clusters == found:
            return labels
    if n_clusters >= len(points):
        return np.arange(len(points))
    return split_into(fit_diffusion(neighbors, n_clusters, seed), n_clusters, seed)


def count_at(resolution: float, found: int) -> int:
    """The clusters that a resolution asks for, where the data suggests `found`."""
    return max(round(resolution * found), 1)


def fit_diffusion(neighbors: Neighbors, n_clusters: int | None, seed: int) -> Diffusion:
    """A walk that suits that many clusters. Nearby numbers get the same one."""
    n_modes = max(N_MODES, 16 * -(-(n_clusters or 0) // 16) + 16)
    # Half the size of a cluster, where clusters are too small for the usual rank.
    scale_rank = min(max(len(neighbors.indices) // (n_clusters or 4) // 2, 1), 3)
    return _walk(neighbors, n_modes, scale_rank, seed)


@shared
def _walk(neighbors: Neighbors, n_modes: int, scale_rank: int, seed: int) -> Diffusion:
    n_points = len(neighbors.indices)
    size = padded_size(n_points)
    valid = row_mask(n_points, size)
    graph = neighbor_graph(
        jax.tree.map(lambda leaf: pad_rows(leaf, size), neighbors), valid, scale_rank
    )
    start = random_start(seed, size, min(n_modes, size), graph.weights.dtype)
    modes = slow_modes(graph, valid, start)
    return Diffusion(modes, valid, np.asarray(graph.weights).sum(axis=0)[:n_points])


def points_for(diffusion: Diffusion, n_clusters: int) -> jax.Array:
    """The padded points after a walk of the length that suits that many clusters."""
    rate = float(np.asarray(diffusion.modes.rates)[n_clusters - 1])
    return diffuse(diffusion.modes, FADING / max(rate, FADING / LONGEST_WALK))


@shared
def split_into(diffusion: Diffusion, n_clusters: int, seed: int) -> np.ndarray:
    """Labels for that many clusters, by k-means."""
    points = points_for(diffusion, n_clusters)
    run = best_kmeans(points, diffusion.valid, n_clusters, n_init=N_RESTARTS, seed=seed)
    return np.asarray(run.labels)[: len(diffusion.strengths)]


@shared
def discover(points: np.ndarray, neighbors: Neighbors, diffusion: Diffusion) -> np.ndarray:
    """Labels for the clusters that sequential assignment finds, refined by Lloyd's iteration."""
    modes, valid, strengths = diffusion
    diffused, centres, _ = best_grain(points, neighbors, modes, strengths)
    # Room for more, so that the number found seldom decides what is compiled.
    centres = pad_centres(centres, room=32 * (1 + len(centres) // 32))
    run = best_kmeans(diffused, valid, len(centres), init=centres)
    return np.asarray(run.labels)[: len(points)]
