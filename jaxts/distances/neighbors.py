"""Exact nearest neighbours, a block of queries at a time."""

from functools import partial, reduce
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxts.backend.blocks import map_blocks
from jaxts.backend.devices import spread_rows
from jaxts.backend.precision import einsum
from jaxts.backend.programs import program
from jaxts.backend.tuning import block_rows, current_tuning

# Fewer queries than this leave the product waiting: for points in the cache, and for more.
SMALLEST_BLOCK, SMALLEST_FROM_MEMORY = 64, 256
GROUP = 8


class Neighbors(NamedTuple):
    """Each query's neighbours, nearest first. Missing ones are at an infinite distance."""

    indices: Int[Array, "query neighbor"]
    squared_distances: Float[Array, "query neighbor"]


@program(static=("n_neighbors",))
def nearest_neighbors(
    points: Float[Array, "point feature"],
    n_neighbors: int,
    valid: Bool[Array, " point"] | None = None,
    queries: Float[Array, "query feature"] | None = None,
) -> Neighbors:
    """The `valid` points nearest to each query, or without queries to each point, itself aside.

    Centre the points first: distances come from inner products.
    """
    # One more feature has the product itself subtract each point's half norm.
    absent = jnp.finfo(points.dtype).max / 4
    half_norms = jnp.sum(points * points, axis=1) / 2
    half_norms = half_norms if valid is None else jnp.where(valid, half_norms, absent)
    lifted = jnp.column_stack([points, -half_norms])

    def search(rows: tuple[Array, Array]) -> Neighbors:
        block, own = rows
        closeness = einsum("qf,pf->qp", jnp.pad(block, ((0, 0), (0, 1)), constant_values=1), lifted)
        if queries is None:
            closeness = closeness.at[jnp.arange(len(block)), own].set(-jnp.inf)
        best, indices = _largest(closeness, n_neighbors)
        distances = jnp.maximum(jnp.sum(block * block, axis=1, keepdims=True) - 2 * best, 0)
        return Neighbors(indices, jnp.where(best > -absent / 2, distances, jnp.inf))

    cached = points.size <= 2 * current_tuning().block_elements
    size = max(block_rows(len(points)), SMALLEST_BLOCK if cached else SMALLEST_FROM_MEMORY)
    asked = points if queries is None else queries
    return spread_rows(partial(map_blocks, search, size=size), (asked, jnp.arange(len(asked))))


def _largest(scores: Float[Array, "query point"], count: int) -> tuple[Array, Array]:
    """`lax.top_k`, over far fewer scores: the best lie in the groups with the best maxima."""
    n_groups = scores.shape[1] // GROUP
    if n_groups < 4 * count:
        return lax.top_k(scores, count)
    grouped = n_groups * GROUP
    maxima = reduce(jnp.maximum, jnp.split(scores[:, :grouped], GROUP, axis=1))
    groups = _largest(maxima, count)[1]
    members = groups[:, :, None] + n_groups * jnp.arange(GROUP, dtype=jnp.int32)[None, None]
    leftover = jnp.arange(grouped, scores.shape[1], dtype=jnp.int32)
    candidates = jnp.hstack(
        [members.reshape(len(scores), -1), jnp.tile(leftover, (len(scores), 1))]
    )
    pick = partial(jnp.take_along_axis, axis=1, mode="promise_in_bounds")
    best, positions = lax.top_k(pick(scores, candidates), count)
    return best, pick(candidates, positions)
