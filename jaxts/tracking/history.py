"""What DKCA records of each slice, and those records as flat columns."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

# In place of a cluster or a slot: none.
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


class Changes(NamedTuple):
    """The points that changed cluster: their ids, and the lasting ids of the two clusters."""

    id: np.ndarray
    source: np.ndarray
    target: np.ndarray


class Flows(NamedTuple):
    """How many points went from cluster to cluster. -1 is the outside: added or removed."""

    source: np.ndarray
    target: np.ndarray
    points: np.ndarray


class Step(NamedTuple):
    """One slice's result. `cluster_ids`, `centers` and `sizes` have a row for each cluster."""

    step: int
    time: Any
    """The slice's time, or else its `step`."""
    cluster_ids: np.ndarray
    centers: np.ndarray
    sizes: np.ndarray
    inertia: float
    n_iter: int
    converged: bool
    repaired: bool
    """Whether centres were moved, added or dropped beyond Lloyd's iteration."""
    labels: np.ndarray | None
    """Indices into `centers`. None after `update`, which never touches every point."""
    ids: np.ndarray | None
    """The ids of the points in `labels`, if the slice came with any."""
    changes: Changes
    flows: Flows
    events: tuple[Event, ...]
    """Splits, merges, appearances and disappearances."""
    last_time: Any = None
    """If the points are windows, which start at `time`: the time of their last step."""

    def window_times(self, length: int) -> pd.Index:
        """The times of a window's steps, taken to be even on the clock or in whole months."""
        if isinstance(self.time, np.timedelta64 | pd.Timedelta):
            return pd.timedelta_range(self.time, self.last_time, length)
        if not isinstance(self.time, np.datetime64 | pd.Timestamp):
            times = np.linspace(self.time, self.last_time, length)
            return pd.Index(times if (times % 1).any() else times.astype(int))
        times = pd.date_range(self.time, self.last_time, length)
        months = (times[-1] - times[0]) / pd.Timedelta(days=365.25 / 12) / max(length - 1, 1)
        if round(months) and abs(months - round(months)) < 0.04:
            return pd.Index(
                [times[0] + pd.DateOffset(months=round(months) * at) for at in range(length)]
            )
        return times.round("s") if times[-1] - times[0] >= pd.Timedelta(minutes=length) else times

    @property
    def mean(self) -> np.ndarray:
        """The mean of all the slice's points."""
        return self.sizes @ self.centers / self.sizes.sum()

    @property
    def variance(self) -> float:
        """Their mean squared distance from it."""
        offsets = self.centers - self.mean
        between = np.einsum("k,kd,kd->", self.sizes, offsets, offsets)
        return (self.inertia + between) / self.sizes.sum()

    def resizes(self, least: float) -> Iterator[Event]:
        """An event for each cluster whose size changed by the share `least` or more."""
        for cluster, size in zip(self.cluster_ids.tolist(), self.sizes.tolist(), strict=True):
            before = self.flows.points[self.flows.source == cluster].sum()
            if before and size != before and (share := abs(size - before) / before) >= least:
                yield Event("grew" if size > before else "shrank", cluster, NOBODY, share)


_SCALARS = ("step", "inertia", "n_iter", "converged", "repaired")
_TIMES = ("time", "last_time")
_ARRAYS = ("cluster_ids", "centers", "sizes", "labels", "ids")
_TABLES = {"changes": Changes._fields, "flows": Flows._fields, "events": Event._fields}


def as_columns(steps: Sequence[dict[str, Any]]) -> dict[str, np.ndarray]:
    """The fields of steps as flat arrays. Arrays lie end to end, and a length of -1 is None."""
    columns = {name: np.array([step[name] for step in steps]) for name in _SCALARS}
    columns |= {name: np.fromiter((step.get(name) for step in steps), object) for name in _TIMES}
    steps = [step | {"events": list(zip(*step["events"], strict=True))} for step in steps]
    ragged = {name: [step[name] for step in steps] for name in _ARRAYS} | {
        f"{table}_{field}": [step[table][at] if step[table] else None for step in steps]
        for table, fields in _TABLES.items()
        for at, field in enumerate(fields)
    }
    for name, parts in ragged.items():
        columns[name] = np.concatenate([part for part in parts if part is not None] or [[]])
        columns[f"{name}_lengths"] = np.array([-1 if part is None else len(part) for part in parts])
    return {f"history_{name}": column for name, column in columns.items()}


def from_columns(columns: dict[str, np.ndarray]) -> list[Step]:
    """The steps that `as_columns` was given."""

    def parts(name: str) -> list[Any]:
        lengths = columns[f"history_{name}_lengths"]
        pieces = np.split(columns[f"history_{name}"], np.maximum(lengths, 0).cumsum()[:-1])
        return [None if n < 0 else piece for n, piece in zip(lengths, pieces, strict=True)]

    changes, flows, events = (
        zip(*(parts(f"{table}_{field}") for field in fields), strict=True)
        for table, fields in _TABLES.items()
    )
    fields = {name: columns[f"history_{name}"].tolist() for name in _SCALARS + _TIMES}
    fields |= {name: parts(name) for name in _ARRAYS}
    fields["changes"], fields["flows"] = map(Changes._make, changes), map(Flows._make, flows)
    fields["events"] = [
        () if table[0] is None else tuple(map(Event, *(column.tolist() for column in table)))
        for table in events
    ]
    return list(map(Step, *(fields[name] for name in Step._fields)))
