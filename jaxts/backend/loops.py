"""Short loops in the form that each backend runs fastest."""

from collections.abc import Callable
from functools import partial, reduce

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, PyTree, Shaped

from jaxts.backend.tuning import current_tuning

# The CPU compiles a loop into one tight kernel only while the arrays that it writes are small.
SCAN_CHUNK = 512


def written_out(term: Callable[[int], Array], count: int) -> Array:
    """`term(0) + ... + term(count - 1)`, as one elementwise kernel."""
    return reduce(jnp.add, map(term, range(count)))


def sum_terms(term: Callable[[Array | int], Array], count: int) -> Array:
    """The same for any number of terms. The CPU vectorises it only when it is written out."""
    if current_tuning().cheap_loops:
        return written_out(term, count)
    return jax.vmap(term)(jnp.arange(count, dtype=jnp.int32)).sum(axis=0)


def scan_time(step: Callable, state: PyTree, inputs: PyTree, n_steps: Array) -> Array:
    """The outputs of `lax.scan` for `n_steps` steps, then zeros, shaped like the last input."""
    width = len(jax.tree.leaves(inputs)[0])
    size = min(width, SCAN_CHUNK)

    def scan(state: PyTree, chunk: tuple[Array, PyTree]) -> tuple[PyTree, Array]:
        def visit(time: Array, carry: tuple[PyTree, Array]) -> tuple[PyTree, Array]:
            at = {"index": time, "axis": 0, "allow_negative_indices": False}
            row = jax.tree.map(partial(lax.dynamic_index_in_dim, keepdims=False, **at), chunk[1])
            state, output = step(carry[0], row)
            return state, lax.dynamic_update_index_in_dim(carry[1], output, **at)

        return lax.fori_loop(0, chunk[0], visit, (state, jnp.zeros_like(chunk[1][-1])))

    def chunked(leaf: Array) -> Array:
        widths = [(0, -width % size)] + [(0, 0)] * (leaf.ndim - 1)
        return jnp.pad(leaf, widths).reshape(-1, size, *leaf.shape[1:])

    counts = jnp.minimum(n_steps - jnp.arange(0, width, size), size)
    outputs = lax.scan(scan, state, (counts, jax.tree.map(chunked, inputs)))[1]
    return outputs.reshape(-1, *outputs.shape[2:])[:width]


def fill(
    values: Shaped[Array, "time series"], marked: Bool[Array, "time series"], reverse: bool = False
) -> Shaped[Array, "time series"]:
    """Repeat each marked value until the next mark. The first step, in that direction, is one."""
    if current_tuning().cheap_loops:

        def carry(latest: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
            latest = jnp.where(*step, latest)
            return latest, latest

        return lax.scan(carry, values[-1 if reverse else 0], (marked, values), reverse=reverse)[1]
    times = jnp.arange(len(values), dtype=jnp.int32)[:, None]
    if reverse:
        sources = lax.cummin(jnp.where(marked, times, len(values) - 1), reverse=True)
    else:
        sources = lax.cummax(jnp.where(marked, times, 0))
    return jnp.take_along_axis(values, sources, axis=0, mode="promise_in_bounds")
