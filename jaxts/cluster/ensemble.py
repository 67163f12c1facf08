"""Weigh clusterings by how they differ, and let them vote (Tang and Zhou, 2005)."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import xlogy
from jaxtyping import Array, Bool, Float, Int

from jaxts.backend.blocks import map_blocks
from jaxts.backend.programs import program
from jaxts.backend.tuning import block_rows

# A member that shares nothing with the others would otherwise get an infinite weight.
LEAST_AGREEMENT = 1e-6


class Standing(NamedTuple):
    """How each member stands to the others."""

    agreement: Float[Array, " member"]
    """Beta: the mean over the other members of their mutual information over `ln K`."""

    weights: Float[Array, " member"]
    """In proportion to `1 / agreement`, summing to 1."""

    overlaps: Int[Array, "member cluster cluster"]
    """The points shared by its clusters (rows) and those of the most agreeable member."""


def contingency(
    first: Int[Array, " point"], second: Int[Array, " point"], valid: Array, n_clusters: int
) -> Int[Array, "cluster cluster"]:
    """How many `valid` points have each pair of labels."""
    cells = jnp.where(valid, first * n_clusters + second, n_clusters**2)
    counts = jnp.zeros(n_clusters**2 + 1, jnp.int32).at[cells].add(1, mode="promise_in_bounds")
    return counts[:-1].reshape(n_clusters, n_clusters)


def mutual_information(counts: Int[Array, "cluster cluster"]) -> Float[Array, ""]:
    """In nats."""
    joint = counts.astype(float) / counts.sum().astype(float)
    independent = jnp.outer(joint.sum(axis=1), joint.sum(axis=0))
    return xlogy(joint, joint / jnp.where(counts > 0, independent, 1)).sum()


@program(static=("n_clusters",))
def weigh_members(
    labels: Int[Array, "member point"], n_clusters: int, valid: Bool[Array, " point"] | None = None
) -> Standing:
    """Compare all pairs of members."""
    n_members, n_points = labels.shape
    valid = jnp.ones(n_points, bool) if valid is None else valid
    tables = jax.vmap(partial(contingency, valid=valid, n_clusters=n_clusters))

    # Pairing each member with the one `shift` places on meets each pair once, or twice if the
    # two lie opposite.
    def shared(shift: Array) -> Array:
        information = jax.vmap(mutual_information)(tables(labels, jnp.roll(labels, -shift, axis=0)))
        information /= jnp.where(2 * shift == n_members, 2, 1)
        return information + jnp.roll(information, shift)

    shifts = jnp.arange(1, n_members // 2 + 1)
    size = block_rows(n_members * (n_points + n_clusters**2))
    total = map_blocks(jax.vmap(shared), shifts, size).sum(axis=0)
    scale = max(n_members - 1, 1) * jnp.log(max(n_clusters, 2))
    agreement = jnp.maximum(total / scale, LEAST_AGREEMENT)
    reference = jnp.broadcast_to(labels[agreement.argmax()], labels.shape)
    return Standing(agreement, 1 / agreement / jnp.sum(1 / agreement), tables(labels, reference))


@program(static=("n_clusters",))
def vote(
    labels: Int[Array, "member point"], weights: Float[Array, " member"], n_clusters: int
) -> Float[Array, "point cluster"]:
    """Each cluster's share of each point's vote, from members whose labels are aligned."""

    def shares(block: Int[Array, "point member"]) -> Array:
        chosen = block.T[:, :, None] == lax.broadcasted_iota(block.dtype, (1, 1, n_clusters), 2)
        return jnp.where(chosen, weights[:, None, None], 0).sum(axis=0)

    return map_blocks(shares, labels.T, block_rows(len(weights) * n_clusters))
