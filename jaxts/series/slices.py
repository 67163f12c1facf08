"""The input of DKCA: a sequence of slices, the ids of their points, and lists of changes."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from jaxts.series.canonical import as_floats
from jaxts.series.dataset import Dataset, listing, stack_series
from jaxts.series.points import as_points, as_table, ids_of, unmasked
from jaxts.series.tables import names
from jaxts.series.tables.frames import frame_as_table
from jaxts.series.tables.observations import Observations, observations_in
from jaxts.series.tables.options import Columns, ReadOptions


class Slice(NamedTuple):
    """One slice as the user gave it."""

    points: Any
    ids: Any = None
    time: Any = None
    last_time: Any = None
    """For windows: the time of their last step."""


def as_slices(
    X: Any, time_axis: int | None, time: Columns, id: Columns, value: Columns
) -> Iterable[Slice]:
    """The slices of `X`, in order. An iterator is read one slice at a time."""
    if isinstance(X, Observations):
        return _split_by_time(X)
    X = as_table(X)
    if is_windows(X) and all(option is None for option in (time_axis, time, id, value)):
        return by_period(X)
    if any(column is not None for column in (time, id, value)):
        if not isinstance(X, pd.DataFrame) or time is None or time_axis is not None:
            raise ValueError(
                "id= and value= go with time=, which names the time column of a long DataFrame. "
                "For an array with an axis of time, pass only time_axis=."
            )
        options = ReadOptions(time=time, id=id, value=value)
        return _split_by_time(observations_in(frame_as_table(X, options)))
    if time_axis is not None:
        return _along_axis(X, time_axis)
    if isinstance(X, Mapping) and not hasattr(X, "shape"):
        return [Slice(points, time=time) for time, points in X.items()]
    if isinstance(X, Iterator) or (isinstance(X, Sequence) and len(X) and _is_slice(X[0])):
        return chain.from_iterable(by_period(one) if is_windows(one) else [Slice(one)] for one in X)
    if isinstance(X, pd.DataFrame):
        _refuse_time_columns(X)
    elif isinstance(X, Dataset | np.ndarray) or hasattr(X, "ndim"):
        _refuse_stack(X)
    return [Slice(X)]


def is_windows(X: Any) -> bool:
    """Whether `X` came from `cut`."""
    return isinstance(X, Dataset) and X.starts is not None


def by_period(windows: Any) -> list[Slice]:
    """A slice for each start, in which the windows go by the ids of their series."""
    slices = []
    for _, rows in sorted(pd.Series(windows.starts).groupby(windows.starts).indices.items()):
        values, ids = windows.values, windows.series_ids[rows]
        values = (
            stack_series([values[row] for row in rows])
            if isinstance(values, list)
            else values[rows]
        )
        end = windows.ends[rows[0]]
        if not isinstance(windows.options.get("window"), int):  # It ends one step after its last.
            end -= (end - windows.starts[rows[0]]) // len(values[0])
        period = Dataset(values, ids, channels=windows.channels, options=windows.options)
        slices.append(Slice(period, ids, windows.starts[rows[0]], end))
    return slices


def full_periods(periods: list[Slice], least: int) -> list[Slice]:
    """The periods with `least` series, and at least two. It warns of the others."""
    least, most = max(least, 2), max(len(period.ids) for period in periods)
    if most < least:
        raise ValueError(
            f"DKCA compares the series within each period, which needs {least}, but X has at most "
            f"{most}. Cut more series, or ask for fewer clusters. To cluster the windows of one "
            "recording, use SDCTS or KMeans."
        )
    if thin := [period.time for period in periods if len(period.ids) < least]:
        starts = listing(pd.Index(thin).astype(str), 3)
        warnings.warn(f"Left out the periods with under {least} series: {starts}.", stacklevel=4)
    return [period for period in periods if len(period.ids) >= least]


def later_periods(periods: list[Slice], latest: Any) -> list[Slice]:
    """The periods that start after the `latest` that a model has seen."""
    dated = [pd.Index([time]).dtype.kind == "M" for time in (periods[0].time, latest)]
    if dated[0] != dated[1] or not (later := [each for each in periods if each.time > latest]):
        raise ValueError(
            f"X has no window that starts after {pd.Index([latest]).astype(str)[0]}, the model's "
            "last period. Cut data with later times, or call fit to start afresh."
        )
    return later


def order_of(rows: Observations) -> np.ndarray:
    """A long table's rows by time, then by id or else by value, whatever order they came in."""
    keys = rows.values.T[::-1] if rows.ids is None else [pd.factorize(rows.ids, sort=True)[0]]
    return np.lexsort([*keys, pd.factorize(rows.times, sort=True)[0]])


