"""The outline: a series' own curve, along the axes on which the data set stands above its noise.

At length 1 it says when a series is high and when low, whatever its volume or its noise.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxts.backend.precision import einsum, matmul
from jaxts.represent.encoder import N_COMPONENTS, Compression, Encoded, View, compress, value_rows
from jaxts.represent.pca import leading_axes
from jaxts.series.scaler import Standardised

# Longer series are averaged down to this many steps.
MOST_STEPS = 4096
# How far above the largest that noise could give an axis' variance must be.
NOISE_MARGIN = 1.4
# A series whose outline is only this many times as strong as white noise's counts as half flat.
NOISE_FLOOR = 2.5


class Outline(NamedTuple):
    """The principal axes of the standardised series, which are not centred."""

    compression: Compression
    encoded: Encoded
    rank: Int[Array, ""]
    """How many leading axes stand above the noise."""

    view: View
    """Each axis by how much of it is signal."""

    trending: Float[Array, ""]
    """The share of the series that are mostly one rise or fall."""


def fit_outline(
    series: Standardised, length: Int[Array, ""], copies: Float[Array, " series"], start: Array
) -> Outline:
    """The outline of the series that have `copies`. `start` is random."""
    rows, real = value_rows(series, MOST_STEPS), jnp.minimum(copies, 1)
    n_channels, width = series.shapes.shape[1:]
    n_values = (rows.shape[1] * (length / width)).astype(rows.dtype)
    weights = jnp.full(rows.shape[1], n_values**-0.5)
    axes = leading_axes(rows, real, start, N_COMPONENTS)
    compression = Compression(jnp.zeros_like(weights), weights, axes)
    encoded = compress((rows,), series.evidence, compression)

    shares = real / real.sum()
    variances = matmul(shares, encoded.points**2)
    remaining = jnp.cumsum(variances[::-1])[::-1] + matmul(shares, encoded.residuals)
    taken = jnp.arange(N_COMPONENTS)
    # Standardising takes one degree of freedom from each channel.
    edges = NOISE_MARGIN * noise_edge(real.sum() - taken, n_values - n_channels - taken)
    # Noise is what the later axes hold. A few series have no later axes, but they may be smooth,
    # and one that has exact copies is taken to have no noise.
    roughness = _roughness(rows.reshape(len(rows), n_channels, -1), n_values)
    roughness = matmul(jnp.where(copies == 1, shares, 0), roughness)
    noise = jnp.where(real.sum() > N_COMPONENTS, 1e9, edges[0] * roughness)
    noise = jnp.maximum(jnp.minimum(edges * remaining, noise), 1e-5)
    rank = jnp.max(jnp.where(variances > noise, taken + 1, 0))
    # Wiener's filter. One axis alone would leave a direction nothing but its sign.
    clarity = jnp.maximum(1 - noise[rank.clip(0, N_COMPONENTS - 1)] / (variances + 1e-12), 0.3)
    clarity = jnp.where(taken < jnp.maximum(rank, 2), clarity, 0)
    trending = matmul(shares, _is_trend(series.shapes, length))
    view = View(jnp.diag(clarity), NOISE_FLOOR * jnp.sum(clarity**2) / n_values)
    return Outline(compression, encoded, rank, view, trending)


def noise_edge(n_rows: Array, n_values: Array) -> Array:
    """The largest share of white noise's variance that one principal component takes.

    This is the upper edge of the law of Marchenko and Pastur (1967).
    """
    return (jnp.maximum(n_values, 1) ** -0.5 + jnp.maximum(n_rows, 1) ** -0.5) ** 2


def _roughness(values: Float[Array, "series channel time"], n_values: Array) -> Array:
    """The variance of each series' noise, from second differences, with jumps left out."""
    squares = jnp.diff(values, 2).reshape(len(values), -1) ** 2 / 6
    calm = squares <= 9 * squares.sum(axis=1, keepdims=True) / n_values
    return jnp.where(calm, squares, 0).sum(axis=1) / n_values


def _is_trend(shapes: Float[Array, "series channel width"], length: Array) -> Array:
    """1 for a series that has 60% of its variance in the first term of its cosine transform."""
    steps, length = jnp.arange(shapes.shape[2], dtype=shapes.dtype), length.astype(shapes.dtype)
    terms = einsum("sct,t->sc", shapes, jnp.cos(jnp.pi * (steps + 0.5) / length))
    return (2 * jnp.mean(terms**2, axis=1) > 0.6 * length**2).astype(shapes.dtype)
