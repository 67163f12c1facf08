"""From series to short points: the leading principal components of their values or profile."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.backend.streaming import run_blocks
from jaxts.represent import profile
from jaxts.represent.pca import leading_axes, random_start, unit_rows
from jaxts.represent.profile import Bins
from jaxts.series.landmarks import Landmarks
from jaxts.series.scaler import Block, Standardised, standardise

N_COMPONENTS = 48
OVERSAMPLING = 16
# The most series that the profile's weights and axes are fitted on, and that its bins are.
SAMPLE, BIN_SAMPLE = 768, 128
# With one channel and with several: the words' share of each series' profile, and the power of its
# deviation by which a component is divided, so that the first do not drown the rest.
WORD_SHARES, WHITENINGS = (0.8, 0.5), (0.25, 0.5)

Parts = tuple[Array, ...]


class Compression(NamedTuple):
    """`(rows - mean) * weights @ axes`. Axes beyond the rank of the data are zero."""

    mean: Float[Array, " feature"]
    weights: Float[Array, " feature"]
    axes: Float[Array, "feature component"]
    word_share: Float[Array, ""] | None = None


class Encoder(NamedTuple):
    """The way from a block of series to their points, on the device."""

    compression: Compression
    bins: Bins | None = None
    """None if the series' own values are compressed, and not their profile."""

    donors: Float[Array, "donor channel width"] | None = None
    steering: Float[Array, "component component"] | None = None
    """The linear map that examples have taught, if any."""


class Encoded(NamedTuple):
    """Series as points."""

    points: Float[Array, "series component"]
    residuals: Float[Array, " series"]
    """Each one's squared distance from the span of the axes."""

    evidence: Float[Array, " series"]


class View(NamedTuple):
    """Points are clustered along these axes, and at length 1."""

    view_axes: Float[Array, "component direction"]
    view_floor: Float[Array, ""]
    """The squared length at which a point gets only length 1/2, since noise may have made it."""


def encode(encoder: Encoder, block: Block) -> Encoded:
    """The points of a block of series."""
    # A fit and its predictions share the profile's program. A lone series is spared its outputs.
    if encoder.bins is None or len(block.values) == 1:
        return _encode(encoder, block)
    return _describe(encoder, block, np.int32(0))[0]


