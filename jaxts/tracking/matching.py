"""Tell which rows of a new snapshot are which of the old points.

Rows are first compared with the slots in their place. Only those that differ are looked up.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxts.tracking.lineage import NOBODY
from jaxts.tracking.roster import Roster

# Points are in another order if this share of the rows jumps farther than the data's spread.
MOST_JUMPS = 1 / 3


class Match(NamedTuple):
    """How a new slice's rows relate to the old slots."""

    n_rows: int
    rows: np.ndarray
    """The rows that may not be the point in the slot of the same number. All the others are."""
    sources: np.ndarray
    """The old slot of each of `rows`, or -1 for a new point."""
    changed: np.ndarray
    """The rows that are new or have moved."""
    removed: np.ndarray
    """The slots whose points are gone."""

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


def match_by_id(roster: Roster, points: np.ndarray, ids: np.ndarray) -> Match:
    """Rows are the old points that have their ids."""
    both = slice(min(roster.n_slots, len(points)))
    displaced = ids[both] != roster.ids[both]
    rows, slots = _to_look_up(
        roster, len(points), displaced | _differ(points[both], roster.points[both])
    )
    sought, sources = ids.take(rows), np.full(len(rows) + 1, NOBODY)
    if len(rows):
        # Slots whose ids are gone write to the spare last entry.
        among = pd.Index(roster.ids.take(slots), roster.ids.dtype, copy=False, tupleize_cols=False)
        sources[distinct_ids(sought).get_indexer(among)] = slots
    sources = sources[:-1]
    if len(new := sought[sources == NOBODY]):
        # A new id could repeat one that is still in its place.
        distinct_ids(ids[_among(ids, new)])
    moved = _differ(points.take(rows, axis=0), roster.points.take(sources, axis=0))
    return _match(roster, len(points), rows, slots, sources, moved | (sources == NOBODY))


def match_by_value(roster: Roster, points: np.ndarray, variance: float) -> Match:
    """Without ids, a row is the old point that it equals, or else the old point in its place.

    Places count only if the slices have the same size and, by the look of it, the same order.
    """
    both = slice(min(roster.n_slots, len(points)))
    rows, slots = _to_look_up(roster, len(points), _differ(points[both], roster.points[both]))
    new, old = points.take(rows, axis=0), roster.points.take(slots, axis=0)
    equal = _find_equal(new, old)
    sources = np.append(slots, NOBODY)[equal]
    if np.array_equal(rows, slots):
        with np.errstate(all="ignore"):
            jumps = np.count_nonzero(np.einsum("nd,nd->n", new - old, new - old) > variance)
        if jumps <= MOST_JUMPS * len(points):
            unclaimed = np.ones(len(rows) + 1, bool)
            unclaimed[equal] = False
            sources = np.where((equal == NOBODY) & unclaimed[:-1], slots, sources)
    return _match(roster, len(points), rows, slots, sources, equal == NOBODY)


def _to_look_up(roster: Roster, n_rows: int, differs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the live slots that `differs` does not pair off."""
    unpaired = np.flatnonzero(differs | (roster.labels[: len(differs)] == NOBODY))
    slots = np.concatenate([unpaired, np.arange(len(differs), roster.n_slots)])
    rows = np.concatenate([unpaired, np.arange(len(differs), n_rows)])
    return rows, slots[roster.labels.take(slots) != NOBODY]


def _match(
    roster: Roster,
    n_rows: int,
    rows: np.ndarray,
    slots: np.ndarray,
    sources: np.ndarray,
    changed: np.ndarray,
) -> Match:
    claimed = np.zeros(roster.n_slots + 1, bool)
    claimed[sources] = True
    return Match(n_rows, rows, sources, rows[changed], slots[~claimed.take(slots)])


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
