"""Visit only the rows that a mask selects, gathered into buffers of a fixed size."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, UInt32

from jaxts.core.layout import current_layout

State = TypeVar("State")

WORD = 32


class Buffer(NamedTuple):
    """Selected rows in rising order, filled up with a row past the end."""

    rows: Int[Array, " size"]
    filled: Int[Array, ""]
    cursor: Int[Array, ""]
    """Where the search for the next buffer's rows begins."""


def fold_selected(
    step: Callable[[State, Int[Array, " size"]], State],
    state: State,
    mask: Bool[Array, " n"],
    size: int,
) -> State:
    """Fold `step(state, rows)` over buffers of `size` (at least 32) selected rows."""
    fill = _filler(mask, size)

    def visit(carry: tuple[State, Buffer]) -> tuple[State, Buffer]:
        state, buffer = carry
        return step(state, buffer.rows), fill(buffer.cursor)

    return lax.while_loop(lambda carry: carry[1].filled > 0, visit, (state, fill(jnp.int32(0))))[0]


def first_selected(mask: Bool[Array, " n"], size: int) -> Buffer:
    """The first selected rows. They are all there if at most `size - 32` are filled.

    >>> first_selected(jnp.arange(100) % 40 == 7, 64).rows[:4].tolist()
    [7, 47, 87, 100]
    """
    return _filler(mask, size)(jnp.int32(0))


def _filler(mask: Array, size: int) -> Callable[[Array], Buffer]:
    if current_layout().cheap_loops:
        bits = jnp.pad(mask, (0, -len(mask) % WORD)).reshape(-1, WORD).astype(jnp.uint32)
        places = jnp.arange(WORD, dtype=jnp.uint32)[None, :]
        words = jnp.sum(bits << places, axis=1, dtype=jnp.uint32)
        return lambda cursor: _fill_from_words(words, cursor, jnp.full(size, len(mask), jnp.int32))

    ranks = jnp.cumsum(mask, dtype=jnp.int32)
    rows = jnp.full(len(mask) + 2 * size, len(mask), jnp.int32)
    rows = rows.at[jnp.where(mask, ranks - 1, len(rows))].set(
        jnp.arange(len(mask), dtype=jnp.int32), mode="drop"
    )
    return lambda cursor: Buffer(
        lax.dynamic_slice_in_dim(rows, cursor, size),
        jnp.clip(ranks[-1] - cursor, 0, size),
        cursor + size,
    )


def _fill_from_words(words: UInt32[Array, " words"], cursor: Array, rows: Array) -> Buffer:
    """Walk the set bits of a packed mask: on a CPU, 20 times faster than `jnp.nonzero`.

    XLA compiles a loop over scalars to one native loop, so keep array operations out of it.
    """

    def take_lowest_bit(state: tuple[Array, Buffer]) -> tuple[Array, Buffer]:
        word, (rows, filled, cursor) = state
        row = cursor * WORD + lax.population_count(~word & (word - 1)).astype(jnp.int32)
        rows = lax.dynamic_update_index_in_dim(rows, row, filled, 0, allow_negative_indices=False)
        return word & (word - 1), Buffer(rows, filled + 1, cursor)

    def take_word(buffer: Buffer) -> Buffer:
        word = lax.dynamic_index_in_dim(
            words, buffer.cursor, 0, False, allow_negative_indices=False
        )
        _, buffer = lax.while_loop(lambda state: state[0] != 0, take_lowest_bit, (word, buffer))
        return buffer._replace(cursor=buffer.cursor + 1)

    return lax.while_loop(
        lambda buffer: (buffer.cursor < len(words)) & (buffer.filled <= len(rows) - WORD),
        take_word,
        Buffer(rows, jnp.int32(0), cursor),
    )
