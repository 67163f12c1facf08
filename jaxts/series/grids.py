"""Where the windows of a recording lie, and how its readings fill their evenly spaced slots."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxts.series.canonical import runs

Span = int | str

_MONTHS = {"month": 1, "M": 1, "quarter": 3, "Q": 3, "year": 12, "Y": 12}
_HOURS = {"hour": 1, "day": 24, "week": 168}
_CALENDAR_SPAN = re.compile(rf"([1-9]\d{{0,3}})? ?({'|'.join(_MONTHS | _HOURS)})s?")
MOST_STARTS = 2**22
# So many equal gaps in a row are a slower sampling rate, if it is at most so many times slower.
STEADY_GAPS, MOST_SLOWDOWN = 6, 60


class TooSparseError(ValueError):
    """One series has too few values for such windows. The others may still be cut."""


class Grid(NamedTuple):
    """Windows over the rows of one recording."""

    firsts: np.ndarray
    counts: np.ndarray
    """How many rows each window holds, from its first."""

    sizes: np.ndarray
    """How many slots it has."""

    starts: np.ndarray
    ends: np.ndarray

    def take(self, windows: np.ndarray) -> "Grid":
        return Grid(*(each[windows] for each in self))


def grid_by_count(times: np.ndarray, window: int, step: Span | None) -> Grid:
    """Windows of `window` steps."""
    step = window if step is None else step
    if not isinstance(step, int) or window < 2 or step < 1:
        raise ValueError(
            f"A window of steps needs a window of at least 2 and a whole step of at least 1; got "
            f"{window!r} and {step!r}."
        )
    firsts = np.arange(0, len(times) - window + 1, step)
    sizes = np.full(len(firsts), window)
    return Grid(firsts, sizes, sizes, times[firsts], times[firsts + sizes - 1])


def window_bounds(
    first: np.datetime64, last: np.datetime64, window: Span, step: Span | None
) -> tuple[np.ndarray, np.ndarray]:
    """When each window starts, and when it ends. All series share them."""
    length = _offset("window", window)
    stride = length if step is None else _offset("step", step)
    origin, end = pd.Timestamp(first).normalize(), pd.Timestamp(last)
    if isinstance(stride, pd.Timedelta):
        if "week" in str(window if step is None else step):
            origin -= pd.Timedelta(days=origin.day_of_week)
        if (end - origin) // stride > MOST_STARTS:
            raise ValueError(
                f"Over {MOST_STARTS:,} windows would start between {origin} and {end}, which is "
                "the limit. Choose a longer window or step."
            )
        starts = pd.date_range(origin, end + stride, freq=stride)
    else:
        month = origin.month - (origin.month - 1) % np.gcd(stride.months, 12)
        starts = pd.date_range(origin.replace(month=month, day=1), end + stride, freq=stride)
    return starts.to_numpy(), (starts + length).to_numpy()


def _offset(name: str, span: Span) -> pd.Timedelta | pd.DateOffset:
    if match := _CALENDAR_SPAN.fullmatch(str(span)):
        count, unit = int(match[1] or 1), match[2]
        if unit in _MONTHS:
            return pd.DateOffset(months=count * _MONTHS[unit])
        return pd.Timedelta(hours=count * _HOURS[unit])
    try:
        if str(span)[-1].isalpha() and (duration := pd.Timedelta(span)) > pd.Timedelta(0):
            return duration
    except (ValueError, IndexError):
        pass
    raise ValueError(
        f"{name} must be hour, day, week, month, quarter or year, several of them ('5 years'), or "
        f"a duration such as '6h'; got {span!r}. Window and step may also both be numbers of steps."
    )


def grid_by_time(
    values: np.ndarray, times: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Grid]:
    """Windows with slots of the recording's usual step, so that one position is one time of day.

    Returns the `values` (series, time, channel) and `times` whose rows the grid refers to.
    """
    if (times[1:] < times[:-1]).any():  # The local clock goes back in autumn.
        order = np.argsort(times, kind="stable")
        values, times = values[:, order], times[order]
    if _is_monthly(times[:9]) and _is_monthly(times) and _start_months(starts[:3], ends[:3]):
        times, starts, ends = (each.astype("datetime64[M]") for each in (times, starts, ends))
    gaps = np.diff(times)
    forward = gaps.view(np.int64)[gaps.view(np.int64) > 0]
    if not len(forward):
        raise TooSparseError("There is just one value to cut. Pass a longer recording.")
    middle = (len(forward) - 1) // 2
    spacing = np.partition(forward, middle)[middle].view(gaps.dtype)
    if (ends[0] - starts[0]) / spacing < 1.5:
        raise TooSparseError("A window holds just one of these values. Choose a longer window.")
    if len(starts) > 1 and (starts[1] - starts[0]) / spacing < 0.9:
        raise TooSparseError("The values lie more than a step apart. Choose a longer step.")
    values, times = _at_one_rate(values, times, gaps / spacing)
    times = times + spacing // 50  # A reading a moment early belongs to what follows.
    firsts = np.searchsorted(times, starts)
    counts = np.searchsorted(times, ends) - firsts
    sizes = np.maximum(np.rint((ends - starts) / spacing).astype(int), 1)
    return values, times, Grid(firsts, counts, sizes, starts, ends).take(counts > 0)


def _is_monthly(times: np.ndarray) -> bool:
    """Whether no two times share a month. Counted in months, such times are evenly spaced."""
    return bool(np.diff(times.astype("datetime64[M]").view(np.int64)).all())


def _start_months(*bounds: np.ndarray) -> bool:
    return all((each == each.astype("datetime64[M]")).all() for each in bounds)


def _at_one_rate(
    values: np.ndarray, times: np.ndarray, gaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Stretches at a steady slower rate, interpolated to the usual one. `gaps` are in its steps."""
    if len(gaps) < STEADY_GAPS or gaps.max() < 1.5:
        return values, times
    slots = np.rint(gaps).astype(int)
    run = np.cumsum(np.diff(slots, prepend=0) != 0)
    steady = (np.bincount(run)[run] >= STEADY_GAPS) & (slots > 1) & (slots <= MOST_SLOWDOWN)
    if not steady.any():
        return values, times
    counts = np.append(np.where(steady, slots, 1), 1)
    rows = np.arange(len(times)).repeat(counts)
    shares = runs(np.zeros_like(counts), counts) / counts[rows]
    following, weights = rows + (shares > 0), shares[:, None].astype(values.dtype)
    between = values[:, rows] * (1 - weights) + values[:, following] * weights
    return between, times[rows] + (times[following] - times[rows]) * shares


