"""Tell white noise from shape."""

import jax.numpy as jnp
from jaxtyping import Array, Float


def roughness(values: Float[Array, "series channel time"]) -> Float[Array, " series"]:
    """The variance of each series' noise, from second differences, with jumps left out."""
    if values.shape[2] < 3:
        return jnp.zeros(len(values), values.dtype)
    squares = jnp.diff(values, 2) ** 2 / 6
    calm = squares <= 9 * squares.mean(axis=2, keepdims=True)
    return jnp.where(calm, squares, 0).mean(axis=(1, 2))


def noise_edge(n_rows: int, n_values: int) -> float:
    """The largest share of white noise's variance that one principal component takes.

    This is the upper edge of the law of Marchenko and Pastur (1967).
    """
    return (n_values**-0.5 + max(n_rows - 1, 1) ** -0.5) ** 2
