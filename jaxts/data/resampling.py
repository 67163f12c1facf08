"""Linear resampling across gaps, for series on the host and for series on a device.

Each series is stretched from its first step to its last. Before its first known value, and
after its last, a channel holds that value.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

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
    axis = np.arange(len(values)) if positions is None else np.repeat(starts, lengths) + positions
    wanted = starts[:, None] + np.arange(length) * (lengths[:, None] - 1) / max(length - 1, 1)
    result = np.empty((len(lengths), length, values.shape[1]), values.dtype)
    for channel, samples in enumerate(values.T):
        known = np.flatnonzero(~np.isnan(samples))
        first = axis[known[np.searchsorted(known, starts)]]
        last = axis[known[np.searchsorted(known, starts + lengths) - 1]]
        within = np.clip(wanted, first[:, None], last[:, None])
        result[:, :, channel] = np.interp(within, axis[known], samples[known])
    return result


@partial(jax.jit, static_argnames="length")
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
