"""Which cluster is which from one slice to the next, and what became of the others.

It all follows from the flows: a table of point counts with a row for each old cluster and a
column for each new one. A last row counts the points added, and a last column those removed.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

# Two clusters can be the same if they share this much of the smaller one's lasting points.
LEAST_OVERLAP = 0.25
NOBODY = -1


class Event(NamedTuple):
    """A cluster's beginning or end. Clusters are named by their lasting ids."""

    kind: str
    """"split", "merged", "appeared" or "vanished"."""
    cluster: int
    """The cluster that began or ended."""
    other: int
    """The cluster that it split from or merged into, or -1."""
    share: float
    """The share of the cluster's points that came, or went, that way."""


def trace_lineage(
    flows: np.ndarray, old_ids: np.ndarray, next_id: int, stayed: np.ndarray
) -> tuple[np.ndarray, tuple[Event, ...]]:
    """The new clusters' ids, and the events. Fresh ids count from `next_id`.

    `stayed` lists the indices at which the centre has barely moved. That settles who a cluster
    is when none of its points is left to tell.

    >>> flows = np.array([[60, 0, 40, 0], [0, 90, 0, 0], [0, 0, 0, 0]])
    >>> trace_lineage(flows, np.array([0, 1]), 2, stayed=np.array([1]))[1]
    (Event(kind='split', cluster=2, other=0, share=1.0),)
    """
    shared = flows[:-1, :-1]
    lasting, inherited = shared.sum(axis=1), shared.sum(axis=0)
    if (
        len(lasting) == len(inherited)
        and (2 * shared.diagonal() > np.maximum(lasting, inherited)).all()
    ):
        return old_ids, ()

    overlap = np.where(shared >= LEAST_OVERLAP * np.minimum.outer(lasting, inherited), shared, 0.0)
    overlap[stayed, stayed] += 0.5
    old, new = linear_sum_assignment(overlap, maximize=True)
    old, new = old[overlap[old, new] > 0], new[overlap[old, new] > 0]
    ids = np.full(len(inherited), NOBODY)
    ids[new] = old_ids[old]
    begun, ended = np.flatnonzero(ids == NOBODY), np.setdiff1d(np.arange(len(old_ids)), old)
    ids[begun] = next_id + np.arange(len(begun))
    return ids, (
        *(_event(flows.T, at, ids[at], old_ids, "split", "appeared") for at in begun),
        *(_event(flows, at, old_ids[at], ids, "merged", "vanished") for at in ended),
    )


def _event(
    flows: np.ndarray,
    row: np.integer,
    cluster: int,
    partners: np.ndarray,
    exchanged: str,
    alone: str,
) -> Event:
    """Whether a row's points went to other clusters, or left at far above the general rate."""
    counts, size = flows[row, :-1], max(flows[row].sum(), 1)
    usual = flows[:-1, :-1].sum() / flows[:-1].sum()
    if counts.sum() / size <= usual / 2:
        return Event(alone, int(cluster), NOBODY, float(flows[row, -1] / size))
    return Event(
        exchanged, int(cluster), int(partners[counts.argmax()]), float(counts.max() / size)
    )
