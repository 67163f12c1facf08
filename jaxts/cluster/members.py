"""NPEC's ensemble: many k-means runs, aligned with one of them, that vote with weights."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jax import lax
from scipy.optimize import linear_sum_assignment

from jaxts.backend.padding import row_mask
from jaxts.backend.programs import program
from jaxts.backend.tuning import block_rows
from jaxts.cluster.ensemble import vote, weigh_members
from jaxts.cluster.kmeans.assignment import nearest_centre
from jaxts.cluster.kmeans.runs import kmeans_restarts


class Ensemble(NamedTuple):
    """The fitted members."""

    centres: np.ndarray
    """(member, cluster, feature)"""

    aligned: np.ndarray
    """(member, cluster): the reference member's cluster that each one votes for."""

    weights: np.ndarray
    winners: np.ndarray
    """The reference member's clusters that won a series. A label is a position in this."""


class Ballot(NamedTuple):
    """The outcome for each series."""

    labels: np.ndarray
    shares: np.ndarray


def fit_ensemble(
    points: jax.Array, n_points: int, n_clusters: int, n_members: int, seed: int
) -> tuple[Ensemble, Ballot]:
    """Cluster the first `n_points` rows of a centred embedding."""
    valid = row_mask(n_points, len(points))
    members = kmeans_restarts(points, valid, n_clusters, n_init=n_members, seed=seed, init="random")
    standing = jax.device_get(weigh_members(members.labels, n_clusters, valid))
    aligned = np.array(
        [linear_sum_assignment(overlap, maximize=True)[1] for overlap in standing.overlaps],
        np.int32,
    )
    shares = np.asarray(_tally(members.labels, aligned, standing.weights))[:n_points]
    winners = np.unique(shares.argmax(axis=1))
    ensemble = Ensemble(np.asarray(members.centres), aligned, standing.weights, winners)
    return ensemble, decide(shares, winners)


@program()
def poll(ensemble: Ensemble, points: jax.Array) -> jax.Array:
    """Each cluster's share of the members' vote on new points."""
    centres = ensemble.centres.astype(points.dtype)
    labels = lax.map(
        partial(nearest_centre, points),
        centres,
        batch_size=block_rows(len(points) * centres.shape[1]),
    )
    return _tally(labels, ensemble.aligned, ensemble.weights)


def decide(shares: np.ndarray, winners: np.ndarray) -> Ballot:
    """The outcome, from each cluster's share of the vote."""
    shares = shares[:, winners]
    return Ballot(shares.argmax(axis=1), np.minimum(shares.max(axis=1), 1))


@program()
def _tally(labels: jax.Array, aligned: jax.Array, weights: jax.Array) -> jax.Array:
    return vote(jax.numpy.take_along_axis(aligned, labels, axis=1), weights, aligned.shape[1])