def working_share(times: np.ndarray, grid: Grid) -> float:
    """The share of a day's or a week's slots that ever has a reading. Markets close at weekends."""
    if times.dtype.kind != "M" or times.dtype == "datetime64[M]" or not len(grid.sizes):
        return 1
    span, day = grid.ends[0] - grid.starts[0], np.timedelta64(1, "D")
    cycle, slot = day if span <= day else 7 * day, span / grid.sizes[0]
    if span < day or slot > day or len(times) < 10 or times[-1] - times[0] < 3 * cycle:
        return 1
    slot = max(slot, np.timedelta64(1, "h"))
    used = np.bincount(((times - grid.starts[0]) % cycle // slot).astype(int))
    return min(np.count_nonzero(used) / (cycle / slot), 1)


def lay_out(values: np.ndarray, times: np.ndarray, grid: Grid) -> np.ndarray:
    """(series, slot, channel): the windows end to end, with the mean of each slot's readings."""
    firsts, counts, sizes, starts, ends = grid
    rows = runs(firsts, counts)
    values, times = values.take(rows, axis=1), times.take(rows)
    # A window with a value for every slot takes them in turn, however their times waver.
    twice = np.append(False, times[1:] == times[:-1])
    twice[np.cumsum(counts) - counts] = False
    full = (counts == sizes) & ~np.logical_or.reduceat(twice, np.cumsum(counts) - counts)
    if full.all():
        return values
    shares = (times - starts.repeat(counts)) / (ends - starts).repeat(counts)
    slots = np.minimum((shares * sizes.repeat(counts) + 0.1).astype(int), sizes.repeat(counts) - 1)
    slots = np.where(full.repeat(counts), runs(np.zeros_like(counts), counts), slots)
    slots += (np.cumsum(sizes) - sizes).repeat(counts)
    means = np.empty((len(values), sizes.sum(), values.shape[2]), values.dtype)
    slots = (slots + means.shape[1] * np.arange(len(values))[:, None]).ravel()
    for channel, samples in enumerate(values.reshape(len(slots), -1).T):
        known = ~np.isnan(samples)
        sums = np.bincount(slots, np.where(known, samples, 0), means[..., 0].size)
        with np.errstate(invalid="ignore"):
            means[..., channel].flat = sums / np.bincount(slots, known, len(sums))
    return means
