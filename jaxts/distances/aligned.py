"""Compare two reduced series piece by piece (SDCTS, eq. 8-12).

Both measures here are sums over the union of two series' feature times. Such a sum needs no
merge: visit each series' own feature times, look the other series up there, and give half
weight to the times that both have. The work follows the feature points, not the time steps.
Where over half of the steps are feature points, one visit to every step is quicker.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, UInt32

from jaxts.backend.blocks import map_blocks, pad_block
from jaxts.backend.devices import spread_rows
from jaxts.backend.loops import written_out
from jaxts.backend.precision import HostOrDevice
from jaxts.backend.programs import program
from jaxts.backend.streaming import even_size, row_blocks, run_blocks
from jaxts.backend.tuning import current_tuning
from jaxts.represent.feature_points import feature_points
from jaxts.represent.segments import segments

Term = Callable[[Array, Array], Array]
Table = Callable[["Outlines"], Array]
Measure = Callable[["Outlines", "Outlines | None"], Array]


class Outlines(NamedTuple):
    """Reduced series. The tables have time before series, so that a look-up reads one row."""

    times: Int[Array, "channel series time"]
    """Each series' feature times in order, the last one repeated as padding."""

    counts: Int[Array, "channel series"]
    """How many feature times it has."""

    bits: UInt32[Array, "channel word series"]
    """The same times, a bit for each step."""

    kept: Float[Array, "channel time series"]
    """And as ones among zeros."""

    slopes: Float[Array, "channel time series"]
    """The absolute slope of the segment that leaves each step."""

    levels: Float[Array, "channel time series"]


class Batch(NamedTuple):
    """Consecutive series, reduced and padded on the device."""

    rows: slice
    outlines: Outlines


@program(one_core=True)
def outlines(
    values: Float[Array, "series time channel"],
    max_error: Array | float,
    length: Array | int | None = None,
) -> Outlines:
    """Reduce each channel of each series, ready for comparison. Steps past `length` are padding."""
    n_series, n_steps, n_channels = values.shape
    last = (n_steps if length is None else length) - 1
    rows = jnp.moveaxis(values, 2, 0).reshape(-1, n_steps)
    kept = feature_points(rows, max_error, jnp.full(len(rows), last + 1))
    lines = segments(rows, kept)
    steps = jnp.arange(n_steps, dtype=jnp.int32)[None]
    words = jnp.pad(kept, ((0, 0), (0, -n_steps % 32))).reshape(len(rows), -1, 32)
    bits = words.astype(jnp.uint32) << jnp.arange(32, dtype=jnp.uint32)[None, None]
    places = jnp.where(kept, kept.cumsum(axis=1, dtype=jnp.int32) - 1, n_steps)
    times = jnp.full(rows.shape, last, jnp.int32)
    times = times.at[jnp.arange(len(rows))[:, None], places].set(steps, mode="drop")
    # A floor makes c(0, 0) = 0 without a branch. No segment leaves the last step.
    slopes = jnp.where(steps < last, jnp.abs(lines.slope), 0)
    slopes = jnp.maximum(slopes, jnp.finfo(values.dtype).tiny)

    def table(array: Array) -> Array:
        return array.reshape(n_channels, n_series, -1).swapaxes(1, 2)

    return Outlines(
        times=times.reshape(n_channels, n_series, n_steps),
        counts=kept.sum(axis=1, dtype=jnp.int32).reshape(n_channels, n_series),
        bits=table(bits.sum(axis=2, dtype=jnp.uint32)),
        kept=table(kept.astype(values.dtype)),
        slopes=table(slopes),
        levels=table(lines.level),
    )


@program(one_core=True)
def shape_similarity(a: Outlines, b: Outlines | None = None) -> Float[Array, "a b"]:
    """Eq. 12 between the series of `a` and those of `b` (or of `a`). Smaller is more alike.

    It is the mean over pieces of `[c(slopes) + c(lengths) + c(rises)] / 3`, with
    `c(x, y) = ((x - y) / (x + y))**2`. Two series share each piece's length, so that is
    `2/3 c(slopes)`. Channels are averaged.

    >>> pair = jnp.array([[0.0, 1, 2, 3, 2, 1, 1, 1, 1], [0, 2, 4, 4, 4, 4, 3, 2, 1]])
    >>> round(27 * float(shape_similarity(outlines(pair[:, :, None], 0.05))[0, 1]), 4)
    14.0
    """

    def channel(a: Outlines, b: Outlines | None) -> Array:
        total = _sum_over_union(lambda x, y: ((x - y) / (x + y)) ** 2, lambda o: o.slopes, a, b)
        return 2 * total / (3 * _count_pieces(a, a if b is None else b).astype(total.dtype))

    return _sum_channels(channel, a, b) / len(a.counts)


@program(one_core=True)
def outline_distance(a: Outlines, b: Outlines | None = None) -> Float[Array, "a b"]:
    """Euclidean distances between reduced series, at the union of their feature times."""

    def channel(a: Outlines, b: Outlines | None) -> Array:
        return _sum_over_union(lambda x, y: (x - y) ** 2, lambda o: o.levels, a, b)

    return jnp.sqrt(_sum_channels(channel, a, b))


