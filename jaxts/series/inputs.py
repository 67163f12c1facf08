"""The boundary at which any collection of series is checked and takes the canonical form."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.sparse import issparse

from jaxts.backend.precision import HostOrDevice
from jaxts.backend.programs import program
from jaxts.series.canonical import ArraySeries, PackedSeries, Series, as_floats
from jaxts.series.dataset import Dataset
from jaxts.series.markers import advice, as_gaps, find_markers, with_gaps
from jaxts.series.resampling import step_positions
from jaxts.series.tables.cells import marker_numbers
from jaxts.series.tables.frames import as_pandas
from jaxts.series.tables.options import listed
from jaxts.series.tables.reading import from_frame
from jaxts.series.tables.times import on_calendar, step_times

__all__ = ["Origin", "Series", "as_dataset", "as_series"]

# Values checked at a time, so that a memory-mapped array is never held whole.
SCAN_ELEMENTS = 2**20


class Origin(NamedTuple):
    """How series were read and what their parts are called: what a fitted model keeps of them."""

    options: dict[str, Any]
    channels: Sequence[str] = ()
    columns: Sequence[str] = ()

    @classmethod
    def of(cls, data: Dataset) -> "Origin":
        return cls(dict(data.options), data.channels, data.columns if data.times is None else ())


def as_dataset(X: Any, options: Mapping[str, Any] | None = None) -> Any:
    """A table or a labelled array as a `Dataset`, read with `options`; all else as it is."""
    if isinstance(X, Dataset | np.ndarray | jax.Array):
        return X
    X = as_pandas(X)
    if isinstance(X, pd.Series) and X.index.nlevels > 1:
        X = X.to_frame("value")
    X = from_frame(X, options) if isinstance(X, pd.DataFrame) else X
    is_searched = isinstance(X, Dataset) and "none" not in X.options.get("missing", ())
    return with_gaps(X, warn=True) if is_searched else X


def _timeline(data: Dataset) -> np.ndarray | list[np.ndarray] | None:
    """The steps' times: dates or durations where they are a calendar or a clock, else numbers."""
    times = data.times
    if times is None and data.columns and len(data.columns) == len(data.values[0]):
        with suppress(ValueError):
            times = step_times(data.columns)
        return (
            None
            if times is None or (times[1:] < times[:-1]).any()
            else on_calendar(times, data.unit)
        )
    if isinstance(times, list) and times and np.asarray(times[0]).dtype.kind in "iu":
        ends = np.cumsum(list(map(len, times)))[:-1]
        return np.split(on_calendar(np.concatenate(times), data.unit), ends)
    return (
        times
        if times is None or isinstance(times, list)
        else on_calendar(np.asarray(times), data.unit)
    )


def as_series(
    X: Any,
    *,
    channel_axis: int | None = None,
    n_channels: int | None = None,
    name: str = "X",
    markers: Any = (),
) -> Series:
    """Check `X` and bring it to the canonical form. An array is not copied.

    `X` is a NumPy or JAX array, a list or dict of series, a table or a `Dataset`. NaN marks a
    gap, or padding at the end. `channel_axis` is 2 or -1 for (series, time, channel) and 1 for
    (series, channel, time); None means the first, but refuses more channels than steps. A fitted
    model passes `n_channels`, the number that it was fitted on, and the far values that it took
    for gaps as `markers`. Others are looked for in all but a `Dataset`.
    """
    if channel_axis not in (None, 1, 2, -1, -2):
        raise ValueError(
            "channel_axis must be -1 for (series, time, channel), 1 for (series, channel, time) "
            f"or None; got {channel_axis!r}."
        )
    X = X if isinstance(X, Series) else as_dataset(X)
    if isinstance(X, Series):
        series = X
    elif isinstance(X, Dataset):
        source = _Source(name, X.ids, channels_first=False, markers=None)
        series = replace(_convert(X.values, _timeline(X), source), source=Origin.of(X))
    else:
        source = _Source(
            name, None, channel_axis in (1, -2), marker_numbers(map(str, listed(markers)))
        )
        series = _convert_unlabelled(X, source)
        if source.markers:
            series = replace(series, source=Origin({"missing": list(map(repr, source.markers))}))
    axes_known = channel_axis is not None or isinstance(X, Series | Dataset)
    _check_shape(series, n_channels, axes_known, name)
    return series


