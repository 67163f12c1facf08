"""Pad to a few sizes, so that input of a slightly different size does not compile again."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxts.backend.precision import HostOrDevice


def padded_size(size: int, smallest: int = 64) -> int:
    """The next size above `size` on a ladder with 4 to 8 rungs per doubling.

    Sizes that users choose, such as 1,000 or 1,024, leave room to grow.
    """
    rungs = 4 if size < 2048 else 8
    step = max((1 << size.bit_length()) // (2 * rungs), smallest)
    return (size // step + 1) * step


def padded_length(n_steps: int) -> int:
    """The least width that holds `n_steps`, on a ladder with 2 rungs per doubling, then 4.

    >>> sorted({padded_length(n_steps) for n_steps in range(1, 513)})
    [32, 48, 64, 96, 128, 160, 192, 224, 256, 320, 384, 448, 512]
    """
    step = max((1 << (n_steps - 1).bit_length()) // (4 if n_steps <= 128 else 8), 16)
    return max(-(-n_steps // step) * step, 32)


def pad_rows(rows: HostOrDevice, size: int, fill: float = 0) -> jax.Array:
    """`rows` on the device, extended to `size` rows."""
    return jax.device_put(extend_rows(rows, size, fill))


def extend_rows(rows: HostOrDevice, size: int, fill: float = 0) -> HostOrDevice:
    """`rows` extended where they are. For a single use, a jitted call moves them quickest."""
    if len(rows) >= size:
        return rows
    library = jnp if isinstance(rows, jax.Array) else np
    filler = np.full((size - len(rows), *rows.shape[1:]), fill, rows.dtype)
    return library.concatenate([rows, filler])


def row_mask(n_rows: int, size: int) -> jax.Array:
    """True for the real rows of an array padded to `size`."""
    return jax.device_put(np.arange(size) < n_rows)
