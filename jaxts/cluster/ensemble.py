"""Many k-means runs, aligned with one of them, that vote with weights (Tang and Zhou, 2005)."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.special import xlogy
from jaxtyping import Array, Bool, Float, Int
from scipy.optimize import linear_sum_assignment

from jaxts.backend.blocks import map_blocks
from jaxts.backend.programs import program
from jaxts.backend.tuning import block_rows
from jaxts.cluster.kmeans.assignment import nearest_centre
from jaxts.cluster.kmeans.lloyd import Clustering
from jaxts.cluster.kmeans.runs import restart_batches, uniform_draws

# A member that shares nothing with the others would otherwise get an infinite weight.
LEAST_AGREEMENT = 1e-6
# Shares of the vote that the most agreeable member may be given, so that no cluster is lost.
CASTING_SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.51)


class Ensemble(NamedTuple):
    """The fitted members."""

    member_centres: Float[Array, "member cluster feature"]
    votes_for: Int[Array, "member cluster"]
    """The label that each cluster votes for, or -1 where that label won no series."""

    member_weights: Float[Array, " member"]

    def decide(self, points: Float[Array, "point feature"], _: Any) -> tuple[Array, Array, None]:
        """The label that wins the vote on each point, and its share."""
        centres = self.member_centres.astype(points.dtype)
        at_once = block_rows(len(points) * centres.shape[1])
        chosen = lax.map(partial(nearest_centre, points), centres, batch_size=at_once)
        labels = jnp.take_along_axis(self.votes_for, chosen, axis=1)
        shares = vote(labels, self.member_weights, centres.shape[1])
        return shares.argmax(axis=1).astype(jnp.int32), jnp.minimum(shares.max(axis=1), 1), None


class Standing(NamedTuple):
    """How each member stands to the others."""

    agreement: Float[Array, " member"]
    """Beta: the mean over the other members of their mutual information over `ln K`."""

    weights: Float[Array, " member"]
    """In proportion to `1 / agreement`, summing to 1."""

    overlaps: Int[Array, "member cluster cluster"]
    """The points shared by its clusters (rows) and those of the most agreeable member."""


def fit_ensemble(
    points: Array, weights: Array, n_clusters: int, n_members: int, seed: int, published: bool
) -> Ensemble:
    """As `published`, members start from random points, and the vote may drop a cluster."""
    draws = uniform_draws(seed, n_clusters, n_members, not published, points.dtype)
    batches = list(restart_batches(points, weights, draws, n_clusters, 300, 0.0))
    members, standing = _compare_members(batches, weights, n_clusters, n_members)
    # The one step on the host: SciPy matches a hundred small tables in a millisecond.
    overlaps = np.asarray(standing.overlaps)
    aligned = np.array(
        [linear_sum_assignment(each, maximize=True)[1] for each in overlaps],
        np.int32,
    )
    return _elect(members, standing, aligned, weights, CASTING_SHARES[: 1 if published else None])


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


@program(static=("n_clusters", "n_members"), whole=True)
def _compare_members(
    batches: list[Clustering], weights: Array, n_clusters: int, n_members: int
) -> tuple[Clustering, Standing]:
    members = jax.tree.map(lambda *each: jnp.concatenate(each)[:n_members], *batches)
    return members, weigh_members(members.labels, n_clusters, weights > 0)


@program(static=("casting",), whole=True)
def _elect(
    members: Clustering, standing: Standing, aligned: Array, weights: Array, casting: Any
) -> Ensemble:
    """The ensemble under the least `casting` share at which the most clusters win a series."""
    n_clusters = aligned.shape[1]
    labels, leader = (
        jnp.take_along_axis(aligned, members.labels, axis=1),
        standing.agreement.argmax(),
    )
    shares = vote(labels, standing.weights, n_clusters)
    own = jax.nn.one_hot(labels[leader], n_clusters, dtype=shares.dtype)

    def winners(share: Array) -> Bool[Array, " cluster"]:
        chosen = jnp.argmax((1 - share) * shares + share * own, axis=1)
        return jnp.any(
            (chosen[:, None] == jnp.arange(n_clusters)[None]) & (weights > 0)[:, None], 0
        )

    casting = jnp.asarray(casting, shares.dtype)
    won = jax.vmap(winners)(casting)
    least = won.sum(axis=1).argmax()
    numbers = jnp.where(won[least], jnp.cumsum(won[least], dtype=jnp.int32) - 1, -1)
    member_weights = ((1 - casting[least]) * standing.weights).at[leader].add(casting[least])
    return Ensemble(members.centres[:, :n_clusters], numbers[aligned], member_weights)