@dataclass(frozen=True)
class _Source:
    """What is known about the input besides its values."""

    name: str
    ids: np.ndarray | None
    channels_first: bool

    markers: list[float] | None
    """The far values that stand for gaps, which grows as more are found. None looks for none."""

    def without_markers(self, values: Any, series: Any) -> Any:
        """`values` with gaps for the markers, which are looked for in the same as `series`."""
        if self.markers is None:
            return values
        if found := [each for each in find_markers(series) if each not in self.markers]:
            remedy = f"To keep it, pass jaxts.Dataset({self.name}, ids)."
            warnings.warn(f"{advice(found)} {remedy}", stacklevel=2)
            self.markers.extend(found)
        return as_gaps(values, self.markers)

    def refuse(self, row: Any, fault: str) -> NoReturn:
        has_id = self.ids is not None and str(self.ids[row]) != str(row)
        which = f"'{self.ids[row]}' (position {row})" if self.ids is not None and has_id else row
        raise ValueError(f"Series {which} of {self.name} {fault}")

    def refuse_faults(self, infinite: np.ndarray, blank: np.ndarray, first_row: int = 0) -> None:
        """Name the first series that has an infinity, or a channel without a number."""
        for row in np.flatnonzero(infinite)[:1]:
            self.refuse(first_row + row, "contains infinity. Put NaN there to mark a gap.")
        remedy = "Leave it out" + (
            ": jaxts.read(...).dropna() does." if self.markers is None else "."
        )
        for row, channel in np.argwhere(blank)[:1]:
            where = "" if blank[row].all() else f" in channel {channel}"
            self.refuse(first_row + row, f"has no values{where}, only NaN. {remedy}")


def _convert_unlabelled(X: Any, source: _Source) -> Series:
    name = source.name
    if issparse(X):
        raise TypeError(f"{name} is sparse, which series cannot be. Pass {name}.toarray().")
    if isinstance(X, str | bytes) or hasattr(X, "__fspath__"):
        raise TypeError(f"{name} is a path or text, not series. Pass jaxts.read({name}).")
    ids = times = None
    if isinstance(X, Mapping):
        ids, X = pd.Index(list(X), tupleize_cols=False).to_numpy(), list(X.values())
    elif isinstance(X, pd.Series) and X.dtype == object:
        ids, X = X.index.to_numpy(), list(X)
    if isinstance(X, list | tuple) and X and all(map(_has_times, X)):
        X = [item.sort_index() for item in X]
        times = [item.index.values for item in X]
    return _convert(X, times, replace(source, ids=ids))


def _has_times(item: Any) -> bool:
    return isinstance(item, pd.Series | pd.DataFrame) and item.index.dtype.kind in "mMf"


def _convert(X: Any, times: Any, source: _Source) -> Series:
    if not isinstance(X, Sequence | np.ndarray | jax.Array):
        X = np.asarray(X)
    if isinstance(X, Sequence) or (X.dtype == object and X.ndim == 1):
        if len(X) and np.ndim(X[0]) > 0:
            return _from_list(X, times, source)
    elif isinstance(times, list):
        return _from_list(X, times, source)
    return _from_array(_as_numbers(X, source.name), times, source)


def _as_numbers(values: Any, name: str) -> HostOrDevice:
    """`values` as an array of a real type, with NaN for whatever is marked as missing."""
    if type(values) is np.ndarray and values.dtype.kind == "f":
        return values
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(values.mask, np.nan, values.data)
    elif not isinstance(values, jax.Array):
        values = np.asarray(values)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: pass abs({name}) or its real part.")
    if values.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations, not numbers. Pass the measured values.")
    if values.dtype.kind in "OSUT":
        try:
            return np.where(pd.isna(values), np.nan, values.astype(object)).astype(np.float64)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name} must hold only numbers and NaN: {error}") from None
    return values


def _from_array(values: HostOrDevice, times: np.ndarray | None, source: _Source) -> ArraySeries:
    name, shape = source.name, values.shape
    if shape[:1] == (0,):
        raise ValueError(f"{name} is empty (shape={shape}). Pass at least one series.")
    if values.ndim not in (2, 3):
        raise ValueError(
            f"{name} must be (series, time) or (series, time, channel); got shape {shape}. Reshape "
            f"your data: [{name}] is one series, and jaxts.cut makes windows of a long recording."
        )
    if 0 in shape:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={shape}) while a minimum of 2 is required. "
            "Pass series that have values."
        )
    if values.ndim == 2:
        values = values[:, :, None]
    elif source.channels_first:
        values = values.swapaxes(1, 2)
    values = source.without_markers(values, values)
    lengths, complete = _scan(values, source)
    positions = None if times is None else _positions(times, values.shape[1], 0, source)
    times = None if times is None else np.asarray(times)[: values.shape[1]]
    return ArraySeries(lengths, source.ids, len(shape) == 3, values, complete, positions, times)


