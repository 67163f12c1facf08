"""Give series common steps: by their times, by stretching them, or at their own sampling rate."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxts.backend.precision import HostOrDevice
from jaxts.series.canonical import ArraySeries, Series, runs
from jaxts.series.resampling import bridge_packed

ALIGNMENTS = ("auto", "time", "stretch", "keep")
# Series share a calendar if this share of them is under way at one time.
LEAST_OVERLAP = 0.6
# The calendar covers the times at which this share of that many are.
LEAST_PRESENT = 0.25
# A gap up to this many of a series' mean steps is bridged. A longer one stays missing.
LONGEST_BRIDGE = 3
# The deviation in time of a series' activity, as a share of its length. Even activity has 0.29.
ONE_EVENT, EVEN_ACTIVITY = 0.09, 0.24
# The series that "auto" examines.
SAMPLE = 512


class Alignment(NamedTuple):
    """How series get `length` steps."""

    align: str
    length: int
    calendar: np.ndarray | None = None
    """With "time": the time of each step, or its position if the series have no times."""

    @property
    def is_dated(self) -> bool:
        """Whether the steps are dates or clock times, so that timing has a meaning."""
        return self.calendar is not None and self.calendar.dtype.kind in "mM"


def choose_alignment(series: Series, align: str) -> Alignment:
    """The alignment of that name, or for "auto" the one that suits the series."""
    lengths = series.lengths
    if align in ("auto", "time"):
        calendar = _shared_calendar(series, insist=align == "time")
        if calendar is not None:
            return Alignment("time", len(calendar), calendar)
    if align == "keep" or (align == "auto" and _share_a_time_scale(series)):
        return Alignment("keep", max(int(np.quantile(lengths, 0.1)), 2))
    return Alignment("stretch", int(np.ceil(np.median(lengths))))


def aligned(alignment: Alignment, series: Series) -> HostOrDevice:
    """Floats (series, length, channel). NaN is left only where "time" finds nothing."""
    if alignment.align == "keep":
        return _most_active_stretch(series, alignment.length)
    if alignment.calendar is None:
        return series.resampled(alignment.length)
    if leaves_gaps(alignment, series):
        return _on_calendar(series, alignment.calendar)
    return series.padded()


def leaves_gaps(alignment: Alignment, series: Series) -> bool:
    """Whether `aligned` may give NaN for these series."""
    return alignment.calendar is not None and not (
        _is_whole(series) and np.array_equal(series.step_times(slice(1)), alignment.calendar)
    )


def _is_whole(series: Series) -> bool:
    return isinstance(series, ArraySeries) and series.complete


def _shared_calendar(series: Series, insist: bool) -> np.ndarray | None:
    """The times at which to compare the series, unless their times say nothing."""
    first = series.step_times(slice(1))
    dated = first.dtype.kind in "mM"
    if _is_whole(series):
        return first if dated or insist else None
    times = series.step_times(slice(None))
    starts, ends = (np.sort(times[steps]) for steps in series.known_ends())
    # Undated series that start together differ in length, or else have gaps.
    if not (dated or insist or starts[0] != starts[-1] or ends[0] == ends[-1]):
        return None
    edges = np.union1d(starts, ends)
    present = starts.searchsorted(edges, "right") - ends.searchsorted(edges, "left")
    first, last = edges[present >= LEAST_PRESENT * present.max()][[0, -1]]
    if present.max() < LEAST_OVERLAP * len(series) and not insist:
        return None
    if first == last:
        raise ValueError("The series have no stretch of time in common. Pass align='stretch'.")
    inside = times[(times >= first) & (times <= last)]
    calendar = np.sort(pd.unique(inside))
    # Times that few series share are thinned out, so that a step has a reading of most.
    most = max(min(2 * len(inside) // present.max(), series.lengths.max()), 2)
    if len(calendar) <= 2 * most:
        return calendar
    return calendar[np.linspace(0, len(calendar) - 1, most).round().astype(int)]


def _on_calendar(series: Series, calendar: np.ndarray) -> np.ndarray:
    """Each series' values at the calendar's times. One from another period is stretched."""
    times, length = series.step_times(slice(None)), len(calendar)
    kind = times.dtype.kind
    if kind != calendar.dtype.kind and not {kind, calendar.dtype.kind} <= set("iuf"):
        return np.asarray(series.resampled(length))
    span = calendar[-1] - calendar[0]
    elapsed, steps = (times - calendar[0]) / span, (calendar - calendar[0]) / span
    firsts, lasts = (elapsed[steps] for steps in series.known_ends())
    overlaps = np.minimum(lasts, 1) - np.maximum(firsts, 0)
    foreign = (lasts - firsts >= 1 / 2) & (overlaps < 1 / 4)
    # The series share one axis, on which each keeps a stretch to itself, so one call does all.
    origins = 4 * (1 + LONGEST_BRIDGE) * np.arange(len(series))
    rows = np.arange(len(series)).repeat(series.lengths)
    axis, wanted = origins[rows] + elapsed.clip(-1, 2), origins[:, None] + steps
    packed = series.packed()
    result = np.empty((len(series), length, series.n_channels), packed.dtype)
    for channel, samples in enumerate(packed.T):
        known = ~np.isnan(samples)
        places, counts = axis[known], np.bincount(rows[known], minlength=len(series))
        after = places.searchsorted(wanted).clip(max=len(places) - 1)
        before = places.searchsorted(wanted, "right") - 1
        longest = np.minimum(LONGEST_BRIDGE * (lasts - firsts) / np.maximum(counts - 1, 1), 3)
        gaps = places[after] - places[before]
        near = (before >= 0) & (places[after] >= wanted) & (gaps <= 1.01 * longest[:, None])
        result[:, :, channel] = np.where(near, np.interp(wanted, places, samples[known]), np.nan)
    if foreign.any():
        result[foreign] = series.take(np.flatnonzero(foreign)).resampled(length)
    return result


def _most_active_stretch(series: Series, length: int) -> np.ndarray:
    """`length` steps around each series' one event, if it has one, or else its first.

    A series is continued in mirror image where it ends too soon.
    """
    lengths, starts = series.lengths, np.cumsum(series.lengths) - series.lengths
    values = bridge_packed(series.packed(), lengths)
    middles, spreads = _activity(_deviations(values, lengths), lengths)
    firsts = np.where(spreads < 2 * ONE_EVENT, middles.round() - length // 2, 0)
    period = 2 * lengths[:, None]
    taken = (firsts.astype(int)[:, None] + np.arange(length)) % period
    return values[starts[:, None] + np.minimum(taken, period - 1 - taken)]


def _share_a_time_scale(series: Series) -> bool:
    """Whether longer series are longer recordings, not slower ones, and a part can stand in.

    The lag at which a series' autocorrelation has halved grows with its length only if slower.
    """
    # Evenly spaced ranks of length, so that the order of the rows hardly matters.
    rows = np.argsort(series.lengths)[:: -(-len(series) // SAMPLE)]
    lengths = series.lengths[rows]
    if len(rows) < 8 or np.log(lengths).std() < 0.1 or lengths.min() < 8:
        return False
    values = _deviations(bridge_packed(series.take(rows).packed(), lengths), lengths)
    if ONE_EVENT < np.median(_activity(values, lengths)[1]) < EVEN_ACTIVITY:
        return False
    lags = [_half_life(each) for each in np.split(values, np.cumsum(lengths)[:-1])]
    return bool(np.polyfit(np.log(lengths), np.log(lags), 1)[0] < 1 / 2)


def _activity(deviations: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The step around which each packed series' large deviations lie, and how widely."""
    starts, steps = np.cumsum(lengths) - lengths, runs(np.zeros_like(lengths), lengths)
    shares = np.sum(deviations**4, axis=1) + 1e-30
    shares /= np.add.reduceat(shares, starts).repeat(lengths)
    middles = np.add.reduceat(shares * steps, starts)
    variances = np.add.reduceat(shares * (steps - middles.repeat(lengths)) ** 2, starts)
    return middles, np.sqrt(variances) / lengths


def _half_life(values: np.ndarray) -> int:
    """The first lag below half the autocorrelation at lag 1, which white noise does not add to."""
    power = np.sum(np.abs(np.fft.rfft(values, 2 * len(values), axis=0)) ** 2, axis=1)
    correlations = np.fft.irfft(power)[1 : len(values)]
    return 1 + int(np.argmax(correlations <= correlations[0] / 2))


def _deviations(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Packed series less their means, with each channel's largest deviation at 1."""
    starts = np.cumsum(lengths) - lengths
    means = np.add.reduceat(values, starts, dtype=float) / lengths[:, None]
    centred = values - means.repeat(lengths, axis=0)
    largest = np.maximum.reduceat(np.abs(centred), starts)
    return centred / np.where(largest > 0, largest, 1).repeat(lengths, axis=0)
