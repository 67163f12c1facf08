"""Run a kernel on every channel of every series at its own length, for results shaped like X."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from jaxts.data.canonical import Series
from jaxts.fitting.blocks import block_size, row_blocks, run_blocks
from jaxts.fitting.padding import HostOrDevice, extend_rows, padded_size

Kernel = Callable[[Any, Any], jax.Array]
"""From `(row, time)` values and each row's length to a `(row, time)` result."""


def map_samples(kernel: Kernel, series: Series, prepare: Callable[[Any], Any]) -> Any:
    """The kernel's results: `(series, time, channel)`, or a list if the lengths differ.

    Gaps are bridged, and steps count as evenly spaced. `prepare` narrows each block of values.
    """
    series = replace(series, positions=None)  # type: ignore[call-arg]
    lengths = series.lengths
    if lengths.min() == lengths.max():
        return _map_rows(kernel, series, int(lengths[0]), prepare)
    results: list[Any] = [None] * len(series)
    for length, rows in _like_lengths(lengths):
        group = _map_rows(kernel, series.take(rows), length, prepare)
        for row, result in zip(rows, group, strict=True):
            results[row] = result[: lengths[row]]
    return results


def _like_lengths(lengths: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Groups of rows within a factor of 4 in length, so that few sizes are compiled."""
    sizes = 4 ** np.ceil(np.log2(np.maximum(lengths, 256)) / 2).astype(int)
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        yield padded_size(int(lengths[rows].max())), rows


def _extended(series: Series, length: int) -> HostOrDevice:
    """Each series at its own length, then its last value repeated."""
    if series.lengths.min() == length:
        return series.resampled(length)
    groups = [np.flatnonzero(series.lengths == own) for own in np.unique(series.lengths)]
    blocks = []
    for rows in groups:
        own = int(series.lengths[rows[0]])
        values = np.asarray(series.take(rows).resampled(own))
        blocks.append(np.pad(values, ((0, 0), (0, length - own), (0, 0)), mode="edge"))
    return np.concatenate(blocks)[np.argsort(np.concatenate(groups))]


def _map_rows(
    kernel: Kernel, series: Series, length: int, prepare: Callable[[Any], Any]
) -> np.ndarray:
    channels = series.n_channels
    size = block_size(len(series), length * channels, least=128 if length <= 2048 else 1)

    def run(rows: slice) -> np.ndarray:
        part = series.take(rows)
        values = prepare(_extended(part, length)).swapaxes(1, 2).reshape(-1, length)
        values = extend_rows(values, size * channels)
        lengths = extend_rows(np.repeat(part.lengths, channels), size * channels, fill=1)
        result = np.asarray(kernel(values, lengths)).reshape(size, channels, length)
        return result[: len(part)].swapaxes(1, 2)

    return np.concatenate(list(run_blocks(run, row_blocks(len(series), size), "Reducing")))