def _scan(values: HostOrDevice, source: _Source) -> tuple[np.ndarray, bool]:
    """Each series' length, and whether all values are there. Faulty series are refused."""
    lengths, complete = np.full(len(values), values.shape[1]), True
    if values.dtype.kind in "biu":
        return lengths, complete
    if isinstance(values, jax.Array):
        if not jax.device_get(_all_finite(values)):
            lengths[:], infinite, blank = jax.device_get(_survey_on_device(values))
            source.refuse_faults(infinite, blank)
            complete = False
        return lengths, complete
    size = max(SCAN_ELEMENTS // values[0].size, 1)
    for start in range(0, len(values), size):
        block = values[start : start + size]
        if not np.isfinite(block).all():
            lengths[start : start + size], infinite, blank = _survey(block)
            source.refuse_faults(infinite, blank, start)
            complete = False
    return lengths, complete


def _survey(values: Any) -> tuple[Any, Any, Any]:
    """Each series' length, whether it has an infinity, and which of its channels are blank."""
    missing = values != values
    padding = missing.all(axis=2)[:, ::-1].argmin(axis=1)
    return values.shape[1] - padding, (abs(values) == np.inf).any(axis=(1, 2)), missing.all(axis=1)


_survey_on_device = program()(_survey)
_all_finite = program()(lambda values: jnp.isfinite(values).all())


def _from_list(items: Any, times: Any, source: _Source) -> Series:
    arrays = [_as_numbers(item, source.name) for item in items]
    if times is None and all(array.shape == arrays[0].shape for array in arrays):
        stack: Any = jnp.stack if isinstance(arrays[0], jax.Array) else np.array
        return _from_array(stack(arrays), None, source)
    if source.channels_first:
        arrays = [array.T for array in arrays]
    channels = arrays[0].shape[1:]
    for row, array in enumerate(arrays):
        if array.ndim not in (1, 2) or array.size == 0:
            source.refuse(row, f"has shape {array.shape}. Pass (time,) or (time, channel) values.")
        if array.shape[1:] != channels:
            source.refuse(
                row,
                f"has other channels than the first: (time, channel) is {array.shape} against "
                f"{arrays[0].shape}. Pass channel_axis=1 if each series is (channel, time).",
            )
    sizes = np.array([len(array) for array in arrays])
    starts = np.cumsum(sizes) - sizes
    values = np.asarray(as_floats(np.concatenate(arrays))).reshape(sizes.sum(), -1)
    values, lengths = source.without_markers(values, arrays), sizes
    if not np.isfinite(values).all():
        missing = np.isnan(values)
        source.refuse_faults(
            np.logical_or.reduceat(np.isinf(values).any(axis=1), starts),
            np.logical_and.reduceat(missing, starts),
        )
        known = np.flatnonzero(~missing.all(axis=1))
        lengths = known[np.searchsorted(known, starts + sizes) - 1] + 1 - starts

    positions = None
    if times is not None:
        positions = np.arange(len(values), dtype=float) - np.repeat(starts, sizes)
        for row, (start, length) in enumerate(zip(starts, lengths.tolist(), strict=True)):
            own = times[row] if isinstance(times, list) else times
            if (uneven := _positions(own, length, row, source)) is not None:
                positions[start : start + length] = uneven
        each = times if isinstance(times, list) else [times] * len(sizes)
        times = np.concatenate([np.resize(own, n) for own, n in zip(each, sizes, strict=True)])
    return PackedSeries(lengths, source.ids, arrays[0].ndim == 2, values, starts, positions, times)


def _positions(times: np.ndarray, length: int, row: int, source: _Source) -> np.ndarray | None:
    times = np.asarray(times)[:length]
    if len(times) < length:
        source.refuse(row, f"has {length} steps but {len(times)} times. Give a time for each step.")
    if not (rising := times[1:] > times[:-1]).all():
        time = times[1 + rising.argmin()]
        source.refuse(row, f"has the time {time} twice or out of order. Its times must rise.")
    return step_positions(times)


def _check_shape(series: Series, n_channels: int | None, axes_known: bool, name: str) -> None:
    if n_channels is not None:
        if series.n_channels != n_channels:
            raise ValueError(
                f"{name} has {series.n_channels} channel(s), but the model was fitted on "
                f"{n_channels}. Pass the same channels, on the axis that channel_axis names."
            )
        return
    longest = series.lengths.max()
    if series.n_channels > longest and not axes_known:
        raise ValueError(
            f"{name} has {series.n_channels} channels of only {longest} step(s). Pass "
            "channel_axis=1 if its axes are (series, channel, time), as in aeon, or "
            "channel_axis=-1 if they really are (series, time, channel)."
        )
    if longest < 2:
        raise ValueError(
            f"Each series of {name} has only 1 feature(s), that is, one time step; at least 2 are "
            "needed. Put each series in a row, with time along the columns."
        )
