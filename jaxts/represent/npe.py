"""Neighborhood preserving embedding (He, Cai, Yan and Zhang, ICCV 2005)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_solve, solve_triangular
from jaxtyping import Array, Bool, Float, Int

from jaxts.backend.blocks import map_blocks
from jaxts.backend.precision import einsum, matmul
from jaxts.backend.programs import program
from jaxts.backend.tuning import block_rows
from jaxts.distances.neighbors import nearest_neighbors
from jaxts.represent.pca import unit_columns


class PreservingAxes(NamedTuple):
    """Unit axes, those along which neighbours best rebuild each point first."""

    axes: Float[Array, "feature component"]
    eigenvalues: Float[Array, " component"]


def rebuilding_weights(
    offsets: Float[Array, "neighbor feature"], found: Bool[Array, " neighbor"], reg: Array | float
) -> Float[Array, " neighbor"]:
    """The weights, summing to 1, that best rebuild a point from neighbours at these `offsets`."""
    offsets = jnp.where(found[:, None], offsets, 0)
    gram = einsum("if,jf->ij", offsets, offsets)
    # Neighbours that all coincide with the point get equal weights.
    trace = jnp.trace(gram)
    # Below this floor, rounding can leave the matrix without a Cholesky factor.
    ridge = jnp.maximum(reg, 16 * jnp.finfo(gram.dtype).eps)
    gram = gram / jnp.where(trace > 0, trace, 1) + ridge * jnp.eye(len(gram), dtype=gram.dtype)
    weights = cho_solve((jnp.linalg.cholesky(gram), True), found.astype(gram.dtype))
    return weights / jnp.where(found.any(), weights.sum(), 1)


@program(static=("n_neighbors",))
def preserving_axes(
    points: Float[Array, "point feature"],
    n_neighbors: int,
    reg: Array | float = 1e-3,
    valid: Bool[Array, " point"] | None = None,
) -> PreservingAxes:
    """Solve `X'MX a = lambda X'X a` for centred points `X`, with `M = (I - W)'(I - W)`.

    `X'MX` is `R'R` for the residuals `R = X - WX`, so no point-by-point matrix is formed.
    The columns of `X` must be independent, as principal components are, or zero. Zero columns
    are padding: they give zero axes with infinite eigenvalues.
    """
    valid = jnp.ones(len(points), bool) if valid is None else valid
    points = jnp.where(valid[:, None], points, 0)
    neighbors = nearest_neighbors(points, n_neighbors, valid)
    found = jnp.isfinite(neighbors.squared_distances) & valid[:, None]

    def residual(point: Array, indices: Int[Array, " neighbor"], found: Array) -> Array:
        offsets = point[None] - points[indices]
        return matmul(rebuilding_weights(offsets, found, reg), offsets)

    rows = points, neighbors.indices, found
    size = block_rows(n_neighbors * max(points.shape[1], n_neighbors))
    residuals = map_blocks(lambda block: jax.vmap(residual)(*block), rows, size)
    return _smallest_ratios(residuals, points)


def _smallest_ratios(
    residuals: Float[Array, "point feature"], points: Float[Array, "point feature"]
) -> PreservingAxes:
    """The generalized eigenproblem, whitened into an ordinary one."""
    norms = jnp.linalg.norm(points, axis=0)
    real = norms > 0
    scales = jnp.where(real, 1 / norms, 0)
    errors, spread = (
        einsum("pf,pg->fg", part * scales[None], part * scales[None])
        for part in (residuals, points)
    )
    padding = jnp.diag((~real).astype(points.dtype))
    factor = jnp.linalg.cholesky(spread + padding)
    whitening = solve_triangular(factor, jnp.eye(len(factor), dtype=points.dtype), lower=True)
    errors = matmul(matmul(whitening, errors), whitening.T)
    # Padding is given an eigenvalue above all real ones.
    eigenvalues, vectors = jnp.linalg.eigh(errors + (1 + 2 * jnp.linalg.norm(errors)) * padding)
    axes = unit_columns(scales[:, None] * matmul(whitening.T, vectors))
    used = jnp.arange(len(real)) < real.sum()
    return PreservingAxes(jnp.where(used[None], axes, 0), jnp.where(used, eigenvalues, jnp.inf))
