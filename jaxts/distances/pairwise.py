"""Any metric over many series: matrices and lists of pairs, a block at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import jax
import numpy as np
import psutil
from jaxtyping import Array, PyTree

from jaxts.backend.devices import spread_rows, use_mesh
from jaxts.backend.padding import padded_length
from jaxts.backend.programs import program
from jaxts.backend.progress import progress
from jaxts.backend.streaming import join, row_blocks, run_blocks
from jaxts.backend.tuning import current_tuning
from jaxts.distances.batch import Batch
from jaxts.distances.metric import Metric, Plan, live_blocks
from jaxts.distances.soft_dtw import SoftDTW

Result = TypeVar("Result")

# Pairs that a CPU runs in step. XLA does not vectorise a shorter loop, and splits a longer one.
LANES = 128
# The most rows of a tile on the CPU.
TILE_ROWS = 32
# Cells in one call on the CPU: a few milliseconds, so the threads share the work evenly.
CALL_CELLS = 2**25
# Scratch bytes for the paths of one call, on the CPU and on an accelerator.
PATH_BYTES = {True: 2**27, False: 2**31}


class Pairing(NamedTuple):
    """The pairs `(x[rows[p]], y[columns[p]])`."""

    x: Batch
    rows: np.ndarray
    y: Batch
    columns: np.ndarray


def distance_matrix(
    metric: Metric, x: Batch, y: Batch | None = None, description: str | None = None
) -> np.ndarray:
    """The distance from each of `x` to each of `y`; without `y`, from one triangle of `x`."""
    others = x if y is None else y
    _check_lengths(metric, x, others)
    check_memory(
        2 * x.size * others.size * x.values.itemsize,
        f"A matrix of {x.size:,} x {others.size:,} distances",
        "Compare a block of series at a time, or cluster with TimeSeriesKMeans, which needs none.",
    )
    if x.size > others.size:
        return np.ascontiguousarray(distance_matrix(metric, others, x, description).T)
    # Tiles save gathering each pair, but a few series would leave most of their lanes idle.
    fill = _by_pairs if others.size < 4 * LANES and current_tuning().cheap_loops else _by_tiles
    matrix = fill(metric, x, y, description)
    if isinstance(metric, SoftDTW) and metric.divergence:
        own = [_to_itself(metric, batch) / 2 for batch in (x, others)]
        matrix -= own[0][:, None]
        matrix -= own[1][None]
        np.sqrt(np.maximum(matrix, 0, out=matrix), out=matrix)
    if y is None and metric == metric.dissimilarity():
        np.fill_diagonal(matrix, 0)
    return matrix


def paired_distances(metric: Metric, pairs: Pairing, description: str | None = None) -> np.ndarray:
    """The distance within each pair."""
    distances = np.empty(len(pairs.rows), pairs.x.values.dtype)
    for which, found in map_pairs(metric, "distances", pairs, lambda *both: both, description):
        distances[which] = found
    return distances


def map_pairs(
    metric: Metric,
    kernel: str,
    pairs: Pairing,
    digest: Callable[[np.ndarray, PyTree], Result],
    description: str | None = None,
) -> Iterator[Result]:
    """`digest(which, results)` for each block, with the results of the metric's `kernel`."""
    x, rows, y, columns = pairs
    _check_lengths(metric, x, y)
    plan, size = _pair_blocks(metric, x, y, len(rows), kernel != "distances")
    # Pairs in step wait for the longest of them.
    order = np.argsort(y.lengths[columns], kind="stable")

    def run(block: slice) -> Result:
        which = order[block]
        first, second = x.take(rows[which]).extended(size), y.take(columns[which]).extended(size)
        results = _run_pairs(metric, kernel, plan, first, second)
        return digest(which, jax.tree.map(lambda leaf: np.asarray(leaf)[: len(which)], results))

    return run_blocks(run, row_blocks(len(rows), size), description)


def distance_rows(
    metric: Metric, x: Batch, y: Batch, description: str | None = None
) -> Iterator[tuple[slice, np.ndarray]]:
    """The matrix in blocks of rows, for work that never holds the whole of it."""
    size = max(2**22 // y.size // LANES, 1) * LANES
    with progress(description, x.size) as bar:
        for rows in row_blocks(x.size, size):
            yield rows, distance_matrix(metric, x.take(rows), y)
            bar.update(rows.stop - rows.start)


def nearest_series(metric: Metric, x: Batch, y: Batch) -> tuple[np.ndarray, np.ndarray]:
    """For each of `x`, the nearest of `y` and its distance."""
    blocks = distance_rows(metric, x, y, "Placing")
    return join([(block.argmin(axis=1), block.min(axis=1)) for _, block in blocks])


def check_memory(n_bytes: int, what: str, remedy: str) -> None:
    """Refuse work that the host's memory cannot hold."""
    if n_bytes > 2**28 and n_bytes > (free := psutil.virtual_memory().available):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {remedy}"
        )


def _check_lengths(metric: Metric, x: Batch, y: Batch) -> None:
    if metric.equal_lengths and _slack(x, y):
        raise ValueError(
            f"metric={metric.name!r} needs series of one length. Use 'dtw', 'soft-dtw', 'msm' or "
            "'sbd', or resample the series."
        )


def _to_itself(metric: Metric, batch: Batch) -> np.ndarray:
    rows = np.arange(batch.size)
    return paired_distances(metric, Pairing(batch, rows, batch, rows))


