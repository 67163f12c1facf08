"""Split rows over several devices and hosts, with `shard_map`.

Each device runs a kernel on its shard of the rows. The kernel marks the few places where shards
must meet with `total`, `largest` or `gathered`. On one device those do nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from numbers import Integral
from typing import Any, Literal, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, PyTree
from numpy.typing import ArrayLike

Devices = Literal["all"] | int | Sequence[Any] | Mesh | None

ROWS = "rows"
SPLIT, WHOLE = PartitionSpec(ROWS), PartitionSpec()

# `with use_mesh(mesh):` shards kernels over a mesh whose one axis is ROWS. It is part of jit's
# cache key.
use_mesh = jax.make_user_context(None)
_in_a_shard = jax.make_user_context(False)


def as_mesh(devices: Devices) -> Mesh | None:
    """A mesh with the one axis ROWS, or None for JAX's default device."""
    if devices is None:
        return None
    local = jax.local_devices()
    if isinstance(devices, Mesh):
        chosen = list(devices.devices.flat)
    elif isinstance(devices, str):
        chosen = jax.devices() if devices == "all" else []
    elif isinstance(devices, Integral):
        chosen = local[:devices] if 0 < int(devices) <= len(local) else []
    else:
        chosen = list(devices) if isinstance(devices, Sequence) else []
    if not chosen or not all(isinstance(device, jax.Device) for device in chosen):
        raise ValueError(
            f"devices must be None, 'all', a number from 1 to {len(local)}, a list of JAX devices "
            f"or a jax.sharding.Mesh; got {devices!r}."
        )
    return None if chosen == local[:1] else Mesh(np.array(chosen), (ROWS,), (AxisType.Auto,))


def on_devices(devices: Devices) -> AbstractContextManager:
    """A context in which kernels spread over `devices`."""
    return use_mesh(as_mesh(devices))


def per_shard[Kernel: Callable](*inputs: Any, output: Any) -> Callable[[Kernel], Kernel]:
    """Run a kernel on each device's shard. Positional arguments past `inputs` are whole."""

    def decorate(kernel: Kernel) -> Kernel:
        @wraps(kernel)
        def run(*args: Any, **kwargs: Any) -> Any:
            if (mesh := use_mesh.value) is None:
                return kernel(*args, **kwargs)

            def on_shard(*args: Any) -> Any:
                with use_mesh(None), _in_a_shard(True):
                    return kernel(*args, **kwargs)

            specs = inputs + (WHOLE,) * (len(args) - len(inputs))
            return jax.shard_map(
                on_shard, mesh=mesh, in_specs=specs, out_specs=output, check_vma=False
            )(*args)

        return cast(Kernel, run)

    return decorate


def spread_rows(function: Callable[..., PyTree], rows: PyTree, *whole: PyTree) -> PyTree:
    """`function(rows, *whole)` by shards, for rows and results that every device holds.

    `function` must treat each row on its own. Arrays that it indexes belong in `whole`,
    so that each shard has its own copy.
    """
    if (mesh := use_mesh.value) is None:
        return function(rows, *whole)
    n_rows = len(jax.tree.leaves(rows)[0])

    def even(leaf: Array) -> Array:
        return jnp.pad(leaf, [(0, -n_rows % mesh.size)] + [(0, 0)] * (leaf.ndim - 1), mode="edge")

    @per_shard(SPLIT, output=WHOLE)
    def run(*args: PyTree) -> PyTree:
        with _in_a_shard(False):
            result = function(*args)
        return jax.tree.map(lambda leaf: leaf[:n_rows], gathered(result))

    return run(jax.tree.map(even, rows), *whole)


def split_fields(record: Any, *names: str) -> Any:
    """The layout of a NamedTuple in which only the named fields are split."""
    return record(*(SPLIT if field in names else WHOLE for field in record._fields))


def total(values: PyTree) -> PyTree:
    """The sum over all the shards."""
    return lax.psum(values, ROWS) if _in_a_shard.value else values


def largest(values: Array) -> Array:
    """The maximum over all the shards."""
    return lax.pmax(values, ROWS) if _in_a_shard.value else values


def gathered(rows: PyTree) -> PyTree:
    """All the shards' rows, one shard after the other."""
    return lax.all_gather(rows, ROWS, tiled=True) if _in_a_shard.value else rows


def shard_index() -> Array:
    """Which shard this is."""
    return lax.axis_index(ROWS) if _in_a_shard.value else jnp.int32(0)


def own_devices() -> list[Any]:
    """This host's devices in the mesh in use, or else the default device."""
    return jax.local_devices()[:1] if use_mesh.value is None else use_mesh.value.local_devices


def split_rows(rows: PyTree) -> PyTree:
    """This host's `rows`, split evenly over its devices."""
    if use_mesh.value is None:
        return jax.device_put(rows)
    return jax.make_array_from_process_local_data(NamedSharding(use_mesh.value, SPLIT), rows)


def mesh_of(rows: Any) -> Mesh | None:
    """The devices that `rows` are split over, if they are."""
    sharding: Any = getattr(rows, "sharding", None)
    return None if sharding is None or sharding.is_fully_replicated else sharding.mesh


def fetch(arrays: PyTree) -> PyTree:
    """`jax.device_get`. Of an array that is split over hosts, it gives this host's rows."""

    def own_rows(array: Any) -> np.ndarray:
        if mesh_of(array) is None:
            return np.asarray(array)
        shards = sorted(array.addressable_shards, key=lambda shard: shard.index[0].start)
        return np.concatenate([shard.data for shard in shards])

    return jax.tree.map(own_rows, arrays) if on_several_hosts() else jax.device_get(arrays)


def on_several_hosts() -> bool:
    return use_mesh.value is not None and use_mesh.value.is_multi_process


def of_every_host(values: ArrayLike) -> np.ndarray:
    """Every host's `values`, stacked. They travel as bytes, which keeps all 64 bits."""
    values = np.asarray(values)
    if not on_several_hosts():
        return values[None]
    raw = multihost_utils.process_allgather(np.frombuffer(values.tobytes(), np.uint8))
    return np.array(raw).view(values.dtype).reshape(-1, *values.shape)


@contextmanager
def failing_together() -> Iterator[None]:
    """Bad input on one host stops them all, instead of leaving the others waiting for it."""
    try:
        yield
    except (ValueError, TypeError):
        of_every_host(True)
        raise
    if (failed := of_every_host(False)).any():
        raise ValueError(f"The input of host {failed.argmax()} was refused. Its error says why.")
