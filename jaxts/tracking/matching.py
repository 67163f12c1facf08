"""The host's table of DKCA's points, and which rows of a new snapshot are which of them.

Rows are first compared with the slots in their place. Only those that differ are looked up.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxts.tracking.history import NOBODY, Step

# Points are in another order if this share of the rows jumps farther than the data's spread.
MOST_JUMPS = 1 / 3


class PointTable(NamedTuple):
    """A row for each of the device's slots in use, and perhaps spare rows after them.

    The live slots, in rising order, are the rows of the current slice.
    """

    points: np.ndarray
    ids: np.ndarray
    labels: np.ndarray
    """-1 in a slot whose point was removed."""
    n_slots: int
    next_id: int | None
    """For the next point that is added without one, if the ids are whole numbers."""
    slot_of: dict[Any, int]
    """From ids to slots. Empty until it is needed."""

    @classmethod
    def of(cls, points: np.ndarray, ids: np.ndarray | None, labels: np.ndarray) -> "PointTable":
        """A table without free slots. Without `ids`, points go by their rows."""
        ids = np.arange(len(points)) if ids is None else ids.copy()
        return cls(points, ids, labels, len(points), _next_id(ids, ids[0]), {})

    @property
    def live(self) -> np.ndarray:
        return np.flatnonzero(self.labels[: self.n_slots] != NOBODY)

    def find(self, ids: np.ndarray, name: str) -> np.ndarray:
        """The slot of each id."""
        slot_of = self.slots_by_id()
        try:
            return np.array([slot_of[id] for id in ids.tolist()], np.intp)
        except KeyError as id:
            message = f"{name} names the unknown id {id}. `ids_` lists the current points."
            raise ValueError(message) from None

    def slots_by_id(self) -> dict[Any, int]:
        if not self.slot_of:
            live = self.live
            self.slot_of.update(dict(zip(self.ids[live].tolist(), live.tolist(), strict=True)))
        return self.slot_of

    def ids_to_add(self, ids: np.ndarray | None, count: int) -> np.ndarray:
        """`ids` if they are new. If there are none, numbers count on from the largest so far."""
        if ids is None:
            if self.next_id is None:
                raise ValueError("The points' ids are not whole numbers. Pass add=(ids, points).")
            return self.next_id + np.arange(count)
        if taken := [id for id in ids.tolist() if id in self.slots_by_id()]:
            raise ValueError(
                f"add repeats the id {taken[0]!r}, which a point already has. "
                "Give it a new id, or use move."
            )
        return ids

    def extended(self, ids: np.ndarray) -> "PointTable":
        """A table with slots for `ids`. It may share this one's rows, and write to spare ones."""
        points, names, labels, start, next_id, slot_of = self
        stop = start + len(ids)
        if len(ids) and ids.dtype != names.dtype:
            names = names.astype(object, copy=False)
        if len(names) < stop:
            size = stop + stop // 16
            points, names, labels = (
                np.resize(a, (size, *a.shape[1:])) for a in (points, names, labels)
            )
        names[start:stop], labels[start:stop] = ids, NOBODY
        return PointTable(
            points, names, labels, stop, _next_id(names[start:stop], next_id), slot_of
        )

    def followed_by(
        self, points: np.ndarray, ids: np.ndarray | None, labels: np.ndarray, differing: np.ndarray
    ) -> tuple["PointTable", Callable[[], None]]:
        """The table of a snapshot, and the writes that complete it.

        It shares no memory with the user. It takes over this one's where few rows are `differing`.
        """
        names, same_size = (
            np.arange(len(points)) if ids is None else ids,
            len(points) == self.n_slots,
        )
        same_type = names.dtype == self.ids.dtype
        if same_size and (names is self.ids or (same_type and np.array_equal(names, self.ids))):
            table = self._replace(labels=labels, slot_of={})
        else:
            table = PointTable.of(points, ids, labels)
        if same_size and points.dtype == self.points.dtype and 8 * len(differing) < len(points):
            write = partial(self.points.__setitem__, differing, points[differing])
            return table._replace(points=self.points[: len(points)]), write
        return table._replace(points=points.copy()), lambda: None


def _next_id(ids: np.ndarray, least: Any) -> int | None:
    """The whole number after `ids`, and at least `least`."""
    return int(ids.max(initial=least - 1)) + 1 if ids.dtype.kind == "i" else None


class Match(NamedTuple):
    """How a new slice's rows relate to the old slots."""

    rows: np.ndarray
    """The rows that may not be the point in the slot of the same number. All the others are."""
    sources: np.ndarray
    """The old slot of each of `rows`, or -1 for a new point."""
    changed: np.ndarray
    """The rows that are new or have moved."""
    removed: np.ndarray
    """The slots whose points are gone."""
    moved: np.ndarray
    """The slots whose points have moved."""

    @property
    def in_place(self) -> bool:
        """Whether every old point that is left has kept its place."""
        return bool(np.all((self.sources == NOBODY) | (self.sources == self.rows)))


