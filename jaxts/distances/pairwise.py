"""Any metric over many series: matrices and lists of pairs, a block at a time."""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, PyTree

from jaxts.backend.devices import spread_rows
from jaxts.backend.memory import check_memory
from jaxts.backend.programs import program
from jaxts.backend.progress import progress
from jaxts.backend.streaming import join, row_blocks, run_blocks
from jaxts.backend.tuning import current_tuning
from jaxts.distances.batch import Batch
from jaxts.distances.blocking import LANES, length_difference, pairs_per_call, tile_shape
from jaxts.distances.metric import Metric, Plan, live_blocks
from jaxts.distances.soft_dtw import SoftDTW

# Distances that a search for the nearest series holds at a time.
SEARCH_ELEMENTS = 2**22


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
    if np.ptp(x.lengths) or np.ptp(others.lengths):
        matrix = _by_length(metric, x, y, description)
    else:
        matrix = _fill(metric, x, y, description)
    if isinstance(metric, SoftDTW) and metric.divergence:
        matrix -= np.add.outer(_to_itself(metric, x) / 2, _to_itself(metric, others) / 2)
        np.sqrt(np.maximum(matrix, 0, out=matrix), out=matrix)
    if y is None and metric == metric.dissimilarity():
        np.fill_diagonal(matrix, 0)
    return matrix


