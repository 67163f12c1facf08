"""Feed the device from the host a block at a time, with progress and room for Ctrl-C."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from functools import cache
from typing import TypeVar

import jax
import joblib
import numpy as np

from jaxts.core.layout import current_layout, use_layout
from jaxts.core.mesh import use_mesh
from jaxts.fitting.padding import padded_size
from jaxts.fitting.progress import progress

Block = TypeVar("Block")
Result = TypeVar("Result")


def block_size(n_rows: int, row_elements: int, least: int = 128) -> int:
    """The padded size of the blocks in which to send `n_rows` rows to the device."""
    most = max(current_layout().transfer_elements // row_elements, least)
    most = 1 << (most.bit_length() - 1)
    n_blocks = -(-n_rows // most)
    return min(padded_size(-(-n_rows // n_blocks), smallest=min(least, 64)), most)


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` rows."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def run_blocks(
    work: Callable[[Block], Result], blocks: Sequence[Block], description: str | None = None
) -> Iterator[Result]:
    """`work(block)` for each block in order, a few blocks ahead on several threads.

    On the CPU, XLA runs a loop of small steps on one core, so threads supply the others. On an
    accelerator they overlap the host's work with the device's. `work` should wait for its result.
    """
    if len(blocks) == 1:
        yield work(blocks[0])
        return
    threads = _cores() if current_layout().cheap_loops else min(_cores(), 4)
    if use_mesh.value is not None:
        # Devices that exchange results must all get their calls in the same order.
        threads = 1
    settings = [jax.enable_x64, jax.default_device, use_layout, use_mesh]
    values, context = [setting.value for setting in settings], copy_context()

    def run(block: Block) -> Result:
        # JAX's settings are per thread.
        with ExitStack() as stack:
            for setting, value in zip(settings, values, strict=True):
                stack.enter_context(setting(value))
            return context.copy().run(work, block)

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque(pool.submit(run, block) for block in blocks[:threads])
    try:
        with progress(description, len(blocks), "blocks") as bar:
            for ahead in range(threads, len(blocks) + threads):
                if ahead < len(blocks):
                    pending.append(pool.submit(run, blocks[ahead]))
                yield pending.popleft().result()
                bar.update()
    finally:
        pool.shutdown(cancel_futures=True)


def join(blocks: Iterator[Result] | list[Result]) -> Result:
    """The results of blocks, end to end."""
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *blocks)


_cores = cache(joblib.cpu_count)
