"""Cluster the landmarks, with or without a number of clusters.

Outlines go to k-means as they are. Other points get a spectral embedding first, since a class is
often a chain of like series whose ends are unlike. All labels stay on the device.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxts.backend.padding import padded_size
from jaxts.backend.precision import matmul, squared_distances
from jaxts.backend.programs import program
from jaxts.backend.stages import Stages
from jaxts.cluster.choice import N_NEIGHBORS, Representation
from jaxts.cluster.graph import Modes, diffuse, neighbor_graph, slow_modes
from jaxts.cluster.kmeans.lloyd import Clustering, lloyd
from jaxts.cluster.kmeans.means import cluster_sums, per_mass
from jaxts.cluster.kmeans.runs import restart_batches, uniform_draws
from jaxts.cluster.ward import N_CELLS, Tree
from jaxts.distances.neighbors import Neighbors
from jaxts.represent.pca import random_start

N_MODES = 48
# More clusters than this are too small for a graph to add anything, and cost it their square.
MOST_SPECTRAL = 128
# Told k, the diffusion ends once the first mode that k clusters do not need has faded by e^-1.5.
FADING, LONGEST_DIFFUSION = 1.5, 16.0
N_RESTARTS, REFINEMENTS = 10, 5
# Candidate resolutions, coarse to fine: the diffusion time, and the least cosine to join.
TIMES = 28 * 2 ** (-np.arange(8) / 2)
LEAST_COSINES = (0.1, 0.15, 0.25, 0.35, 0.45, 0.55, 0.6, 0.65)
# The points that found the clusters, and those whose silhouette judges them.
N_FOUNDERS, N_JUDGED = 400, 1024
# Twice the clusters must raise the silhouette by 11% to be preferred.
PARSIMONY = 0.15


class Partition(NamedTuple):
    """A label for each padded landmark."""

    labels: Any
    """Or batches of k-means runs: see `best_labels`."""

    bound: int
    """All labels are below it. Some may be unused."""


def partition(
    points: Representation,
    n_points: int,
    n_clusters: int | None,
    resolution: float,
    seed: int,
    stages: Stages | None = None,
) -> Partition:
    """That many clusters, or `resolution` times as many as the data suggests.

    `stages` must serve these `points` alone.
    """
    stages = stages or Stages()
    if n_clusters is None:
        found, count = stages.once("count", seed, lambda: _discover(points, n_points, seed))
        n_clusters = max(round(resolution * count), 1)
        if n_clusters == count and found is not None:
            return found
    if n_clusters >= n_points:
        return Partition(
            np.arange(len(points.weights), dtype=np.int32).clip(0, n_points - 1), n_points
        )
    embedded, runs = points.directions, []
    if points.tree is None and n_clusters <= MOST_SPECTRAL:
        embedded = spectral_embedding(points, n_points, n_clusters, seed, stages)
    elif points.tree is not None and n_clusters <= N_CELLS:
        runs = [_from_tree(embedded, points.weights, points.tree, n_clusters, room_for(n_clusters))]
    n_restarts = N_RESTARTS if n_clusters <= MOST_SPECTRAL else 2
    draws = uniform_draws(seed, n_clusters, n_restarts, True, embedded.dtype)
    runs += restart_batches(embedded, points.weights, draws, n_clusters, 300, 0.0)
    return Partition(runs, n_clusters)


@program()
def best_labels(labels: Array | list[Clustering]) -> Int[Array, " landmark"]:
    """The labels themselves, or those of the run of least inertia."""
    if not isinstance(labels, list):
        return labels
    inertias = jnp.concatenate([batch.inertia for batch in labels])
    return jnp.concatenate([batch.labels for batch in labels])[jnp.argmin(inertias)]


def spectral_embedding(
    points: Representation, n_points: int, n_clusters: int, seed: int, stages: Stages | None = None
) -> Array:
    """The points after a diffusion of the length that suits that many clusters."""
    neighbors, weights, start, *graph = _graph_settings(points, n_points, n_clusters, seed)
    # One program does both steps. Other numbers of clusters may need only the second.
    first, (modes, embedded) = (stages or Stages()).once(
        "modes",
        (seed, start.shape, *graph),
        lambda: (n_clusters, _embed(neighbors, weights, start, *graph, n_clusters)),
    )
    return embedded if n_clusters == first else _diffused(modes, n_clusters)


def room_for(n_clusters: int) -> int:
    """Clusters to compile for, so that the number found seldom decides what is compiled."""
    return padded_size(n_clusters - 1, smallest=32)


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


def _discover(points: Representation, n_points: int, seed: int) -> tuple[Partition | None, int]:
    """The clusters that the data suggests, and their number."""
    if points.tree is not None:
        count = min(points.n_suggested, n_points)
        if not points.has_gaps:
            return None, count
        # Other starts might find less inertia by cutting a large group and dropping a small one.
        run = _from_tree(points.directions, points.weights, points.tree, count, room_for(count))
        return Partition([run], count), count
    modes, founders = _founders(*_graph_settings(points, n_points, None, seed))
    grown = [
        assign_sequentially(rows[rows.any(axis=1)], least_cosine)
        for rows, least_cosine in zip(np.asarray(founders), LEAST_COSINES, strict=True)
    ]
    room = room_for(max(map(len, grown)))
    centres = np.full((len(grown), room, founders.shape[2]), np.inf, founders.dtype)
    for padded, own in zip(centres, grown, strict=True):
        padded[: len(own)] = own
    labels, found = _best_resolution(
        points.directions, points.weights, points.neighbors, modes, centres
    )
    return Partition(labels, room), int(found)


def _graph_settings(
    points: Representation, n_points: int, n_clusters: int | None, seed: int
) -> tuple:
    size = n_points // (n_clusters or 4)
    n_modes = min(max(N_MODES, 16 * -(-(n_clusters or 0) // 16) + 16), len(points.weights))
    start = random_start(seed, len(points.weights), n_modes, points.weights.dtype)
    # Large clusters get a wider graph. Small ones get weights that fall off within half their size.
    n_neighbors = N_NEIGHBORS if n_clusters and size >= 4 * N_NEIGHBORS else N_NEIGHBORS // 2
    return points.neighbors, points.weights, start, n_neighbors, min(max(size // 2, 1), 3)


def _modes(
    neighbors: Neighbors, weights: Array, start: Array, n_neighbors: int, rank: Array
) -> tuple:
    nearest = Neighbors(*(part[:, : n_neighbors + 1] for part in neighbors))
    graph = neighbor_graph(nearest, weights > 0, rank)
    return slow_modes(graph, weights > 0, start), graph.weights.sum(axis=0)


@program(static=("n_neighbors",), whole=True)
def _embed(
    neighbors: Neighbors,
    weights: Array,
    start: Array,
    n_neighbors: int,
    rank: Array,
    n_clusters: Array,
) -> tuple[Modes, Array]:
    modes, _ = _modes(neighbors, weights, start, n_neighbors, rank)
    return modes, _diffused(modes, n_clusters)


@program(whole=True)
def _diffused(modes: Modes, n_clusters: Array | int) -> Array:
    rate = jnp.maximum(modes.rates[n_clusters - 1], FADING / LONGEST_DIFFUSION)
    return diffuse(modes, FADING / rate)


@program(static=("n_neighbors",), whole=True)
def _founders(
    neighbors: Neighbors, weights: Array, start: Array, n_neighbors: int, rank: Array
) -> tuple:
    """The modes, and for each resolution the rows to assign: the strongly linked go first."""
    modes, strengths = _modes(neighbors, weights, start, n_neighbors, rank)
    strongest = lax.top_k(strengths[:N_FOUNDERS], min(N_FOUNDERS, len(strengths)))[1]
    # A small group may have no member among them, but it has a mode of its own.
    extremes = jnp.argmax(jnp.abs(modes.vectors), axis=0)
    repeated = jnp.append(jnp.zeros(len(strongest), bool), extremes < N_FOUNDERS)
    rows = jnp.where(repeated[:, None], 0, modes.vectors[jnp.append(strongest, extremes)])
    times = jnp.asarray(TIMES, rows.dtype)
    return modes, jax.vmap(diffuse, (None, 0))(modes._replace(vectors=rows), times)


@program(whole=True)
def _best_resolution(
    points: Array,
    weights: Array,
    neighbors: Neighbors,
    modes: Modes,
    centres: Float[Array, "resolution k mode"],
) -> tuple[Array, Array]:
    """After Lloyd's iteration, the clusters that stand apart best and part fewest neighbours."""
    counts = jnp.isfinite(centres[:, :, 0]).sum(axis=1)

    def refine(candidate: tuple[Array, Array]) -> tuple[Array, Array]:
        time, centres = candidate
        labels = lloyd(diffuse(modes, time), weights, centres, REFINEMENTS).labels
        agree = labels[neighbors.indices[:, 1:4]] == labels[:, None]
        together = matmul(weights, agree.mean(axis=1, dtype=weights.dtype)) / weights.sum()
        some = slice(N_JUDGED)
        silhouette = rough_silhouette(points[some], weights[some], labels[some], len(centres))
        # Where no silhouette is above chance, the neighbours decide.
        return labels, (jnp.maximum(silhouette, 0) + 0.02) * together**4

    labels, merits = lax.map(refine, (jnp.asarray(TIMES, points.dtype), centres))
    best = jnp.argmax(merits * counts**-PARSIMONY)
    return labels[best], counts[best]


