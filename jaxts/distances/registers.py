"""The recurrence as one Mosaic GPU kernel: a thread for each pair, with a strip in its registers.

XLA would launch a kernel for each antidiagonal, and pass every cell through the card's memory.
"""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from jaxts.distances.recurrence import Memory, Pairs, Rule, Step, extent_of, far, sweep_strips

# The threads of a block, and the rows of a strip.
THREADS, HEIGHT = 128, 16


def in_registers(rule: Rule, pairs: Pairs) -> Float[Array, " pair"]:
    """The last cell of each pair of float32 series of one channel."""
    from jax.experimental import pallas  # Slow to import, and only needed here.
    from jax.experimental.pallas import mosaic_gpu

    n_pairs = len(pairs.m)

    def lanes_last(values: Array) -> Array:
        values = jnp.broadcast_to(values, (n_pairs, *values.shape[1:])).reshape(n_pairs, -1)
        return jnp.pad(values.T, ((0, 0), (0, -n_pairs % THREADS)))

    def kernel(x: Array, y: Array, sizes: Array, extent: Array, row: Array) -> None:
        lanes = pallas.ds(lax.axis_index("block") * THREADS, THREADS)

        def at(table: Array, index: Array | int) -> Array:
            return table[jnp.clip(index, 0, table.shape[0] - 1), lanes]

        def write(stored: None, strip: object, j: Array, total: Array, moves: object) -> None:
            row[j, lanes] = total

        memory = Memory(
            lambda i: Step([at(x, i)], [at(x, i - 1)]),
            lambda j: Step([at(y, j)], [at(y, j - 1)]),
            lambda _, j: at(row, j),
            write,
        )
        # A constant would not be laid out over the threads as the loop's other values are.
        unreached = 0 * at(y, 0) + far(y)
        lax.fori_loop(0, row.shape[0], lambda j, _: write(None, None, j, unreached, None), None)
        n, *band = (sizes[index, lanes] for index in range(sizes.shape[0]))
        bounds = [extent[index] for index in range(4)]
        sweep_strips(rule, HEIGHT, memory, None, unreached, n, band or None, bounds)

    x, y, *sizes = map(lanes_last, (pairs.x, pairs.y, pairs.n, *(pairs.band or ())))
    last_row = mosaic_gpu.kernel(
        kernel,
        out_type=jax.ShapeDtypeStruct(y.shape, y.dtype),
        grid=(y.shape[1] // THREADS,),
        grid_names=("block",),
    )(x, y, jnp.concatenate(sizes), jnp.stack(extent_of(*pairs[2:])))
    return last_row[jnp.maximum(pairs.m - 1, 0), jnp.arange(n_pairs)]
