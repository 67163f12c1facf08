"""Which cluster is which from one slice to the next, and what became of the others.

It all follows from the flows: a table of point counts with a row for each old cluster and a
column for each new one. A last row counts the points added, and a last column those removed.
"""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from jaxts.backend.devices import of_every_host
from jaxts.tracking.device import Clusters
from jaxts.tracking.history import NOBODY, Changes, Event, Flows, Step

# Two clusters can be the same if they share this much of the smaller one's lasting points.
LEAST_OVERLAP = 0.25
# Where few series are seasonal, a curve that is must come this much nearer than others, turned.
TURNED_SHARE = 0.05


def trace_flows(
    previous: Step | None,
    next_id: int,
    clusters: Clusters,
    point_ids: np.ndarray,
    before: np.ndarray,
    slots: np.ndarray,
    after: np.ndarray,
    lost: np.ndarray | int,
    same_gap: float | None,
    shift: int,
) -> dict[str, Any]:
    """The fields of a `Step` that say where points went, if only `slots` changed their label.

    A cluster lives on in its points or, given a squared distance `same_gap`, in a centre that near.
    `shift` is how many features overlapping windows have moved on by.
    """
    none, k = np.zeros(0, int), len(clusters.centres)
    old_ids, old_sizes = (previous.cluster_ids, previous.sizes) if previous else (none, none)
    shape, both = (len(old_ids) + 1, k + 1), np.arange(min(len(old_ids), k))
    cells = np.ravel_multi_index((before[slots], after), shape, mode="wrap")
    flows = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    flows[:-1, -1] += lost
    flows[-1, -1] = 0  # Free slots.
    flows = of_every_host(flows).sum(axis=0)
    flows[both, both] += old_sizes[both] - flows[both].sum(axis=1)
    sizes = flows[:, :-1].sum(axis=0)

    ids, events = np.arange(k), tuple[Event, ...]()
    if previous is not None:
        if same_gap is None:
            affinity = _overlaps(flows[:-1, :-1], previous.centers, clusters)
        else:
            affinity = _likeness(flows[:-1, :-1], previous.centers, clusters, same_gap, shift)
        ids, events = trace_lineage(flows, old_ids, next_id, affinity)
    if not np.array_equal(ids, old_ids):
        # A label now stands for another cluster, so points that kept theirs may have changed too.
        labels = before.copy()
        labels[slots] = after
        slots, after = np.arange(len(labels)), labels
    sources, targets = np.append(old_ids, NOBODY), np.append(ids, NOBODY)
    source, target = sources[before[slots]], targets[after]
    changed = (source != target) & (source != NOBODY) & (target != NOBODY)
    rows, columns = np.divmod(np.flatnonzero(flows > 0), k + 1)
    return {
        "cluster_ids": ids,
        "sizes": sizes,
        "changes": Changes(point_ids[slots[changed]], source[changed], target[changed]),
        "flows": Flows(sources[rows], targets[columns], flows[rows, columns]),
        "events": events,
    }


def estimated_sources(
    nearest: np.ndarray, errors: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Old labels for points that cannot be recognised, and how many points each cluster lost.

    Each old cluster is taken to live on in the points nearest to its centre, up to its old size.
    """
    before, errors = nearest.copy(), errors.astype(np.float64)
    order = np.argsort(before + errors / (2 * errors.max() or 1))
    claims = np.bincount(before, minlength=len(sizes))
    rank = np.arange(len(before)) - np.repeat(claims.cumsum() - claims, claims)
    before[order[rank >= np.repeat(sizes, claims)]] = NOBODY
    return before, np.maximum(sizes - claims, 0)


def trace_lineage(
    flows: np.ndarray, old_ids: np.ndarray, next_id: int, affinity: np.ndarray | None
) -> tuple[np.ndarray, tuple[Event, ...]]:
    """The new clusters' ids, and the events. Fresh ids count from `next_id`.

    Old and new clusters are paired so that the sum of their `affinity`, which must be positive, is
    greatest. None pairs them as they stand.

    >>> flows = np.array([[60, 0, 40, 0], [0, 90, 0, 0], [0, 0, 0, 0]])
    >>> trace_lineage(flows, np.array([0, 1]), 2, affinity=flows[:-1, :-1])[1]
    (Event(kind='split', cluster=2, other=0, share=1.0),)
    """
    if affinity is None:
        return old_ids, ()
    old, new = linear_sum_assignment(affinity, maximize=True)
    old, new = old[affinity[old, new] > 0], new[affinity[old, new] > 0]
    ids = np.full(affinity.shape[1], NOBODY)
    ids[new] = old_ids[old]
    begun, ended = np.flatnonzero(ids == NOBODY), np.setdiff1d(np.arange(len(old_ids)), old)
    ids[begun] = next_id + np.arange(len(begun))
    return ids, (
        *(_event(flows.T, at, ids[at], old_ids, "split", "appeared") for at in begun),
        *(_event(flows, at, old_ids[at], ids, "merged", "vanished") for at in ended),
    )


def _overlaps(shared: np.ndarray, old_centres: np.ndarray, clusters: Clusters) -> np.ndarray | None:
    """The points that old and new clusters share, if enough. None if each kept most of its own."""
    lasting, inherited, both = shared.sum(axis=1), shared.sum(axis=0), slice(min(shared.shape))
    if (
        len(lasting) == len(inherited)
        and (2 * shared.diagonal() > np.maximum(lasting, inherited)).all()
    ):
        return None
    overlap = np.where(shared >= LEAST_OVERLAP * np.minimum.outer(lasting, inherited), shared, 0.0)
    # A centre that has barely moved settles who a cluster is when none of its points is left.
    shift = np.sum((clusters.centres[both] - old_centres[both]) ** 2, axis=1)
    stayed = np.flatnonzero(clusters.sizes[both] * shift <= clusters.scatter[both])
    overlap[stayed, stayed] += 0.5
    return overlap


def _likeness(
    shared: np.ndarray, old_centres: np.ndarray, clusters: Clusters, same_gap: float, shift: int
) -> np.ndarray:
    """By how much old and new curves lie within `same_gap` of each other."""
    in_place, turned = (
        cdist(curves, clusters.centres, "sqeuclidean")
        for curves in (old_centres, np.roll(old_centres, -shift, axis=1))
    )
    # A seasonal curve turns in a rolling window. If its members come along, nothing has changed.
    together = 2 * shared > np.minimum.outer(shared.sum(axis=1), shared.sum(axis=0))
    usual = np.sum(shared * turned) < np.sum(shared * in_place)
    limit = same_gap if usual else TURNED_SHARE * same_gap
    seasonal = together & (turned < np.minimum(in_place, limit))
    return np.where(seasonal, 2 * same_gap - turned, np.maximum(same_gap - in_place, 0))


def _event(flows: np.ndarray, row: Any, cluster: int, partners: np.ndarray, *kinds: str) -> Event:
    """Whether a row's points went to other clusters, or left at far above the general rate."""
    counts, size = flows[row, :-1], max(flows[row].sum(), 1)
    usual = flows[:-1, :-1].sum() / flows[:-1].sum()
    if counts.sum() / size <= usual / 2:
        return Event(kinds[1], int(cluster), NOBODY, float(flows[row, -1] / size))
    return Event(kinds[0], int(cluster), int(partners[counts.argmax()]), float(counts.max() / size))
