"""Starting centres: greedy k-means++ (Arthur and Vassilvitskii 2007), or distinct random points.

The randomness comes in as uniform draws, so a start does not depend on padding or on the device.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from jaxts.core.assignment import distances_to, rounding
from jaxts.core.products import matmul

# A cumulative sum is slow, so a draw first finds a tile of this many points.
TILE = 64


class Seeds(NamedTuple):
    """The centres chosen so far, with the rest at infinity."""

    centres: Float[Array, "k d"]
    distance: Float[Array, " n"]
    """Each point's squared distance to the nearest of them."""


def no_seeds(points: Float[Array, "n d"], k: int) -> Seeds:
    """Room for `k` centres."""
    far = jnp.full(len(points), jnp.finfo(points.dtype).max, points.dtype)
    return Seeds(jnp.full((k, points.shape[1]), jnp.inf, points.dtype), far)


def seed_centres(
    points: Float[Array, "n d"],
    weights: Float[Array, " n"],
    draws: Float[Array, "k trials"],
    n_clusters: int | Array,
    *,
    spread: bool = True,
) -> Float[Array, "k d"]:
    """Choose `n_clusters` of the points, and leave the other centres unused.

    Each is the best of `trials` candidates, drawn in proportion to weight and, if `spread`, to
    the squared distance from the centres before it. `draws` are uniform in [0, 1).
    """
    seeds = no_seeds(points, len(draws))
    return add_seeds(seeds, points, weights, draws, 0, n_clusters, spread=spread).centres


@partial(jax.jit, static_argnames="spread")
def add_seeds(
    seeds: Seeds,
    points: Float[Array, "n d"],
    weights: Float[Array, " n"],
    draws: Float[Array, "k trials"],
    start: int | Array,
    stop: int | Array,
    *,
    spread: bool = True,
) -> Seeds:
    """Choose centres `start:stop`, so that a host can seed large data in parts."""
    resolution = rounding(points, jnp.zeros_like(weights))

    def add(index: Array, seeds: Seeds) -> Seeds:
        odds = jnp.where(seeds.distance > resolution, seeds.distance if spread else 1, 0)
        first = index == 0
        odds = weights * jnp.where(first | ~jnp.any((odds > 0) & (weights > 0)), 1, odds)
        # The first centre is not the best of several: restarts would all begin in the middle.
        candidates = points[_sample(odds, jnp.where(first, draws[0, 0], draws[index]))]
        distances = jnp.minimum(distances_to(points, candidates), seeds.distance[:, None])
        best = jnp.argmin(matmul(weights, distances))
        return Seeds(seeds.centres.at[index].set(candidates[best]), distances[:, best])

    return lax.fori_loop(start, stop, add, seeds)


def _sample(odds: Float[Array, " n"], draws: Float[Array, " m"]) -> Int[Array, " m"]:
    """A row for each draw, in proportion to `odds`."""
    tiles = jnp.pad(odds, (0, -len(odds) % TILE)).reshape(-1, TILE)
    totals = tiles.sum(axis=1)
    ends = jnp.cumsum(totals)

    def locate(odds: Array, ends: Array, target: Array) -> Array:
        """The last row with odds that starts at or before `target`, whatever the rounding."""
        starts = jnp.concatenate([jnp.zeros(1, ends.dtype), ends[:-1]])
        possible = (odds > 0) & (starts <= jnp.maximum(target, 0))
        return jnp.max(jnp.where(possible, jnp.arange(len(odds)), 0))

    def sample(draw: Array) -> Array:
        target = draw * ends[-1]
        tile = locate(totals, ends, target)
        within = target - (ends[tile] - totals[tile])
        return tile * TILE + locate(tiles[tile], jnp.cumsum(tiles[tile]), within)

    return jax.vmap(sample)(draws)
