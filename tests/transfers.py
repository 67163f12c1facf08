"""Record what crosses between host and device, and each time that the host waits for the device.

    with transfers() as seen:
        model.fit(X)
    assert all(fetch.shape == () for fetch in seen.to_host), seen.to_host

A CPU device shares the host's memory, so JAX's own transfer guard sees no fetches there.
"""

import math
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import pytest
from jax._src import pjit
from jax._src.array import ArrayImpl
from jax._src.interpreters import pxla
from jax._src.lib import _jax, xla_client

ROOT = Path(__file__).parents[1]
PROGRAM_CALL = "program.<locals>.decorate.<locals>.run"


class Transfer(NamedTuple):
    shape: tuple[int, ...]
    place: str
    """The line of this project that caused it, as `jaxts/shapes.py:12`."""

    @property
    def size(self):
        return math.prod(self.shape)


class Transfers(NamedTuple):
    to_device: list[Transfer]
    to_host: list[Transfer]
    waits: list[str]
    """The place of each fetch or `block_until_ready`. One call on a whole tree waits once."""


@contextmanager
def transfers():
    """Record the transfers of all threads. Warm programs are not compiled again."""
    seen, thread = Transfers([], [], []), threading.local()

    def watched(function, record=lambda *args: (), log=None, waits=False):
        """`function`, noting the arrays that `record` picks. The calls within it are its own."""

        def call(*args, **kwargs):
            if getattr(thread, "inside", False):
                return function(*args, **kwargs)
            place, name = _caller()
            if log is not None:
                log.extend(Transfer(np.shape(array), place) for array in record(*args))
            # Programs take turns on a CPU's threads. An accelerator has no such wait.
            if waits and name != "_run_alone" and _on_device(args):
                seen.waits.append(place)
            thread.inside = True
            try:
                return function(*args, **kwargs)
            finally:
                thread.inside = False

        return call

    def fetching(function):
        return watched(function, lambda tree, *_: _on_device(tree), seen.to_host, waits=True)

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in [(jax, "device_get"), (ArrayImpl, "__buffer__")]:
            patch.setattr(owner, name, fetching(getattr(owner, name)))
        patch.setattr(ArrayImpl, "_value", property(fetching(ArrayImpl._value.fget)))
        for owner in (jax, ArrayImpl):
            patch.setattr(owner, "block_until_ready", watched(owner.block_until_ready, waits=True))
        for owner, name, at in [(pxla, "shard_args", 3), (xla_client, "batched_device_put", 2)]:
            sending = watched(
                getattr(owner, name), lambda *args, at=at: _on_host(args[at]), seen.to_device
            )
            patch.setattr(owner, name, sending)
        # A warm call would take its NumPy arguments in C++, unseen.
        patch.setattr(pjit, "_get_fastpath_data", lambda *args, **kwargs: None)
        _jax.PjitFunctionCache.clear_all()
        try:
            yield seen
        finally:
            _jax.PjitFunctionCache.clear_all()


def _on_device(tree):
    return [leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.Array)]


def _on_host(arrays):
    return [array for array in arrays if not isinstance(array, jax.Array)]


def _caller():
    """The innermost line of the package or its tests, and its function's name."""
    frame = sys._getframe(1)
    while frame:
        path = Path(frame.f_code.co_filename)
        ours = path.is_relative_to(ROOT / "jaxts") or path.is_relative_to(ROOT / "tests")
        if ours and str(path) != __file__ and frame.f_code.co_qualname != PROGRAM_CALL:
            return f"{path.relative_to(ROOT).as_posix()}:{frame.f_lineno}", frame.f_code.co_name
        frame = frame.f_back
    return "", ""
