"""k-means' update step: sums over clusters, their means, and new points for empty clusters.

A point of weight 0 is padding, and the label -1 belongs to no cluster.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from jaxts.backend.blocks import fold_blocks, map_blocks
from jaxts.backend.devices import gathered, total
from jaxts.backend.precision import matmul
from jaxts.backend.tuning import current_tuning
from jaxts.cluster.kmeans.assignment import (
    in_use,
    nearest_centre,
    points_per_block,
    squared_norms,
    zero_unused,
)

LONGEST_SUM = 4096


class Moments(NamedTuple):
    """Weighted sums over each cluster, taken about its centre so that they stay small."""

    mass: Float[Array, " k"]
    offset: Float[Array, "k d"]
    """The sum of `point - centre`."""
    squares: Float[Array, "k d"]
    """The sum of `(point - centre)^2`, feature by feature."""

    @property
    def scatter(self) -> Float[Array, " k"]:
        """Each cluster's part of the inertia."""
        return self.squares.sum(axis=1)

    def plus(self, other: "Moments") -> "Moments":
        """The moments of both sets of points."""
        return jax.tree.map(jnp.add, self, other)

    def moved(self, step: Float[Array, "k d"]) -> "Moments":
        """The same points' moments about centres that have moved by `step`."""
        offset = self.offset - self.mass[:, None] * step
        return Moments(self.mass, offset, self.squares - (self.offset + offset) * step)


def no_moments(centres: Float[Array, "k d"]) -> Moments:
    """The moments of empty clusters."""
    return Moments(*(jnp.zeros_like(like) for like in (centres[:, 0], centres, centres)))


def cluster_sums(values: Float[Array, "n m"], labels: Int[Array, " n"], k: int) -> Array:
    """The sum of each cluster's rows, `(k, m)`, the same to the last bit on every run."""
    if current_tuning().cheap_loops:
        # Rows take turns in several sums, so that none grows long enough to lose precision.
        turns = -(-len(labels) // LONGEST_SUM)
        places = labels * turns + jnp.arange(len(labels), dtype=labels.dtype) % turns
        return jax.ops.segment_sum(values, places, k * turns).reshape(k, turns, -1).sum(axis=1)
    # A GPU would scatter in an order that varies from run to run.
    return matmul(jax.nn.one_hot(labels, k, dtype=values.dtype, axis=0), values)


def rows_of(table: Array, labels: Int[Array, " n"]) -> Array:
    """Each label's row of `table`. Labels of no cluster get the first."""
    return jnp.take(table, labels, axis=0, mode="clip")


def block_moments(
    points: Float[Array, "n d"],
    weights: Float[Array, " n"],
    labels: Int[Array, " n"],
    centres: Float[Array, "k d"],
) -> Moments:
    """The moments of one block of points. A negative weight takes a point away."""
    offsets = points - rows_of(zero_unused(centres), labels)
    weighted = weights[:, None] * offsets
    terms = jnp.column_stack([weights, weighted, weighted * offsets])
    mass, *sums = jnp.split(cluster_sums(terms, labels, len(centres)), [1, 1 + points.shape[1]], 1)
    return Moments(mass[:, 0], *sums)


def moments_of(
    points: Float[Array, "n d"],
    weights: Float[Array, " n"],
    labels: Int[Array, " n"],
    centres: Float[Array, "k d"],
) -> Moments:
    """The moments of any number of points."""

    def add(sums: Moments, block: tuple[Array, Array, Array], _: Array, fresh: Array) -> Moments:
        points, weights, labels = block
        return sums.plus(block_moments(points, jnp.where(fresh, weights, 0), labels, centres))

    rows = (points, weights, labels)
    return total(fold_blocks(add, no_moments(centres), rows, points_per_block(centres)))


def errors_of(
    points: Float[Array, "n d"], labels: Int[Array, " n"], centres: Float[Array, "k d"]
) -> Float[Array, " n"]:
    """Each point's squared distance to its own centre, free of cancellation."""
    return map_blocks(
        lambda block: squared_norms(block[0] - rows_of(zero_unused(centres), block[1])),
        (points, labels),
        points_per_block(centres),
    )


def labels_and_errors(
    points: Float[Array, "n d"], centres: Float[Array, "k d"]
) -> tuple[Array, Array]:
    """Each point's nearest centre, and the squared distance to it."""
    labels = nearest_centre(points, centres)
    return labels, errors_of(points, labels, centres)


def per_mass(sums: Float[Array, "k d"], mass: Float[Array, " k"]) -> Float[Array, "k d"]:
    """`sums / mass`, and 0 for an empty cluster."""
    return sums / jnp.where(mass > 0, mass, jnp.inf)[:, None]


def refill(
    points: Float[Array, "n d"],
    weights: Float[Array, " n"],
    labels: Int[Array, " n"],
    centres: Float[Array, "k d"],
    means: Float[Array, "k d"],
    mass: Float[Array, " k"],
) -> Float[Array, "k d"]:
    """`means`, after each empty cluster has taken one of the points farthest from `centres`.

    A point within rounding of its centre is never taken, so duplicates cannot keep this going.
    """
    empty = in_use(centres) & (mass <= 0)
    errors = errors_of(points, labels, centres)
    apart = errors > 8 * jnp.finfo(errors.dtype).eps * squared_norms(points)
    errors = jnp.where((weights > 0) & apart, errors, 0)
    worst, rows = lax.top_k(errors, min(len(centres), len(points)))
    worst, *candidates = gathered((worst, points[rows], weights[rows], labels[rows]))
    # Each empty cluster takes the candidate whose turn it is.
    turns = jnp.cumsum(empty) - empty
    chosen = rows_of(lax.top_k(worst, min(len(centres), len(worst)))[1], turns)
    point, weight, label = (column[chosen] for column in candidates)
    taken = empty & (worst[chosen] > 0)
    lost = block_moments(point, jnp.where(taken, weight, 0), label, means)
    return jnp.where(taken[:, None], point, means - per_mass(lost.offset, mass - lost.mass))
