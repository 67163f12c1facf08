"""The shape profile: one vector for each series, in which like shapes lie close together."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxts.backend.devices import spread_rows
from jaxts.backend.programs import program
from jaxts.represent.histograms import (
    N_CELLS,
    N_WINDOWS,
    TOLERANCES,
    bin_knots,
    joint_histograms,
)
from jaxts.represent.patterns import N_PATTERNS, pattern_shares, pattern_thresholds

# Each part's share of the profile's variance.
SHARDS = {"segments": 0.19, "windows": 0.19, "patterns": 0.38, "values": 0.1, "spectrum": 0.14}
# Values and spectra that are longer are averaged down to this length.
MOST_VALUES = 512
PATTERN_DRAWS = 48
# Features are of order 1, so a smaller spread is not a difference between series.
LEAST_SPREAD = 1e-3


class Bins(NamedTuple):
    """What the profile counts against. They are quantiles of the data set."""

    knots: Float[Array, "tolerance 4 bin"]
    thresholds: Float[Array, "scale kernel"]


@program()
def choose_bins(
    values: Float[Array, "series channel time"],
    features: Float[Array, "series channel tolerance 4 step"],
    chosen: Int[Array, " draw"],
    times: Float[Array, " draw"],
) -> Bins:
    """Bins from a sample of standardised series and their `segment_features`.

    `chosen` counts through the channels of all series, and `times` run from 0 up to 1.
    """
    rows, features = _channel_rows(values), _channel_rows(features)

    def steps(n_steps: int) -> Array:
        return jnp.minimum((times * n_steps).astype(jnp.int32), n_steps - 1)

    sample = jnp.moveaxis(features[chosen, :, :, steps(features.shape[3])], 0, -1)
    places = chosen[:PATTERN_DRAWS], steps(rows.shape[1])[:PATTERN_DRAWS]
    return Bins(bin_knots(sample), pattern_thresholds(rows, *places))


@program(one_core=True)
def describe(
    values: Float[Array, "series channel time"],
    features: Float[Array, "series channel tolerance 4 step"],
    bins: Bins,
) -> Float[Array, "series feature"]:
    """Each channel's histograms, patterns, values and spectrum, before they are weighted."""

    def describe_rows(block: tuple[Array, Array]) -> Array:
        rows, features = block
        histograms = joint_histograms(features, bins.knots).reshape(len(rows), -1)
        amplitudes = shorten(jnp.abs(jnp.fft.rfft(rows))) / rows.shape[1] ** 0.5
        patterns = pattern_shares(rows, bins.thresholds)
        return jnp.hstack([histograms, patterns, shorten(rows), jnp.sqrt(amplitudes)])

    described = spread_rows(describe_rows, (_channel_rows(values), _channel_rows(features)))
    return described.reshape(len(values), -1)


def balance(variances: np.ndarray, n_steps: int) -> np.ndarray:
    """Weights that give each part its share of a total variance of 1.

    `variances` are those of `describe` over the data set, as (channel, feature).
    """
    histograms = np.arange(len(TOLERANCES) * N_CELLS * (1 + N_WINDOWS))
    by_tolerance = histograms.reshape(len(TOLERANCES), N_CELLS, 1 + N_WINDOWS)
    ends = np.cumsum([len(histograms), N_PATTERNS, _runs(n_steps)[0]])
    _, patterns, values, spectrum = np.split(np.arange(variances.shape[1]), ends)
    # (block, column): each block of a part counts equally, so rare patterns as common ones.
    parts = {
        "segments": by_tolerance[:, :, 0],
        "windows": by_tolerance[:, :, 1:].reshape(len(TOLERANCES), -1),
        "patterns": patterns[:, None],
        "values": values[None],
        "spectrum": spectrum[None],
    }
    weights = np.empty_like(variances)
    for name, blocks in parts.items():
        spreads = np.sqrt(variances[:, blocks].mean(axis=(0, 2), keepdims=True)) + LEAST_SPREAD
        weights[:, blocks] = np.sqrt(SHARDS[name] / blocks.size / len(variances)) / spreads
    return weights


def shorten(values: Float[Array, "*rows time"]) -> Float[Array, "*rows value"]:
    """Means of runs of equal length, at most `MOST_VALUES` of them. Zeros fill the last run."""
    n_runs, run = _runs(values.shape[-1])
    padded = jnp.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, n_runs * run - values.shape[-1])])
    return padded.reshape(*values.shape[:-1], n_runs, run).mean(axis=-1)


def _runs(n_steps: int) -> tuple[int, int]:
    run = -(-n_steps // MOST_VALUES)
    return -(-n_steps // run), run


def _channel_rows(array: Array) -> Array:
    return array.reshape(-1, *array.shape[2:])
