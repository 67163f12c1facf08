"""The dynamic programme behind DTW, soft-DTW and MSM, and the two loop orders that run it.

Cell (i, j) holds the least cost of aligning `x[: i + 1]` with `y[: j + 1]`. Both loops take pairs
of series, and return the last cell of each and a way to look up the move into any cell.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, Float, Int, PyTree

# The moves into a cell: from (i - 1, j - 1), from (i - 1, j) and from (i, j - 1).
BOTH, X_ALONE, Y_ALONE = 0, 1, 2
# The rows in one pass of `by_rows`. Their moves, at two bits each, fill a byte.
STRIP = 4


class Step(NamedTuple):
    """A series at some time steps, channels first."""

    value: Float[Array, "channel *cells"]
    previous: Float[Array, "channel *cells"]


class Costs(NamedTuple):
    """What a cell costs however it is reached, and what each move into it adds."""

    cell: Array | float = 0.0
    both: Array | float = 0.0
    x_alone: Array | float = 0.0
    y_alone: Array | float = 0.0


class Rule(Protocol):
    """What sets one elastic distance apart from another."""

    def costs(self, x: Step, y: Step) -> Costs: ...

    def least(self, a: Array, b: Array, c: Array) -> Array: ...


class Pairs(NamedTuple):
    """Series to align, and the band `-below <= j - i <= above` if there is one."""

    x: Float[Array, "pair time channel"]
    y: Float[Array, "pair time channel"]
    n: Int[Array, " #pair"]
    m: Int[Array, " pair"]
    band: tuple[Int[Array, " #pair"], Int[Array, " #pair"]] | None


Moves = Callable[[Int[Array, " pair"], Int[Array, " pair"]], Int[Array, " pair"]]


def lesser(a: Array, b: Array) -> Array:
    """`minimum`, without its search for NaN."""
    return jnp.where(a < b, a, b)


def cell(
    rule: Rule, x: Step, y: Step, corner: Array, up: Array, left: Array
) -> tuple[Array, Array]:
    """The recurrence: a cell's total, and the cheapest move into it. Ties go to the diagonal."""
    costs = rule.costs(x, y)
    corner, up, left = corner + costs.both, up + costs.x_alone, left + costs.y_alone
    move = jnp.where(corner <= lesser(up, left), BOTH, jnp.where(up <= left, X_ALONE, Y_ALONE))
    return costs.cell + rule.least(corner, left, up), move