def nearest_series(metric: Metric, x: Batch, y: Batch) -> tuple[np.ndarray, np.ndarray]:
    """For each of `x`, the nearest of `y` and its distance."""
    found = []
    with progress("Placing", x.size) as bar:
        for rows in row_blocks(x.size, max(SEARCH_ELEMENTS // y.size, 1)):
            distances = distance_matrix(metric, x.take(rows), y)
            found.append((distances.argmin(axis=1), distances.min(axis=1)))
            bar.update(len(distances))
    return join(found)


def paired_distances(metric: Metric, pairs: Pairing, description: str | None = None) -> np.ndarray:
    """The distance within each pair."""
    distances = np.empty(len(pairs.rows), pairs.x.values.dtype)
    for which, found in map_pairs(metric, "distances", pairs, lambda *both: both, description):
        distances[which] = found
    return distances


def map_pairs[Result](
    metric: Metric,
    kernel: str,
    pairs: Pairing,
    digest: Callable[[np.ndarray, PyTree], Result],
    description: str | None = None,
) -> Iterator[Result]:
    """`digest(which, results)` for each block, with the results of the metric's `kernel`."""
    _check_lengths(metric, pairs.x, pairs.y)

    def run(block: tuple[np.ndarray, Batch, Batch, Plan, int]) -> Result:
        which, x, y, plan, size = block
        x, y = x.take(pairs.rows[which]), y.take(pairs.columns[which])
        results = _run_pairs(metric, kernel, plan, x.extended(size), y.extended(size))
        return digest(which, jax.tree.map(lambda leaf: np.asarray(leaf)[: len(which)], results))

    blocks = []
    for group in pairs.y.length_groups(pairs.columns):
        x, y = pairs.x.trimmed(pairs.rows[group]), pairs.y.trimmed(pairs.columns[group])
        plan, size = pairs_per_call(metric, x, y, len(group), kernel != "distances")
        blocks += [(group[rows], x, y, plan, size) for rows in row_blocks(len(group), size)]
    return run_blocks(run, blocks, description)


def _check_lengths(metric: Metric, x: Batch, y: Batch) -> None:
    if metric.equal_lengths and length_difference(x, y):
        raise ValueError(
            f"metric={metric.name!r} needs series of one length. Use 'dtw', 'soft-dtw', 'msm' or "
            "'sbd', or resample the series."
        )


def _to_itself(metric: Metric, batch: Batch) -> np.ndarray:
    rows = np.arange(batch.size)
    return paired_distances(metric, Pairing(batch, rows, batch, rows))


def _by_length(metric: Metric, x: Batch, y: Batch | None, description: str | None) -> np.ndarray:
    """The matrix, a part for each two groups of like length."""

    def groups(batch: Batch) -> list[tuple[np.ndarray, Batch]]:
        each = batch.length_groups(np.arange(batch.size))
        return [(rows, batch.trimmed(rows).take(rows)) for rows in each]

    matrix = np.empty((x.size, (y or x).size), x.values.dtype)
    parts = (
        combinations_with_replacement(groups(x), 2) if y is None else product(groups(x), groups(y))
    )
    for (rows, first), (columns, second) in parts:
        part = _fill(metric, first, None if first is second else second, description)
        matrix[np.ix_(rows, columns)] = part
        if y is None and first is not second:
            matrix[np.ix_(columns, rows)] = part.T
    return matrix


def _fill(metric: Metric, x: Batch, y: Batch | None, description: str | None) -> np.ndarray:
    if y is not None and x.size > y.size:
        return np.ascontiguousarray(_fill(metric, y, x, description).T)
    matrix = np.zeros((x.size, (y or x).size), x.values.dtype)
    # Tiles save gathering each pair, but a few series would leave most of their lanes idle.
    few = matrix.shape[1] < 4 * LANES and current_tuning().cheap_loops
    (_fill_by_pairs if few else _fill_by_tiles)(matrix, metric, x, y, description)
    return matrix


def _fill_by_pairs(
    matrix: np.ndarray, metric: Metric, x: Batch, y: Batch | None, description: str | None
) -> None:
    if y is None:
        rows, columns = np.triu_indices(x.size, int(metric == metric.dissimilarity()))
    else:
        rows, columns = np.indices(matrix.shape).reshape(2, -1)
    matrix[rows, columns] = paired_distances(metric, Pairing(x, rows, y or x, columns), description)
    if y is None:
        matrix[columns, rows] = matrix[rows, columns]


def _fill_by_tiles(
    matrix: np.ndarray, metric: Metric, x: Batch, y: Batch | None, description: str | None
) -> None:
    plan, n_rows, padded_rows, n_columns = tile_shape(metric, x, y or x)

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        first, second = x.take(rows), (y or x).take(columns)
        padded = _run_tile(metric, plan, first.extended(padded_rows), second.extended(n_columns))
        matrix[rows, columns] = found = np.asarray(padded)[: second.size, : first.size].T
        if y is None:
            matrix[columns, rows] = found.T
        if y is None and columns.start == rows.start:
            # Rounding may tell d(a, b) from d(b, a).
            matrix[rows, rows] = np.minimum(found[:, : first.size], found[:, : first.size].T)

    tiles = [
        (rows, slice(start, start + n_columns))
        for rows in row_blocks(x.size, n_rows)
        for start in range(rows.start if y is None else 0, matrix.shape[1], n_columns)
    ]
    for _ in run_blocks(fill, tiles, description):
        pass


@program(static=("metric", "kernel", "plan"), one_core=True)
def _run_pairs(metric: Metric, kernel: str, plan: Plan, x: Batch, y: Batch) -> PyTree:
    def on_shard(pairs: tuple[Batch, Batch]) -> PyTree:
        size = LANES if plan.by_rows else pairs[1].size
        run = getattr(metric, kernel)
        return live_blocks(lambda pairs: run(*pairs, plan), pairs, pairs[1].lengths, size)

    return spread_rows(on_shard, (x, y))


@program(static=("metric", "plan"), one_core=True)
def _run_tile(metric: Metric, plan: Plan, x: Batch, y: Batch) -> Array:
    """(y, x)"""

    def on_shard(y: Batch, x: Batch) -> Array:
        size = LANES if plan.by_rows else y.size
        return live_blocks(lambda y: metric.table(x, y, plan).T, y, y.lengths, size)

    return spread_rows(on_shard, y, x)
