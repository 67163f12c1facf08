"""The straight lines between a series' feature points."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxts.backend.loops import fill
from jaxts.backend.programs import program


class Segments(NamedTuple):
    """The segment that leaves each time step. The last step belongs to the last segment."""

    slope: Float[Array, "series time"]
    length: Float[Array, "series time"]
    rise: Float[Array, "series time"]
    level: Float[Array, "series time"]
    """The segment's value at this step: the series as its feature points reconstruct it."""


@program()
def segments(values: Float[Array, "series time"], kept: Bool[Array, "series time"]) -> Segments:
    """Join the `kept` samples, which must include both ends, by straight lines."""
    if values.shape[1] == 1:
        zeros = jnp.zeros_like(values)
        return Segments(zeros, zeros, zeros, values)
    values, kept = values.T, kept.T
    times = jnp.broadcast_to(jnp.arange(len(values), dtype=values.dtype)[:, None], values.shape)
    start, first = (fill(part[:-1], kept[:-1]) for part in (times, values))
    end, final = (fill(part[1:], kept[1:], reverse=True) for part in (times, values))
    length, rise = end - start, final - first
    slope = rise / length
    level = jnp.concatenate([first + slope * (times[:-1] - start), values[-1:]])
    slope, length, rise = (jnp.concatenate([part, part[-1:]]).T for part in (slope, length, rise))
    return Segments(slope, length, rise, level.T)
