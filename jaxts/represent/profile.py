"""The shape profile: one vector for each series, in which like shapes lie close together."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxts.backend.devices import spread_rows
from jaxts.represent import histograms, patterns
from jaxts.represent.histograms import N_CELLS, N_WINDOWS, TOLERANCES
from jaxts.represent.words import (
    N_WORDS,
    Dictionaries,
    even_fractions,
    fit_dictionaries,
    unfitted_dictionaries,
    word_shares,
)

# Each part's share of the variance of the summary, which is all of the profile but the words.
SHARES = {"segments": 0.19, "windows": 0.19, "patterns": 0.38, "values": 0.1, "spectrum": 0.14}
N_COUNTS = len(TOLERANCES) * N_CELLS * (1 + N_WINDOWS)
# Values and spectra that are longer are averaged down to this length.
MOST_VALUES = 512
# Steps of a sample of series at which each kind of quantile is taken.
BIN_DRAWS, PATTERN_DRAWS, WORD_DRAWS = 512, 48, 128
# Features are of order 1, so a smaller spread is not a difference between series.
LEAST_SPREAD = 1e-3
# A word that the sample lacks is weighted as if this many of its series had it once.
IMAGINED_WORDS = 2


class Bins(NamedTuple):
    """Where the profile counts, and the quantiles of the data set that it counts against."""

    segment_steps: Int[Array, " step"]
    windows: Float[Array, "step window"]
    knots: Float[Array, "tolerance 4 bin"]
    pattern_steps: Int[Array, " place"]
    pattern_taps: Int[Array, "scale tap"]
    thresholds: Float[Array, "scale kernel"]
    dictionaries: Dictionaries | None = None


def unfitted_bins(length: int, width: int, dtype: Any) -> Bins:
    """The bins' steps and windows for series of that length, and zeros for their quantiles."""
    steps = histograms.histogram_steps(length, width)
    return Bins._make(
        [
            steps,
            histograms.window_weights(steps).astype(dtype),
            np.zeros((len(TOLERANCES), 4, histograms.N_BINS), dtype),
            patterns.pattern_steps(length, width),
            patterns.tap_offsets(length),
            np.zeros(patterns.raised_taps().shape[:2], dtype),
            unfitted_dictionaries(length, width, dtype),
        ]
    )


def reduce_series(
    values: Float[Array, "series channel width"], length: Int[Array, ""], bins: Bins
) -> Float[Array, "series channel tolerance 4 step"]:
    """The features of each channel's segments."""
    rows = values.reshape(-1, values.shape[2])
    features = spread_rows(histograms.segment_features, rows, length, bins.segment_steps)
    return features.reshape(*values.shape[:2], *features.shape[1:])


def fit_bins(
    values: Float[Array, "series channel width"], features: Array, bins: Bins, n_series: Array
) -> Bins:
    """`bins` with their quantiles, from the first `n_series` and what `reduce_series` gave."""
    rows = jnp.arange(BIN_DRAWS, dtype=jnp.int32) % n_series
    channels = (even_fractions(BIN_DRAWS, 3) * values.shape[1]).astype(np.int32)
    times = even_fractions(BIN_DRAWS, 7).astype(np.float32)

    def among(steps: Array) -> Array:
        return (jnp.sum(steps >= 0) * times).astype(jnp.int32)

    sample = features[rows, channels, :, :, among(bins.segment_steps)]
    lines = (rows * values.shape[1] + channels)[:PATTERN_DRAWS]
    steps = bins.pattern_steps[among(bins.pattern_steps)[:PATTERN_DRAWS]]
    assert bins.dictionaries is not None
    return bins._replace(
        knots=histograms.bin_knots(jnp.moveaxis(sample, 0, -1)),
        thresholds=patterns.pattern_thresholds(
            values.reshape(-1, values.shape[2]), bins.pattern_taps, lines, steps
        ),
        dictionaries=fit_dictionaries(
            bins.dictionaries, values, rows[:WORD_DRAWS], times[:WORD_DRAWS]
        ),
    )


