"""DKCA's step from one slice to the next.

The host's roster is the record; the device's engine is a cache that a step changes in place and
that can be rebuilt. A step validates first, and returns a new stream.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jaxts.backend.precision import working_dtype
from jaxts.backend.shards import use_shards
from jaxts.cluster.kmeans import bounded
from jaxts.cluster.kmeans.hosts import (
    common_frame,
    failing_together,
    of_every_host,
    on_several_hosts,
)
from jaxts.cluster.kmeans.points import centres_in
from jaxts.cluster.kmeans.runs import Init, best_kmeans, converge, pad_centres
from jaxts.series.coordinates import Frame
from jaxts.tracking import engine as device
from jaxts.tracking.counting import fit_number, has_loosened
from jaxts.tracking.edits import Engine
from jaxts.tracking.engine import Outcome
from jaxts.tracking.flows import Moves, estimated_sources, record
from jaxts.tracking.history import Step
from jaxts.tracking.lineage import NOBODY
from jaxts.tracking.matching import Match, distinct_ids, match_by_id, match_by_value
from jaxts.tracking.repair import ROUGH_TOL, Checkpoint, needs_a_look, swap_centres
from jaxts.tracking.roster import Roster

# Past this share of changed points, loading the slice anew is faster than editing it.
MOST_EDITS = 0.25
# Below this share of recognised points, flows are estimated from where the points lie.
LEAST_KNOWN = 0.1
# The frame is moved once the data lies this many spreads from its origin.
MOST_DRIFT = 4
# The fewest points for each cluster that "auto" starts from.
FIRST_PIECE = 4


class Rules(NamedTuple):
    """DKCA's settings, checked."""

    n_clusters: int | None
    """None lets the data decide."""
    max_clusters: int
    max_iter: int
    repair: bool

    @property
    def room(self) -> int:
        return self.n_clusters or self.max_clusters

    def check_allows(self, count: int, name: str) -> None:
        """Refuse to go on from a number of clusters that the settings rule out."""
        if not (self.n_clusters or 0) <= count <= self.room:
            setting = "n_clusters" if self.n_clusters else "max_clusters"
            raise ValueError(
                f"{name} has {count} clusters, but {setting} is {self.room}. "
                f"Change {setting}, or call fit to start afresh."
            )


class Start(NamedTuple):
    """How k-means starts on the first slice."""

    init: Init
    n_init: int
    seed: int


class Stream(NamedTuple):
    """All that DKCA knows after a slice."""

    frame: Frame
    roster: Roster
    engine: Engine | None
    checked: Checkpoint
    """The clusters when they were last examined for repair."""
    latest: Step
    next_cluster_id: int
    next_point_id: int | None
    """The id of the next point added without one. None until one is needed."""


class Pending(NamedTuple):
    """A finished step. `stream` replaces the old one once `commit` has run, once or more."""

    stream: Stream
    commit: Callable[[], None] = lambda: None


class Settled(NamedTuple):
    """The end of a step's work on the device."""

    engine: Engine
    outcome: Outcome
    checked: Checkpoint
    slots: np.ndarray
    """The slots that were written to, or whose label changed."""
    labels: np.ndarray


