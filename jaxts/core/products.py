"""Matrix products at full precision. JAX's default is TF32 on GPUs and bfloat16 on TPUs."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float


@jax.jit
def matmul(a: Array, b: Array) -> Array:
    """`a @ b` at the precision of the operands' type."""
    return jnp.matmul(a, b, precision=lax.Precision.HIGHEST)


def einsum(subscripts: str, *operands: Array) -> Array:
    """`jnp.einsum` at the precision of the operands' type."""
    return jnp.einsum(subscripts, *operands, precision=lax.Precision.HIGHEST)


def squared_distances(a: Float[Array, "n d"], b: Float[Array, "m d"]) -> Float[Array, "n m"]:
    """Squared Euclidean distances. Centre the data first: the expansion cancels far from zero."""
    norms = jnp.sum(a * a, axis=1)[:, None] + jnp.sum(b * b, axis=1)[None, :]
    return jnp.maximum(norms - 2 * einsum("nd,md->nm", a, b), 0)
