"""Work on rows a block at a time, so that scratch memory does not grow with their number."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, PyTree

from jaxts.backend.padding import padded_length
from jaxts.backend.precision import HostOrDevice


def pad_block(series: HostOrDevice, size: int) -> HostOrDevice:
    """`(series, time, channel)` padded with zeros, where it is, to `size` and a padded length."""
    n_series, n_steps, _ = series.shape
    widths = (0, size - n_series), (0, padded_length(n_steps) - n_steps), (0, 0)
    library = jnp if isinstance(series, jax.Array) else np
    return library.pad(series, widths) if np.any(widths) else series


def take_block(rows: PyTree, start: Int[Array, ""] | int, size: int) -> PyTree:
    """Rows `start:start + size` of every array in `rows`."""
    return jax.tree.map(lambda leaf: lax.dynamic_slice_in_dim(leaf, start, size), rows)


def put_block(rows: PyTree, block: PyTree, start: Int[Array, ""] | int) -> PyTree:
    """`rows` with `block` written from row `start` on."""
    return jax.tree.map(
        lambda leaf, part: lax.dynamic_update_slice_in_dim(leaf, part, start, 0), rows, block
    )


def fold_blocks[State](
    step: Callable[[State, Any, Int[Array, ""], Bool[Array, " block"]], State],
    state: State,
    rows: PyTree,
    size: int,
) -> State:
    """Fold `step(state, block, start, fresh)` over blocks of `size` rows.

    The last block overlaps the one before it, which saves a padded copy of the input.
    `fresh` marks the rows of a block that no earlier block held.
    """
    n_rows = len(jax.tree.leaves(rows)[0])
    if n_rows <= size:
        return step(state, rows, jnp.zeros((), int), jnp.ones(n_rows, bool))

    def visit(index: Array, state: State) -> State:
        start = jnp.minimum(index * size, n_rows - size)
        fresh = start + jnp.arange(size) >= index * size
        return step(state, take_block(rows, start, size), start, fresh)

    return lax.fori_loop(0, -(-n_rows // size), visit, state)


def map_blocks(function: Callable[[Any], PyTree], rows: PyTree, size: int) -> PyTree:
    """`function(rows)`, computed `size` rows at a time. It must treat each row on its own."""
    n_rows = len(jax.tree.leaves(rows)[0])
    if n_rows <= size:
        return function(rows)
    shapes = jax.eval_shape(lambda rows: function(take_block(rows, 0, size)), rows)
    empty = jax.tree.map(lambda leaf: jnp.zeros((n_rows, *leaf.shape[1:]), leaf.dtype), shapes)
    return fold_blocks(
        lambda result, block, start, _: put_block(result, function(block), start), empty, rows, size
    )
