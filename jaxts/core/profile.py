"""The shape profile: one vector for each series, in which like shapes lie close together."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxts.core.histograms import bin_knots, joint_histograms
from jaxts.core.patterns import pattern_shares, pattern_thresholds
from jaxts.core.products import einsum

# Values and spectra that are longer are averaged down to this length.
MOST_VALUES = 512
PATTERN_DRAWS = 64
# Features are of order 1, so a smaller spread is not a difference between series.
LEAST_SPREAD = 1e-3


class Bins(NamedTuple):
    """What the profile counts against. They are quantiles of the data set."""

    knots: Float[Array, "4 tolerance bin"]
    thresholds: Float[Array, "scale kernel"]


class Parts(NamedTuple):
    """The parts of a profile. The blocks of a part count equally."""

    segments: Float[Array, "series block feature"]
    """Histograms of segments over the whole series: a block for each tolerance."""

    windows: Float[Array, "series block feature"]
    """The same in each window of time."""

    patterns: Float[Array, "series 1 feature"]
    values: Float[Array, "series 1 feature"]
    spectrum: Float[Array, "series 1 feature"]


# Each part's share of the profile's variance.
SHARES = {"segments": 0.19, "windows": 0.19, "patterns": 0.38, "values": 0.1, "spectrum": 0.14}


def channel_rows(values: Float[Array, "series time channel"]) -> Float[Array, "row time"]:
    """Each channel of each series as a row of its own."""
    return values.swapaxes(1, 2).reshape(-1, values.shape[1])


@jax.jit
def choose_bins(
    rows: Float[Array, "row time"],
    features: Float[Array, "4 row tolerance step"],
    chosen: Int[Array, " draw"],
    times: Float[Array, " draw"],
) -> Bins:
    """Bins from the `chosen` rows and their `segment_features`, at `times` from 0 up to 1."""

    def steps(n_steps: int) -> Array:
        return jnp.minimum((times * n_steps).astype(jnp.int32), n_steps - 1)

    sample = jnp.moveaxis(features[:, chosen, :, steps(features.shape[3])], 0, -1)
    places = chosen[:PATTERN_DRAWS], steps(rows.shape[1])[:PATTERN_DRAWS]
    return Bins(bin_knots(sample), pattern_thresholds(rows, *places))


@jax.jit
def describe(
    values: Float[Array, "series time channel"],
    features: Float[Array, "4 row tolerance step"],
    bins: Bins,
) -> Parts:
    """The parts of each standardised series, given the `segment_features` of its `channel_rows`."""
    n_series, _, n_channels = values.shape
    rows = channel_rows(values)

    def join_channels(part: Array, n_blocks: int = 1) -> Array:
        blocks = part.reshape(n_series, n_channels, n_blocks, -1)
        return blocks.swapaxes(1, 2).reshape(n_series, n_blocks, -1)

    histograms = joint_histograms(features, bins.knots)
    amplitudes = jnp.abs(jnp.fft.rfft(rows))
    return Parts(
        segments=join_channels(histograms[..., 0], histograms.shape[1]),
        windows=join_channels(histograms[..., 1:], histograms.shape[1]),
        patterns=join_channels(pattern_shares(rows, bins.thresholds)),
        values=join_channels(shorten(rows)),
        spectrum=join_channels(jnp.sqrt(shorten(amplitudes) / rows.shape[1] ** 0.5)),
    )


def shorten(rows: Float[Array, "row time"]) -> Float[Array, "row value"]:
    """Means of runs of equal length, at most `MOST_VALUES` of them. Zeros fill the last run."""
    run = -(-rows.shape[1] // MOST_VALUES)
    padded = jnp.pad(rows, ((0, 0), (0, -rows.shape[1] % run)))
    return padded.reshape(len(rows), -1, run).mean(axis=2)


def flatten(parts: Parts) -> Float[Array, "series feature"]:
    """All parts side by side."""
    return jnp.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)


def balance(parts: Parts, valid: Bool[Array, " series"]) -> Float[Array, " feature"]:
    """Weights that give each part its share of a total variance of 1 among the `valid` series."""
    average = valid.astype(parts.values.dtype) / valid.sum().astype(parts.values.dtype)

    def weights(name: str, part: Array) -> Array:
        centred = part - einsum("s,sbf->bf", average, part)[None]
        variances = einsum("s,sbf->bf", average, centred**2)
        # Common and rare patterns count alike; the other features keep their proportions.
        if name != "patterns":
            variances = jnp.broadcast_to(variances.mean(axis=1, keepdims=True), variances.shape)
        share = float(np.sqrt(SHARES[name] / variances.size))
        return share / (jnp.sqrt(variances) + LEAST_SPREAD)[None]

    return flatten(Parts(*map(weights, Parts._fields, parts)))[0]
