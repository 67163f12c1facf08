"""The host's record of DKCA's current points."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jaxts.tracking.lineage import NOBODY


class Roster(NamedTuple):
    """A row for each of the device's slots in use, and perhaps spare rows after them.

    The live slots, in rising order, are the rows of the current slice.
    """

    points: np.ndarray
    """As the user gave them."""
    ids: np.ndarray
    labels: np.ndarray
    """-1 in a slot whose point was removed."""
    n_slots: int
    slot_of: dict[Any, int]
    """From ids to slots. Empty until the first call of `slots`."""

    @property
    def size(self) -> int:
        """How many points there are."""
        return len(self.slot_of) or len(self.live)

    @property
    def live(self) -> np.ndarray:
        return np.flatnonzero(self.labels[: self.n_slots] != NOBODY)

    def slots(self, ids: np.ndarray) -> np.ndarray:
        """The slot of each id, or -1."""
        if not self.slot_of:
            live = self.live
            self.slot_of.update(dict(zip(self.ids[live].tolist(), live.tolist(), strict=True)))
        return np.array([self.slot_of.get(id, NOBODY) for id in ids.tolist()], np.intp)

    def copy(self) -> "Roster":
        """A roster of its own, without the spare rows and the cache."""
        points, ids, labels = (rows[: self.n_slots].copy() for rows in self[:3])
        return Roster(points, ids, labels, self.n_slots, {})

    def followed_by(
        self, points: np.ndarray, ids: np.ndarray | None, labels: np.ndarray, differing: np.ndarray
    ) -> tuple["Roster", Callable[[], None]]:
        """The roster of a snapshot, and the writes that complete it.

        It shares no memory with the user. It takes over this one's where few rows are `differing`.
        """
        names = np.arange(len(points)) if ids is None else ids
        same_ids = names.dtype == self.ids.dtype and np.array_equal(names, self.ids)
        same_size = len(points) == self.n_slots
        names = self.ids if same_ids and same_size else names.copy()
        if same_size and points.dtype == self.points.dtype and 8 * len(differing) < len(points):
            write = partial(self.points.__setitem__, differing, points[differing])
            return Roster(self.points, names, labels, len(points), {}), write
        return Roster(points.copy(), names, labels, len(points), {}), lambda: None

    def with_room(self, size: int, ids: np.ndarray) -> "Roster":
        """The same roster with at least `size` rows, in which `ids` can be stored."""
        dtype = common_id_type(self.ids, ids)
        if len(self.ids) >= size and dtype == self.ids.dtype:
            return self
        return self._replace(
            points=np.resize(self.points, (size, self.points.shape[1])),
            ids=np.resize(self.ids.astype(dtype), size),
            labels=np.resize(self.labels, size),
        )


def common_id_type(ids: np.ndarray, more: np.ndarray) -> np.dtype:
    """A type that holds both kinds of id exactly."""
    return ids.dtype if more.dtype == ids.dtype or not len(more) else np.dtype(object)
