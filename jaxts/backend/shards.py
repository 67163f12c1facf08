"""Run a kernel on points that stay split over several devices, each holding only its share.

A kernel marks the few places where shares must meet with `total`, `largest` or `gathered`.
On one device those do nothing.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import PartitionSpec
from jaxtyping import Array, PyTree

from jaxts.backend.mesh import ROWS

Kernel = TypeVar("Kernel", bound=Callable)

SPLIT, WHOLE = PartitionSpec(ROWS), PartitionSpec()

# `with use_shards(mesh):` says that points are split over `mesh`. It is part of jit's cache key.
use_shards = jax.make_user_context(None)
_in_a_share = jax.make_user_context(False)


def per_share(*inputs: Any, output: Any) -> Callable[[Kernel], Kernel]:
    """Run a kernel on each device's share. Positional arguments past `inputs` are whole."""

    def decorate(kernel: Kernel) -> Kernel:
        @wraps(kernel)
        def run(*args: Any, **kwargs: Any) -> Any:
            if (mesh := use_shards.value) is None:
                return kernel(*args, **kwargs)

            def on_share(*args: Any) -> Any:
                with use_shards(None), _in_a_share(True):
                    return kernel(*args, **kwargs)

            specs = inputs + (WHOLE,) * (len(args) - len(inputs))
            return jax.shard_map(
                on_share, mesh=mesh, in_specs=specs, out_specs=output, check_vma=False
            )(*args)

        return cast(Kernel, run)

    return decorate


def split_fields(record: Any, *names: str) -> Any:
    """The layout of a NamedTuple in which only the named fields have a row for each point."""
    return record(*(SPLIT if field in names else WHOLE for field in record._fields))


def total(values: PyTree) -> PyTree:
    """The sum over all the shares."""
    return lax.psum(values, ROWS) if _in_a_share.value else values


def largest(values: Array) -> Array:
    """The maximum over all the shares."""
    return lax.pmax(values, ROWS) if _in_a_share.value else values


def gathered(rows: PyTree) -> PyTree:
    """All the shares' rows, one share after the other."""
    return lax.all_gather(rows, ROWS, tiled=True) if _in_a_share.value else rows


def share_index() -> Array:
    """Which share this is."""
    return lax.axis_index(ROWS) if _in_a_share.value else jnp.int32(0)
