"""Starting centres: greedy k-means++ (Arthur and Vassilvitskii 2007), or distinct random points.

The randomness comes in as uniform draws, so a start does not depend on padding or on the device.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from jaxts.backend.blocks import fold_blocks
from jaxts.backend.devices import (
    SPLIT,
    gathered,
    per_shard,
    shard_index,
    split_fields,
    total,
    use_mesh,
)
from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.backend.tuning import current_tuning
from jaxts.cluster.kmeans.assignment import distance_columns, few_features, rounding, squared_norms

# A cumulative sum is slow, so a draw first finds a tile of this many points.
TILE = 64


class Seeds(NamedTuple):
    """The centres chosen so far, with the rest at infinity."""

    centres: Float[Array, "k d"]
    distance: Float[Array, " n"]
    """Each point's squared distance to the nearest of them."""


SHARDS = split_fields(Seeds, "distance")


@program()
@per_shard(SPLIT, output=SHARDS)
def no_seeds(points: Float[Array, "n d"], draws: Float[Array, "k trials"]) -> Seeds:
    """Room for a centre for each row of `draws`."""
    far = jnp.full(len(points), jnp.finfo(points.dtype).max, points.dtype)
    return Seeds(jnp.full((len(draws), points.shape[1]), jnp.inf, points.dtype), far)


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
    with use_mesh(None):
        seeds = no_seeds(points, draws)
        return add_seeds(seeds, points, weights, draws, 0, n_clusters, spread=spread).centres


@program(static=("spread",))
@per_shard(SHARDS, SPLIT, SPLIT, output=SHARDS)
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
    norms = squared_norms(points)
    features = list(points.T) if few_features(points) and current_tuning().cheap_loops else None
    resolution = rounding(points, jnp.zeros_like(weights))

    def add(index: Array, seeds: Seeds) -> Seeds:
        first = index == 0
        odds = jnp.where(seeds.distance > resolution, seeds.distance if spread else 1, 0)
        # The first centre is not the best of several: restarts would all begin in the middle.
        uniforms = jnp.where(first, draws[0, 0], draws[index])
        candidates = sample_points(points, weights * jnp.where(first, 1, odds), uniforms)
        columns = distance_columns(points, candidates, norms)
        if len(candidates) == 1:
            inertias = jnp.zeros(1, points.dtype)
        elif features:
            inertias = _inertias_in_cache(features, weights, seeds.distance, candidates)
        else:
            after = jnp.minimum(columns(0, len(candidates)), seeds.distance[:, None])
            inertias = matmul(weights, after)
        best = jnp.argmin(total(inertias))
        distance = jnp.clip(columns(best, 1)[:, 0], 0, seeds.distance)
        return Seeds(seeds.centres.at[index].set(candidates[best]), distance)

    return lax.fori_loop(start, stop, add, seeds)


def _inertias_in_cache(
    features: list[Array], weights: Array, distance: Array, candidates: Array
) -> Float[Array, " trials"]:
    """The inertia that adding each candidate would leave, with no distance written to memory."""

    def add(sums: Array, block: tuple[Array, ...], _: Array, fresh: Array) -> Array:
        weights, before, *features = (row[None, :] for row in block)
        after = sum((x - c[:, None]) ** 2 for x, c in zip(features, candidates.T, strict=True))
        # `minimum` would also look for NaN.
        nearer = jnp.where(after < before, after, before)
        return sums + jnp.where(fresh[None, :], weights, 0) * nearer

    size = min(4 * TILE, len(weights))
    zeros = jnp.zeros((len(candidates), size), weights.dtype)
    return fold_blocks(add, zeros, (weights, distance, *features), size).sum(axis=1)


@program()
def sample_points(points: Array, odds: Float[Array, " n"], draws: Float[Array, " m"]) -> Array:
    """A point for each draw, in proportion to `odds`. If they are all 0, it is the first."""
    tiles = jnp.pad(odds, (0, -len(odds) % TILE)).reshape(-1, TILE)
    totals = gathered(tiles.sum(axis=1))
    ends = jnp.cumsum(totals)

    def locate(odds: Array, ends: Array, target: Array) -> Array:
        """The last row with odds that starts at or before `target`, whatever the rounding."""
        starts = jnp.concatenate([jnp.zeros(1, ends.dtype), ends[:-1]])
        possible = (odds > 0) & (starts <= jnp.maximum(target, 0))
        return jnp.max(jnp.where(possible, jnp.arange(len(odds)), 0))

    def sample(draw: Array) -> Array:
        target = draw * ends[-1]
        tile = locate(totals, ends, target)
        shard, own = jnp.divmod(tile, len(tiles))
        row = locate(tiles[own], jnp.cumsum(tiles[own]), target - (ends[tile] - totals[tile]))
        return jnp.where(shard == shard_index(), points[own * TILE + row], 0)

    return total(jax.vmap(sample)(draws))
