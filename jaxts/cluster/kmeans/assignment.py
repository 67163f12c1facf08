"""k-means' assignment step: each point's nearest centre, and how near the next one comes.

A centre at infinity is unused. It takes no points, so one compiled size serves any smaller k.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxts.backend.blocks import map_blocks
from jaxts.backend.precision import HostOrDevice, matmul
from jaxts.backend.programs import program
from jaxts.backend.tuning import block_rows, current_tuning

# Up to this many features, subtracting is as fast as a matrix product and does not cancel.
FEW_FEATURES = 8
# Centres compared in one pass over a block of points: what a CPU's vector registers hold.
GROUP = 8

Columns = Callable[[Array | int, int], Array]


class Nearest(NamedTuple):
    """Each point's nearest centre. Distances are squared."""

    labels: Int[Array, " n"]
    distance: Float[Array, " n"]
    runner_up: Float[Array, " n"]
    """A lower bound on the distance to any other centre."""


def in_use(centres: Float[Array, "k d"]) -> Bool[Array, " k"]:
    """Which centres are real."""
    return jnp.isfinite(centres[:, 0])


def zero_unused(centres: Float[Array, "k d"]) -> Float[Array, "k d"]:
    """`centres` with the unused ones at the origin, fit for arithmetic."""
    return jnp.where(in_use(centres)[:, None], centres, 0)


def row_products(a: Float[Array, "n d"], b: Float[Array, "n d"]) -> Float[Array, " n"]:
    """The dot product of each pair of rows. A CPU is slow to reduce short rows."""
    products = a * b
    return jnp.asarray(sum(products.T)) if few_features(a) else products.sum(axis=1)


def squared_norms(rows: Float[Array, "n d"]) -> Float[Array, " n"]:
    """Each row's sum of squares."""
    return row_products(rows, rows)


def rounding(points: Float[Array, "n d"], distance: Float[Array, " n"]) -> Float[Array, " n"]:
    """How far rounding may have moved the squared `distance` from each point to a centre."""
    eps = 4 * jnp.finfo(points.dtype).eps
    return eps * (distance + squared_norms(points) * (eps if few_features(points) else 2))


def distances_to(points: Float[Array, "n d"], centres: Float[Array, "k d"]) -> Float[Array, "n k"]:
    """Squared distances from each point to each centre."""
    return jnp.maximum(distance_columns(points, centres)(0, len(centres)), 0)


def assign(points: Float[Array, "n d"], centres: Float[Array, "k d"]) -> Nearest:
    """The two nearest centres of one block of points. Ties go to the first."""
    if current_tuning().cheap_loops:
        return _assign_by_groups(points, centres)
    return _assign_by_reduction(points, centres)


@program()
def nearest_centre(points: Float[Array, "n d"], centres: Float[Array, "k d"]) -> Int[Array, " n"]:
    """The index of each point's nearest centre, with no n-by-k matrix in memory."""
    return map_blocks(
        lambda block: assign(block, centres).labels, points, points_per_block(centres)
    )


def points_per_block(centres: Float[Array, "k d"]) -> int:
    """How many points to assign at a time. Shorter blocks starve the matrix product."""
    return max(block_rows(sum(centres.shape)), 4096)


def few_features(points: HostOrDevice) -> bool:
    """Whether distances between these points come from differences, not from a product."""
    return points.shape[1] <= FEW_FEATURES


def distance_columns(points: Array, centres: Array, norms: Array | None = None) -> Columns:
    """A function that gives `size` columns of the distance matrix, from `start` on.

    A caller that has the points' squared `norms` saves a pass over the points.
    """
    take = lax.dynamic_slice_in_dim
    if few_features(points):
        features = list(points.T)

        def by_differences(start: Array | int, size: int) -> Array:
            pairs = zip(features, take(centres, start, size).T, strict=True)
            return jnp.asarray(sum((x[:, None] - c[None, :]) ** 2 for x, c in pairs))

        return by_differences

    products = matmul(points, -2 * zero_unused(centres).T)
    of_points = (squared_norms(points) if norms is None else norms)[:, None]
    of_centres = squared_norms(centres)[None, :]
    return lambda start, size: (
        take(products, start, size, axis=1) + take(of_centres, start, size, axis=1) + of_points
    )


def _assign_by_reduction(points: Array, centres: Array) -> Nearest:
    def nearer(a: tuple[Array, ...], b: tuple[Array, ...]) -> tuple[Array, ...]:
        (label_a, first_a, second_a), (label_b, first_b, second_b) = a, b
        a_wins = (first_a < first_b) | ((first_a == first_b) & (label_a < label_b))
        second = jnp.minimum(jnp.maximum(first_a, first_b), jnp.minimum(second_a, second_b))
        return jnp.where(a_wins, label_a, label_b), jnp.minimum(first_a, first_b), second

    distances = distances_to(points, centres)
    labels = lax.broadcasted_iota(jnp.int32, distances.shape, 1)
    far = jnp.array(jnp.finfo(points.dtype).max, points.dtype)
    operands = (labels, distances, jnp.full_like(distances, far))
    return Nearest(*lax.reduce(operands, (jnp.int32(0), far, far), nearer, (1,)))


def _assign_by_groups(points: Array, centres: Array) -> Nearest:
    """A running minimum that XLA compiles to one vectorised loop, 8 times faster than `argmin`.

    A CPU loop has a single output, so the three results travel as one complex number: the
    distance, and the runner-up with the label in its lowest bits. Distances are compared as
    integers, which keeps their order and skips the checks for NaN.
    """
    centres = jnp.pad(centres, ((0, -len(centres) % GROUP), (0, 0)), constant_values=jnp.inf)
    columns = distance_columns(points, centres)
    label_bits = (1 << (len(centres) - 1).bit_length()) - 1

    def as_bits(values: Array) -> Array:
        return values.view(f"int{8 * points.dtype.itemsize}")

    def unpack(packed: Array) -> tuple[Array, Array, Array]:
        rest = as_bits(packed.imag)
        return rest & label_bits, as_bits(packed.real), rest & ~label_bits

    def visit(group: Array, packed: Array) -> Array:
        labels, first, second = unpack(packed)
        for offset in range(GROUP):
            label = (group * GROUP + offset).astype(labels.dtype)
            distance = as_bits(columns(label, 1)[:, 0])
            labels = jnp.where(distance < first, label, labels)
            second = jnp.minimum(second, jnp.maximum(first, distance))
            first = jnp.minimum(first, distance)
        rest = second & ~label_bits | labels
        return lax.complex(first.view(points.dtype), rest.view(points.dtype))

    far = jnp.full(len(points), jnp.finfo(points.dtype).max, points.dtype)
    groups = jnp.max(jnp.where(in_use(centres), jnp.arange(len(centres)), 0)) // GROUP + 1
    packed = lax.fori_loop(0, groups, visit, lax.complex(far, far))
    labels, *distances = unpack(packed)
    first, second = (jnp.maximum(bits, 0).view(points.dtype) for bits in distances)
    return Nearest(labels.astype(jnp.int32), first, second)
