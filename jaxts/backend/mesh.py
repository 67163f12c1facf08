"""Spread a kernel's rows over several devices, with `shard_map`."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import PartitionSpec
from jaxtyping import PyTree

ROWS = "rows"

# `with use_mesh(mesh):` spreads kernels over a mesh whose one axis is ROWS. It is part of jit's
# cache key.
use_mesh = jax.make_user_context(None)


def spread_rows(function: Callable[..., PyTree], rows: PyTree, *whole: PyTree) -> PyTree:
    """`function(rows, *whole)`, each device of the mesh in use taking a share of the rows.

    `function` must treat each row on its own. Every device gets `whole` and the result.
    Arrays that it indexes belong in `whole`: JAX 0.10 cannot index a closed-over sharded one.
    """
    mesh = use_mesh.value
    if mesh is None:
        return function(rows, *whole)
    n_rows = len(jax.tree.leaves(rows)[0])

    def even(leaf: jax.Array) -> jax.Array:
        return jnp.pad(leaf, [(0, -n_rows % mesh.size)] + [(0, 0)] * (leaf.ndim - 1), mode="edge")

    def share(rows: PyTree, whole: PyTree) -> PyTree:
        with use_mesh(None):
            result = function(rows, *whole)
        return jax.tree.map(lambda leaf: lax.all_gather(leaf, ROWS, tiled=True)[:n_rows], result)

    split, copied = PartitionSpec(ROWS), PartitionSpec()
    spread = jax.shard_map(
        share, mesh=mesh, in_specs=(split, copied), out_specs=copied, check_vma=False
    )
    return spread(jax.tree.map(even, rows), whole)
