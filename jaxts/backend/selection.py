"""Visit only the rows that a mask selects, gathered into buffers of a fixed size."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, UInt32

from jaxts.backend.tuning import current_tuning

type Step[State] = Callable[[State, Int[Array, " size"]], State]

WORD = 32


class _Buffer(NamedTuple):
    rows: Int[Array, " size"]
    filled: Int[Array, ""]
    next_word: Int[Array, ""]


def fold_selected[State](
    step: Step[State], state: State, mask: Bool[Array, " n"], size: int
) -> State:
    """Fold `step(state, rows)` over buffers of `size` (at least 32) rows.

    Each holds selected rows in rising order, and then the row past the end.

    >>> mask = jnp.arange(100) % 40 == 7
    >>> fold_selected(lambda _, rows: rows[:4], jnp.zeros(4, jnp.int32), mask, 64).tolist()
    [7, 47, 87, 100]
    """
    fold = _fold_by_words if current_tuning().cheap_loops else _fold_by_ranks
    return fold(step, state, mask, size)


def _fold_by_ranks[State](step: Step[State], state: State, mask: Array, size: int) -> State:
    ranks = jnp.cumsum(mask, dtype=jnp.int32)
    rows = jnp.full(-(-len(mask) // size) * size, len(mask), jnp.int32)
    rows = rows.at[jnp.where(mask, ranks - 1, len(rows))].set(
        jnp.arange(len(mask), dtype=jnp.int32), mode="drop"
    )
    buffers = rows.reshape(-1, size)
    count = -(-ranks[-1] // size)
    return lax.fori_loop(jnp.int32(0), count, lambda at, state: step(state, buffers[at]), state)


def _fold_by_words[State](step: Step[State], state: State, mask: Array, size: int) -> State:
    """Pack the mask into words and walk their set bits. A CPU is slow at `cumsum`."""
    bits = jnp.pad(mask, (0, -len(mask) % WORD)).reshape(-1, WORD).astype(jnp.uint32)
    words = jnp.sum(bits << jnp.arange(WORD, dtype=jnp.uint32)[None, :], axis=1, dtype=jnp.uint32)

    def visit(carry: tuple[State, Array]) -> tuple[State, Array]:
        state, word = carry
        buffer = _fill(_Buffer(jnp.full(size, len(mask), jnp.int32), jnp.int32(0), word), words)
        return step(state, buffer.rows), buffer.next_word

    start = jnp.where(words.max() > 0, 0, len(words)).astype(jnp.int32)
    return lax.while_loop(lambda carry: carry[1] < len(words), visit, (state, start))[0]


def _fill(buffer: _Buffer, words: UInt32[Array, " words"]) -> _Buffer:
    """XLA compiles a loop over scalars to one native loop, so keep array operations out of it."""

    def take_lowest_bit(carry: tuple[Array, _Buffer]) -> tuple[Array, _Buffer]:
        word, (rows, filled, index) = carry
        row = index * WORD + lax.population_count(~word & (word - 1)).astype(jnp.int32)
        rows = lax.dynamic_update_index_in_dim(rows, row, filled, 0, allow_negative_indices=False)
        return word & (word - 1), _Buffer(rows, filled + 1, index)

    def take_word(buffer: _Buffer) -> _Buffer:
        index = buffer.next_word
        word = lax.dynamic_index_in_dim(words, index, 0, False, allow_negative_indices=False)
        _, buffer = lax.while_loop(lambda carry: carry[0] != 0, take_lowest_bit, (word, buffer))
        return buffer._replace(next_word=index + 1)

    def has_room(buffer: _Buffer) -> Array:
        return (buffer.next_word < len(words)) & (buffer.filled <= len(buffer.rows) - WORD)

    return lax.while_loop(has_room, take_word, buffer)
