"""Series together with their ids, labels and times: what the readers return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A collection of series. Every estimator accepts one in place of an array."""

    values: np.ndarray | list[np.ndarray]
    """An array (series, time) or (series, time, channel), or a list if the lengths differ."""

    ids: np.ndarray
    """One id per series: the source's own, or else the positions 0, 1, 2, ..."""

    labels: np.ndarray | None = None
    """The known class of each series. Clustering never looks at it."""

    times: np.ndarray | list[np.ndarray] | None = None
    """The rising times of the steps: one array for all series, or a list with one for each."""

    channels: tuple[str, ...] = ()
    """The names of the channels, where the source gives them."""

    layout: str = ""
    """How the source was understood, in words."""

    local_times: list[np.ndarray] | None = None
    """What the local clock showed at each step, if that is not `times`. It may go back."""

    series_ids: np.ndarray | None = None
    """For windows: the id of the series that each was cut from."""

    starts: np.ndarray | None = None
    """For windows: the time or the position at which each starts."""

    ends: np.ndarray | None = None
    """For windows: the time just after each, or for windows of a count its last step's."""

    columns: tuple[str, ...] = ()
    """The names of the steps, from a table with a series in each row."""

    unit: str = ""
    """What numbered steps count, such as "week", if their names say."""

    labels_guessed: bool = False
    """Whether only their look suggests that `labels` are classes."""

    file_bytes: int | None = None
    """The size of the files that were read, which bounds what `jaxts.cut` may make of them."""

    options: Mapping[str, Any] = field(default_factory=dict)
    """What `jaxts.read` and `jaxts.cut` were told. A fitted model keeps it."""

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = pad_series(self.values) if isinstance(self.values, list) else self.values
        return np.array(values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<Dataset: {self.describe()}>"

    def describe(self) -> str:
        """How many series there are, how long, and with how many channels and classes."""
        lengths = self._lengths()
        shortest, longest = min(lengths), max(lengths)
        steps = f"{longest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
        parts = [f"{len(self):,} series of {steps} step{'s' * (longest != 1)}"]
        if self.values[0].ndim == 2:
            parts.append(f"{self.values[0].shape[1]} channels")
        if self.labels is not None:
            parts.append(f"{pd.Series(self.labels).nunique():,} distinct labels")
        return ", ".join(parts)

    def _lengths(self) -> set[int]:
        """The lengths that occur, not counting NaN at the end of a series."""
        if isinstance(self.values, list):
            return set(map(_unpadded_length, self.values))
        padded = np.isnan(self.values[:, -1]).reshape(len(self), -1).all(axis=1)
        rows = [*np.flatnonzero(padded), padded.argmin()]
        return {_unpadded_length(self.values[row]) for row in rows}

    def each_times(self) -> list[np.ndarray]:
        """The times of each series' steps, or 0, 1, 2, ... if there are none."""
        if isinstance(self.times, list):
            return self.times
        shared = np.arange(max(map(len, self.values))) if self.times is None else self.times
        return [shared[: len(values)] for values in self.values]

    def each_local_times(self) -> list[np.ndarray]:
        return self.local_times or self.each_times()

    def has_values(self) -> np.ndarray:
        """Whether each series has a number in every channel."""
        if isinstance(self.values, list):
            return np.array([not np.isnan(values).all(axis=0).any() for values in self.values])
        found = ~np.isnan(self.values[:, 0]).reshape(len(self), -1).any(axis=1)
        doubtful = np.isnan(self.values[~found]).all(axis=1)
        found[~found] = ~(doubtful if doubtful.ndim == 1 else doubtful.any(axis=1))
        return found

    def dropna(self) -> "Dataset":
        """Without the series that have no values, or none in some channel."""
        if (kept := self.has_values()).all():
            return self
        names = ["values", "ids", "labels", "local_times", "series_ids", "starts", "ends"]
        changes: dict[str, Any] = {}
        for name in names + ["times"] * isinstance(self.times, list):
            if (each := getattr(self, name)) is not None:
                changes[name] = list(compress(each, kept)) if isinstance(each, list) else each[kept]
        return replace(self, **changes)

    def arranged_like(self, channels: Sequence[str], columns: Sequence[str]) -> "Dataset":
        """With channels and named steps in the given order, where they have the same names."""
        data = self
        for axis, name, wanted in ((1, "channels", channels), (0, "columns", columns)):
            own = getattr(self, name)
            if list(own) != list(wanted) and sorted(own) == sorted(set(wanted)):
                order = pd.Index(own).get_indexer(wanted)
                changes: dict[str, Any] = {name: tuple(wanted)}
                values = stack_series([each.take(order, axis) for each in data.values])
                data = replace(data, values=values, **changes)
        return data

    def by_id(self, result: Any, name: str = "cluster") -> pd.Series | pd.DataFrame:
        """A result with one entry or row per series, indexed by the ids."""
        return by_id(result, self.ids, name)


def by_id(result: Any, ids: np.ndarray | None, name: str = "cluster") -> pd.Series | pd.DataFrame:
    """`result` indexed by `ids`, or by position if there are none."""
    result = np.asarray(result)
    index = pd.Index(range(len(result)) if ids is None else ids, name="id")
    return pd.Series(result, index, name=name) if result.ndim == 1 else pd.DataFrame(result, index)


def listing(names: Sequence | np.ndarray, most: int = 6) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def _unpadded_length(values: np.ndarray) -> int:
    return int(np.nonzero(~np.isnan(values))[0].max(initial=-1)) + 1


def pad_series(series: Sequence[np.ndarray]) -> np.ndarray:
    """One array of all the series, each filled up with NaN to the longest."""
    shape = (len(series), max(map(len, series)), *series[0].shape[1:])
    padded = np.full(shape, np.nan, np.result_type(series[0].dtype, np.float32))
    for row, values in zip(padded, series, strict=True):
        row[: len(values)] = values
    return padded


def stack_series(series: list[np.ndarray]) -> np.ndarray | list[np.ndarray]:
    """The form that `Dataset.values` takes: one array if the shapes agree, else the list."""
    return np.array(series) if len({values.shape for values in series}) == 1 else series


def split_series(steps: np.ndarray, lengths: np.ndarray) -> np.ndarray | list[np.ndarray]:
    """The same form, from series that are stored end to end."""
    if (lengths == lengths[0]).all():
        return steps.reshape(len(lengths), -1, *steps.shape[1:])
    return [steps[start:stop] for start, stop in pairwise([0, *np.cumsum(lengths).tolist()])]
