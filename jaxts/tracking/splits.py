"""What would come of cutting a cluster in two, or of joining two clusters.

Both are judged by *separation*: the distance between two groups' means, over the groups' spread
along the line between them. The halves of one Gaussian have 2.7, those of a uniform cloud 3.5,
and two Gaussians have about their distance in standard deviations.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from jaxts.backend.blocks import fold_blocks
from jaxts.backend.devices import WHOLE, largest, per_shard, shard_index, total
from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.cluster.kmeans.assignment import (
    distances_to,
    points_per_block,
    row_products,
    squared_norms,
    zero_unused,
)
from jaxts.cluster.kmeans.means import Moments, cluster_sums, errors_of, per_mass, rows_of
from jaxts.cluster.kmeans.seeding import sample_points
from jaxts.tracking.device import SLICE_SHARDS, DeviceSlice

TWO_MEANS_STEPS = 4
SAMPLE = 1024
# Fewer even steps in a feature are taken to lie between groups. A rating from 1 to 5 has four.
LEAST_STEPS = 4


class Spread(NamedTuple):
    """Amendments to the variance of groups along the line between them."""

    blur: Any
    """For each feature, a variance that is added."""
    most: Any


class Splits(NamedTuple):
    """The best cut found for each cluster."""

    halves: Float[Array, "k 2 d"]
    sizes: Float[Array, "k 2"]
    gain: Float[Array, " k"]
    """How much inertia the cut saves."""
    separation: Float[Array, " k"]


class _Cuts(NamedTuple):
    """For each cluster, the plane `offset @ axis == level`."""

    axis: Float[Array, "k d"]
    level: Float[Array, " k"]


class _Group(NamedTuple):
    mass: Array
    scatter: Array
    scatter_along: Array
    """The part of the scatter that lies along the line to the other group."""


@program()
@per_shard(SLICE_SHARDS, output=WHOLE)
def best_splits(device: DeviceSlice, spread: Spread) -> Splits:
    """Run 2-means inside all the clusters at once."""
    moments = device.state.moments

    def improve(_: Array, carry: tuple[_Cuts, Array]) -> tuple[_Cuts, Array]:
        sums = _sum_halves(device, carry[0])
        low, high = (per_mass(sums[:, side, 2:], sums[:, side, 0]) for side in (0, 1))
        axis = _unit(high - low)
        return _Cuts(axis, jnp.sum(axis * (low + high), axis=1) / 2), sums

    k, d = moments.offset.shape
    nothing = jnp.zeros((k, 2, d + 2), moments.mass.dtype)
    cuts, _ = lax.fori_loop(0, TWO_MEANS_STEPS - 1, improve, (_first_cuts(device), nothing))
    sums = _sum_halves(device, cuts)
    mass, means = sums[..., 0], sums[..., 2:] / jnp.maximum(sums[..., :1], 1)
    gain = jnp.sum(mass * jnp.sum(means**2, axis=2), axis=1)

    position = jnp.sum(means * cuts.axis[:, None], axis=2)
    along = sums[..., 1] - mass * position**2
    scatter = mass * ((moments.scatter - gain) / jnp.maximum(moments.mass, 1))[:, None]
    low, high = (_Group(mass[:, side], scatter[:, side], along[:, side]) for side in (0, 1))
    gap = (position[:, 1] - position[:, 0]) ** 2
    separation = _separation(
        gap, low, high, spread._replace(blur=matmul(cuts.axis**2, spread.blur)), moments
    )
    return Splits(device.state.centres[:, None] + means, mass, gain, separation)


@program()
@per_shard(SLICE_SHARDS, output=WHOLE)
def separations(device: DeviceSlice, spread: Spread) -> Float[Array, "k k"]:
    """The separation of each pair of clusters."""
    centres, moments = zero_unused(device.state.centres), device.state.moments

    def squared_projections(offsets: Array, labels: Array) -> tuple[Array, Array]:
        own = row_products(offsets, rows_of(centres, labels))[:, None]
        return (matmul(offsets, centres.T) - own) ** 2, labels

    gaps = distances_to(centres, centres)
    along = _sum_over_points(device, squared_projections) / jnp.where(gaps > 0, gaps, jnp.inf)
    rows = _Group(moments.mass[:, None], moments.scatter[:, None], along)
    blurred = centres * jnp.sqrt(spread.blur)[None]
    blur_along = distances_to(blurred, blurred) / jnp.where(gaps > 0, gaps, jnp.inf)
    return _separation(
        gaps, rows, jax.tree.map(jnp.transpose, rows), spread._replace(blur=blur_along), moments
    )


@program()
@per_shard(SLICE_SHARDS, output=WHOLE)
def sample_of(device: DeviceSlice) -> Float[Array, "sample d"]:
    """`SAMPLE` of the points, drawn evenly and with repeats."""
    draws = (np.arange(SAMPLE) + np.random.default_rng(0).random(SAMPLE)) / SAMPLE
    return sample_points(device.points, device.weights, jnp.asarray(draws, device.points.dtype))


@program()
def rounding_variance(device: DeviceSlice) -> Float[Array, " d"]:
    """For a feature that comes in even steps, as counts do, the variance that would fill them in.

    The gaps between its values would otherwise pass for gaps between groups.
    """
    gaps = jnp.diff(jnp.sort(sample_of(device), axis=0), axis=0)
    gaps = jnp.where(gaps > 0, gaps, jnp.inf)
    step = gaps.min(axis=0)
    even = jnp.sum(gaps < 1.01 * step[None], axis=0) >= LEAST_STEPS
    return jnp.where(even, step, 0) ** 2 / 10


def _separation(gap: Array, a: _Group, b: _Group, spread: Spread, everything: Moments) -> Array:
    """The separation of groups at the squared distance `gap`, less what chance would give."""
    # Each group has one more point of the usual spread, since a lone point shows none.
    usual = everything.scatter.sum() / everything.mass.sum()
    usual_along = usual / everything.offset.shape[1]
    noise = sum((group.scatter + usual) / jnp.maximum(group.mass, 1) ** 2 for group in (a, b))
    variance = spread.blur + sum(
        (group.scatter_along + usual_along) / jnp.maximum(group.mass, 1) / 2 for group in (a, b)
    )
    ratio = jnp.maximum(gap - noise, 0) / jnp.clip(
        variance, jnp.finfo(gap.dtype).eps ** 2, spread.most
    )
    # A few points lie apart by chance: 50 count almost in full, 5 by half, and one hardly.
    fewer = jnp.minimum(a.mass, b.mass)
    return jnp.sqrt(ratio) * fewer**2 / (fewer**2 + 2 * fewer + 12)


def _first_cuts(device: DeviceSlice) -> _Cuts:
    """Cuts one deviation out along each cluster's long axis, on its farthest point's side.

    A cut through the middle would miss a small group that lies apart.
    """
    points, _, state = device
    k = len(state.centres)
    errors = errors_of(points, state.labels, state.centres)
    worst = largest(jax.ops.segment_max(errors, state.labels, k))
    rows = jnp.where(errors == rows_of(worst, state.labels), jnp.arange(len(points)), -1)
    rows = jax.ops.segment_max(rows, state.labels, k)
    # If several shards hold a farthest point, the last one speaks.
    holder = jnp.where(rows >= 0, shard_index(), -1)
    speaks = (holder >= 0) & (holder == largest(holder))
    farthest = total(jnp.where(speaks[:, None], rows_of(points, rows), 0))
    axis = _unit(farthest - zero_unused(state.centres))

    def stretched(offsets: Array, labels: Array) -> tuple[Array, Array]:
        return offsets * row_products(offsets, rows_of(axis, labels))[:, None], labels

    # One step of the power method on each cluster's covariance.
    longer = per_mass(_sum_over_points(device, stretched), state.moments.mass)
    return _Cuts(_unit(longer), squared_norms(longer) ** 0.25)


def _sum_halves(device: DeviceSlice, cuts: _Cuts) -> Float[Array, "k 2 columns"]:
    """On each side of each cut: the mass, the squared positions on the axis, and the offsets."""

    def terms(offsets: Array, labels: Array) -> tuple[Array, Array]:
        position = row_products(offsets, rows_of(cuts.axis, labels))
        halves = 2 * labels + (position > rows_of(cuts.level, labels))
        return jnp.column_stack([jnp.ones_like(position), position**2, offsets]), halves

    return _sum_over_points(device, terms, parts=2).reshape(len(cuts.level), 2, -1)


def _sum_over_points(
    device: DeviceSlice, terms: Callable[[Array, Array], tuple[Array, Array]], parts: int = 1
) -> Array:
    """Sum the rows of `terms(offsets, labels)` into the groups it names, `parts` to a cluster."""
    centres = zero_unused(device.state.centres)

    def block_sums(block: tuple[Array, Array, Array], fresh: Array) -> Array:
        points, weights, labels = block
        values, groups = terms(points - rows_of(centres, labels), labels)
        weights = jnp.where(fresh, weights, 0)
        return cluster_sums(weights[:, None] * values, groups, parts * len(centres))

    rows = (device.points, device.weights, device.state.labels)
    zeros = jnp.zeros_like(jax.eval_shape(block_sums, rows, jnp.bool_(True)))

    def add(sums: Array, block: tuple[Array, Array, Array], _: Array, fresh: Array) -> Array:
        return sums + block_sums(block, fresh)

    return total(fold_blocks(add, zeros, rows, points_per_block(centres)))


def _unit(rows: Array) -> Array:
    return per_mass(rows, jnp.sqrt(squared_norms(rows)))
