"""Feed the device from the host a block at a time, with progress and room for Ctrl-C."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from contextvars import copy_context
from functools import cache
from typing import Any

import jax
import joblib
import numpy as np

from jaxts.backend.devices import use_mesh
from jaxts.backend.padding import extend_rows, padded_size
from jaxts.backend.precision import HostOrDevice
from jaxts.backend.programs import THREAD_SETTINGS
from jaxts.backend.progress import progress
from jaxts.backend.tuning import current_tuning

# Blocks under way at once, each with its scratch memory.
MOST_ON_A_CARD = 10


def block_size(n_rows: int, row_elements: int, least: int = 128) -> int:
    """The padded size of the blocks in which to send `n_rows` rows to the device."""
    most = max(current_tuning().transfer_elements // row_elements, least)
    return even_size(n_rows, 1 << (most.bit_length() - 1), min(least, 64))


def even_size(n_rows: int, most: int, smallest: int) -> int:
    """A padded size, up to `most`, at which the rows fill their blocks about evenly.

    A lone row is not padded, since a service may ask about one after another.
    """
    n_blocks = -(-n_rows // most)
    return 1 if n_rows == 1 else min(padded_size(-(-n_rows // n_blocks), max(smallest, 1)), most)


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` rows."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def map_rows[Result](
    kernel: Callable[[Any], Result],
    load: Callable[[slice], HostOrDevice],
    n_rows: int,
    size: int,
    description: str | None = None,
) -> Result:
    """`kernel` on the rows that `load` gives, padded to `size` at a time. Results are NumPy's."""

    if n_rows == size:
        return jax.tree.map(np.array, kernel(load(slice(0, size))))

    def run(rows: slice) -> Result:
        result = kernel(extend_rows(load(rows), size))
        return jax.tree.map(lambda leaf: np.asarray(leaf)[: rows.stop - rows.start], result)

    return join(run_blocks(run, row_blocks(n_rows, size), description))


def run_blocks[Block, Result](
    work: Callable[[Block], Result], blocks: Sequence[Block], description: str | None = None
) -> Iterator[Result]:
    """`work(block)` for each block in order, a few blocks ahead on several threads.

    On the CPU, XLA runs a loop of small steps on one core, so threads supply the others. On an
    accelerator they overlap the host's work with the device's. `work` should wait for its result.
    """
    if len(blocks) == 1:
        yield work(blocks[0])
        return
    values, context = [setting.value for setting in THREAD_SETTINGS], copy_context()

    def run(block: Block) -> Result:
        with ExitStack() as stack:
            for setting, value in zip(THREAD_SETTINGS, values, strict=True):
                stack.enter_context(setting(value))
            return context.copy().run(work, block)

    ahead = _blocks_ahead()
    pending: dict[int, Future[Result]] = {}
    try:
        with progress(description, len(blocks), "blocks") as bar:
            for index, block in enumerate(blocks):
                for later in range(
                    index + max(len(pending), 1), min(index + ahead + 1, len(blocks))
                ):
                    pending[later] = _pool().submit(run, blocks[later])
                # A block that no thread has taken up is run here, so nested calls cannot deadlock.
                own = pending.get(index)
                result = work(block) if own is None or own.cancel() else own.result()
                pending.pop(index, None)
                yield result
                bar.update()
    finally:
        wait([future for future in pending.values() if not future.cancel()])


def join[Result](blocks: Iterator[Result] | list[Result]) -> Result:
    """The results of blocks, end to end."""
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *blocks)


def _blocks_ahead() -> int:
    if use_mesh.value is not None:
        # Devices that exchange results must all get their calls in the same order.
        return 0
    # Spare threads keep the cores busy while others wait for Python's lock.
    return _cores() + 2 if current_tuning().cheap_loops else min(_cores() + 2, MOST_ON_A_CARD)


_cores = cache(joblib.cpu_count)
_pool = cache(lambda: ThreadPoolExecutor(4 * _cores() + 8, "jaxts"))
