"""Exact nearest neighbours, a block of queries at a time."""

from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxts.core.blocks import map_blocks
from jaxts.core.layout import block_rows
from jaxts.core.mesh import spread_rows
from jaxts.core.products import einsum

# Fewer rows than this leave the matrix product waiting for memory.
SMALLEST_BLOCK = 256
GROUP = 16


class Neighbors(NamedTuple):
    """Each query's neighbours, nearest first. Missing ones are at an infinite distance."""

    indices: Int[Array, "query neighbor"]
    squared_distances: Float[Array, "query neighbor"]


@partial(jax.jit, static_argnames="n_neighbors")
def nearest_neighbors(
    points: Float[Array, "point feature"],
    n_neighbors: int,
    valid: Bool[Array, " point"] | None = None,
    queries: Float[Array, "query feature"] | None = None,
) -> Neighbors:
    """The `valid` points nearest to each query, or without queries to each point, itself aside.

    Centre the points first: distances come from inner products.
    """
    own_index = jnp.arange(len(points)) if queries is None else jnp.full(len(queries), -1)
    half_norms = jnp.sum(points * points, axis=1) / 2
    if valid is not None:
        half_norms = jnp.where(valid, half_norms, jnp.inf)

    def search(rows: tuple[Array, Array]) -> Neighbors:
        block, own = rows
        closeness = einsum("qf,pf->qp", block, points) - half_norms[None]
        itself = own[:, None] == jnp.arange(len(points))[None]
        best, indices = _largest(jnp.where(itself, -jnp.inf, closeness), n_neighbors)
        norms = jnp.sum(block * block, axis=1, keepdims=True)
        return Neighbors(indices, jnp.maximum(norms - 2 * best, 0))

    size = max(block_rows(len(points)), SMALLEST_BLOCK)
    rows = points if queries is None else queries, own_index
    return spread_rows(partial(map_blocks, search, size=size), rows)


def _largest(scores: Float[Array, "query point"], count: int) -> tuple[Array, Array]:
    """`lax.top_k`, over far fewer scores: the best lie in the groups with the best maxima."""
    n_groups = scores.shape[1] // GROUP
    if n_groups < 4 * count:
        return lax.top_k(scores, count)
    grouped = n_groups * GROUP
    maxima = reduce(jnp.maximum, jnp.split(scores[:, :grouped], GROUP, axis=1))
    groups = lax.top_k(maxima, count)[1]
    members = groups[:, :, None] + n_groups * jnp.arange(GROUP, dtype=jnp.int32)[None, None]
    leftover = jnp.arange(grouped, scores.shape[1], dtype=jnp.int32)
    candidates = jnp.hstack(
        [members.reshape(len(scores), -1), jnp.tile(leftover, (len(scores), 1))]
    )
    pick = partial(jnp.take_along_axis, axis=1, mode="promise_in_bounds")
    best, positions = lax.top_k(pick(scores, candidates), count)
    return best, pick(candidates, positions)
