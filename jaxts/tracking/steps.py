"""DKCA's step from one slice to the next, given as a whole or as its changes.

The host's table of points is the record. The slice on the device is a cache, which a step changes
in place and which can be loaded again. A step validates first, and returns a new stream.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jaxts.backend.devices import failing_together, of_every_host, on_several_hosts, use_mesh
from jaxts.cluster.kmeans.points import centres_in, needs_float64
from jaxts.cluster.kmeans.runs import best_kmeans, capacity
from jaxts.series.coordinates import Frame, frame_of
from jaxts.tracking.device import (
    Clusters,
    DeviceSlice,
    edited,
    iterate,
    nearest_centres,
    slot_count,
    started,
)
from jaxts.tracking.history import NOBODY, Step
from jaxts.tracking.lineage import estimated_sources, trace_flows
from jaxts.tracking.matching import PointTable, distinct_ids, match_by_id, match_by_value
from jaxts.tracking.repair import ROUGH_TOL, fit_number, has_loosened, needs_check, swap_centres

# Past this share of changed points, loading the slice anew is faster than editing it.
MOST_EDITS = 0.25
# Below this share of recognised points, flows are estimated from where the points lie.
LEAST_KNOWN = 0.1
# The frame is moved once the data lies this many spreads from its origin.
MOST_DRIFT = 4
# The fewest points for each cluster that "auto" starts from.
FIRST_PIECE = 4


class Settings(NamedTuple):
    """DKCA's parameters, checked."""

    automatic: bool
    n_clusters: int
    """If `automatic`, the most that there may be."""
    max_iter: int
    repair: bool
    distinct_gap: float | None = None
    """For windows, this and the next are those of `Features`."""
    same_gap: float | None = None
    shift: int = 0
    """How many features the windows have moved on by, if they overlap the last ones."""

    @property
    def fewest_points(self) -> int:
        return 1 if self.automatic else self.n_clusters


class Stream(NamedTuple):
    """All that DKCA knows after a slice."""

    frame: Frame
    table: PointTable
    device: DeviceSlice | None = None
    checked: Clusters | None = None
    """The clusters when they were last checked for repair, in the user's units."""
    latest: Any = None
    """The last `Step`."""
    next_cluster_id: int = 0


# A finished step. The stream replaces the old one once the function has run, once or more.
Pending = tuple[Stream, Callable[[], None]]


def take_step(old: Stream, step: Callable[[Stream], Pending], automatic: bool) -> Pending:
    """`step(old)`, made again from a fresh load if the frame or float32 no longer suffices."""
    with old.frame.precision():
        new, commit = step(old)
    latest = new.latest
    if new.frame is old.frame and old.device is not None:
        drift = latest.mean - new.frame.origin
        if drift @ drift > MOST_DRIFT**2 * latest.variance:
            return take_step(old._replace(device=None), step, automatic)
    if new.frame is not old.frame or new.checked is not old.checked:
        # "auto" also compares the parts of a cluster.
        finest = latest.inertia / latest.sizes.sum() if automatic else np.inf
        if needs_float64(new.frame, new.table.points, latest.centers, finest):
            wider = old._replace(frame=old.frame._replace(float64=True), device=None)
            return take_step(wider, step, automatic)
    return new, commit


def open_stream(points: np.ndarray, ids: np.ndarray | None) -> Stream:
    """The first slice's points, yet to be clustered."""
    with failing_together():
        if ids is not None:
            distinct_ids(ids)
    labels = np.full(len(points), NOBODY, np.int32)
    return Stream(frame_of(points), PointTable.of(points.copy(), ids, labels))


