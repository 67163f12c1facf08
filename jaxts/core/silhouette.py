"""Silhouettes (Rousseeuw, 1987), from one block of distances at a time."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxts.core.blocks import fold_blocks
from jaxts.core.layout import block_rows
from jaxts.core.products import matmul, squared_distances


@jax.jit
def silhouettes(
    points: Float[Array, "point feature"],
    labels: Int[Array, " point"],
    sizes: Int[Array, " cluster"],
    queries: Int[Array, " query"],
) -> Float[Array, " query"]:
    """The silhouettes of the centred `points` at `queries`. A label of -1 marks padding."""
    clusters = jnp.arange(len(sizes))[None]
    chosen = points[queries]

    def add_distances(sums: Array, block: tuple[Array, Array], start: Array, fresh: Array) -> Array:
        others, their_labels = block
        itself = queries[:, None] == start + jnp.arange(len(others))[None]
        distances = jnp.where(itself, 0, jnp.sqrt(squared_distances(chosen, others)))
        membership = fresh[:, None] & (their_labels[:, None] == clusters)
        return sums + matmul(distances, membership.astype(points.dtype))

    zeros = jnp.zeros((len(queries), len(sizes)), points.dtype)
    sums = fold_blocks(add_distances, zeros, (points, labels), block_rows(len(queries)))
    own = labels[queries][:, None] == clusters
    fellows = jnp.where(own, sizes[None] - 1, sizes[None]).astype(points.dtype)
    means = jnp.where(fellows > 0, sums / fellows, jnp.inf)
    within = jnp.where(own, means, jnp.inf).min(axis=1)
    between = jnp.where(own, jnp.inf, means).min(axis=1)
    # A point alone in its cluster, or at no distance from any other, scores zero.
    return jnp.nan_to_num((between - within) / jnp.maximum(within, between), nan=0)
