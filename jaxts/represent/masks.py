"""Work on every series at its own length, for results shaped like X.

Results are packed: (step, channel), with the series end to end.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from jaxts.backend.blocks import pad_block
from jaxts.backend.padding import extend_rows, padded_length
from jaxts.backend.precision import HostOrDevice
from jaxts.backend.streaming import block_size, join, row_blocks, run_blocks
from jaxts.series.canonical import ArraySeries, Series, pack
from jaxts.series.resampling import bridge_packed
from jaxts.series.scaling import from_first_step

# Values that the host works on at a time.
HOST_BLOCK = 2**17

Kernel = Callable[[Any, Any], jax.Array]
"""From `(row, time)` values and each row's length to a `(row, time)` mask."""


def join_marked(series: Series, marks: Series) -> np.ndarray:
    """Straight lines between the marked samples of each channel, in the input's precision."""

    def draw(rows: slice) -> np.ndarray:
        part = series.take(rows)
        kept = replace(marks.take(rows), lengths=part.lengths).packed() > 0
        unmarked = ~np.logical_or.reduceat(kept, np.cumsum(part.lengths) - part.lengths)
        for row, _ in np.argwhere(unmarked)[:1]:
            raise ValueError(
                f"mask marks no sample of series {rows.start + row}. Keep at least one."
            )
        values = bridge_packed(part.packed(), part.lengths)
        return bridge_packed(np.where(kept, values, np.nan), part.lengths)

    size = max(HOST_BLOCK * len(series) // (series.lengths.sum() * series.n_channels), 1)
    return join(run_blocks(draw, row_blocks(len(series), size)))


def mark(kernel: Kernel, series: Series, effort: int = 1) -> np.ndarray:
    """The kernel's marks on each channel. Gaps are bridged, and steps count as evenly spaced.

    Blocks are `effort` times smaller than usual, so that a slow kernel fills the cores sooner.
    """
    lengths = series.lengths
    if lengths.min() == lengths.max():
        return _mark_rows(kernel, series, effort)
    # Series within a factor of 4 in length go together, so that few sizes are compiled.
    groups = np.ceil(np.log2(np.maximum(lengths, 256)) / 2)
    marks = np.empty((lengths.sum(), series.n_channels), bool)
    for group in np.unique(groups):
        part = series.take(np.flatnonzero(groups == group))
        steps = np.repeat(groups == group, lengths * series.n_channels)
        marks.ravel()[steps] = _mark_rows(kernel, part, effort).ravel()
    return marks


def _mark_rows(kernel: Kernel, series: Series, effort: int) -> np.ndarray:
    longest, channels = int(series.lengths.max()), series.n_channels
    width = padded_length(longest)
    size = block_size(len(series), effort * width * channels, least=128 if width <= 2048 else 1)

    def run(rows: slice) -> np.ndarray:
        part = series.take(rows)
        padded = pad_block(from_first_step(_extended(part, longest)), size).swapaxes(1, 2)
        lengths = extend_rows(np.repeat(part.lengths, channels), size * channels, fill=1)
        marks = np.asarray(kernel(padded.reshape(-1, width), lengths)).reshape(padded.shape)
        return pack(marks[: len(part), :, :longest].swapaxes(1, 2), part.lengths)

    return join(run_blocks(run, row_blocks(len(series), size), "Reducing"))


def _extended(series: Series, width: int) -> HostOrDevice:
    """Each series without gaps at its own length, then its last value repeated."""
    if isinstance(series, ArraySeries) and series.lengths.min() == width:
        return replace(series, positions=None).resampled(width)
    values = bridge_packed(series.packed(), series.lengths)
    starts = np.cumsum(series.lengths) - series.lengths
    steps = np.minimum(np.arange(width), series.lengths[:, None] - 1)
    return values.take(starts[:, None] + steps, axis=0)