def first_slice(
    points: np.ndarray, ids: np.ndarray | None, time: Any, rules: Rules, start: Start
) -> Stream:
    """Cluster the first slice by k-means."""
    with failing_together():
        if ids is not None:
            distinct_ids(ids)
    frame = common_frame(points)
    rows, weights = device.load(frame, points, device.slot_count(len(points)))
    if isinstance(start.init, str):
        # With no number given, start from too many clusters: joining them is the safer way.
        pieces = max(int(of_every_host(len(points)).sum()) // FIRST_PIECE, 1)
        best = best_kmeans(
            rows,
            weights,
            rules.n_clusters or min(rules.max_clusters, pieces),
            init=start.init,
            n_init=start.n_init if rules.n_clusters else 1,
            seed=start.seed,
            max_iter=rules.max_iter,
            tol=ROUGH_TOL if rules.repair else 0.0,
        )
        centres, spent = np.asarray(best.centres), int(best.n_iter)
    else:
        centres, spent = centres_in(frame, start.init, rows.dtype), 0
    engine = Engine(rows, weights, bounded.begin(weights, pad_centres(centres, rules.room)))
    settled = settle(engine, frame, None, rules)
    # Two passes only confirm centres that have converged.
    n_iter = max(spent, 2) - 2 + settled.outcome.n_iter if spent else settled.outcome.n_iter
    names = np.arange(len(points)) if ids is None else ids.copy()
    roster = Roster(points.copy(), names, settled.labels, len(points), {})
    moves = Moves(roster.ids, np.full(len(points), NOBODY), roster.labels, np.zeros(0, int))
    step = record(None, 0, moves, settled.outcome._replace(n_iter=n_iter), time)
    step = _with_labels(step, roster, ids)
    return Stream(frame, roster, settled.engine, settled.checked, step, len(step.sizes), None)


def next_slice(
    stream: Stream, points: np.ndarray, ids: np.ndarray | None, time: Any, rules: Rules
) -> Pending:
    """Take a whole snapshot, and redo only what its differences call for."""
    with failing_together():
        if ids is None:
            match = match_by_value(stream.roster, points, stream.latest.variance)
        else:
            match = match_by_id(stream.roster, points, ids)
    after, commit = matched_slice(stream, points, ids, match, time, rules)
    step = _with_labels(after.latest, after.roster, ids)
    return Pending(after._replace(latest=step, next_point_id=None), commit)


def matched_slice(
    stream: Stream,
    points: np.ndarray,
    ids: np.ndarray | None,
    match: Match,
    time: Any,
    rules: Rules,
) -> Pending:
    """Take a whole snapshot whose rows have been matched. Its rows become the slots."""
    old, previous, frame = stream.roster, stream.latest, stream.frame
    present = len(stream.engine.points) if stream.engine and not on_several_hosts() else 0
    size = device.slot_count(len(points), present)
    engine = editable(stream, len(match.changed) + len(match.removed), working_dtype(points), rules)
    # Points are not passed from one device to another.
    if engine is None or (use_shards.value and not (match.in_place and size == present)):
        frame = common_frame(points)
        rows, weights = device.load(frame, points, size)
        centres = pad_centres(centres_in(frame, previous.centers, rows.dtype), rules.room)
        engine = Engine(rows, weights, bounded.begin(weights, centres))
    else:
        changed = points.take(match.changed, axis=0)
        values = frame.coordinates(changed, engine.points.dtype, "X", match.changed)
        engine = device.follow(engine, match, values, size)
    settled = settle(engine, frame, stream.checked, rules)

    labels = np.resize(old.labels, len(points))
    labels[match.rows] = np.where(match.sources == NOBODY, NOBODY, old.labels.take(match.sources))
    before, labels[settled.slots] = labels.copy(), settled.labels
    roster, commit = old.followed_by(points, ids, labels, match.rows)
    lost = np.bincount(old.labels[match.removed], minlength=len(previous.sizes))
    n_points, n_lost = of_every_host(np.array([len(points), len(match.removed)])).sum(axis=0)
    if previous.sizes.sum() - n_lost < LEAST_KNOWN * min(n_points, previous.sizes.sum()):
        before, lost = estimated_sources(frame, points, previous.centers, old.labels[old.live])
        settled = settled._replace(slots=np.arange(len(points)), labels=labels)
    after = continued(stream._replace(frame=frame, roster=roster), settled, before, lost, time)
    if frame is stream.frame and is_adrift(after):
        return matched_slice(stream._replace(engine=None), points, ids, match, time, rules)
    return Pending(after, commit)


def editable(stream: Stream, n_edits: int, dtype: np.dtype, rules: Rules) -> Engine | None:
    """The stream's engine, unless loading the slice anew is needed or faster."""
    if on_several_hosts() or n_edits > MOST_EDITS * stream.latest.sizes.sum():
        return None
    return stream.engine if device.is_usable(stream.engine, dtype, rules.room) else None


def is_adrift(stream: Stream) -> bool:
    """Whether edits have carried the points so far from the origin that they lose precision."""
    drift = stream.latest.mean - stream.frame.origin
    return bool(drift @ drift > MOST_DRIFT**2 * stream.latest.variance)


def settle(engine: Engine, frame: Frame, checked: Checkpoint | None, rules: Rules) -> Settled:
    """Iterate from the inherited centres, and repair them if need be. `engine` is used up."""
    engine = engine._replace(state=converge(engine.state, *engine[:2], rules.max_iter))
    outcome = device.outcome_of(engine, frame, rules.max_iter)
    automatic = rules.n_clusters is None
    if checked is None or (rules.repair and needs_a_look(checked, outcome.clusters, automatic)):
        mended = engine
        if automatic:
            shatter = checked is not None and has_loosened(checked, outcome.clusters)
            mended = fit_number(engine, rules.max_clusters, rules.max_iter, shatter)
        elif rules.repair and outcome.converged:
            mended = swap_centres(engine, rules.max_iter)
        if mended is not engine:
            engine, n_iter = mended, outcome.n_iter
            outcome = device.outcome_of(engine, frame, rules.max_iter)
            outcome = outcome._replace(n_iter=n_iter, repaired=True)
        checked = outcome.clusters
    return Settled(engine, outcome, checked, *device.changed_labels(engine))


def continued(
    stream: Stream, settled: Settled, before: np.ndarray, lost: np.ndarray, time: Any
) -> Stream:
    """`stream` with one more step. `before` has each slot's old label, -1 for an added point."""

    def record_of(slots: np.ndarray, labels: np.ndarray) -> Step:
        moves = Moves(stream.roster.ids[slots], before[slots], labels, lost)
        return record(stream.latest, stream.next_cluster_id, moves, settled.outcome, time)

    step = record_of(settled.slots, settled.labels)
    if not np.array_equal(step.cluster_ids, stream.latest.cluster_ids):
        # A label now stands for another cluster, so points have changed cluster that kept theirs.
        step = record_of(*device.all_labels(settled.engine))
    return stream._replace(
        engine=settled.engine,
        checked=settled.checked,
        latest=step,
        next_cluster_id=max(stream.next_cluster_id, int(step.cluster_ids.max()) + 1),
    )


def _with_labels(step: Step, roster: Roster, ids: np.ndarray | None) -> Step:
    labels = roster.labels.astype(np.min_scalar_type(-len(step.sizes) - 1))
    return step._replace(labels=labels, ids=None if ids is None else roster.ids)
