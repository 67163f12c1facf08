"""Keep the leading principal components of wide rows, and the size of what they leave out."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from jaxts.backend.precision import einsum, matmul
from jaxts.backend.programs import program
from jaxts.represent.pca import principal_axes, unit_columns

POWER_STEPS = 2


class Compression(NamedTuple):
    """`(rows - mean) * weights @ axes`. Axes beyond the rank of the data are zero."""

    mean: Float[Array, " feature"]
    weights: Float[Array, " feature"]
    axes: Float[Array, "feature component"]


class Compressed(NamedTuple):
    """Compressed rows, on the device or on the host."""

    points: Any
    """(row, component)"""

    residuals: Any
    """Each row's squared distance from the span of the axes."""


@program(static=("n_components",))
def fit_compression(
    rows: Float[Array, "row feature"],
    weights: Float[Array, " feature"],
    valid: Bool[Array, " row"],
    start: Float[Array, "row sketch"],
    n_components: int,
) -> Compression:
    """Randomised PCA of the weighted `valid` rows (Halko, Martinsson and Tropp, 2011).

    `start` is random. A few more columns than `n_components` make the last components accurate.
    """
    counted = valid.astype(rows.dtype)
    mean = matmul(counted, rows) / counted.sum()
    centred = (rows - mean[None]) * weights[None] * counted[:, None]

    def power_step(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        basis = jnp.linalg.qr(einsum("rs,rf->sf", state[1], centred).T)[0]
        return basis, matmul(centred, basis)

    start = start[:, : rows.shape[1]]
    unset = jnp.zeros((rows.shape[1], start.shape[1]), rows.dtype)
    basis, sketch = lax.fori_loop(0, POWER_STEPS, power_step, (unset, start))
    axes = unit_columns(matmul(basis, principal_axes(sketch, valid).axes[:, :n_components]))
    return Compression(mean, weights, jnp.pad(axes, ((0, 0), (0, n_components - axes.shape[1]))))


@program()
def compress(rows: Float[Array, "row feature"], compression: Compression) -> Compressed:
    """The coordinates of `rows` along the axes."""
    centred = (rows - compression.mean[None]) * compression.weights[None]
    points = matmul(centred, compression.axes)
    residuals = jnp.sum(centred * centred, axis=1) - jnp.sum(points * points, axis=1)
    return Compressed(points, jnp.maximum(residuals, 0))
