"""Ward's tree over small cells of the points, and how many clusters its levels suggest.

Unlike a neighbour graph it knows how large a difference is, so it can see a group of two, and
finds no structure in a large group's noise.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from jaxts.backend.precision import matmul, squared_distances
from jaxts.cluster.kmeans.means import cluster_sums, per_mass

N_CELLS = 128
# Points have a variance of at most about 1. This much is added to every cluster's, so that the
# least differences between smooth series count for nothing.
LEAST_VARIANCE = 0.005
# The separation of two clusters is their centres' squared distance over the sum of their variances.
# The halves of a round cloud have 1 or 2, and those of an even spread along a line 6.
TOUCHING, APART = 3.5, 7.0
# Clusters are clear from this silhouette on, if this much variance lies between them.
CLEAR, LEAST_BETWEEN = 0.6, 0.1
# Of clear levels, the finest is taken that is apart, or this nearly as well separated as any.
NEARLY_WIDEST = 0.6
# Without gaps, one more cluster must save this much variance for each unit of the points'
# deviation, and never less than the second.
GAIN, LEAST_GAIN = 0.02, 0.003


class Tree(NamedTuple):
    """Level `k - 1` has `k` clusters."""

    cells: Int[Array, " point"]
    levels: Int[Array, "level cell"]
    """Each cell's cluster, named by one of its cells."""

    def cut(self, n_clusters: Array | int) -> Int[Array, " point"]:
        """Labels from 0."""
        level = self.levels[n_clusters - 1]
        return (jnp.cumsum(level == jnp.arange(len(level))) - 1)[level][self.cells]


class Counts(NamedTuple):
    """Numbers of clusters."""

    suggested: Int[Array, ""]
    finest_clear: Int[Array, ""]
    """The most that are clear, or 0."""


class _Clusters(NamedTuple):
    centres: Float[Array, "cell feature"]
    mass: Float[Array, " cell"]
    sizes: Float[Array, " cell"]
    scatter: Float[Array, " cell"]
    names: Int[Array, " cell"]


def ward_tree(
    points: Float[Array, "point feature"], weights: Float[Array, " point"], copies: Array
) -> tuple[Tree, Counts]:
    """The tree of the weighted points, each of which stands for `copies` series."""
    cells = _cells(points, weights)
    n_cells = min(N_CELLS, len(points))
    columns = jnp.column_stack([weights, copies, weights * jnp.sum(points**2, axis=1)])
    sums = cluster_sums(jnp.hstack([columns, weights[:, None] * points]), cells, n_cells)
    mass, centres = sums[:, 0], per_mass(sums[:, 3:], sums[:, 0])
    scatter = jnp.maximum(sums[:, 2] - mass * jnp.sum(centres**2, axis=1), 0)
    start = _Clusters(centres, mass, sums[:, 1], scatter, jnp.arange(n_cells, dtype=jnp.int32))
    _, (levels, inertias, silhouettes, separations) = lax.scan(
        _join, start, length=n_cells, reverse=True
    )

    counts, inertias = jnp.arange(1, n_cells + 1), inertias / mass.sum()
    distinct = (silhouettes > CLEAR) & (inertias[0] - inertias > LEAST_BETWEEN)
    # A smooth spread that is cut finely can have a fair silhouette, but its pieces touch.
    widest = jnp.max(jnp.where(distinct | (separations > APART), separations, 0))
    clear = (distinct & (widest > TOUCHING)) | (separations > APART)
    chosen = clear & (separations >= jnp.minimum(NEARLY_WIDEST * widest, APART))
    price = jnp.maximum(GAIN * jnp.sqrt(inertias[0]), LEAST_GAIN)
    by_gain = jnp.argmin(inertias + price * counts) + 1
    suggested = jnp.where(clear.any(), jnp.max(jnp.where(chosen, counts, 0)), by_gain)
    return Tree(cells, levels), Counts(suggested, jnp.max(jnp.where(clear, counts, 0)))


def _cells(points: Float[Array, "point feature"], weights: Array) -> Int[Array, " point"]:
    """Cells around leaders, each the point farthest from those before it (Gonzalez, 1985).

    However small a distant group is, it gets a leader.
    """
    norms, odds = jnp.sum(points**2, axis=1), jnp.minimum(weights, 1)
    remoteness = jnp.sum((points - matmul(odds / odds.sum(), points)[None]) ** 2, axis=1) + 1

    def add(cell: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        labels, nearest = state
        # The first is farthest from the mean, so that the order of the points has no effect.
        leader = jnp.argmax(odds * jnp.where(cell == 0, remoteness, nearest))
        distances = norms + norms[leader] - 2 * matmul(points, points[leader])
        nearer = distances < nearest
        return jnp.where(nearer, cell, labels), jnp.where(nearer, distances, nearest)

    start = jnp.zeros(len(points), jnp.int32), jnp.full_like(norms, 1e30)
    return lax.fori_loop(jnp.int32(0), jnp.int32(min(N_CELLS, len(points))), add, start)[0]


def _join(clusters: _Clusters, _: None) -> tuple[_Clusters, tuple]:
    """Judge the clusters, then join the two that add least to the inertia."""
    centres, mass, sizes, scatter, names = clusters
    cells = jnp.arange(len(names), dtype=names.dtype)
    alive = names == cells
    pairs = alive[:, None] & alive[None] & (cells[:, None] != cells[None])
    gaps = jnp.where(pairs, squared_distances(centres, centres), jnp.inf)
    judged = names, jnp.sum(scatter, where=alive), *_separation(clusters, alive, gaps)

    reduced = mass[:, None] * mass[None] / jnp.maximum(mass[:, None] + mass[None], 1e-9)
    costs = jnp.where(pairs, gaps * reduced, jnp.inf)
    a = jnp.argmin(costs.min(axis=1)).astype(names.dtype)
    b = jnp.argmin(costs[a]).astype(names.dtype)
    pull = mass[b] / jnp.maximum(mass[a] + mass[b], 1e-9)
    into = cells == a
    return _Clusters(
        jnp.where(into[:, None], centres + pull * (centres[b][None] - centres), centres),
        mass + into * mass[b],
        sizes + into * sizes[b],
        jnp.where(into, scatter + scatter[b] + costs[a, b], scatter),
        jnp.where(names == b, a, names),
    ), judged


def _separation(clusters: _Clusters, alive: Array, gaps: Array) -> tuple[Array, Array]:
    """The silhouette by root mean square distances, and the separation of the closest pair."""
    _, mass, sizes, scatter, _ = clusters
    variances = scatter / jnp.maximum(mass, 1e-9) * sizes / jnp.maximum(sizes - 1, 1)
    variances += LEAST_VARIANCE
    both = variances[:, None] + variances[None]
    nearest, closest = jnp.min(gaps + both, axis=1), jnp.min(gaps / both, axis=1)
    # A lone series shows no spread, and a lone cluster has no rival.
    counted = (sizes > 1) & jnp.isfinite(nearest)
    scores = jnp.where(counted, 1 - jnp.sqrt(2 * variances / nearest), 0)
    silhouette = jnp.sum(mass * scores) / jnp.sum(mass, where=alive)
    return silhouette, jnp.where(alive, jnp.where(counted, closest, 0), jnp.inf).min()
