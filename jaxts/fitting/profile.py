"""Fit the shape profile to a sample of the series, and stream the others through it."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxts.core.compression import Compressed, Compression, compress, fit_compression
from jaxts.core.histograms import segment_features
from jaxts.core.profile import (
    Bins,
    Parts,
    balance,
    channel_rows,
    choose_bins,
    describe,
    flatten,
    shorten,
)
from jaxts.data.canonical import Series
from jaxts.fitting.blocks import row_blocks, run_blocks
from jaxts.fitting.landmarks import Landmarks, Scaler, join, rows_per_block, standardise, stream
from jaxts.fitting.padding import pad_rows, padded_size, row_mask

N_COMPONENTS = 48
# Series that the weights and axes are fitted on, and those that the bins are.
SAMPLE = 1024
BIN_SAMPLE = 128
BIN_DRAWS = 1024
OVERSAMPLING = 16


class Encoder(NamedTuple):
    """The way from series to the points that are clustered."""

    scaler: Scaler
    bins: Bins | None
    """None if the series' own values are compressed, and not their profile."""

    compression: Compression


def fit_profile(
    landmarks: Landmarks, n_components: int = N_COMPONENTS
) -> tuple[Encoder, Compressed]:
    """The encoder, and the landmarks' compressed profiles."""
    series, scaler, rows = landmarks.series, landmarks.scaler, landmarks.rows
    sample, others = rows[:SAMPLE], rows[SAMPLE:]
    size = rows_per_block(scaler, len(rows))
    rng = np.random.default_rng(landmarks.seed)
    bins = _fit_bins(landmarks, size, rng)

    def parts_of(block: slice) -> Parts:
        values = pad_rows(standardise(scaler, series.take(sample[block])), size)
        return jax.block_until_ready(_describe(values, bins))

    blocks = list(run_blocks(parts_of, row_blocks(len(sample), size), "Describing"))
    padded = size * len(blocks)
    start = random_start(rng, padded, n_components + OVERSAMPLING, bins.knots.dtype)
    compression, sampled = _fit_axes(blocks, row_mask(len(sample), padded), start, n_components)
    encoder = Encoder(scaler, bins, compression)
    encoded = [jax.tree.map(lambda leaf: leaf[: len(sample)], jax.device_get(sampled))]
    if len(others):
        encoded += stream(partial(encode, encoder), scaler, series, others, size, "Describing")
    return on_host(encoder), join(encoded)


def compress_sample(
    rows: np.ndarray, weights: np.ndarray, n_components: int, seed: int
) -> tuple[Compression, Compressed]:
    """The leading principal components of the weighted `rows`, and the rows along them."""
    size = padded_size(len(rows))
    start = random_start(np.random.default_rng(seed), size, n_components + OVERSAMPLING, rows.dtype)
    padded = pad_rows(rows, size)
    compression = fit_compression(padded, weights, row_mask(len(rows), size), start, n_components)
    compression, (points, residuals) = jax.device_get((compression, compress(padded, compression)))
    return compression, Compressed(points[: len(rows)], residuals[: len(rows)])


def encode(encoder: Encoder, values: jax.Array) -> Compressed:
    """The points of a block of standardised series."""
    values = values.astype(encoder.compression.axes.dtype)
    if encoder.bins is None:
        return compress(value_rows(values), encoder.compression)
    return _compress_parts(_describe(values, encoder.bins), encoder.compression)


def encode_series(encoder: Encoder, series: Series, rows: np.ndarray | None = None) -> Compressed:
    """The points of all the series, or of those `rows`."""
    rows = np.arange(len(series)) if rows is None else rows
    size = rows_per_block(encoder.scaler, len(rows))
    work = partial(encode, on_device(encoder))
    return join(stream(work, encoder.scaler, series, rows, size, "Describing"))


@jax.jit
def value_rows(values: jax.Array) -> jax.Array:
    """Each series' values as one row, of bounded length for each channel."""
    return shorten(channel_rows(values)).reshape(len(values), -1)


def random_start(rng: np.random.Generator, n_rows: int, width: int, dtype: np.dtype) -> np.ndarray:
    """Where an iteration towards leading eigenvectors starts. More rows only add to it."""
    return (rng.random((n_rows, width), np.float32) - 0.5).astype(dtype, copy=False)


def on_host(encoder: Encoder) -> Encoder:
    """`encoder` with NumPy arrays, to be kept."""
    return Encoder(encoder.scaler, *jax.device_get(encoder[1:]))


def on_device(encoder: Encoder) -> Encoder:
    """`encoder` on the device, so that it is not sent with every block."""
    return Encoder(encoder.scaler, *jax.device_put(encoder[1:]))


def _fit_bins(landmarks: Landmarks, size: int, rng: np.random.Generator) -> Bins:
    scaler = landmarks.scaler
    sample = landmarks.rows[: min(BIN_SAMPLE, rows_per_block(scaler, BIN_SAMPLE), size)]
    rows = _channel_rows(pad_rows(standardise(scaler, landmarks.series.take(sample)), size))
    chosen = rng.integers(len(sample) * scaler.n_channels, size=BIN_DRAWS, dtype=np.int32)
    times = rng.random(BIN_DRAWS, np.float32)
    return choose_bins(rows, segment_features(rows), chosen, times)


def _describe(values: jax.Array, bins: Bins) -> Parts:
    # Two calls, so that the bins and the profile share one compilation of the feature points.
    return describe(values, segment_features(_channel_rows(values)), bins)


_channel_rows = jax.jit(channel_rows)


@partial(jax.jit, static_argnames="n_components")
def _fit_axes(
    blocks: list[Parts], valid: jax.Array, start: jax.Array, n_components: int
) -> tuple[Compression, Compressed]:
    parts = jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *blocks)
    rows = flatten(parts)
    compression = fit_compression(rows, balance(parts, valid), valid, start, n_components)
    return compression, compress(rows, compression)


@jax.jit
def _compress_parts(parts: Parts, compression: Compression) -> Compressed:
    return compress(flatten(parts), compression)
