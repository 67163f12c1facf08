"""How often each word occurs in a series, after WEASEL 2.0 (Schäfer and Leser, 2023).

A word is a window's strongest Fourier terms, each reduced to one bit. Where a pattern is one
yes or no, a word is seven at once, so it can stand for a rare local shape.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxts.backend.precision import einsum, matmul
from jaxts.backend.tuning import current_tuning

# Reading the windows is most of the work, so each kind of window serves several dictionaries.
N_WINDOWS, N_DICTIONARIES, N_BITS = 8, 4, 7
N_WORDS = N_WINDOWS * N_DICTIONARIES * 2**N_BITS
FEWEST_TAPS, MOST_TAPS = 8, 32
# The longest window, as a share of the series. Longer ones have too few places to count.
LONGEST_WINDOW = 0.35
# A CPU is twice as fast on windows that stay in its first cache.
CACHED_WINDOWS = 256


class Dictionaries(NamedTuple):
    """Where each kind of window lies, and how its dictionaries turn it into bits."""

    word_taps: Int[Array, "window tap"]
    """Each tap's offset from the window's start."""

    word_starts: Int[Array, "window place"]
    """Where the windows start, then -1."""

    word_sizes: Int[Array, "window dictionary"]
    """How many of the taps a dictionary reads."""

    word_filters: Float[Array, "window dictionary bit tap"]
    word_thresholds: Float[Array, "window dictionary bit"]


def even_fractions(count: int, root: int) -> np.ndarray:
    """Numbers that fill [0, 1) evenly. Those of different roots are unrelated."""
    return np.arange(1, count + 1) * root**0.5 % 1


def unfitted_dictionaries(length: int, width: int, dtype: Any) -> Dictionaries:
    """Windows of many sizes and dilations, and zeros for their filters and thresholds."""
    ranks = (np.arange(N_WINDOWS)[:, None] + 0.5) / N_WINDOWS
    dilations = (max(LONGEST_WINDOW * length / FEWEST_TAPS / 1.5, 1) ** ranks).astype(int)
    most = np.clip(LONGEST_WINDOW * length / dilations, 2 * FEWEST_TAPS, MOST_TAPS)
    shares = even_fractions(N_WINDOWS * N_DICTIONARIES, 2).reshape(N_WINDOWS, -1)
    sizes = np.minimum(FEWEST_TAPS + shares * (most - FEWEST_TAPS), length // 2).astype(int)
    offsets = np.minimum(np.arange(MOST_TAPS), sizes.max(axis=1, keepdims=True)) * dilations
    n_places, places = length - offsets[:, -1:], np.arange(max(min(width, 96), width // 4))
    starts = np.where(places < n_places, places * np.maximum(n_places / len(places), 1), -1)
    filters = np.zeros((*sizes.shape, N_BITS, MOST_TAPS), dtype)
    layout = (part.astype(np.int32) for part in (offsets, starts, sizes))
    return Dictionaries._make([*layout, filters, filters[..., 0]])


def fit_dictionaries(
    dictionaries: Dictionaries,
    values: Float[Array, "series channel time"],
    rows: Int[Array, " draw"],
    times: np.ndarray,
) -> Dictionaries:
    """Keep the terms that vary most among some windows, each with another quantile of them."""
    taps, starts, sizes, *_ = dictionaries
    filters = _fourier_filters(sizes, values.dtype)
    places = (times[None] * jnp.sum(starts >= 0, axis=1, keepdims=True)).astype(jnp.int32)
    steps = jnp.take_along_axis(starts, places, axis=1)[:, None] + taps[:, :, None]
    windows = values[rows[None, None], _channels(values)[:, None, None], steps]
    terms = einsum("wdft,wtp->wdfp", filters, windows)
    chosen = lax.top_k(terms.var(axis=3).astype(jnp.float32), N_BITS)[1][..., None]
    terms = jnp.sort(jnp.take_along_axis(terms, chosen, axis=2))
    levels = 0.15 + 0.7 * even_fractions(chosen.size, 5).reshape(chosen.shape)
    thresholds = jnp.take_along_axis(terms, (levels * len(rows)).astype(np.int32), axis=3)
    # A flat stretch gives terms of rounding error, which must not decide a bit.
    filters, thresholds = jnp.take_along_axis(filters, chosen, axis=2), thresholds[..., 0] + 1e-3
    return Dictionaries(taps, starts, sizes, filters, thresholds)


def word_shares(
    values: Float[Array, "series channel time"], dictionaries: Dictionaries
) -> Float[Array, "series word"]:
    """The root of each word's share of the windows. Kinds of window take the channels in turn."""
    n_series, _, width = values.shape
    columns = values.reshape(n_series, -1).T
    # Each dictionary of each series has its own counters, and one more for the padding.
    n_counters = N_DICTIONARIES * (2**N_BITS + 1)
    firsts = jnp.arange(0, n_series * n_counters, 2**N_BITS + 1, jnp.int32).reshape(n_series, -1)
    n_places, tuning = dictionaries.word_starts.shape[1], current_tuning()
    size = min(-(-CACHED_WINDOWS // n_series), n_places) if tuning.cheap_loops else n_places

    def count(each: tuple[Dictionaries, Array]) -> Array:
        (taps, starts, _, filters, thresholds), channel = each

        def add_places(counters: Array, starts: Array) -> Array:
            steps = channel * width + taps[:, None] + starts[None]
            windows = columns.at[steps].get(mode="clip", wrap_negative_indices=False)
            terms = matmul(filters.reshape(-1, MOST_TAPS), windows.reshape(MOST_TAPS, -1))
            bounds = jnp.where(starts[None, None] >= 0, thresholds[:, :, None], jnp.inf)
            terms = terms.reshape(N_DICTIONARIES, N_BITS, -1, n_series)
            bounds, cells = lax.optimization_barrier((bounds, firsts.T[:, None]))
            cells += jnp.where(starts[None, :, None] >= 0, 0, np.int32(2**N_BITS))
            for bit in range(N_BITS):
                cells += jnp.where(terms[:, bit] > bounds[:, bit, :, None], np.int32(1 << bit), 0)
            at = counters.at[cells.ravel()]
            return at.add(1, mode="promise_in_bounds", wrap_negative_indices=False)

        counts, n_real = jnp.zeros(n_series * n_counters, jnp.int32), jnp.sum(starts >= 0)
        if size == n_places:
            counts = add_places(counts, starts)
        else:
            runs = jnp.pad(starts, (0, -n_places % size), constant_values=-1).reshape(-1, size)
            counts = lax.fori_loop(
                0, -(-n_real // size), lambda at, counts: add_places(counts, runs[at]), counts
            )
        shares = counts.astype(values.dtype) / n_real.astype(values.dtype)
        return jnp.sqrt(shares.reshape(n_series, N_DICTIONARIES, -1)[:, :, :-1])

    # An accelerator has room for all kinds of window at once, unless the block is large.
    scratch = 2 * N_WINDOWS * MOST_TAPS * n_places * n_series
    at_once = N_WINDOWS if scratch <= tuning.block_elements else None
    shares = lax.map(count, (dictionaries, _channels(values)), batch_size=at_once)
    return shares.swapaxes(0, 1).reshape(n_series, -1)


def _fourier_filters(sizes: Array, dtype: Any) -> Float[Array, "window dictionary term tap"]:
    """The mean, then a cosine and a sine for each frequency. Odd dictionaries read differences."""
    _, odd, terms, taps = np.ogrid[:1, :N_DICTIONARIES, :MOST_TAPS, :MOST_TAPS]
    size = sizes[:, :, None, None]

    def wave(taps: np.ndarray) -> Array:
        turns = ((terms + 1) // 2 * taps).astype(dtype) / jnp.maximum(size, 1).astype(dtype)
        turns -= (((terms % 2 == 0) & (terms > 0)) / 4).astype(dtype)
        inside = (taps >= 0) & (taps < size) & (terms < size)
        return jnp.where(inside, jnp.cos(2 * np.pi * turns), 0)

    return jnp.where(odd % 2 == 1, wave(taps - 1) - wave(taps), wave(taps))


def _channels(values: Array) -> Int[Array, " window"]:
    n_channels = values.shape[1]
    turns = np.arange(N_WINDOWS) * max(n_channels / N_WINDOWS, 1) % n_channels
    return jnp.asarray(turns, jnp.int32)
