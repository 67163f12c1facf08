"""Send series to the device in blocks, and standardise them there.

The host only shifts and shrinks each series, so that float32 loses none of its shape.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxts.backend.padding import padded_length, padded_size
from jaxts.backend.precision import HostOrDevice, einsum
from jaxts.backend.programs import program, refuse_fork
from jaxts.backend.tuning import current_tuning
from jaxts.series.alignment import Alignment, aligned, leaves_gaps
from jaxts.series.canonical import Series

SCALINGS = ("auto", "series", "dataset")
# The series that the data set's moments are taken from.
SAMPLE = 2048
# In the data set's deviations. Values beyond it grow only with their logarithm.
FARTHEST = 8.0
# Scratch values that the profile needs for each value of a series.
SCRATCH = 16


class Scaler(NamedTuple):
    """How series get common steps and a variance near 1."""

    alignment: Alignment
    n_channels: int
    width: int
    """The steps of a series on the device, padding included."""

    scaling: str = "series"
    """"series", "dataset", or "both" for each channel in both ways."""

    channel_mean: np.ndarray | None = None
    channel_deviation: np.ndarray | None = None
    farthest: float = FARTHEST


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Block:
    """Series on the device. In the data set's deviations they are `level + size * values`."""

    values: Float[Array, "series channel width"]
    """From -1 to 1, and NaN where missing or padded."""

    level: Float[Array, "series channel 1"]
    size: Float[Array, "series channel 1"]
    length: Int[Array, ""]
    farthest: Float[Array, ""]
    scaling: str = field(metadata={"static": True})
    has_gaps: bool = field(metadata={"static": True})


class Standardised(NamedTuple):
    """Series without gaps, and with zeros for padding."""

    shapes: Float[Array, "series channel width"]
    """Each channel of each series with mean 0 and variance 1. A constant is zero."""

    scaled: Float[Array, "series view width"]
    """As `scaling` asks."""

    evidence: Float[Array, " series"]
    """1 for a whole series, over 0.9 with a third of the steps, and 0 with only two."""


def fit_scaler(series: Series, alignment: Alignment, scaling: str, rows: np.ndarray) -> Scaler:
    """Where `scaling` needs each channel's moments, they are taken from the first of `rows`."""
    scaler = Scaler(alignment, series.n_channels, padded_length(alignment.length))
    if scaling == "series" or (scaling == "auto" and series.n_channels == 1):
        return scaler
    values = np.asarray(aligned(alignment, series.take(rows[:SAMPLE])), np.float64)
    mean, deviation = robust_moments(values.reshape(-1, series.n_channels))
    # Standardising each channel only on its own would erase how the channels stand to one another.
    scaling = "both" if scaling == "auto" else scaling
    return scaler._replace(scaling=scaling, channel_mean=mean, channel_deviation=deviation)


