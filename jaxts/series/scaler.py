"""Give series one length and a variance near 1, a block at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jaxts.backend.precision import HostOrDevice, working_dtype
from jaxts.backend.streaming import block_size, join, map_rows, row_blocks, run_blocks
from jaxts.series.canonical import Series
from jaxts.series.scaling import unit_range

Result = TypeVar("Result")

SCALINGS = ("auto", "series", "dataset")
# Scratch values that the profile needs for each value of a series.
SCRATCH = 64


class Scaler(NamedTuple):
    """How series get one length and a variance near 1."""

    length: int
    n_channels: int
    mean: np.ndarray | None = None
    """Of each channel over the data set, or None to standardise each series on its own."""

    deviation: np.ndarray | None = None


def fit_scaler(series: Series, scaling: str) -> Scaler:
    """The series' median length and, where `scaling` needs them, each channel's moments."""
    scaler = Scaler(int(np.ceil(np.median(series.lengths))), series.n_channels)
    # Standardising each channel on its own would erase how the channels stand to one another.
    if scaling == "series" or (scaling == "auto" and series.n_channels == 1):
        return scaler

    def moments(rows: slice) -> np.ndarray:
        values = np.asarray(series.take(rows).resampled(scaler.length), np.float64)
        offsets = values - values[:, :1]
        return np.stack([values[:, 0] + offsets.mean(axis=1), offsets.std(axis=1)], axis=1)

    means, deviations = join(run_blocks(moments, host_blocks(series, scaler), "Scaling")).swapaxes(
        0, 1
    )
    offsets = means - means[:1]
    deviation = np.sqrt(offsets.var(axis=0) + np.mean(deviations**2, axis=0))
    return scaler._replace(
        mean=(means[0] + offsets.mean(axis=0))[None, None],
        deviation=np.where(deviation > 0, deviation, 1)[None, None],
    )


def standardise(scaler: Scaler, series: Series) -> HostOrDevice:
    """(series, channel, time) at the working precision. A constant series is zero."""
    values = series.resampled(scaler.length)
    if scaler.mean is not None and scaler.deviation is not None:
        return (
            ((values - scaler.mean) / scaler.deviation).astype(working_dtype(values)).swapaxes(1, 2)
        )
    values = unit_range(values).swapaxes(1, 2)
    values -= values.sum(axis=2, keepdims=True) / scaler.length
    deviations = ((values * values).sum(axis=2, keepdims=True) / scaler.length) ** 0.5
    return values / (deviations + (deviations == 0))


def rows_per_block(scaler: Scaler, n_rows: int) -> int:
    """A block's padded size."""
    n_values = scaler.length * scaler.n_channels
    return block_size(n_rows, SCRATCH * n_values, least=2 * fewest_rows(scaler))


def fewest_rows(scaler: Scaler) -> int:
    """A number of series that any block has room for, if the data set has as many."""
    fitting = max(2**18 // (scaler.length * scaler.n_channels), 1)
    return min(1 << (fitting.bit_length() - 1), 128)


def stream(
    kernel: Callable[[Any], Result],
    scaler: Scaler,
    series: Series,
    rows: np.ndarray | None,
    description: str,
) -> Result:
    """`kernel` on all the series or on those `rows`, standardised.

    The blocks' size follows from the whole data set, so all its stages share their compilations.
    """

    def load(block: slice) -> HostOrDevice:
        return standardise(scaler, series.take(block if rows is None else rows[block]))

    n_rows = len(series if rows is None else rows)
    return map_rows(kernel, load, n_rows, rows_per_block(scaler, len(series)), description)


def host_blocks(series: Series, scaler: Scaler) -> list[slice]:
    """Blocks for work that needs no padding."""
    size = block_size(len(series), scaler.length * scaler.n_channels, least=1)
    return row_blocks(len(series), size)
