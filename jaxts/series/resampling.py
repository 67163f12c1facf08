"""Linear resampling across gaps, for series on the host and for series on a device.

Each series is stretched from its first step to its last. Before its first known value, and
after its last, a channel holds that value.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxts.backend.programs import program

# Steps that differ by less than this ratio count as even, as calendar months do.
EVEN_STEPS = 1.125


def step_positions(times: np.ndarray) -> np.ndarray | None:
    """Rising `times` rescaled to run from 0 to `len(times) - 1`; None if they are evenly spaced."""
    # Subtracting first keeps nanoseconds that a float64 of the whole timestamp would lose.
    elapsed = (times - times[0]).astype(np.float64)
    steps = np.diff(elapsed)
    if len(steps) == 0 or steps.max() <= EVEN_STEPS * steps.min():
        return None
    return elapsed / elapsed[-1] * len(steps)


def resample_packed(
    values: np.ndarray, lengths: np.ndarray, positions: np.ndarray | None, length: int
) -> np.ndarray:
    """Series stored end to end in `values` (step, channel), as (series, length, channel)."""
    # The series share one axis, on which each keeps a stretch to itself, so one call does all.
    starts = np.cumsum(lengths) - lengths
    axis = (
        np.arange(len(values), dtype=float)
        if positions is None
        else np.repeat(starts, lengths) + positions
    )
    wanted = np.arange(length) * (lengths[:, None] - 1.0) / max(length - 1, 1) + starts[:, None]
    result = np.empty((len(lengths), length, values.shape[1]), values.dtype)
    for channel, samples in enumerate(values.T):
        known = _known_steps(samples, lengths)
        result[:, :, channel] = np.interp(wanted, axis[known.places], samples[known.sources])
    return result


def bridge_packed(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Series stored end to end, with straight lines across their gaps. It may be the input."""
    if not np.isnan(values).any():
        return values
    axis, result = np.arange(len(values), dtype=float), np.empty_like(values)
    for channel, samples in enumerate(values.T):
        known = _known_steps(samples, lengths)
        result[:, channel] = np.interp(axis, axis[known.places], samples[known.sources])
    return result


class _Known(NamedTuple):
    places: np.ndarray | slice
    sources: np.ndarray | slice
    """The step whose value holds at each place."""


def _known_steps(samples: np.ndarray, lengths: np.ndarray) -> _Known:
    """The steps that have a value, and each series' two ends, which take their nearest value."""
    present = ~np.isnan(samples)
    if present.all():
        return _Known(slice(None), slice(None))
    known, lasts = np.flatnonzero(present), np.cumsum(lengths) - 1
    firsts = lasts - lengths + 1
    if present[firsts].all() and present[lasts].all():
        return _Known(known, known)
    present[firsts] = present[lasts] = True
    places = np.flatnonzero(present)
    sources = places.copy()
    sources[np.searchsorted(places, firsts)] = known[np.searchsorted(known, firsts)]
    sources[np.searchsorted(places, lasts)] = known[np.searchsorted(known, lasts, "right") - 1]
    return _Known(places, sources)


@program(static=("length",))
def resample_padded(values: jax.Array, lengths: jax.Array, length: int) -> jax.Array:
    """The same for a device array (series, time, channel) that is padded with NaN."""
    n_steps = values.shape[1]
    steps = jnp.arange(n_steps)[None, :, None]
    known = ~jnp.isnan(values)
    last_known = lax.cummax(jnp.where(known, steps, -1), axis=1)
    next_known = lax.cummin(jnp.where(known, steps, n_steps), axis=1, reverse=True)

    stride = (lengths[:, None, None] - 1).astype(values.dtype) / max(length - 1, 1)
    wanted = jnp.arange(length, dtype=values.dtype)[None, :, None] * stride
    wanted = jnp.clip(wanted, next_known[:, :1], last_known[:, -1:])
    left = jnp.take_along_axis(last_known, jnp.floor(wanted).astype(int), axis=1)
    right = jnp.take_along_axis(next_known, jnp.ceil(wanted).astype(int), axis=1)
    low, high = (jnp.take_along_axis(values, side, axis=1) for side in (left, right))
    return low + (high - low) * (wanted - left) / jnp.maximum(right - left, 1)
