"""How often short patterns occur in a series, at several time scales.

The kernels, and the share of responses above a threshold, are MiniRocket's (Dempster, Schmidt and
Webb, KDD 2021). They see oscillation and local order, which segments one at a time do not.
"""

from itertools import combinations
from math import comb

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxts.backend.tuning import current_tuning
from jaxts.represent.histograms import spaced_steps

N_TAPS = 9
N_SCALES = 6
N_PATTERNS = N_SCALES * comb(N_TAPS, 3) // 2
# A flat stretch responds with rounding error, which must not count as a pattern.
MARGIN = 1e-3


def raised_taps() -> np.ndarray:
    """(scale, kernel, 3): the taps of weight 2, among six of -1. Scales take alternate halves."""
    kernels = np.array(list(combinations(range(N_TAPS), 3)), np.int32)
    return np.stack([kernels[scale % 2 :: 2] for scale in range(N_SCALES)])


def tap_offsets(n_steps: int) -> np.ndarray:
    """(scale, tap): from neighbouring steps to taps that span the whole series."""
    widest = max((n_steps - 1) // (N_TAPS - 1), 1)
    dilations = (widest ** np.linspace(0, 1, N_SCALES) + 1e-9).astype(np.int32)
    return dilations[:, None] * (np.arange(N_TAPS, dtype=np.int32) - N_TAPS // 2)


def pattern_steps(length: int, width: int) -> np.ndarray:
    """The steps at which patterns are counted."""
    return spaced_steps(length, min(width, max(192, width // 4)))


def pattern_thresholds(
    values: Float[Array, "series time"],
    offsets: Int[Array, "scale tap"],
    rows: Int[Array, " draw"],
    times: Int[Array, " draw"],
) -> Float[Array, "scale kernel"]:
    """A different quantile of each kernel's responses, sampled at `values[rows, times]`."""
    n_steps = values.shape[1]
    steps = offsets[:, :, None] + times[None, None]
    taps = jnp.where((steps >= 0) & (steps < n_steps), values[rows[None, None], steps], 0)
    responses = jnp.sort(_respond(taps))
    # Multiples of the golden ratio fill the range evenly.
    counts = 1 + np.arange(N_PATTERNS).reshape(N_SCALES, -1, 1)
    levels = 0.05 + 0.9 * (counts * (5**0.5 - 1) / 2 % 1)
    ranks = (levels * len(rows)).astype(np.int32)
    return jnp.take_along_axis(responses, ranks, axis=2)[..., 0] + MARGIN


def pattern_shares(
    values: Float[Array, "series time"],
    offsets: Int[Array, "scale tap"],
    steps: Int[Array, " step"],
    thresholds: Float[Array, "scale kernel"],
) -> Float[Array, "series pattern"]:
    """The share of `steps` at which each kernel's response exceeds its threshold."""
    n_series, n_steps = values.shape
    reach = int(tap_offsets(n_steps).max())
    padded = jnp.pad(values.T, ((reach, reach), (0, 0)))

    def exceeds(time: Array) -> Array:
        taps = padded.at[time + reach + offsets].get(mode="promise_in_bounds")
        return ((_respond(taps) > thresholds[:, :, None]) & (time >= 0)).astype(values.dtype)

    count = jnp.sum(steps >= 0)
    if current_tuning().cheap_loops:
        none = jnp.zeros((*thresholds.shape, n_series), values.dtype)
        counts = lax.fori_loop(0, count, lambda at, counts: counts + exceeds(steps[at]), none)
    else:
        counts = jax.vmap(exceeds)(steps).sum(axis=0)
    return counts.reshape(-1, n_series).T / count.astype(values.dtype)


def _respond(taps: Float[Array, "scale tap place"]) -> Float[Array, "scale kernel place"]:
    # With a third of the taps' sum taken from each, a response is the sum of three terms.
    terms = 3 * taps - sum(taps[:, tap, None] for tap in range(N_TAPS)) / 3
    terms = lax.optimization_barrier(terms).reshape(N_SCALES * N_TAPS, -1)
    rows = raised_taps() + N_TAPS * np.arange(N_SCALES, dtype=np.int32)[:, None, None]
    return jnp.asarray(sum(terms.at[rows[..., i]].get(mode="promise_in_bounds") for i in range(3)))
