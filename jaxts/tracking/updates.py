"""DKCA's step when it is told only the changes. The host's work follows their number."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from jaxts.backend.precision import working_dtype
from jaxts.cluster.kmeans.hosts import failing_together
from jaxts.tracking import engine as device
from jaxts.tracking.lineage import NOBODY
from jaxts.tracking.matching import Match
from jaxts.tracking.roster import Roster, common_id_type
from jaxts.tracking.steps import (
    Pending,
    Rules,
    Stream,
    continued,
    editable,
    is_adrift,
    matched_slice,
    settle,
)


class Edits(NamedTuple):
    """The points to add, to remove and to move."""

    added: np.ndarray
    added_ids: np.ndarray | None
    removed_ids: np.ndarray
    moved: np.ndarray
    moved_ids: np.ndarray


def apply_edits(stream: Stream, edits: Edits, time: Any, rules: Rules) -> Pending:
    """Make one step. New points take the slots after the last, so the points keep their order."""
    roster, dtype = stream.roster, working_dtype(stream.roster.points)
    parts = {"move": edits.moved, "add": edits.added}
    with failing_together():
        _refuse_repeats(edits)
        added_ids, stream = _name_new_points(stream, edits)
        removed = _find(roster, edits.removed_ids, "remove")
        moved = _find(roster, edits.moved_ids, "move")
        values = [stream.frame.coordinates(rows, dtype, name) for name, rows in parts.items()]
    n_slots = roster.n_slots + len(added_ids)
    added = np.arange(roster.n_slots, n_slots)
    written, points = np.concatenate([moved, added]), np.concatenate(list(parts.values()))

    engine = editable(stream, len(written) + len(removed), dtype, rules)
    if engine is None or n_slots > len(engine.points):
        return _as_snapshot(stream, edits, added_ids, removed, moved, time, rules)

    roster = roster.with_room(len(engine.points), added_ids)._replace(n_slots=n_slots)
    # The old roster does not look past its last slot, so these need not wait for the commit.
    roster.ids[added], roster.labels[added] = added_ids, NOBODY
    engine = device.write(engine, np.concatenate([written, removed]), np.concatenate(values))
    settled = settle(engine, stream.frame, stream.checked, rules)
    lost = np.bincount(roster.labels[removed], minlength=len(stream.latest.sizes))
    after = continued(stream._replace(roster=roster), settled, roster.labels, lost, time)
    if is_adrift(after):
        return _as_snapshot(
            stream._replace(engine=None), edits, added_ids, removed, moved, time, rules
        )

    def commit() -> None:
        roster.points[written] = points
        roster.labels[removed] = NOBODY
        roster.labels[settled.slots] = settled.labels
        roster.slot_of.update(zip(added_ids.tolist(), added.tolist(), strict=True))
        for id in edits.removed_ids.tolist():
            roster.slot_of.pop(id, None)

    return Pending(after, commit)


def _refuse_repeats(edits: Edits) -> None:
    named = (edits.added_ids, edits.removed_ids, edits.moved_ids)
    counts = Counter(id for ids in named if ids is not None for id in ids.tolist())
    if repeated := [id for id, count in counts.items() if count > 1]:
        raise ValueError(f"The update repeats the id {repeated[0]!r}. Name each point only once.")


def _find(roster: Roster, ids: np.ndarray, name: str) -> np.ndarray:
    slots = roster.slots(ids)
    if (slots == NOBODY).any():
        raise ValueError(
            f"{name} names the unknown id {ids[slots == NOBODY].tolist()[0]!r}. "
            "`ids_` lists the current points."
        )
    return slots


def _name_new_points(stream: Stream, edits: Edits) -> tuple[np.ndarray, Stream]:
    """The added points' ids. If none are given, they count on from the largest so far."""
    roster, ids, next_id = stream.roster, edits.added_ids, stream.next_point_id
    if ids is not None:
        if (taken := roster.slots(ids) != NOBODY).any():
            raise ValueError(
                f"add repeats the id {ids[taken].tolist()[0]!r}, which a point already has. "
                "Give it a new id, or use move."
            )
        return ids, stream._replace(next_point_id=None) if len(ids) else stream
    if roster.ids.dtype.kind not in "iu":
        raise ValueError("The points' ids are not whole numbers. Pass add=(ids, points).")
    if next_id is None:
        next_id = int(roster.ids[: roster.n_slots].max()) + 1
    ids = np.arange(next_id, next_id + len(edits.added), dtype=roster.ids.dtype)
    return ids, stream._replace(next_point_id=next_id + len(ids))


def _as_snapshot(
    stream: Stream,
    edits: Edits,
    added_ids: np.ndarray,
    removed: np.ndarray,
    moved: np.ndarray,
    time: Any,
    rules: Rules,
) -> Pending:
    """The same step by way of a whole snapshot, which closes the gaps between the slots."""
    roster = stream.roster
    kept = np.setdiff1d(roster.live, removed, assume_unique=True)
    points = np.concatenate([roster.points[kept], edits.added], dtype=roster.points.dtype)
    ids = np.concatenate(
        [roster.ids[kept], added_ids], dtype=common_id_type(roster.ids, added_ids), casting="unsafe"
    )
    moved_rows = np.searchsorted(kept, moved)
    points[moved_rows] = edits.moved
    match = Match(
        n_rows=len(points),
        rows=np.arange(len(points)),
        removed=removed,
        sources=np.concatenate([kept, np.full(len(added_ids), NOBODY)]),
        changed=np.concatenate([moved_rows, np.arange(len(kept), len(points))]),
    )
    return matched_slice(stream, points, ids, match, time, rules)