def by_rows(rule: Rule, pairs: Pairs, with_moves: bool) -> tuple[Float[Array, " pair"], Moves]:
    """All pairs in step, a strip of rows at a time: a CPU's vector holds one cell of 16 pairs.

    Only the cells within the lengths and the band are visited. The widths are multiples of STRIP.
    """
    lanes = jnp.arange(len(pairs.m))
    x, y = (values.transpose(1, 2, 0) for values in (pairs.x, pairs.y))
    last_row, moves = _as_one_kernel(partial(_strips, rule, with_moves), x, y, *pairs[2:])

    def move_into(i: Array, j: Array) -> Array:
        return (_pick(moves, i // STRIP, j, lanes) >> 2 * (i % STRIP)) & 3

    return _pick(last_row, jnp.maximum(pairs.m - 1, 0), lanes), move_into


def _strips(
    rule: Rule, with_moves: bool, x: Array, y: Array, n: Array, m: Array, band: PyTree
) -> tuple[Array, Array | None]:
    far = jnp.full(m.shape, _far(y), y.dtype)
    n_columns = m.max()
    below, above = (len(x), len(y)) if band is None else (side.max() for side in band)

    def strip(index: Array, state: tuple) -> tuple:
        row, moves = state
        top = index * STRIP
        xs = [_step(x, top + h) for h in range(STRIP)]
        first, stop = jnp.maximum(top - below, 0), jnp.minimum(top + STRIP + above, n_columns)

        def column(j: Array, state: tuple) -> tuple:
            row, moves, corner, over, lefts = state
            up, totals, packed = over, [], jnp.int32(0)
            for h, left in enumerate(lefts):
                total, move = cell(rule, xs[h], _step(y, j), corner, up, left)
                total = _within(band, j - top - h, total)
                # Rows past the end of x hand the last row on.
                corner, up = left, jnp.where(top + h < n, total, up)
                totals.append(up)
                packed += move << 2 * h
            row = lax.dynamic_update_index_in_dim(row, up, j, 0, allow_negative_indices=False)
            if with_moves:
                moves = lax.dynamic_update_slice(
                    moves, packed.astype(moves.dtype)[None, None], (index, j, jnp.zeros_like(j))
                )
            # Read after the write: the other way round, older XLA copies the row at every step.
            return row, moves, over, _at(row, j + 1), totals

        corner = jnp.where(first > 0, _at(row, first - 1), jnp.where(top == 0, 0, far))
        start = row, moves, corner, _at(row, first), [far] * STRIP
        return lax.fori_loop(first, stop, column, start)[:2]

    row = jnp.full((len(y), len(m)), _far(y), y.dtype)
    moves = jnp.zeros((len(x) // STRIP, *row.shape), jnp.uint8) if with_moves else None
    return lax.fori_loop(jnp.int32(0), -(-n.max() // STRIP), strip, (row, moves))


def by_diagonals(
    rule: Rule, pairs: Pairs, with_moves: bool, reach: int
) -> tuple[Float[Array, " pair"], Moves]:
    """An antidiagonal at a time: few, large steps, for an accelerator, a lone pair or a gradient.

    Only cells with `|i - j| <= reach` are visited, so the band must lie within that.
    """
    n_pairs, n_rows, n_columns = len(pairs.m), pairs.x.shape[1], pairs.y.shape[1]
    width, far = min(n_rows, reach + 1), _far(pairs.y)
    x, y = (_with_previous(values.transpose(2, 0, 1)) for values in (pairs.x, pairs.y))
    backwards = Step(*(jnp.pad(part[..., ::-1], ((0, 0), (0, 0), (n_rows, n_rows))) for part in y))
    band = pairs.band and tuple(side[:, None] for side in pairs.band)
    last = pairs.n + pairs.m - 2

    def first_row(diagonal: Array) -> Array:
        return jnp.clip((diagonal - reach + 1) // 2, 0, n_rows - width)

    def part(values: Array, start: Array) -> Array:
        return lax.dynamic_slice_in_dim(values, start, width, -1, allow_negative_indices=False)

    def advance(state: tuple, diagonal: Array) -> tuple:
        older, old = state
        top = first_row(diagonal)
        shift = top - first_row(diagonal - 1)
        total, move = cell(
            rule,
            Step(*(part(values, top) for values in x)),
            Step(*(part(values, n_rows + n_columns - 1 - diagonal + top) for values in backwards)),
            jnp.where(diagonal == 0, 0, part(older, top - first_row(diagonal - 2))),
            part(old, shift),
            part(old, shift + 1),
        )
        i = top + jnp.arange(width, dtype=jnp.int32)[None]
        total = _within(band, diagonal - 2 * i, jnp.where(i <= diagonal, total, far))
        # A pair that has reached its last cell keeps it.
        total = jnp.where(diagonal <= last[:, None], total, old[:, 1:-1])
        new = lax.dynamic_update_slice(older, total, (0, 1))
        return (old, new), move.astype(jnp.uint8) if with_moves else None

    border = jnp.full((n_pairs, width + 2), far, pairs.y.dtype)
    diagonals = jnp.arange(n_rows + n_columns - 1, dtype=jnp.int32)
    # In twos, the buffers take turns without a copy. A gradient keeps only the totals.
    step = jax.checkpoint(advance, prevent_cse=False)
    (_, final), moves = lax.scan(step, (border, border), diagonals, unroll=2)
    lanes = jnp.arange(n_pairs)

    def move_into(i: Array, j: Array) -> Array:
        return _pick(moves, i + j, lanes, i - first_row(i + j))

    return _pick(final, lanes, pairs.n - first_row(last)), move_into


def trace_back(move_into: Moves, pairs: Pairs) -> tuple[Array, Array, Array]:
    """Each pair's path from its end, as (pair, step): `i`, `j`, and whether the step is real."""

    def back(state: tuple, step: None) -> tuple:
        i, j, _ = state
        move = move_into(i, j)
        earlier = jnp.maximum(i - (move != Y_ALONE), 0), jnp.maximum(j - (move != X_ALONE), 0)
        return (*earlier, i + j > 0), state

    ends = jnp.broadcast_arrays(jnp.maximum(pairs.n - 1, 0), jnp.maximum(pairs.m - 1, 0))
    longest = pairs.x.shape[1] + pairs.y.shape[1] - 1
    steps: tuple = lax.scan(back, (*ends, pairs.m > 0), length=longest)[1]
    return jax.tree.map(jnp.transpose, steps)


def _as_one_kernel(function: Callable, *arguments: PyTree) -> PyTree:
    """Have XLA compile a nest of loops whole, where it would schedule each step of each."""
    results = jax.jit(function)(*arguments)
    return set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")


def _far(like: Array) -> np.floating:
    """The total of a cell that no path reaches. Infinity would put NaN in gradients."""
    return np.finfo(like.dtype).max / 8


def _within(band: PyTree, offset: Array, total: Array) -> Array:
    if band is None:
        return total
    return jnp.where((-band[0] <= offset) & (offset <= band[1]), total, _far(total))


def _at(values: Array, index: Array) -> Array:
    """`values[index]`, with the index clipped."""
    return lax.dynamic_index_in_dim(values, index, keepdims=False, allow_negative_indices=False)


def _pick(values: Array, *indices: Array) -> Array:
    return values.at[indices].get(mode="clip", wrap_negative_indices=False)


def _step(values: Array, index: Array) -> Step:
    return Step(_at(values, index), _at(values, index - 1))


def _with_previous(values: Array) -> Step:
    return Step(values, jnp.concatenate([values[..., :1], values[..., :-1]], axis=-1))
