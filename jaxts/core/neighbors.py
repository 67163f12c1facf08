"""Exact nearest neighbours, a block of queries at a time."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxts.core.blocks import map_blocks
from jaxts.core.layout import block_rows
from jaxts.core.products import einsum

# Fewer rows than this leave the matrix product waiting for memory.
SMALLEST_BLOCK = 256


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
        best, indices = lax.top_k(jnp.where(itself, -jnp.inf, closeness), n_neighbors)
        norms = jnp.sum(block * block, axis=1, keepdims=True)
        return Neighbors(indices, jnp.maximum(norms - 2 * best, 0))

    size = max(block_rows(len(points)), SMALLEST_BLOCK)
    return map_blocks(search, (points if queries is None else queries, own_index), size)
