"""Principal components, from the smaller of the covariance and the Gram matrix."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxts.backend.precision import einsum, matmul
from jaxts.backend.programs import program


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
