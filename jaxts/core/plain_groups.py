"""Recognise series that are just noisy copies of a few shapes.

A neighbour graph has no sense of scale: it cannot see a group of two, and it finds structure in a
large group's noise. Distances between values settle such cases, and say when they do not.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxts.core.compression import Compressed

MOST_GROUPS = 128
# Variances of a standardised value: the most that counts as light noise, and rounding error.
LIGHT_NOISE = 0.25
ROUNDING = 1e-6
# In squared distances: the groups lie twice as far apart as they are wide, ...
SEPARATION = 4.0
# ... each series is clearly nearer to its own group than to the next, ...
MARGIN = 2.0
# ... and little of the variance is left within them.
MOST_WITHIN = 0.25


class Traversal(NamedTuple):
    """Each point's place among the leaders chosen so far. Distances are squared."""

    labels: Int[Array, " point"]
    nearest: Float[Array, " point"]
    second: Float[Array, " point"]


class PlainGroups(NamedTuple):
    """The verdict for each number of groups, from one up."""

    plain: Bool[Array, " count"]
    labels: Int[Array, "count point"]
    signal: Bool[Array, " component"]
    """The components that rise above the noise."""


def roughness(values: Float[Array, "series time channel"]) -> Float[Array, " series"]:
    """The variance of each series' noise, from second differences, with jumps left out."""
    if values.shape[1] < 3:
        return jnp.zeros(len(values), values.dtype)
    squares = jnp.diff(values, 2, axis=1) ** 2 / 6
    variance = squares.mean(axis=1, keepdims=True)
    for _ in range(2):
        variance = jnp.where(squares <= 9 * variance, squares, 0).mean(axis=1, keepdims=True)
    return variance.mean(axis=(1, 2))


@jax.jit
def plain_groups(
    values: Compressed,
    copies: Float[Array, " point"],
    noise: Array | float,
    n_values: Array | int,
) -> PlainGroups:
    """Judge the groups that a farthest-first traversal finds (Gonzalez, 1985).

    `values` are the principal components of distinct series, scaled so that squared distances
    are means over their `n_values` values. Each stands for `copies` series, none if it is padding.
    `noise` is their typical `roughness`.
    """
    valid = copies > 0
    counted = valid.astype(copies.dtype)
    n_points = counted.sum()
    variances = jnp.sum(values.points**2 * counted[:, None], axis=0) / jnp.maximum(n_points - 1, 1)
    total = variances.sum() + jnp.sum(values.residuals * counted) / n_points
    # The largest principal component of white noise of variance 1 (Marchenko and Pastur).
    edge = (n_values**-0.5 + jnp.maximum(n_points - 1, 1) ** -0.5) ** 2
    level = jnp.clip(noise, ROUNDING, LIGHT_NOISE)
    signal = variances > 1.5 * edge * level
    points = jnp.where(signal[None], values.points, 0)
    # Noise alone sets two copies this far apart in those components.
    floor = 2 * level * jnp.maximum(signal.sum() / n_values, edge / 2) + ROUNDING
    plain, labels = _traverse(points, copies, floor)
    white = (variances[0] <= 2 * edge * total) & (total <= jnp.minimum(2 * level, LIGHT_NOISE))
    return PlainGroups(plain.at[0].set(white | (total <= 10 * ROUNDING)), labels, signal)


def _traverse(
    points: Float[Array, "point component"], copies: Float[Array, " point"], floor: Array
) -> tuple[Bool[Array, " count"], Int[Array, "count point"]]:
    """Make the point farthest from all leaders a leader, again and again, and judge each step."""
    valid = copies > 0
    columns = points.T
    variance = jnp.sum(jnp.where(valid[None], columns**2, 0))

    def add_leader(before: Traversal, group: Array) -> tuple[Traversal, tuple[Array, Array]]:
        leader = jnp.argmax(jnp.where(valid, before.nearest, -1))
        distances = jnp.sum((columns - points[leader][:, None]) ** 2, axis=0)
        after = Traversal(
            jnp.where(distances < before.nearest, group, before.labels),
            jnp.minimum(distances, before.nearest),
            jnp.minimum(jnp.maximum(distances, before.nearest), before.second),
        )
        widths = jnp.where(valid, after.nearest, 0)
        sizes = jnp.zeros(MOST_GROUPS, jnp.int32).at[after.labels].add(copies.astype(jnp.int32))
        plain = (
            (before.nearest[leader] >= SEPARATION * jnp.maximum(widths.max(), floor))
            & jnp.all(after.second >= MARGIN * widths)
            # A leader lies at its group's rim, about twice as far from a member as the centre.
            & (widths.sum() / 2 <= MOST_WITHIN * variance)
            & (2 * jnp.sum(sizes > 1) > group)
        )
        return after, (plain, after.labels)

    far = jnp.full(len(points), jnp.inf, points.dtype)
    start = Traversal(jnp.zeros(len(points), jnp.int32), far, far)
    return lax.scan(add_leader, start, jnp.arange(MOST_GROUPS, dtype=jnp.int32))[1]
