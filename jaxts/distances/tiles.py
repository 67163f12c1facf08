"""Comparisons between reduced series, in tiles of one size, so that any number compiles once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import numpy as np

from jaxts.backend.padding import extend_rows
from jaxts.backend.precision import HostOrDevice
from jaxts.backend.streaming import even_size, row_blocks, run_blocks
from jaxts.backend.tuning import current_tuning
from jaxts.distances import aligned
from jaxts.distances.aligned import Outlines

Measure = Callable[[Outlines, Outlines | None], jax.Array]

# The host holds this many rows of comparisons at a time.
HOST_ROWS = 512

outlines = aligned.outlines
shape_similarity = aligned.shape_similarity
outline_distance = aligned.outline_distance


class Batch(NamedTuple):
    """Consecutive series, reduced and padded on the device."""

    rows: slice
    outlines: Outlines


def reduce_batches(
    load: Callable[[slice], HostOrDevice], n_series: int, max_error: float, most: int | None = None
) -> list[Batch]:
    """Reduce the `(series, time, channel)` values that `load` gives, at `most` so many at once."""
    most = most or current_tuning().tile_series
    size = even_size(n_series, most, smallest=16 if n_series < most else most // 4)

    def reduce(rows: slice) -> Batch:
        return Batch(
            rows, jax.block_until_ready(outlines(extend_rows(load(rows), size), max_error))
        )

    return list(run_blocks(reduce, row_blocks(n_series, size), "Reducing"))


def compare(measure: Measure, first: Batch, second: Batch) -> np.ndarray:
    """One tile of comparisons, on the host and without its padding."""
    tile = np.asarray(measure(first.outlines, None if second is first else second.outlines))
    return tile[: first.rows.stop - first.rows.start, : second.rows.stop - second.rows.start]


def compare_rows(measure: Measure, batch: Batch, others: list[Batch]) -> np.ndarray:
    """A block of rows: the series of `batch` against all those of `others`."""
    rows = _empty(batch.rows.stop - batch.rows.start, others)

    def write(other: Batch) -> None:
        rows[:, other.rows] = compare(measure, batch, other)

    # One row's tiles are done sooner than a thread wakes.
    _exhaust(map(write, others) if len(rows) == 1 else run_blocks(write, others))
    return rows


def similarity_matrix(rows: list[Batch], columns: list[Batch] | None = None) -> np.ndarray:
    """Eq. 12 between all `rows` and `columns`; without columns, from one triangle of `rows`."""
    matrix = _empty(rows[-1].rows.stop, columns or rows)

    def write(pair: tuple[Batch, Batch]) -> None:
        first, second = pair
        matrix[first.rows, second.rows] = tile = compare(shape_similarity, first, second)
        if columns is None and second is not first:
            matrix[second.rows, first.rows] = tile.T

    pairs = [(a, b) for index, a in enumerate(rows) for b in columns or rows[index:]]
    if len(pairs) == 1:
        return compare(shape_similarity, *pairs[0]).copy()
    _exhaust(run_blocks(write, pairs, "Comparing"))
    return matrix


def _empty(n_rows: int, columns: list[Batch]) -> np.ndarray:
    return np.empty((n_rows, columns[-1].rows.stop), columns[0].outlines.slopes.dtype)


def _exhaust(steps: Iterator[None]) -> None:
    for _ in steps:
        pass
