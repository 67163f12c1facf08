"""How many pairs of series go into one call of a metric's kernel, and in which loop order."""

from typing import NamedTuple

from jaxts.backend.devices import use_mesh
from jaxts.backend.memory import check_memory
from jaxts.backend.padding import padded_length
from jaxts.backend.tuning import current_tuning
from jaxts.distances.batch import Batch
from jaxts.distances.metric import Metric, Plan

# Pairs that a CPU runs in step. XLA vectorises a loop of this length best.
LANES = 128
# On the CPU: the most rows of a tile, and the most groups of LANES in a call.
TILE_ROWS, GROUPS = 32, 16
# Cells in one call on the CPU: a few milliseconds, so the threads share the work evenly.
CALL_CELLS = 2**25
# Scratch bytes for the paths of one call.
CPU_PATH_BYTES, ACCELERATOR_PATH_BYTES = 2**27, 2**31


class TileShape(NamedTuple):
    """The series on each side of a tile of a matrix."""

    plan: Plan
    n_rows: int
    padded_rows: int
    """On the CPU, padding costs nothing and saves compiling for each number of rows."""

    n_columns: int


def tile_shape(metric: Metric, x: Batch, y: Batch) -> TileShape:
    """The tile for a matrix from `x` to `y`. It is never higher than wide."""
    width, tuning = max(x.width, y.width), current_tuning()
    plan = metric.plan(tuning.cheap_loops, length_difference(x, y))
    if plan.by_rows:
        n_pairs = 2 * CALL_CELLS // metric.cells(width)
        n_columns = LANES * _power_of_two(n_pairs // (TILE_ROWS // 2 * LANES), GROUPS)
        n_rows, padded_rows = _power_of_two(n_pairs // n_columns, TILE_ROWS), TILE_ROWS
    else:
        n_pairs = tuning.block_elements // (4 * width * x.values.shape[2])
        n_rows = padded_rows = _power_of_two(int(n_pairs**0.5), 2 * x.size - 1)
        n_columns = max(_power_of_two(n_pairs // n_rows, 2 * y.size - 1), n_rows)
    return TileShape(plan, n_rows, padded_rows, n_columns * _n_devices())


def pairs_per_call(
    metric: Metric, x: Batch, y: Batch, n_pairs: int, with_paths: bool
) -> tuple[Plan, int]:
    """The plan and the size of a block, for a list of pairs."""
    width, tuning = max(x.width, y.width), current_tuning()
    group_cells = LANES * metric.cells(width)
    budget = CPU_PATH_BYTES if tuning.cheap_loops else ACCELERATOR_PATH_BYTES
    few_and_long = n_pairs < LANES // 8 and group_cells > 4 * CALL_CELLS
    too_large = with_paths and LANES * metric.pull_bytes(width, True) > budget
    by_rows = tuning.cheap_loops and not few_and_long and not too_large
    if by_rows:
        size = LANES * _power_of_two(CALL_CELLS // 2 // group_cells, GROUPS)
    elif tuning.cheap_loops:
        size = 1
    else:
        n_values = width * x.values.shape[2]
        size = _power_of_two(tuning.block_elements // (4 * n_values), 2 * n_pairs - 1)
    if with_paths and not by_rows:
        n_bytes = metric.pull_bytes(width, False)
        check_memory(2 * n_bytes, "Aligning such long series", "Give a narrower window.")
        size = _power_of_two(budget // n_bytes, size)
    return metric.plan(by_rows, length_difference(x, y)), size * _n_devices()


def length_difference(x: Batch, y: Batch) -> int:
    """0 if all the series have one length; else at least the largest difference."""
    most = int(max(x.lengths.max() - y.lengths.min(), y.lengths.max() - x.lengths.min()))
    return most and padded_length(most)


def _power_of_two(wanted: int, most: int) -> int:
    """The greatest up to both numbers, and at least 1."""
    return 1 << (max(min(wanted, most), 1).bit_length() - 1)


def _n_devices() -> int:
    return 1 if use_mesh.value is None else use_mesh.value.size
