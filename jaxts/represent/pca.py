"""Principal components: all of them exactly, or the leading ones of wide rows."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxts.backend.precision import einsum, matmul
from jaxts.backend.programs import program

POWER_STEPS = 2


class PrincipalAxes(NamedTuple):
    """Unit axes by falling variance. Those beyond the data's rank are zero, with no variance."""

    mean: Float[Array, " feature"]
    axes: Float[Array, "feature component"]
    variances: Float[Array, " component"]


@program()
def principal_axes(
    points: Float[Array, "point feature"], valid: Bool[Array, " point"] | None = None
) -> PrincipalAxes:
    """All `min(points.shape)` principal axes of the `valid` points."""
    weights = jnp.ones(len(points), points.dtype) if valid is None else valid.astype(points.dtype)
    mean = matmul(weights, points) / weights.sum()
    centred = (points - mean[None]) * weights[:, None]
    if points.shape[1] <= len(points):
        scatter, axes = jnp.linalg.eigh(einsum("pf,pg->fg", centred, centred))
    else:
        scatter, mixtures = jnp.linalg.eigh(einsum("pf,qf->pq", centred, centred))
        axes = einsum("pf,pc->fc", centred, mixtures)
    # Eigenvalues this far below the largest are rounding error.
    real = scatter > 8 * jnp.finfo(points.dtype).eps * scatter[-1]
    axes = jnp.where(real[None], unit_columns(axes), 0)
    return PrincipalAxes(mean, axes[:, ::-1], jnp.where(real, scatter, 0)[::-1] / weights.sum())


def leading_axes(
    rows: Float[Array, "row feature"],
    real: Float[Array, " row"],
    start: Float[Array, "row sketch"],
    count: int,
) -> Float[Array, "feature component"]:
    """The `real` rows' first singular vectors, by randomised SVD (Halko and others, 2011).

    `start` is random. A few more columns than `count` make the last axes accurate.
    Axes beyond the rank of the rows are zero.
    """

    def power_step(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        basis = jnp.linalg.qr(einsum("rs,rf->sf", state[1], rows).T)[0]
        return basis, matmul(rows, basis) * real[:, None]

    start = start[:, : rows.shape[1]] * real[:, None]
    unset = jnp.zeros((rows.shape[1], start.shape[1]), rows.dtype)
    basis, sketch = lax.fori_loop(0, POWER_STEPS, power_step, (unset, start))
    scatter, mixtures = jnp.linalg.eigh(einsum("ra,rb->ab", sketch, sketch))
    found = scatter > 8 * jnp.finfo(rows.dtype).eps * scatter[-1]
    axes = unit_columns(matmul(basis, jnp.where(found[None], mixtures, 0)[:, ::-1][:, :count]))
    return jnp.pad(axes, ((0, 0), (0, count - axes.shape[1])))


def random_start(seed: int, n_rows: int, width: int, dtype: np.dtype) -> np.ndarray:
    """Where an iteration towards leading eigenvectors starts. More rows only add to it."""
    draws = np.random.default_rng(seed).random((n_rows, width), np.float32)
    return (draws - 0.5).astype(dtype, copy=False)


def components_needed(
    variances: Float[Array, " component"], share: Array | float
) -> Int[Array, ""]:
    """How many leading components hold `share` of the variance."""
    remaining = jnp.cumsum(variances[::-1])[::-1]
    return jnp.sum(remaining > (1 - share) * remaining[0])


def unit_columns(vectors: Float[Array, "feature column"]) -> Float[Array, "feature column"]:
    """Columns of unit length with their largest entry positive, so that backends agree on signs."""
    largest = jnp.take_along_axis(vectors, jnp.argmax(jnp.abs(vectors), axis=0)[None], axis=0)
    lengths = jnp.linalg.norm(vectors, axis=0, keepdims=True)
    return vectors * jnp.sign(largest) / jnp.where(lengths > 0, lengths, 1)


def unit_rows(points: Float[Array, "point feature"]) -> Float[Array, "point feature"]:
    """`points` at length 1. Those at the origin stay there."""
    lengths = jnp.linalg.norm(points, axis=1, keepdims=True)
    return points / jnp.where(lengths > 0, lengths, 1)
