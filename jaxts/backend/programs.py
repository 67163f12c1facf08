"""Compiled programs, and the bounded store that keeps them.

Each program holds memory and dozens of memory maps, and a process aborts at 65,530 maps.
`jax.jit` would keep one for every shape that it ever saw.
"""

import inspect
import os
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import jax
from jax.sharding import NamedSharding

from jaxts.backend.cache import Built, cached
from jaxts.backend.devices import WHOLE, use_mesh
from jaxts.backend.tuning import use_tuning

MOST_PROGRAMS = 64
# What decides how and where a kernel runs. Each thread has its own.
PLACEMENT = (jax.default_device, use_tuning, use_mesh)
THREAD_SETTINGS = (jax.enable_x64, *PLACEMENT)
# For kernels that the host runs on several threads: a core each, and 512-bit vectors if any.
ONE_CORE = {"xla_cpu_prefer_vector_width": 512, "xla_cpu_multi_thread_eigen": False}
# Autotuning adds to a GPU's compile time, and may pick other kernels in another process.
# Without it, matrix products are left to cuBLAS.
UNTUNED = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}
# These wait for XLA's CPU threads from inside one of them, so two at once can deadlock.
BLOCKING = re.compile(r'stablehlo\.fft|@lapack_.*num_batch_dims = "[1-9]')

_store: OrderedDict[Hashable, Callable] = OrderedDict()
_store_lock, _blocking_lock = threading.Lock(), threading.Lock()
_forked = False


def program[Result](
    *,
    static: tuple[str, ...] = (),
    donate: tuple[str, ...] = (),
    one_core: bool = False,
    whole: bool = False,
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """`jax.jit`, except that the programs used longest ago are freed.

    With `whole`, every device of a mesh gets all of the results, so that any host can fetch them.
    """

    def decorate(kernel: Callable[..., Result]) -> Callable[..., Result]:
        signature = inspect.signature(kernel)
        names, nested = list(signature.parameters), jax.jit(kernel, static_argnames=static)

        def build(fixed: tuple, given: dict[str, Any]) -> Callable:
            backend, mesh = jax.default_backend(), use_mesh.value
            options = {"cpu": ONE_CORE if one_core else None, "gpu": UNTUNED}
            found, structure = jax.tree.flatten_with_path(given)
            leaves = [leaf for _, leaf in found]

            # JAX's own caches are keyed on the function, so they go when this one does.
            def of_leaves(*leaves: Any) -> Result:
                bound = signature.bind(**jax.tree.unflatten(structure, leaves), **dict(fixed))
                return kernel(*bound.args, **bound.kwargs)

            of_leaves.__name__ = kernel.__name__
            runner = jax.jit(
                of_leaves,
                donate_argnums=[at for at, (path, _) in enumerate(found) if path[0].key in donate],
                out_shardings=NamedSharding(mesh, WHOLE) if whole and mesh else None,
                compiler_options=options.get(backend),
            )

            def lower() -> Built:
                lowered = runner.lower(*leaves)
                shares_threads = backend == "cpu" and not one_core
                return lowered, shares_threads and bool(BLOCKING.search(lowered.as_text()))

            folder = os.environ.get("JAXTS_CACHE_DIR")
            if folder and not any(setting.value for setting in PLACEMENT):
                types = [repr(jax.typeof(leaf)) for leaf in leaves]
                call = kernel.__module__, kernel.__qualname__, fixed, str(structure), types
                runner, alone = cached(Path(folder), call, lower)
            else:
                alone = lower()[1]
            return partial(_run_alone, runner) if alone else runner

        @wraps(kernel)
        def run(*args: Any, **kwargs: Any) -> Any:
            given = dict(zip(names, args, strict=False), **kwargs)
            fixed = tuple((name, given.pop(name)) for name in static if name in given)
            leaves, structure = jax.tree.flatten(given)
            if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
                return nested(*args, **kwargs)
            shapes = [(getattr(x, "shape", ()), getattr(x, "dtype", type(x))) for x in leaves]
            settings = [each.value for each in THREAD_SETTINGS]
            key: tuple = kernel, fixed, structure, *shapes, *settings
            return _stored(key, partial(build, fixed, given))(*leaves)

        return run

    return decorate


def refuse_fork() -> None:
    """Raise an error where JAX would hang."""
    if _forked:
        raise RuntimeError(
            "jaxts cannot compute in a process that was forked after it had used JAX. Start the "
            'workers with multiprocessing.get_context("spawn"), or with joblib.'
        )


def _stored(key: Hashable, build: Callable[[], Callable]) -> Callable:
    refuse_fork()
    with _store_lock:
        found = _store[key] = _store.pop(key) if key in _store else build()
        while len(_store) > MOST_PROGRAMS:
            _store.popitem(last=False)
    return found


def _run_alone(compiled: Callable, *leaves: Any) -> Any:
    with _blocking_lock:
        return jax.block_until_ready(compiled(*leaves))


def _note_fork() -> None:
    global _forked
    _forked = _forked or bool(_store)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
