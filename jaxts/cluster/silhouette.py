"""The distances behind silhouettes (Rousseeuw, 1987), one block at a time."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxts.backend.blocks import fold_blocks
from jaxts.backend.precision import matmul, squared_distances
from jaxts.backend.programs import program
from jaxts.backend.tuning import block_rows


@program()
def distance_sums(
    points: Float[Array, "point feature"],
    labels: Int[Array, " point"],
    clusters: Int[Array, " cluster"],
    queries: Int[Array, " query"],
) -> Float[Array, "query cluster"]:
    """The summed distances from the centred `points` at `queries` to each cluster's members."""
    chosen = points[queries]

    def add_block(sums: Array, block: tuple[Array, Array], start: Array, fresh: Array) -> Array:
        others, their_labels = block
        itself = queries[:, None] == start + jnp.arange(len(others))[None]
        distances = jnp.where(itself, 0, jnp.sqrt(squared_distances(chosen, others)))
        membership = fresh[:, None] & (their_labels[:, None] == clusters[None])
        return sums + matmul(distances, membership.astype(points.dtype))

    zeros = jnp.zeros((len(queries), len(clusters)), points.dtype)
    return fold_blocks(add_block, zeros, (points, labels), block_rows(len(queries)))
