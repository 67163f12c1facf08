"""Block sizes and loop orders for each backend. They change speed and memory, never results."""

from typing import NamedTuple

import jax


class Tuning(NamedTuple):
    """How kernels cut up their work."""

    block_elements: int
    """Scratch values that one block may hold: a CPU wants its cache, a GPU few launches."""

    cheap_loops: bool
    """Whether a loop step is nearly free. On an accelerator each one costs a launch."""

    transfer_elements: int
    """Input values in one call to the device, when the host streams a large input through it."""

    chord_series: int
    """Series whose feature points are searched in step."""

    chord_window: int
    """Time steps that the search for feature points sums at once."""

    tile_series: int
    """Series along each side of a tile of the similarity matrix."""

    tile_rows: int
    """Rows of a tile that are summed in step. The one with most feature points sets the work."""

    tile_points: int
    """Feature points per series that a tile of the similarity matrix sums at once."""

    dense_work: int
    """Multiplications in a pass of k-means up to which skipping points does not pay."""

    risk_rows: int
    """The most points at risk that k-means reassigns at a time, if they have few features."""

    moved_rows: int
    """The most points that k-means moves between its clusters' sums at a time."""


CPU = Tuning(
    block_elements=2**18,
    cheap_loops=True,
    transfer_elements=2**19,
    chord_series=128,
    chord_window=16,
    tile_series=512,
    tile_rows=16,
    tile_points=4,
    dense_work=2**23,
    risk_rows=512,
    moved_rows=96,
)
ACCELERATOR = Tuning(
    block_elements=2**27,
    cheap_loops=False,
    transfer_elements=2**23,
    chord_series=2**17,
    chord_window=2048,
    tile_series=4096,
    tile_rows=4096,
    tile_points=16,
    dense_work=2**30,
    risk_rows=2**18,
    moved_rows=2**14,
)

# `with use_tuning(ACCELERATOR):` traces another backend's code. It is part of jit's cache key.
use_tuning = jax.make_user_context(None)


def current_tuning() -> Tuning:
    """The tuning for the default backend, unless `use_tuning` overrides it."""
    return use_tuning.value or (CPU if jax.default_backend() == "cpu" else ACCELERATOR)


def block_rows(row_elements: int) -> int:
    """Rows in a block, a power of two, when each row needs `row_elements` scratch values."""
    rows = max(current_tuning().block_elements // max(row_elements, 1), 1)
    return 1 << (rows.bit_length() - 1)