def distinct_ids(ids: np.ndarray) -> pd.Index:
    """`ids` as an index. A repeated one is refused."""
    index = pd.Index(ids, ids.dtype, copy=False, tupleize_cols=False)
    if not index.is_unique:
        repeated = ids[index.duplicated()].tolist()[0]
        raise ValueError(f"ids repeats the id {repeated!r}. Give each point an id of its own.")
    return index


def match_by_id(table: PointTable, points: np.ndarray, ids: np.ndarray) -> Match:
    """Rows are the old points that have their ids."""
    both = slice(min(table.n_slots, len(points)))
    displaced = ids[both] != table.ids[both]
    rows, slots = _to_look_up(
        table, len(points), displaced | _differ(points[both], table.points[both])
    )
    sought, sources = ids.take(rows), np.full(len(rows) + 1, NOBODY)
    if len(rows):
        # Slots whose ids are gone write to the spare last entry.
        among = pd.Index(table.ids.take(slots), table.ids.dtype, copy=False, tupleize_cols=False)
        sources[distinct_ids(sought).get_indexer(among)] = slots
    sources = sources[:-1]
    if len(new := sought[sources == NOBODY]):
        # A new id could repeat one that is still in its place.
        distinct_ids(ids[_among(ids, new)])
    moved = _differ(points.take(rows, axis=0), table.points.take(sources, axis=0))
    return _match(table, rows, slots, sources, moved | (sources == NOBODY))


def match_by_value(table: PointTable, points: np.ndarray, previous: Step) -> Match:
    """Without ids, a row is the old point that it equals, or else the old point in its place.

    Places count only if the slices have the same size and, by the look of it, the same order.
    """
    both = slice(min(table.n_slots, len(points)))
    rows, slots = _to_look_up(table, len(points), _differ(points[both], table.points[both]))
    new, old = points.take(rows, axis=0), table.points.take(slots, axis=0)
    equal = _find_equal(new, old)
    sources = np.append(slots, NOBODY)[equal]
    most = MOST_JUMPS * len(points)
    if np.array_equal(rows, slots) and (len(rows) <= most or _jumps(new, old, previous) <= most):
        unclaimed = np.ones(len(rows) + 1, bool)
        unclaimed[equal] = False
        sources = np.where((equal == NOBODY) & unclaimed[:-1], slots, sources)
    return _match(table, rows, slots, sources, equal == NOBODY)


@np.errstate(all="ignore")
def _jumps(new: np.ndarray, old: np.ndarray, previous: Step) -> int:
    return int(np.count_nonzero(np.einsum("nd,nd->n", new - old, new - old) > previous.variance))


def _to_look_up(
    table: PointTable, n_rows: int, differs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the live slots that `differs` does not pair off."""
    unpaired = np.flatnonzero(differs | (table.labels[: len(differs)] == NOBODY))
    slots = np.concatenate([unpaired, np.arange(len(differs), table.n_slots)])
    rows = np.concatenate([unpaired, np.arange(len(differs), n_rows)])
    return rows, slots[table.labels.take(slots) != NOBODY]


def _match(
    table: PointTable, rows: np.ndarray, slots: np.ndarray, sources: np.ndarray, changed: np.ndarray
) -> Match:
    claimed = np.zeros(table.n_slots + 1, bool)
    claimed[sources] = True
    moved = sources[changed & (sources != NOBODY)]
    return Match(rows, sources, rows[changed], slots[~claimed.take(slots)], moved)


def _find_equal(rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each row an equal one in `among`, none of them twice, or -1."""
    if not (len(rows) and len(among)):
        return np.full(len(rows), NOBODY)
    mixture = np.sqrt(np.arange(rows.shape[1]) + np.pi)
    with np.errstate(all="ignore"):
        keys = np.einsum("nd,d->n", np.concatenate([among, rows]), mixture)
    codes, distinct = pd.factorize(keys.view(np.int64), size_hint=len(among))
    holder, own = np.full(len(distinct), NOBODY), codes[len(among) :]
    holder[codes[: len(among)]] = np.arange(len(among))
    found = holder.take(own)
    # Of several equal rows, only the last is matched.
    holder[own] = np.arange(len(rows))
    is_last = holder.take(own) == np.arange(len(rows))
    return np.where(is_last & ~_differ(rows, among.take(found, axis=0)), found, NOBODY)


def _among(ids: np.ndarray, few: np.ndarray) -> np.ndarray:
    """Which `ids` are among `few`. NumPy is faster for integers, and quadratic for objects."""
    return (
        pd.Index(ids, object, tupleize_cols=False).isin(few)
        if ids.dtype == object
        else np.isin(ids, few, kind="sort")
    )


def _differ(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Which rows differ. NumPy is slow to reduce short rows, but quick to find a few values."""
    unequal = a != b
    if a.shape[1] > 8:
        return unequal.any(axis=1)
    rows = np.zeros(len(a), bool)
    rows[np.flatnonzero(unequal) // a.shape[1]] = True
    return rows