def first_slice(
    old: Stream, ids: np.ndarray | None, time: Any, settings: Settings, start: dict[str, Any]
) -> Pending:
    """Cluster an opened stream by k-means, with the `init`, `n_init` and `seed` of `start`."""
    frame, points, k, init = old.frame, old.table.points, settings.n_clusters, start["init"]
    rows, weights = frame.place_shards(points, np.ones(len(points)), slot_count(len(points)))
    if isinstance(init, str):
        if settings.automatic:  # Start from too many clusters: joining them is the safer way.
            k = min(k, max(int(of_every_host(len(points)).sum()) // FIRST_PIECE, 1))
            start = start | {"n_init": 1}
        tol = ROUGH_TOL if settings.repair else 0.0
        best = best_kmeans(rows, weights, k, max_iter=settings.max_iter, tol=tol, **start)
        # Two passes will only confirm centres that have converged.
        centres, spent = np.asarray(best.centres), max(int(best.n_iter) - 2, 0)
    else:
        centres, spent = centres_in(frame, init, rows.dtype), 0
    table = old.table._replace(labels=old.table.labels.copy())
    device = started(rows, weights, centres, settings.n_clusters)
    stream, commit = _settle(Stream(frame, table, device), table.labels, 0, time, settings)
    commit()
    step = stream.latest._replace(n_iter=stream.latest.n_iter + spent)
    return _with_labels(stream._replace(latest=step), ids), lambda: None


def next_slice(
    old: Stream, points: np.ndarray, ids: np.ndarray | None, time: Any, settings: Settings
) -> Pending:
    """Take a whole snapshot, whose rows become the slots. Redo only what its differences ask."""
    previous, frame, n_rows = old.latest, old.frame, len(points)
    with failing_together():
        if ids is None:
            match = match_by_value(old.table, points, previous)
        else:
            match = match_by_id(old.table, points, ids)
    n_edits = len(match.changed) + len(match.removed)
    device = _editable(old, n_rows, n_edits, frame.dtype_for(points), settings)
    # Points are not passed from one device to another.
    if device is None or (use_mesh.value and not match.in_place):
        frame = frame_of(points)._replace(float64=frame.float64)
        rows, weights = frame.place_shards(points, np.ones(n_rows), slot_count(n_rows))
        centres = centres_in(frame, previous.centers, rows.dtype)
        device = started(rows, weights, centres, settings.n_clusters)
    else:
        values = frame.coordinates(points[match.changed], device.points.dtype, "X", match.changed)
        sources = None
        if not match.in_place:
            sources = np.arange(len(device.points), dtype=np.int32)
            sources[match.rows], sources[n_rows:] = match.sources, NOBODY
        freed = np.concatenate([match.removed, match.moved])
        device = edited(device, freed, match.changed, values, sources)

    before = np.resize(old.table.labels, n_rows)
    before[match.rows] = np.where(match.sources == NOBODY, NOBODY, old.table.labels[match.sources])
    lost = np.bincount(old.table.labels[match.removed], minlength=len(previous.sizes))
    n_points, n_lost = of_every_host(np.array([n_rows, len(match.removed)])).sum(axis=0)
    unknown = previous.sizes.sum() - n_lost < LEAST_KNOWN * min(n_points, previous.sizes.sum())
    # Row numbers as ids are made only once.
    numbered = previous.ids is None and previous.labels is not None and n_rows == old.table.n_slots
    names = old.table.ids if ids is None and numbered else ids
    table, write_points = old.table.followed_by(points, names, before, match.rows)
    stream = old._replace(frame=frame, table=table, device=device)
    stream, write_labels = _settle(stream, before, lost, time, settings, unknown)
    write_labels()
    return _with_labels(stream, ids), write_points


def apply_edits(
    old: Stream,
    add: tuple[np.ndarray | None, np.ndarray],
    remove: np.ndarray,
    move: tuple[np.ndarray, np.ndarray],
    time: Any,
    settings: Settings,
) -> Pending:
    """Take only the changes, with host work that follows their number. New points come last."""
    table, dtype = old.table, old.frame.dtype_for(old.table.points)
    with failing_together():
        named = Counter(
            id for ids in (add[0], remove, move[0]) if ids is not None for id in ids.tolist()
        )
        if repeated := [id for id, count in named.items() if count > 1]:
            raise ValueError(
                f"The update repeats the id {repeated[0]!r}. Name each point only once."
            )
        new_ids = table.ids_to_add(add[0], len(add[1]))
        removed, moved = table.find(remove, "remove"), table.find(move[0], "move")
        parts = {"move": move[1], "add": add[1]}
        values = [old.frame.coordinates(rows, dtype, name) for name, rows in parts.items()]
    table = table.extended(new_ids)
    added = np.arange(old.table.n_slots, table.n_slots)
    written, points = np.concatenate([moved, added]), np.concatenate(list(parts.values()))

    if device := _editable(old, table.n_slots, len(written) + len(removed), dtype, settings):
        device = edited(device, np.concatenate([removed, moved]), written, np.concatenate(values))
        stream = old._replace(table=table, device=device)
        stream, write_labels = _settle(stream, table.labels[: table.n_slots], 0, time, settings)

        def commit() -> None:
            write_labels()
            table.points[written] = points
            table.slot_of.update(zip(new_ids.tolist(), added.tolist(), strict=True))
            for id in remove.tolist():
                table.slot_of.pop(id, None)

        return stream, commit

    # The same step by way of a snapshot, which closes the gaps between the slots.
    kept = np.append(np.setdiff1d(old.table.live, removed, assume_unique=True), added)
    snapshot = table.points[kept]
    snapshot[np.searchsorted(kept, written)] = points
    stream, write_points = next_slice(old, snapshot, table.ids[kept], time, settings)
    step = stream.latest._replace(labels=None, ids=None)
    table = stream.table._replace(next_id=table.next_id)
    return stream._replace(table=table, latest=step), write_points


def _editable(
    stream: Stream, n_slots: int, n_edits: int, dtype: np.dtype, settings: Settings
) -> DeviceSlice | None:
    """The slice on the device, unless loading it anew is needed or faster."""
    device = stream.device
    if device is None or on_several_hosts() or n_edits > MOST_EDITS * stream.latest.sizes.sum():
        return None
    usable = (
        not (device.points.is_deleted() or device.state.labels.is_deleted())  # By a failed step.
        and getattr(device.points.sharding, "mesh", None) == use_mesh.value
        and n_slots <= len(device.points) <= 2 * n_slots + 64
        and device.points.dtype == dtype
        and len(device.state.centres) == capacity(settings.n_clusters)
    )
    return device if usable else None


def _settle(
    stream: Stream,
    before: np.ndarray,
    lost: np.ndarray | int,
    time: Any,
    settings: Settings,
    unknown: bool = False,
) -> Pending:
    """Iterate from the inherited centres, repair them if need be, and record the step.

    `before` has each slot's old label, and the function returned writes the new ones into it.
    `lost` counts the points of each old cluster that no longer have a slot. If the old labels
    are mostly `unknown`, they are estimated.
    """

    def in_units(clusters: Clusters) -> Clusters:
        scatter = np.maximum(clusters.scatter, 0, dtype=np.float64) * stream.frame.squared_scale
        return Clusters(stream.frame.outward(clusters.centres), clusters.sizes, scatter)

    assert stream.device is not None
    nearest = nearest_centres(stream.device) if unknown else None
    result = inherited = iterate(stream.device, settings.max_iter, nearest)
    if unknown:
        sizes = np.bincount(before + 1, minlength=len(stream.latest.sizes) + 1)[1:] + lost
        labels, errors = (column[: len(before)] for column in result.also)
        before[:], lost = estimated_sources(labels, errors, sizes)
    clusters, checked = in_units(result.clusters), stream.checked
    if checked is None or (settings.repair and needs_check(checked, clusters, settings.automatic)):
        if settings.automatic:
            cut_all = checked is not None and has_loosened(checked, clusters)
            gap = (settings.distinct_gap or np.inf) / stream.frame.scale / stream.frame.scale
            result = fit_number(result, settings.n_clusters, settings.max_iter, cut_all, gap)
        elif settings.repair and result.converged:
            result = swap_centres(result, settings.max_iter)
        clusters = checked = in_units(result.clusters)

    slots = np.flatnonzero(result.relabelled[: len(before)])
    after, number = result.labels[slots], stream.latest.step + 1 if stream.latest else 0
    moves = stream.table.ids, before, slots, after, lost, settings.same_gap, settings.shift
    step = Step(
        step=number,
        time=number if time is None else time,
        centers=clusters.centres,
        inertia=float(clusters.scatter.sum()),
        n_iter=inherited.n_iter,
        converged=result.converged,
        repaired=result is not inherited,
        labels=None,
        ids=None,
        **trace_flows(stream.latest, stream.next_cluster_id, clusters, *moves),
    )
    next_id = max(stream.next_cluster_id, int(step.cluster_ids.max()) + 1)
    stream = Stream(stream.frame, stream.table, result.device, checked, step, next_id)
    return stream, lambda: before.put(slots, after)


def _with_labels(stream: Stream, ids: np.ndarray | None) -> Stream:
    labels = stream.table.labels.astype(np.min_scalar_type(-len(stream.latest.sizes) - 1))
    ids = None if ids is None else stream.table.ids
    return stream._replace(latest=stream.latest._replace(labels=labels, ids=ids))
