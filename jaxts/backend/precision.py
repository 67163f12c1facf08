"""The working precision, and matrix products that keep it.

JAX's default for products is TF32 on GPUs and bfloat16 on TPUs.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

HostOrDevice = np.ndarray | jax.Array


def is_narrow(values: HostOrDevice) -> bool:
    """Whether `values` are floats that float32 holds exactly."""
    return values.dtype == np.float32 or (
        values.dtype.itemsize < 4 and jnp.issubdtype(values.dtype, jnp.floating)
    )


def working_dtype(values: HostOrDevice) -> np.dtype:
    """Float32, or float64 where `jax_enable_x64` is on and the input is not a narrower float."""
    return np.dtype(np.float32 if is_narrow(values) or not jax.enable_x64.value else np.float64)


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