def fit_profile(
    landmarks: Landmarks, n_components: int = N_COMPONENTS
) -> tuple[Encoder, list[Encoded], View]:
    """The encoder, each block of landmarks encoded, and the view that whitens them."""
    scaler, blocks, n_series = landmarks.scaler, landmarks.blocks, len(landmarks.rows)
    size, dtype = len(blocks[0].values), blocks[0].values.dtype
    bins = profile.unfitted_bins(scaler.alignment.length, scaler.width, dtype)
    n_views = scaler.n_channels * (1 + (scaler.scaling == "both"))
    zeros = np.zeros((profile.n_features(scaler.width, n_views), n_components), dtype)
    share = np.asarray(WORD_SHARES[n_views > 1], dtype)
    unfitted = Encoder(
        Compression._make([zeros[:, 0], zeros[:, 0], zeros, share]), bins, landmarks.donors
    )
    encoder = jax.device_put(unfitted)

    n_blocks, n_sampled = -(-n_series // size), min(-(-SAMPLE // size), len(blocks))
    _, first, bins = _describe(encoder, blocks[0], np.int32(min(n_series, size, BIN_SAMPLE)))
    encoder = encoder._replace(bins=bins)
    others = blocks[1 : min(n_blocks, n_sampled)]
    sample = [first, *_each(lambda block: _describe(encoder, block, np.int32(0))[1], others)]
    sample += sample[-1:] * (n_sampled - len(sample))
    start = random_start(
        landmarks.seed, min(size * n_sampled, SAMPLE), n_components + OVERSAMPLING, dtype
    )
    compression, encoded, whitening = _fit_compression(
        sample, bins, share, n_series, start, scaler.width, n_views
    )
    encoder = encoder._replace(compression=compression)
    encoded += _each(partial(encode, encoder), blocks[n_sampled:n_blocks])
    return encoder, encoded + encoded[-1:] * (len(blocks) - len(encoded)), whitening


def directions_of(points: Float[Array, "series component"], view: View | None) -> Array:
    """What is clustered. Without a view, that is the points as they are."""
    if view is None:
        return points
    along = matmul(points, view.view_axes)
    squares = jnp.sum(along**2, axis=1, keepdims=True)
    return along * jnp.where(squares > 0, jnp.sqrt(squares) / (squares + view.view_floor), 0)


def value_rows(series: Standardised, most: int) -> Float[Array, "series value"]:
    """Each series' values as one row, with at `most` that many for each channel."""
    # Of two views, the shapes are the one in which volume does not count.
    values = series.scaled if series.scaled.shape == series.shapes.shape else series.shapes
    return profile.shorten(values, most).reshape(len(values), -1)


def compress(parts: Parts, evidence: Array, compression: Compression) -> Encoded:
    """The coordinates along the axes, of rows that are given in one part or in two."""
    rows, squares = _weighted(parts, compression.mean, compression.weights, compression.word_share)
    return _along(rows, squares, evidence, compression.axes)


def _along(rows: Array, squares: Array, evidence: Array, axes: Array) -> Encoded:
    points = matmul(rows, axes) * jnp.sqrt(squares)[:, None]
    return Encoded(points, jnp.maximum(squares - jnp.sum(points**2, axis=1), 0), evidence)


def _weighted(
    parts: Parts, mean: Array, weights: Array, word_share: Array | None
) -> tuple[Array, Array]:
    """The rows at length 1, with the same share of each for a part, and their squared lengths."""
    shares: Any = (1.0,) if word_share is None else (1 - word_share, word_share)
    ends = [part.shape[1] for part in parts[:-1]]
    each = zip(parts, shares, jnp.split(mean, ends), jnp.split(weights, ends), strict=True)
    units, total = [], jnp.zeros_like(parts[0][:, 0])
    for part, share, centre, weight in each:
        rows = (part - centre[None]) * weight[None]
        squares = jnp.sum(rows**2, axis=1)
        units.append(rows * jnp.where(squares > 0, jnp.sqrt(share / squares), 0)[:, None])
        total += share * squares
    return jnp.hstack(units), total


def _each(kernel: Any, blocks: list[Block]) -> list:
    return list(
        run_blocks(lambda block: jax.block_until_ready(kernel(block)), blocks, "Describing")
    )


@program(one_core=True, whole=True)
def _encode(encoder: Encoder, block: Block) -> Encoded:
    series, bins = standardise(block, encoder.donors), encoder.bins
    if bins is None:
        parts = (value_rows(series, len(encoder.compression.mean) // block.values.shape[1]),)
    else:
        features = profile.reduce_series(series.scaled, block.length, bins)
        parts = profile.describe(series.scaled, features, bins)
    return _steered(encoder, compress(parts, series.evidence, encoder.compression))


@program(one_core=True, whole=True)
def _describe(encoder: Encoder, block: Block, n_sample: Array) -> tuple[Encoded, tuple, Bins]:
    """The block's points, its profiles, and the bins, refitted to its first `n_sample` if any."""
    series, given = standardise(block, encoder.donors), encoder.bins
    assert given is not None
    features = profile.reduce_series(series.scaled, block.length, given)
    bins = given
    if given.dictionaries is not None:
        refit = partial(profile.fit_bins, series.scaled, features, given, n_sample)
        bins = lax.cond(n_sample > 0, refit, lambda: given)
    parts = profile.describe(series.scaled, features, bins)
    encoded = _steered(encoder, compress(parts, series.evidence, encoder.compression))
    return encoded, (parts, series.evidence), bins


def _steered(encoder: Encoder, encoded: Encoded) -> Encoded:
    if encoder.steering is None:
        return encoded
    return encoded._replace(points=matmul(encoded.points, encoder.steering))


@program(static=("width", "n_views"), whole=True)
def _fit_compression(
    sample: list[tuple],
    bins: Bins,
    share: Array,
    n_series: Array,
    start: Array,
    width: int,
    n_views: int,
) -> tuple[Compression, list[Encoded], View]:
    """The compression for the blocks of a sample, those blocks compressed, and the whitening."""
    parts, evidence = jax.tree.map(lambda *each: jnp.concatenate(each), *sample)
    fitted = tuple(part[: len(start)] for part in parts)
    real = (jnp.arange(len(start)) < n_series).astype(start.dtype)
    shares = real / real.sum()
    means = [jnp.sum(shares[:, None] * part, axis=0) for part in fitted]
    summary, words = (
        jnp.sum(shares[:, None] * (part - mean[None]) ** 2, axis=0)
        for part, mean in zip(fitted, means, strict=True)
    )
    weights = jnp.concatenate(
        [
            profile.balance(summary.reshape(n_views, -1), width),
            profile.balance_words(words, bins, real.sum()),
        ]
    )
    mean = jnp.concatenate(means)
    rows, squares = _weighted(parts, mean, weights, share)
    # At length 1, a strange series cannot claim an axis for itself.
    axes = leading_axes(rows[: len(start)], real, start, start.shape[1] - OVERSAMPLING)
    compression, encoded = (
        Compression(mean, weights, axes, share),
        _along(rows, squares, evidence, axes),
    )
    variances = matmul(shares, unit_rows(encoded.points[: len(start)]) ** 2)
    whitening = jnp.diag(jnp.where(variances > 0, variances ** (-WHITENINGS[n_views > 1] / 2), 0))
    blocks = zip(*(jnp.split(leaf, len(sample)) for leaf in encoded), strict=True)
    return compression, list(map(Encoded._make, blocks)), View(whitening, jnp.zeros((), mean.dtype))