def _split_by_time(rows: Observations) -> Iterator[Slice]:
    order = order_of(rows)
    times, ids = rows.times[order], None if rows.ids is None else rows.ids[order]
    same_time = times[1:] == times[:-1]
    if ids is not None and (repeats := np.flatnonzero(same_time & (ids[1:] == ids[:-1]))).size:
        raise ValueError(
            f"The id {ids[repeats].tolist()[0]!r} comes twice at the time "
            f"{pd.Index(times[repeats])[0]}. Keep one row for each id and time."
        )
    for start, stop in pairwise([0, *np.flatnonzero(~same_time) + 1, len(times)]):
        points = pd.DataFrame(rows.values[order[start:stop]], columns=rows.features)
        yield Slice(points, None if ids is None else ids[start:stop], times[start])


def host_points(X: Any, name: str = "X") -> np.ndarray:
    """One slice's points as floats on the host, where they are compared with the last slice's."""
    if isinstance(X, Sequence | np.ndarray | pd.DataFrame) and np.shape(X[:1])[0] == 0:
        raise ValueError(f"{name} is an empty slice, with 0 samples. Skip it, or give it points.")
    return np.ascontiguousarray(as_floats(np.asarray(as_points(X, name, flatten=False))))


def as_ids(ids: Any, name: str, count: int | None = None) -> np.ndarray:
    """Ids, kept exactly: as 64-bit integers if they are whole numbers, else as objects."""
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        ids = [ids]
    if not hasattr(ids, "ndim"):
        ids = np.fromiter(ids, object)
    values = np.asarray(ids)
    if values.ndim > 1:
        raise ValueError(f"{name} must be a flat list of ids; got the shape {values.shape}.")
    values = values.reshape(-1)
    if count is not None and len(values) != count:
        raise ValueError(f"{name} has {len(values)} ids for {count} points. Give each point one.")
    kind = infer_dtype(values, skipna=False)
    if not len(values) or (kind == "integer" and -(2**63) <= values.min() <= values.max() < 2**63):
        return values.astype(np.int64, copy=False)
    if kind == "boolean":
        raise ValueError(f"{name} must be ids, not a mask. Pass `model.ids_[mask]`.")
    if (missing := pd.isna(values)).any():
        raise ValueError(f"{name} lacks the id in row {missing.argmax()}. Fill it in.")
    return values if values.dtype == object else pd.Index(values).to_numpy(object)


def split_ids(change: Any) -> tuple[Any, Any]:
    """The ids, if any, and the points of `add` or `move`."""
    if isinstance(change, Mapping):
        return list(change), list(change.values())
    if isinstance(change, tuple) and len(change) == 2 and _is_slice(change[1]):
        return change[0], as_table(change[1])
    return ids_of(change), as_table(change)


def _is_slice(item: Any) -> bool:
    """Whether `item` is a set of points, rather than one point."""
    if isinstance(item, list | tuple):
        return not item or np.ndim(item[0]) > 0
    return isinstance(item, Dataset) or np.ndim(item) > 1


def _along_axis(X: Any, time_axis: int) -> Iterator[Slice]:
    stack = np.asarray(unmasked(X))
    stack = stack[..., None] if stack.ndim == 2 else stack
    if (
        stack.ndim != 3
        or isinstance(time_axis, bool)
        or time_axis not in range(-np.ndim(X), np.ndim(X))
    ):
        raise ValueError(
            f"time_axis={time_axis!r} does not fit X of the shape {stack.shape}. Pass 0 for "
            "(time, points, features), or 1 for (points, time, features)."
        )
    stack = np.moveaxis(stack, time_axis % np.ndim(X), 0)
    ids, times = ids_of(X), getattr(X, "times", None)
    ids = np.arange(stack.shape[1]) if ids is None else ids
    if not (isinstance(times, np.ndarray) and time_axis % np.ndim(X) == 1):
        times = [None] * len(stack)
    for points, time in zip(stack, times, strict=True):
        yield Slice(points, ids, time)


def _refuse_time_columns(table: pd.DataFrame) -> None:
    for column, dtype in table.dtypes.items():
        if dtype.kind in "mM" or names.is_named(column, names.TIME, names.CALENDAR):
            raise ValueError(
                f"Column {column!r} of X looks like a time. Pass time={column!r} to cut the table "
                "into slices, or [X] to cluster it as one slice with all its columns."
            )


def _refuse_stack(X: Any) -> None:
    if np.ndim(X) == 3:
        raise ValueError(
            f"X has the shape {np.shape(X)}. Say which axis is time: time_axis=0 for "
            "(time, points, features), or time_axis=1 for (points, time, features)."
        )