def rough_silhouette(points: Array, weights: Array, labels: Array, room: int) -> Float[Array, ""]:
    """The silhouette with root mean square distances, which need no pair of points."""
    columns = jnp.column_stack([jnp.ones_like(weights), jnp.sum(points**2, axis=1), points])
    sums = cluster_sums(weights[:, None] * columns, labels, room)
    sizes, means = sums[:, 0], per_mass(sums[:, 1:], sums[:, 0])
    variances = means[:, 0] - jnp.sum(means[:, 1:] ** 2, axis=1)
    squares = jnp.maximum(squared_distances(points, means[:, 1:]) + variances[None], 1e-12)
    own, size = labels[:, None] == jnp.arange(room)[None], sizes[labels]
    inside = jnp.sqrt(jnp.sum(squares, axis=1, where=own) * size / jnp.maximum(size - 1, 1))
    outside = jnp.sqrt(jnp.where(own | (sizes == 0)[None], jnp.inf, squares).min(axis=1))
    scores = (outside - inside) / jnp.maximum(inside, outside)
    return matmul(weights, jnp.where((size > 1) & jnp.isfinite(outside), scores, 0)) / weights.sum()


@program(static=("room",), whole=True)
def _from_tree(
    points: Array, weights: Array, tree: Tree, n_clusters: Array, room: int
) -> Clustering:
    """Lloyd's iteration from a level of the tree, as a batch of one run."""
    columns = weights[:, None] * jnp.pad(points, ((0, 0), (1, 0)), constant_values=1)
    sums = cluster_sums(columns, tree.cut(n_clusters), room)
    used = jnp.arange(room)[:, None] < n_clusters
    run = lloyd(points, weights, jnp.where(used, per_mass(sums[:, 1:], sums[:, 0]), jnp.inf))
    return jax.tree.map(lambda leaf: leaf[None], run)