def describe(values: Float[Array, "series channel width"], features: Array, bins: Bins) -> tuple:
    """The summary (each channel's histograms, patterns, values and spectrum), and the words."""

    def of_block(block: tuple[Array, Array], bins: Bins) -> tuple:
        values, features = block
        rows, features = (part.reshape(-1, *part.shape[2:]) for part in block)
        counts = histograms.joint_histograms(features, bins.knots, bins.windows)
        shares = patterns.pattern_shares(
            rows, bins.pattern_taps, bins.pattern_steps, bins.thresholds
        )
        amplitudes = shorten(jnp.abs(jnp.fft.rfft(rows)), MOST_VALUES) / rows.shape[1] ** 0.5
        parts = counts.reshape(len(rows), -1), shares, shorten(rows, MOST_VALUES), amplitudes**0.5
        summary = jnp.hstack(parts).reshape(len(values), -1)
        if bins.dictionaries is None:
            return (summary,)
        return summary, word_shares(values, bins.dictionaries)

    return spread_rows(of_block, (values, features), bins)


def n_features(width: int, n_channels: int) -> int:
    """The length of the summary and the words together."""
    curves = sum(_runs(n_values, MOST_VALUES)[0] for n_values in (width, width // 2 + 1))
    return n_channels * (N_COUNTS + patterns.N_PATTERNS + curves) + N_WORDS


def balance(variances: Float[Array, "channel feature"], width: int) -> Float[Array, " feature"]:
    """Weights that give each part of the summary its share of a total variance of 1."""
    n_channels, n_tolerances = len(variances), len(TOLERANCES)
    sizes = N_COUNTS, patterns.N_PATTERNS, _runs(width, MOST_VALUES)[0]
    counts, shares, values, spectrum = jnp.split(variances, np.cumsum(sizes), axis=1)
    counts = counts.reshape(n_channels, n_tolerances, N_CELLS, -1)

    def weigh(name: str, part: Array, pooled: tuple[int, ...]) -> Array:
        spreads = jnp.sqrt(part.mean(axis=pooled, keepdims=True)) + LEAST_SPREAD
        return jnp.broadcast_to((SHARES[name] / part.size) ** 0.5 / spreads, part.shape)

    # Each tolerance counts equally, and so does each pattern, rare or common.
    whole, windows = (
        weigh("segments", counts[..., :1], (0, 2)),
        weigh("windows", counts[..., 1:], (0, 2, 3)),
    )
    weights = [
        jnp.concatenate([whole, windows], axis=3).reshape(n_channels, -1),
        weigh("patterns", shares, (0,)),
        weigh("values", values, (0, 1)),
        weigh("spectrum", spectrum, (0, 1)),
    ]
    return jnp.hstack(weights).ravel()


def balance_words(variances: Float[Array, " word"], bins: Bins, n_series: Array) -> Array:
    """Weights under which each word, rare or common, has the same share of a variance of 1."""
    assert bins.dictionaries is not None
    floor = IMAGINED_WORDS / (n_series * bins.dictionaries.word_starts.shape[1])
    inverse = 1 / (variances + floor)
    return jnp.sqrt(inverse / jnp.maximum(jnp.sum(variances * inverse), 1))


def shorten(values: Float[Array, "*rows time"], most: int) -> Float[Array, "*rows value"]:
    """Means of runs of equal length, at `most` that many. Zeros fill the last run."""
    n_runs, run = _runs(values.shape[-1], most)
    padded = jnp.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, n_runs * run - values.shape[-1])])
    return padded.reshape(*values.shape[:-1], n_runs, run).mean(axis=-1)


def _runs(n_steps: int, most: int) -> tuple[int, int]:
    run = -(-n_steps // most)
    return -(-n_steps // run), run
