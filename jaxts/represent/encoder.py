"""Fit the shape profile to a sample of the series, and stream the others through it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from jaxts.backend.padding import pad_rows, padded_size, row_mask
from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.backend.resident import joined_for_one, resident
from jaxts.backend.sharing import shared
from jaxts.backend.streaming import join, row_blocks
from jaxts.represent.compression import Compressed, Compression, compress, fit_compression
from jaxts.represent.histograms import segment_features
from jaxts.represent.profile import Bins, balance, choose_bins, describe, shorten
from jaxts.series.canonical import Series
from jaxts.series.landmarks import Landmarks
from jaxts.series.scaler import Scaler, fewest_rows, rows_per_block, standardise, stream

Result = TypeVar("Result")

N_COMPONENTS = 48
OVERSAMPLING = 16
# The most series that the weights and the axes are fitted on.
SAMPLE = 750
BIN_DRAWS = 512
CHUNK = 2**18

_segment_features, _profile = segment_features, describe


class Encoder(NamedTuple):
    """The way from series to the points that are clustered."""

    scaler: Scaler
    bins: Bins | None
    """None if the series' own values are compressed, and not their profile."""

    compression: Compression
    steering: np.ndarray | None = None
    """The linear map that examples have taught, if any."""


@shared
def fit_profile(
    landmarks: Landmarks, n_components: int = N_COMPONENTS
) -> tuple[Encoder, Compressed]:
    """The encoder, and the landmarks' compressed profiles."""
    series, scaler, rows, seed, *_ = landmarks
    bins = _fit_bins(landmarks)
    sample = stream(partial(_describe, bins), scaler, series, rows[:SAMPLE], "Describing")
    weights = balance(sample.var(axis=0).reshape(scaler.n_channels, -1), scaler.length).ravel()
    compression, encoded = compress_sample(sample, weights, n_components, seed)
    encoder = Encoder(scaler, jax.device_get(bins), compression)
    if len(rows) > SAMPLE:
        encoded = join([encoded, encode_series(encoder, series, rows[SAMPLE:])])
    return encoder, encoded


def compress_sample(
    rows: np.ndarray, weights: np.ndarray, n_components: int, seed: int
) -> tuple[Compression, Compressed]:
    """The leading principal components of the weighted `rows`, and the rows along them."""
    size = padded_size(len(rows))
    start = random_start(seed, size, n_components + OVERSAMPLING, rows.dtype)
    padded = pad_rows(rows, size)
    compression = fit_compression(padded, weights, row_mask(len(rows), size), start, n_components)
    compression, (points, residuals) = jax.device_get((compression, compress(padded, compression)))
    return compression, Compressed(points[: len(rows)], residuals[: len(rows)])


@joined_for_one
def encode(encoder: Encoder, values: jax.Array) -> Compressed:
    """The points of a block of standardised series."""
    if values.dtype != encoder.compression.axes.dtype:
        values = values.astype(encoder.compression.axes.dtype)
    rows = value_rows(values) if encoder.bins is None else _describe(encoder.bins, values)
    encoded = compress(rows, encoder.compression)
    if encoder.steering is None:
        return encoded
    return encoded._replace(points=matmul(encoded.points, encoder.steering))


@shared
def encode_series(encoder: Encoder, series: Series, rows: np.ndarray | None = None) -> Compressed:
    """The points of all the series, or of those `rows`."""
    work = partial(encode, on_device(encoder))
    return stream(work, encoder.scaler, series, rows, "Describing")


def in_chunks(work: Callable[[np.ndarray], Result], rows: np.ndarray) -> Result:
    """`work` on as many of the `rows` at a time as the host should hold the points of."""
    return join(work(rows[chunk]) for chunk in row_blocks(len(rows), CHUNK))


@program()
def value_rows(values: jax.Array) -> jax.Array:
    """Each series' values as one row, of bounded length for each channel."""
    return shorten(values).reshape(len(values), -1)


def random_start(seed: int, n_rows: int, width: int, dtype: np.dtype) -> np.ndarray:
    """Where an iteration towards leading eigenvectors starts. More rows only add to it."""
    draws = np.random.default_rng(seed).random((n_rows, width), np.float32)
    return (draws - 0.5).astype(dtype, copy=False)


@resident
def on_device(encoder: Encoder) -> Encoder:
    """What `encode` needs of `encoder`, on the device."""
    return jax.device_put(encoder._replace(scaler=None))  # type: ignore[arg-type]


def _fit_bins(landmarks: Landmarks) -> Bins:
    series, scaler, rows, seed, *_ = landmarks
    sample = rows[: fewest_rows(scaler)]
    values = pad_rows(standardise(scaler, series.take(sample)), rows_per_block(scaler, len(series)))
    rng = np.random.default_rng(seed)
    chosen = rng.integers(len(sample) * scaler.n_channels, size=BIN_DRAWS, dtype=np.int32)
    return choose_bins(values, _segment_features(values), chosen, rng.random(BIN_DRAWS, np.float32))


def _describe(bins: Bins, values: jax.Array) -> Any:
    # Two calls, so that the bins and the profile share one compilation of the feature points.
    return _profile(values, _segment_features(values), bins)
