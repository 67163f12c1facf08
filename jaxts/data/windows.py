"""`jaxts.cut`: long recordings to windows or days, which can then be clustered."""

from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from jaxts.data.canonical import as_floats
from jaxts.data.dataset import Dataset, stack_series
from jaxts.data.resampling import resample_packed
from jaxts.data.tables import from_frame

Span = int | str | timedelta

_PERIODS = {"hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}
# Overlapping windows may multiply a recording up to this many values.
MOST_VALUES = 2**30


class _TooSparseError(ValueError):
    """One series has too few values for such windows. The others may still be cut."""


def cut(
    recording: Any, window: Span, *, step: Span | None = None, min_coverage: float = 0.75
) -> Dataset:
    """Cut one or more long recordings into windows.

    Args:
        recording: an array (time,) or (time, channel), a pandas Series, or a DataFrame or
            `Dataset`, each of whose series is cut on its own.
        window: a number of steps; "hour", "day", "week", "month" or "year" of the calendar; or
            a duration such as "6h", counted from the first midnight.
        step: how far each window starts after the one before; by default they do not overlap.
        min_coverage: the share of a window that must have values. Emptier windows are left out,
            and the gaps in the others are bridged.

    Returns:
        The windows. Each one's id is its start, after the recording's id if there are several.
        Windows of one duration and size have `times` that count from their start.
    """
    if not 0 < min_coverage <= 1:
        raise ValueError(f"min_coverage must be above 0 and at most 1; got {min_coverage!r}.")
    data = _as_dataset(recording)
    windows, starts, counts, refusals, n_left_out = [], [], [], [], 0
    spans: set[np.timedelta64] = set()
    for values, times in zip(data.values, data.each_times(), strict=True):
        values = np.asarray(as_floats(values))
        try:
            if isinstance(window, int | np.integer):
                pieces, first_times = _cut_by_count(values, times, window, step)
            else:
                pieces, first_times, lengths = _cut_by_time(values, times, window, step)
                spans.update(lengths)
        except _TooSparseError as error:
            refusals.append(str(error))
            counts.append(0)
            continue
        kept = [at for at, piece in enumerate(pieces) if _coverage(piece) >= min_coverage]
        windows += [_bridged(pieces[at]) for at in kept]
        starts.append(first_times[kept])
        counts.append(len(kept))
        n_left_out += len(pieces) - len(kept)
    if len(refusals) == len(data):
        raise ValueError(refusals[0])
    if not windows:
        raise ValueError(
            f"No window of {window!r} fits in the recording with {min_coverage:.0%} of its values. "
            "Choose a shorter window, or lower min_coverage."
        )
    ids = pd.Index(np.concatenate(starts))
    if len(data) > 1:
        ids = pd.Index(np.repeat(data.ids, counts)).astype(str) + "/" + ids.astype(str)
    layout = f"a window of {window!r} each"
    if n_left_out:
        layout += f"; left out {n_left_out:,} with under {min_coverage:.0%} of their values"
    if lost := [str(name) for name in data.ids[np.equal(counts, 0)]]:
        listing = ", ".join(lost[:3]) + ", ..." * (len(lost) > 3)
        layout += f"; no window from {len(lost):,} series ({listing})"
    stacked, since_start = stack_series(windows), None
    if len(spans) == 1 and isinstance(stacked, np.ndarray):
        since_start = pd.timedelta_range(0, spans.pop(), stacked.shape[1] + 1)[:-1].to_numpy()
    return Dataset(
        stacked,
        ids.to_numpy(),
        None if data.labels is None else np.repeat(data.labels, counts),
        since_start,
        data.channels,
        layout,
    )


def _as_dataset(recording: Any) -> Dataset:
    if isinstance(recording, pd.Series) and recording.index.dtype.kind in "mM":
        recording = recording.rename("value").rename_axis(None).to_frame()
    if isinstance(recording, Dataset):
        return recording
    if isinstance(recording, pd.DataFrame):
        return from_frame(recording)
    values = np.asarray(recording)
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf" or values.size == 0:
        raise ValueError(
            f"recording must be numbers of shape (time,) or (time, channel); got {values.dtype} "
            f"of shape {values.shape}."
        )
    return Dataset(values[None], np.arange(1))


def _cut_by_count(
    values: np.ndarray, times: np.ndarray, window: int, step: Span | None
) -> tuple[Any, np.ndarray]:
    step = window if step is None else step
    if not isinstance(step, int | np.integer) or window < 2 or step < 1:
        raise ValueError(
            f"A window of steps needs a window of at least 2 and a whole step of at least 1; got "
            f"{window!r} and {step!r}."
        )
    if len(values) < window:
        return [], times[:0]
    pieces = np.moveaxis(sliding_window_view(values, window, axis=0)[::step], -1, 1)
    _check_size(pieces.size)
    return pieces, times[::step][: len(pieces)]


def _cut_by_time(
    values: np.ndarray, times: np.ndarray, window: Span, step: Span | None
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Windows on a grid of the recording's usual step, so that one position is one time of day.

    With them come their starts, and the distinct durations that they have.
    """
    if times.dtype.kind != "M":
        raise ValueError(
            f"Cutting by {window!r} needs dates. Name their column with time=COLUMN, or give the "
            "window as a number of steps."
        )
    if len(times) < 2:
        raise _TooSparseError("There is just one value to cut. Pass a longer recording.")
    spacing = np.sort(np.diff(times))[(len(times) - 2) // 2]
    times = times + spacing // 50  # A reading a moment early belongs to what follows.
    starts, ends = _bounds(pd.DatetimeIndex(times), window, step, spacing)
    firsts, lasts = np.searchsorted(times, starts), np.searchsorted(times, ends)
    occupied = lasts > firsts
    sizes = np.maximum(np.rint((ends - starts) / spacing).astype(int), 1)
    if sizes.max() < 2:
        raise _TooSparseError(
            f"The values lie {pd.Timedelta(spacing)} apart, so a window of {window!r} holds just "
            "one. Choose a longer window."
        )
    _check_size(sizes[occupied].sum() * values[0].size)
    pieces = []
    for at in np.flatnonzero(occupied):
        rows = slice(firsts[at], lasts[at])
        places = (times[rows] - starts[at]) / (ends[at] - starts[at]) * sizes[at]
        pieces.append(_on_grid(values[rows], places, sizes[at]))
    return pieces, starts[occupied], np.unique(ends - starts)


def _bounds(
    times: pd.DatetimeIndex, window: Span, step: Span | None, spacing: np.timedelta64
) -> tuple[np.ndarray, np.ndarray]:
    """When each window starts, and when it ends."""
    if window in _PERIODS and step is None:
        periods = times.to_period(_PERIODS[str(window)]).unique()
        return periods.to_timestamp().to_numpy(), (periods + 1).to_timestamp().to_numpy()
    length, stride = _duration("window", window), _duration("step", step or window)
    if stride < spacing:
        raise _TooSparseError(
            f"The values lie {pd.Timedelta(spacing)} apart. Choose a longer step."
        )
    origin = times[0].normalize()
    _check_size((times[-1] - origin) // stride)
    starts = pd.date_range(origin, times[-1], freq=stride)
    return starts.to_numpy(), (starts + length).to_numpy()


def _duration(name: str, span: Span) -> pd.Timedelta:
    spelled = {"hour": "1h", "day": "1D", "week": "7D"}.get(str(span), span)
    try:
        has_unit = isinstance(spelled, timedelta | np.timedelta64) or str(spelled)[-1].isalpha()
        if has_unit and (duration := pd.Timedelta(spelled)) > pd.Timedelta(0):
            return duration
    except (ValueError, IndexError):
        pass
    raise ValueError(
        f"{name} must be a duration such as '6h' or '7D' here; got {span!r}. A window may also be "
        f"a number of steps, or, without a step, one of {', '.join(_PERIODS)}."
    )


def _on_grid(values: np.ndarray, places: np.ndarray, size: int) -> np.ndarray:
    """The mean of the values in each of `size` slots; NaN in a slot that has none."""
    if len(values) == size:
        return values
    slots = np.minimum((places + 0.1).astype(int), size - 1)
    total, count = np.zeros((2, size, *values.shape[1:]), values.dtype)
    np.add.at(total, slots, np.where(np.isnan(values), 0, values))
    np.add.at(count, slots, ~np.isnan(values))
    return total / np.where(count, count, np.nan)


def _coverage(piece: np.ndarray) -> float:
    return 1 - np.count_nonzero(np.isnan(piece), axis=0).max() / len(piece)


def _bridged(piece: np.ndarray) -> np.ndarray:
    """`piece` without gaps. One at its end would otherwise pass for padding, and stretch it."""
    if not np.isnan(piece).any():
        return piece
    steps = piece.reshape(len(piece), -1)
    return resample_packed(steps, np.array([len(piece)]), None, len(piece)).reshape(piece.shape)


def _check_size(n_values: int) -> None:
    if n_values > MOST_VALUES:
        raise ValueError(
            f"The windows would hold {n_values:,} values; the limit is {MOST_VALUES:,}. Choose a "
            "longer step or a shorter window."
        )
