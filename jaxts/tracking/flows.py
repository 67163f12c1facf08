"""Count where the points went in one step of DKCA, and write the step's record."""

from typing import Any, NamedTuple

import numpy as np

from jaxts.cluster.kmeans.hosts import of_every_host
from jaxts.cluster.kmeans.points import point_errors
from jaxts.series.coordinates import Frame
from jaxts.tracking.engine import Outcome
from jaxts.tracking.history import Changes, Flows, Step
from jaxts.tracking.lineage import NOBODY, Event, trace_lineage


class Moves(NamedTuple):
    """Labels before and after a step. Points that are not listed have kept theirs."""

    ids: np.ndarray
    before: np.ndarray
    """-1 for a point that was added."""
    after: np.ndarray
    removed: np.ndarray
    """How many points each old cluster lost altogether."""


def estimated_sources(
    frame: Frame, points: np.ndarray, centres: np.ndarray, old_labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Old labels for points that cannot be recognised, and how many points each cluster lost.

    Each old cluster is taken to live on in the points nearest to its centre, up to its old size.
    """
    before, errors = point_errors(frame, points, centres)
    sizes = np.bincount(old_labels, minlength=len(centres))
    order = np.argsort(before + errors / (2 * errors.max() or 1))
    claims = np.bincount(before, minlength=len(centres))
    rank = np.arange(len(points)) - np.repeat(claims.cumsum() - claims, claims)
    before[order[rank >= np.repeat(sizes, claims)]] = NOBODY
    return before, np.maximum(sizes - claims, 0)


def record(previous: Step | None, next_id: int, moves: Moves, outcome: Outcome, time: Any) -> Step:
    """The step's record, without its labels. New clusters get ids from `next_id` on."""
    centres, _, scatter = outcome.clusters
    old_ids = np.zeros(0, int) if previous is None else previous.cluster_ids
    flows = _count(moves, np.zeros(0, int) if previous is None else previous.sizes, len(centres))
    sizes = flows[:, :-1].sum(axis=0)
    events: tuple[Event, ...] = ()
    if previous is None:
        number, ids = 0, np.arange(len(centres))
    else:
        both = slice(min(len(old_ids), len(centres)))
        shift = np.sum((centres[both] - previous.centers[both]) ** 2, axis=1)
        stayed = np.flatnonzero(sizes[both] * shift <= scatter[both])
        number, (ids, events) = previous.step + 1, trace_lineage(flows, old_ids, next_id, stayed)

    sources, targets = np.append(old_ids, NOBODY), np.append(ids, NOBODY)
    source, target = sources[moves.before], targets[moves.after]
    changed = (source != target) & (source != NOBODY)
    rows, columns = np.divmod(np.flatnonzero(flows > 0), len(targets))
    return Step(
        step=number,
        time=number if time is None else time,
        cluster_ids=ids,
        centers=centres,
        sizes=sizes,
        inertia=float(scatter.sum()),
        n_iter=outcome.n_iter,
        converged=outcome.converged,
        repaired=outcome.repaired,
        labels=None,
        ids=None,
        changes=Changes(moves.ids[changed], source[changed], target[changed]),
        flows=Flows(sources[rows], targets[columns], flows[rows, columns]),
        events=events,
    )


def _count(moves: Moves, old_sizes: np.ndarray, n_clusters: int) -> np.ndarray:
    """The table of flows that `fitting.dkca.lineage` describes."""
    rows, columns = len(old_sizes) + 1, n_clusters + 1
    cells = moves.before.astype(np.intp) % rows * columns + moves.after
    flows = np.bincount(cells, minlength=rows * columns).reshape(rows, columns)
    flows[:-1, -1] = moves.removed
    flows = of_every_host(flows).sum(axis=0)
    both = np.arange(min(len(old_sizes), n_clusters))
    flows[both, both] += old_sizes[both] - flows[both].sum(axis=1)
    return flows