def _by_pairs(metric: Metric, x: Batch, y: Batch | None, description: str | None) -> np.ndarray:
    others = x if y is None else y
    matrix = np.zeros((x.size, others.size), x.values.dtype)
    if y is None:
        rows, columns = np.triu_indices(x.size, int(metric == metric.dissimilarity()))
    else:
        rows, columns = np.indices(matrix.shape).reshape(2, -1)
    distances = paired_distances(metric, Pairing(x, rows, others, columns), description)
    matrix[rows, columns] = distances
    if y is None:
        matrix[columns, rows] = distances
    return matrix


def _by_tiles(metric: Metric, x: Batch, y: Batch | None, description: str | None) -> np.ndarray:
    others = x if y is None else y
    orders = [np.argsort(batch.lengths, kind="stable") for batch in (x, others)]
    if any((np.diff(order) < 0).any() for order in orders):
        # Pairs in step wait for the longest of them.
        matrix = _by_tiles(metric, x.take(orders[0]), y and y.take(orders[1]), description)
        return matrix[np.ix_(*map(np.argsort, orders))]
    plan, height, n_rows, n_columns = _tile_shape(metric, x, others)
    matrix = np.empty((x.size, others.size), x.values.dtype)

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        first, second = x.take(rows), others.take(columns)
        padded = _run_tile(metric, plan, first.extended(height), second.extended(n_columns))
        matrix[rows, columns] = found = np.asarray(padded)[: second.size, : first.size].T
        if y is None:
            matrix[columns, rows] = found.T
        if y is None and columns.start == rows.start:
            # Rounding may tell d(a, b) from d(b, a).
            matrix[rows, rows] = np.minimum(found[:, : first.size], found[:, : first.size].T)

    tiles = [
        (rows, slice(start, start + n_columns))
        for rows in row_blocks(x.size, n_rows)
        for start in range(rows.start if y is None else 0, others.size, n_columns)
    ]
    for _ in run_blocks(fill, tiles, description):
        pass
    return matrix


def _tile_shape(metric: Metric, x: Batch, y: Batch) -> tuple[Plan, int, int, int]:
    """The plan, the rows that a tile has room for, those that it gets, and its columns."""
    width, tuning = max(x.width, y.width), current_tuning()
    plan = metric.plan(tuning.cheap_loops, _slack(x, y))
    if plan.by_rows:
        n_pairs = CALL_CELLS // metric.cells(width)
        n_columns = LANES * _power_of_two(n_pairs // (8 * LANES), 16)
        return (
            plan,
            TILE_ROWS,
            _power_of_two(2 * n_pairs // n_columns, TILE_ROWS),
            n_columns * _n_devices(),
        )
    n_pairs = tuning.block_elements // (width * x.values.shape[2])
    n_rows = _power_of_two(int(n_pairs**0.5) // 2, 2 * x.size - 1)
    n_columns = max(_power_of_two(n_pairs // n_rows // 4, 2 * y.size - 1), n_rows)
    return plan, n_rows, n_rows, n_columns * _n_devices()


def _pair_blocks(
    metric: Metric, x: Batch, y: Batch, n_pairs: int, with_paths: bool
) -> tuple[Plan, int]:
    """The plan, and the pairs in one call."""
    width, tuning = max(x.width, y.width), current_tuning()
    cells, budget = metric.cells(width), PATH_BYTES[tuning.cheap_loops]
    few_and_long = n_pairs < LANES // 8 and LANES * cells > 4 * CALL_CELLS
    too_large = with_paths and LANES * metric.pull_bytes(width, True) > budget
    by_rows = tuning.cheap_loops and not few_and_long and not too_large
    if by_rows:
        size = LANES * _power_of_two(CALL_CELLS // 2 // (LANES * cells), 16)
    elif tuning.cheap_loops:
        size = 1
    else:
        size = _power_of_two(tuning.block_elements // (4 * x.values[0].size), 2 * n_pairs - 1)
    if with_paths and not by_rows:
        n_bytes = metric.pull_bytes(width, False)
        check_memory(2 * n_bytes, f"Aligning series of {width:,} steps", "Give a narrower window.")
        size = _power_of_two(budget // n_bytes, size)
    return metric.plan(by_rows, _slack(x, y)), size * _n_devices()


def _slack(x: Batch, y: Batch) -> int:
    most = int(max(x.lengths.max() - y.lengths.min(), y.lengths.max() - x.lengths.min()))
    return most and padded_length(most)


def _power_of_two(wanted: int, most: int) -> int:
    """The greatest up to both numbers, and at least 1."""
    return 1 << (max(min(wanted, most), 1).bit_length() - 1)


def _n_devices() -> int:
    return 1 if use_mesh.value is None else use_mesh.value.size


@program(static=("metric", "kernel", "plan"), one_core=True)
def _run_pairs(metric: Metric, kernel: str, plan: Plan, x: Batch, y: Batch) -> PyTree:
    def share(pairs: tuple[Batch, Batch]) -> PyTree:
        size = LANES if plan.by_rows else pairs[1].size
        run = getattr(metric, kernel)
        return live_blocks(lambda pairs: run(*pairs, plan), pairs, pairs[1].lengths, size)

    return spread_rows(share, (x, y))


@program(static=("metric", "plan"), one_core=True)
def _run_tile(metric: Metric, plan: Plan, x: Batch, y: Batch) -> Array:
    """(y, x)"""

    def share(y: Batch, x: Batch) -> Array:
        size = LANES if plan.by_rows else y.size
        return live_blocks(lambda y: metric.table(x, y, plan).T, y, y.lengths, size)

    return spread_rows(share, y, x)