def reduce_batches(
    load: Callable[[slice], HostOrDevice], n_series: int, max_error: float, most: int | None = None
) -> list[Batch]:
    """Reduce the `(series, time, channel)` values that `load` gives, in batches of one size."""
    most = most or current_tuning().tile_series
    size = even_size(n_series, most, smallest=16 if n_series < most else most // 4)

    def reduce(rows: slice) -> Batch:
        values = load(rows)
        reduced = outlines(pad_block(values, size), max_error, values.shape[1])
        return Batch(rows, reduced if n_series <= size else jax.block_until_ready(reduced))

    return list(run_blocks(reduce, row_blocks(n_series, size), "Reducing"))


def pairwise(
    measure: Measure,
    rows: list[Batch],
    columns: list[Batch] | None = None,
    description: str | None = None,
) -> np.ndarray:
    """`measure` between `rows` and `columns`, tile by tile; without columns, from one triangle."""
    first, others = rows[0].rows.start, columns or rows
    shape = rows[-1].rows.stop - first, others[-1].rows.stop
    matrix = np.empty(shape, rows[0].outlines.slopes.dtype)

    def write(pair: tuple[Batch, Batch]) -> None:
        a, b = pair
        tile = np.asarray(measure(a.outlines, None if b is a else b.outlines))
        place = matrix[a.rows.start - first : a.rows.stop - first, b.rows]
        place[:] = tile = tile[: len(place), : place.shape[1]]
        if columns is None and b is not a:
            matrix[b.rows, a.rows] = tile.T

    pairs = [(a, b) for index, a in enumerate(rows) for b in columns or rows[index:]]
    # One row's tiles are done sooner than a thread wakes.
    list(map(write, pairs) if len(matrix) == 1 else run_blocks(write, pairs, description))
    return matrix


def _sum_channels(measure: Callable[..., Array], a: Outlines, b: Outlines | None) -> Array:
    def channel(index: Array | int) -> Array:
        return measure(*jax.tree.map(lambda leaf: leaf[index], (a, b)))

    if len(a.counts) == 1:
        return channel(0)
    zeros = jnp.zeros_like(jax.eval_shape(channel, 0))
    return lax.fori_loop(0, len(a.counts), lambda index, total: total + channel(index), zeros)


def _count_pieces(a: Outlines, b: Outlines) -> Int[Array, "a b"]:
    def times_in_word(word: Array | int) -> Array:
        return lax.population_count(a.bits[word][:, None] | b.bits[word][None])

    if len(a.bits) <= 32:
        return written_out(times_in_word, len(a.bits)) - 1
    first = times_in_word(0) - 1
    return lax.fori_loop(1, len(a.bits), lambda word, count: count + times_in_word(word), first)


def _sum_over_union(
    term: Term, table: Table, a: Outlines, b: Outlines | None
) -> Float[Array, "a b"]:
    """Sum a symmetric `term` of two series' entries in `table` over the union of their times."""

    def visit(own: Outlines, other: Outlines, counts: Array, every_step: Array | bool) -> Array:
        rows = jnp.arange(len(counts)), own.times, counts
        return spread_rows(partial(_visit, term, table), rows, own, other, every_step)

    if b is None:
        half = visit(a, a, a.counts, False)
        return half + half.T
    n_steps = a.times[0, -1] + 1
    if len(a.counts) == 1:
        return visit(a, b, jnp.full_like(a.counts, n_steps), True)
    every_step = a.counts.mean() + b.counts.mean() > 0.9 * n_steps
    forward = visit(a, b, jnp.where(every_step, n_steps, a.counts), every_step)
    return forward + visit(b, a, jnp.where(every_step, 0, b.counts), False).T


def _visit(
    term: Term,
    table: Table,
    rows: tuple[Array, Array, Array],
    own: Outlines,
    other: Outlines,
    every_step: Array | bool,
) -> Float[Array, "own other"]:
    """Sum `term` over own series' feature times, or over all steps.

    `rows` has each series' position in `own`, its feature times, and how many steps to visit.
    """
    tuning = current_tuning()

    def sum_rows(rows: tuple[Array, Array, Array]) -> Array:
        series, times, counts = rows

        def add_points(step: Array, total: Array) -> Array:
            slots = step * tuning.tile_points + jnp.arange(tuning.tile_points)
            real = slots[None] < counts[:, None]
            slots = jnp.minimum(slots, times.shape[1] - 1)
            at = jnp.where(every_step, slots[None], times[:, slots])
            mine, marked = (array[at, series[:, None]] for array in (table(own), own.kept))
            # A visit weighs `alone`, plus `together` at a feature time of the other series.
            alone = jnp.where(real, marked, 0)
            together = jnp.where(real, jnp.where(every_step, 1 - marked, -0.5), 0)
            at, mine, alone, together = lax.optimization_barrier((at, mine, alone, together))

            def point(slot: int) -> Array:
                theirs, their_mark = (
                    jnp.take(array, at[:, slot], axis=0, mode="clip")
                    for array in (table(other), other.kept)
                )
                weight = alone[:, slot, None] + together[:, slot, None] * their_mark
                return weight * term(mine[:, slot, None], theirs)

            return total + written_out(point, tuning.tile_points)

        zeros = jnp.zeros((len(series), len(other.counts)), own.kept.dtype)
        return lax.fori_loop(0, -(-counts.max() // tuning.tile_points), add_points, zeros)

    return map_blocks(sum_rows, rows, tuning.tile_rows)
