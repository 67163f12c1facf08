"""Lay one recording out in windows of so many steps, or of so much time."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from jaxts.series.canonical import runs

Span = int | str | timedelta

_PERIODS = {"hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}
# Overlapping windows may multiply a recording up to this many values.
MOST_VALUES = 2**30


class TooSparseError(ValueError):
    """One series has too few values for such windows. The others may still be cut."""


class Windows(NamedTuple):
    values: np.ndarray
    """(step, channel): the windows end to end, with NaN where they have no value."""

    sizes: np.ndarray
    starts: np.ndarray

    spans: np.ndarray
    """The distinct durations of the windows, if they were cut by time."""


def windows_by_count(
    values: np.ndarray, times: np.ndarray, window: int, step: Span | None
) -> Windows:
    """Windows of `window` steps of the (step, channel) `values`."""
    step = window if step is None else step
    if not isinstance(step, int | np.integer) or window < 2 or step < 1:
        raise ValueError(
            f"A window of steps needs a window of at least 2 and a whole step of at least 1; got "
            f"{window!r} and {step!r}."
        )
    firsts = np.arange(0, len(values) - window + 1, step)
    sizes = np.full(len(firsts), window)
    _check_size(len(firsts) * window * values.shape[1])
    pieces = values[:0]
    if len(firsts):
        pieces = np.moveaxis(sliding_window_view(values, window, axis=0)[::step], -1, 1)
    return Windows(pieces.reshape(-1, values.shape[1]), sizes, times[firsts], times[:0])


def windows_by_time(
    values: np.ndarray, times: np.ndarray, window: Span, step: Span | None
) -> Windows:
    """Windows on a grid of the recording's usual step, so that one position is one time of day."""
    if times.dtype.kind != "M":
        raise ValueError(
            f"Cutting by {window!r} needs dates. Name their column with time=COLUMN, or give the "
            "window as a number of steps."
        )
    gaps = np.diff(times)
    forward = gaps[gaps > np.timedelta64(0, "s")].view(np.int64)
    if not len(forward):
        raise TooSparseError("There is just one value to cut. Pass a longer recording.")
    middle = (len(forward) - 1) // 2
    spacing = np.partition(forward, middle)[middle].view(gaps.dtype)
    if len(forward) < len(gaps):  # The local clock goes back in autumn.
        order = np.argsort(times, kind="stable")
        values, times = values[order], times[order]
    times = times + spacing // 50  # A reading a moment early belongs to what follows.
    starts, ends = _bounds(pd.DatetimeIndex(times), window, step, spacing)
    firsts, lasts = np.searchsorted(times, starts), np.searchsorted(times, ends)
    occupied = lasts > firsts
    sizes = np.maximum(np.rint((ends - starts) / spacing).astype(int), 1)
    if sizes.max() < 2:
        raise TooSparseError(
            f"The values lie {pd.Timedelta(spacing)} apart, so a window of {window!r} holds just "
            "one. Choose a longer window."
        )
    _check_size(sizes[occupied].sum() * values[0].size)
    spans = np.unique((ends - starts)[occupied])
    starts, ends, sizes, counts = (each[occupied] for each in (starts, ends, sizes, lasts - firsts))
    if step is not None:
        rows = runs(firsts[occupied], counts)
        values, times = values.take(rows, axis=0), times.take(rows)
    # A window with a value for every slot takes them in turn, however their times waver.
    twice = np.append(False, times[1:] == times[:-1])
    full = (counts == sizes) & ~np.logical_or.reduceat(twice, np.cumsum(counts) - counts)
    if not full.all():
        shares = (times - starts.repeat(counts)) / (ends - starts).repeat(counts)
        slots = np.minimum(
            (shares * sizes.repeat(counts) + 0.1).astype(int), sizes.repeat(counts) - 1
        )
        slots = np.where(full.repeat(counts), runs(np.zeros_like(counts), counts), slots)
        values = _slot_means(
            values, slots + (np.cumsum(sizes) - sizes).repeat(counts), int(sizes.sum())
        )
    return Windows(values, sizes, starts, spans)


def _bounds(
    times: pd.DatetimeIndex, window: Span, step: Span | None, spacing: np.timedelta64
) -> tuple[np.ndarray, np.ndarray]:
    """When each window starts, and when it ends."""
    if window in _PERIODS and step is None:
        hours = times.to_numpy().astype("datetime64[h]")
        periods = (
            times[np.append(True, hours[1:] != hours[:-1])]
            .to_period(_PERIODS[str(window)])
            .unique()
        )
        return periods.to_timestamp().to_numpy(), (periods + 1).to_timestamp().to_numpy()
    length, stride = _duration("window", window), _duration("step", step or window)
    if stride < spacing:
        raise TooSparseError(f"The values lie {pd.Timedelta(spacing)} apart. Choose a longer step.")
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


def _slot_means(values: np.ndarray, slots: np.ndarray, n_slots: int) -> np.ndarray:
    """The mean of the values in each slot; NaN in a slot that has none."""
    means = np.empty((n_slots, values.shape[1]), values.dtype)
    for channel, samples in enumerate(values.T):
        known = ~np.isnan(samples)
        with np.errstate(invalid="ignore"):
            sums = np.bincount(slots, np.where(known, samples, 0), n_slots)
            means[:, channel] = sums / np.bincount(slots, known, n_slots)
    return means


def _check_size(n_values: int) -> None:
    if n_values > MOST_VALUES:
        raise ValueError(
            f"The windows would hold {n_values:,} values; the limit is {MOST_VALUES:,}. Choose a "
            "longer step or a shorter window."
        )