def robust_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and deviation, with its far values drawn in. A constant's is 1."""
    values = values[:: -(-len(values) // 2**17)]
    low, middle, high = np.nanquantile(values, [0.02, 0.5, 0.98], axis=0)
    # A column that is nearly always the same has nothing to call far.
    reach = np.where(high > low, 2 * (high - low), np.inf)
    offsets = np.clip(values - middle, -reach, reach)
    deviation = np.nanstd(offsets, axis=0)
    return middle + np.nanmean(offsets, axis=0), np.where(deviation > 0, deviation, 1)


def joined(blocks: list[Block]) -> Block:
    """One block of all their series."""
    return jax.tree.map(lambda *each: jnp.concatenate(each) if each[0].ndim else each[0], *blocks)


def rows_per_block(scaler: Scaler, n_rows: int, of_values: bool = False) -> int:
    """A block's size. A lone series is not padded, since a service may ask about one at a time."""
    size, tuning = padded_size(n_rows), current_tuning()
    most = max(2 * tuning.transfer_elements // (scaler.width * scaler.n_channels), 1)
    # For the profile a CPU wants its cache, and a block for each core; an accelerator, few calls.
    if not of_values:
        most = (
            min(most, 128 if size <= 1024 else 256) if tuning.cheap_loops else most // SCRATCH + 1
        )
    else:
        most = most // 4 + 1
    return 1 if n_rows == 1 else min(size, 1 << (most.bit_length() - 1))


def load_block(scaler: Scaler, series: Series, n_rows: int, dtype: Any) -> Block:
    """The series, padded to `n_rows`. Those that are on the device do not leave it."""
    refuse_fork()
    values = aligned(scaler.alignment, series)
    moments = (0.0, 1.0)
    if scaler.channel_mean is not None and scaler.channel_deviation is not None:
        moments = scaler.channel_mean[:, None], scaler.channel_deviation[:, None]  # type: ignore
    pad = _padded_on_device if isinstance(values, jax.Array) else _padded
    arrays = pad(values, *moments, n_rows, scaler.width, np.dtype(dtype))
    length, farthest = np.int32(values.shape[1]), np.asarray(scaler.farthest, dtype)
    return Block(*arrays, length, farthest, scaler.scaling, leaves_gaps(scaler.alignment, series))  # type: ignore


def shrunk(values: HostOrDevice) -> tuple[Any, Any, Any]:
    """(series, channel, time) from -1 to 1, and the level and size that undo that."""
    xp = values.__array_namespace__()
    values = values.swapaxes(1, 2)
    high, low = (
        xp.fmax.reduce(values, axis=2, keepdims=True) if xp is np else values.max(2, keepdims=True),
        xp.fmin.reduce(values, axis=2, keepdims=True) if xp is np else values.min(2, keepdims=True),
    )
    size = high / 2 - low / 2
    level = low + size
    return (values - level) / xp.where(size > 0, size, 1), level, size


def _padded(values: Any, mean: Any, deviation: Any, n_rows: int, width: int, dtype: Any) -> Any:
    xp = values.__array_namespace__()
    values, level, size = shrunk(values)
    # The bound keeps squares finite in float32.
    parts = values, *(xp.clip(part / deviation, -1e15, 1e15) for part in (level - mean, size))

    def extend(part: Any, width: int) -> Any:
        if xp is not np:
            widths = (0, n_rows - len(part)), (0, 0), (0, width - part.shape[2])
            return jnp.pad(part.astype(dtype), widths, constant_values=np.nan)
        padded = np.full((n_rows, part.shape[1], width), np.nan, dtype)
        padded[: len(part), :, : part.shape[2]] = part
        return padded

    return tuple(map(extend, parts, (width, 1, 1)))


_padded_on_device = program(static=("n_rows", "width", "dtype"))(_padded)


def standardise(block: Block, donors: Any) -> Standardised:
    """What a series lacks is taken from the donor that it is most like, scaled to fit it."""
    inside = jnp.arange(block.values.shape[2])[None, None] < block.length
    known = ~jnp.isnan(block.values)
    values = jnp.where(known, block.values, 0)
    evidence = jnp.ones(len(values), values.dtype)
    if block.has_gaps:
        values = complete(values, known, donors, jnp.broadcast_to(inside, donors.shape))[0]
        needed, n_known = jnp.maximum(block.length / 3 - 2, 1), known.sum(axis=2).max(axis=1)
        evidence = jnp.clip((n_known - 2) / needed, 0, 1) * (0.9 + 0.1 * n_known / block.length)
        evidence = jnp.where(n_known < block.length, evidence, 1)
    shapes = z_normalise(values, inside)
    if block.scaling == "series":
        return Standardised(shapes, shapes, evidence.astype(values.dtype))
    scaled = jnp.where(inside, jnp.nan_to_num(block.level + block.size * values), 0)
    excess = jnp.maximum(jnp.abs(scaled) - block.farthest, 0)
    scaled = jnp.where(excess > 0, jnp.sign(scaled) * (block.farthest + jnp.log1p(excess)), scaled)
    views = [scaled] if block.scaling == "dataset" else [scaled, shapes]
    return Standardised(shapes, jnp.concatenate(views, axis=1), evidence.astype(values.dtype))


def z_normalise(values: Float[Array, "*rows time"], known: Array) -> Float[Array, "*rows time"]:
    """Mean 0 and variance 1 over the `known` steps, and 0 at the others."""
    count = jnp.maximum(known.sum(axis=-1, keepdims=True), 1).astype(values.dtype)
    centred = values - jnp.where(known, values, 0).sum(axis=-1, keepdims=True) / count
    centred = jnp.where(known, centred, 0)
    variance = jnp.sum(centred**2, axis=-1, keepdims=True) / count
    return centred * jnp.where(variance > 1e-12, jax.lax.rsqrt(variance), 0)


def complete(
    values: Float[Array, "series channel time"], known: Array, donors: Array, given: Array
) -> tuple[Array, Array]:
    """Fill each series from the donor that correlates best with it on the steps that both have.

    A donor must have `given` most of what the series lacks. Also returns what is then known.
    """
    shapes, own, their = z_normalise(values, known), known.astype(values.dtype), given * 1.0
    donors, their = jnp.where(given, donors, 0), their.astype(values.dtype)

    def sums(mine: Array, theirs: Array) -> Array:
        return einsum("sct,dct->sdc", mine, theirs)

    count = jnp.maximum(sums(own, their), 1)
    sum_x, sum_y = sums(shapes, their), sums(own, donors)
    covariance = (sums(shapes, donors) - sum_x * sum_y / count).sum(axis=2)
    variance_x = (sums(shapes**2, their) - sum_x**2 / count).sum(axis=2)
    variance_y = (sums(own, donors**2) - sum_y**2 / count).sum(axis=2)
    # A few steps, or a flat stretch, correlate well by chance.
    variance_y += 1e-4 * count.sum(axis=2)
    likeness = covariance * jax.lax.rsqrt((variance_x + 4) * variance_y)
    offered = sums(1 - own, their).sum(axis=2)
    useful = (2 * offered >= offered.max(axis=1, keepdims=True)) & (count.max(axis=2) > 1)
    best = jnp.argmax(jnp.where(useful, likeness, -2), axis=1)
    donor, offers = donors[best], given[best]
    # The least-squares line from the donor to the series.
    both = known & offers
    n_both = jnp.maximum(both.sum(axis=2, keepdims=True), 1).astype(values.dtype)
    x, y = (
        jnp.where(both, part, 0).sum(axis=2, keepdims=True) / n_both for part in (donor, values)
    )
    offsets = jnp.where(both, donor - x, 0)
    spread = jnp.sum(offsets**2, axis=2, keepdims=True) + 1e-4 * n_both
    slope = jnp.maximum(jnp.sum(offsets * values, axis=2, keepdims=True), 0) / spread
    return jnp.where(known, values, jnp.where(offers, y + slope * (donor - x), 0)), known | offers
