"""The course that a cluster's members share: trend, peaks and troughs, or a cycle.

A trait is left out unless it is stronger than in a cluster that was picked out of noise.
"""

from typing import NamedTuple

import numpy as np

from jaxts.summary.curves import gaps_allowed, median_and_band

# Members that correlate less than this follow their curve only on average.
CLOSE = 0.5
# A turn counts if the curve then moves by this share of its range. More turns are no shape.
PROMINENCE, MOST_TURNS = 0.3, 5
# Smoothing goes on until the range is this many times the noise that is left.
RANGE_TO_NOISE = 25
# A cycle must fit so many times, with this autocorrelation, and hold this share of the variance.
LEAST_CYCLES, LEAST_AUTOCORRELATION, LEAST_CYCLIC = 2.5, 0.35, 0.1


class Turn(NamedTuple):
    """A peak or a trough, and the steps over which the curve stays near it."""

    is_peak: bool
    step: int
    first: int
    last: int
    is_flat: bool
    """Whether it is a plateau, so that no one step stands for it."""


class Course(NamedTuple):
    """Times are steps."""

    correlation: float
    """Between two members, on average."""

    is_shared: bool = False
    """Whether that is beyond chance."""

    direction: str | None = None
    change: tuple[int, int] | None = None
    """Where most of a rise or fall happens, if that is a short stretch."""

    halfway: int | None = None
    """Where half of it has happened."""

    ending: str | None = None
    """Either "higher" or "lower", if a curve with turns ends far from where it starts."""

    turns: tuple[Turn, ...] = ()
    """Those between the ends, or the first cycle's peak."""

    peak: int | None = None
    trough: int | None = None
    period: float | None = None


def course_of(shapes: np.ndarray) -> Course:
    """For one channel of standardised members, `(series, step)` with NaN in the gaps."""
    mean, filled = mean_curve(shapes), np.nan_to_num(shapes)
    n_series, n_steps = shapes.shape
    if n_steps < 3 or not filled.any():
        return Course(0)
    correlation = _correlation(filled)
    # Clustering picks the series whose noise happens to agree, the more so the fewer they are.
    chance = 2 / n_steps + 3 / np.sqrt(n_steps * max(n_series - 1, 1))
    course = Course(correlation, correlation > min(chance, 0.7), period=_period(filled))
    if not course.is_shared:
        return course
    noise = np.sqrt(np.mean(np.diff(filled - mean[None]) ** 2) / 2 / n_series)
    if course.period is not None:
        return _with_cycle(course, mean, course.period)
    if correlation >= CLOSE:
        # The median keeps edges that the mean blurs, but it is noisier, and flat for sparse series.
        mean, noise = _bridged(median_and_band(shapes)[0]), 1.25 * noise
    curve = _denoised(mean, noise)
    if curve is None:
        return course
    if not (turns := _turns(curve, noise)):
        return _with_trend(course, curve)
    by_height = sorted(turns, key=lambda turn: curve[turn.step])
    net = (curve[-1] - curve[0]) / np.ptp(curve)
    return course._replace(
        direction=_direction(curve),
        ending=None if abs(net) < PROMINENCE else "higher" if net > 0 else "lower",
        turns=turns,
        peak=next((turn.step for turn in by_height[::-1] if turn.is_peak), None),
        trough=next((turn.step for turn in by_height if not turn.is_peak), None),
    )


def mean_curve(values: np.ndarray) -> np.ndarray:
    """The mean of `(series, step)` values, with lines across the steps that none of them has."""
    with gaps_allowed():
        return _bridged(np.nanmean(values, axis=0))


def _bridged(curve: np.ndarray) -> np.ndarray:
    steps, known = np.arange(len(curve)), ~np.isnan(curve)
    return np.interp(steps, steps[known], curve[known]) if known.any() else np.zeros(len(curve))


def smoothed(curve: np.ndarray, radius: int) -> np.ndarray:
    """A moving average, over fewer steps near the ends."""
    sums, steps = np.append(0, np.cumsum(curve)), np.arange(len(curve))
    starts, stops = np.maximum(steps - radius, 0), np.minimum(steps + radius + 1, len(curve))
    return (sums[stops] - sums[starts]) / (stops - starts)


def run_around(step: int, holds: np.ndarray) -> tuple[int, int]:
    """The first and the last step of the unbroken run around `step` over which a thing `holds`."""
    breaks = np.concatenate([[-1], np.flatnonzero(~holds), [len(holds)]])
    return int(breaks[breaks < step].max()) + 1, int(breaks[breaks > step].min()) - 1


def _correlation(shapes: np.ndarray) -> float:
    """A lone series is compared with itself a step later."""
    if len(shapes) == 1:
        return float(shapes[0, 1:] @ shapes[0, :-1] / np.sum(shapes**2))
    own = np.sum(shapes**2)
    return float((np.sum(shapes.sum(axis=0) ** 2) - own) / (own * (len(shapes) - 1)))


def _period(shapes: np.ndarray) -> float | None:
    """The first strong peak of the members' mean autocorrelation. Their phases may differ."""
    n_steps = shapes.shape[1]
    longest = int(n_steps / LEAST_CYCLES)
    if longest < 3:
        return None
    trends = np.linalg.qr(np.vander(np.linspace(-1, 1, n_steps), 3))[0]
    rest = shapes - shapes @ trends @ trends.T
    power = np.sum(np.abs(np.fft.rfft(rest, 2 * n_steps)) ** 2, axis=0)
    covariances = np.fft.irfft(power)[: longest + 2] / (n_steps - np.arange(longest + 2))
    if covariances[0] * n_steps < LEAST_CYCLIC * np.sum(shapes**2):
        return None
    values = covariances / covariances[0]
    least = LEAST_AUTOCORRELATION + 2 / np.sqrt(shapes.size)
    rebounds = values - np.minimum.accumulate(values)
    lags = 1 + np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))
    lags = lags[(values[lags] > least) & (rebounds[lags] > least)]
    if not len(lags):
        return None
    return _refined(shapes, lags[values[lags] > 0.8 * values[lags].max()][0])


def _refined(shapes: np.ndarray, lag: int) -> float:
    """The lag nearby at which series best match themselves. Detrending few cycles shifts it."""
    lags = lag + np.arange(-1, 2) if lag < 20 else lag + np.arange(-3, 4)
    errors = np.array([np.var(shapes[:, at:] - shapes[:, :-at], axis=1).mean() for at in lags])
    square, slope, _ = np.polyfit(lags - lag, errors, 2)
    return float(np.clip(lag - slope / (2 * square), lags[0], lags[-1])) if square > 0 else lag


def _with_cycle(course: Course, mean: np.ndarray, period: float) -> Course:
    """With the trend under the cycle, and the first cycle's peak and trough if they recur."""
    radius = round(period) // 2
    trend = smoothed(mean, radius)[radius:-radius]
    if np.ptp(trend) > PROMINENCE * np.ptp(mean):
        course = course._replace(direction=_direction(trend))
    steps = np.arange(len(mean))
    swings = mean - np.polyval(np.polyfit(steps, mean, 1), steps)
    # The period is known only roughly, and over many cycles a small error would blur the phase.
    candidates = [round(period), *(period * np.linspace(0.97, 1.03, 61))]
    cycle = max((_folded(swings, each) for each in candidates), key=np.var)
    if cycle.var() < swings.var() / 2:
        return course
    # The middle one of three cycles has no edge to cut a turn short.
    size = len(cycle)
    cycles = smoothed(np.tile(cycle, 3), size // 20)
    middle = cycles[size : 2 * size]
    peak, trough = (
        _turn(cycles, size + int(at), is_peak, np.ptp(middle))
        for at, is_peak in ((middle.argmax(), True), (middle.argmin(), False))
    )
    start = peak.first // size * size if peak.is_flat else peak.step // size * size
    first = Turn(True, peak.step % size, peak.first - start, peak.last - start, peak.is_flat)
    return course._replace(turns=(first,), peak=first.step, trough=trough.step % size)


def _folded(curve: np.ndarray, period: float) -> np.ndarray:
    """The mean cycle."""
    phases = np.round(np.arange(len(curve)) % period).astype(int) % round(period)
    return np.bincount(phases, curve) / np.maximum(np.bincount(phases), 1)


def _denoised(mean: np.ndarray, noise: float) -> np.ndarray | None:
    """The curve, smoothed just enough to have a shape. None if little of it is then left."""
    radius = 0
    while (curve := smoothed(mean, radius)).var() > 0.4 * mean.var():
        is_widest = radius >= len(mean) // 12
        is_calm = np.ptp(curve) * np.sqrt(2 * radius + 1) > RANGE_TO_NOISE * noise
        if (is_calm or is_widest) and len(_extremes(curve)) <= MOST_TURNS + 2:
            return curve
        if is_widest:
            break
        radius += radius // 2 + 1
    return None


def _extremes(curve: np.ndarray) -> list[int]:
    """The steps between which the curve moves far up and far down in turn, both ends included."""
    least, values = PROMINENCE * np.ptp(curve), curve.tolist()
    found: list[int] = []
    low = high = sense = 0
    for step, value in enumerate(values):
        low, high = (step if value < values[low] else low), (step if value > values[high] else high)
        if sense <= 0 and value - values[low] > least:
            found.append(low)
            high, sense = step, 1
        elif sense >= 0 and values[high] - value > least:
            found.append(high)
            low, sense = step, -1
    return [*found, high if sense > 0 else low]


def _turns(curve: np.ndarray, noise: float) -> tuple[Turn, ...]:
    steps = _extremes(curve)
    moves = np.diff(curve[steps])
    turns = [
        _turn(curve, step, bool(before > 0), min(abs(before), abs(after)))
        for step, before, after in zip(steps[1:-1], moves, moves[1:], strict=False)
    ]
    # A peak near an end has no room to fall far.
    for step, end, height in (steps[0], 0, -moves[0]), (steps[-1], len(curve) - 1, moves[-1]):
        fall = curve[step] - curve[end]
        if abs(step - end) < len(curve) / 6 and fall > np.ptp(curve) / 20 + 4 * noise:
            turns.append(_turn(curve, step, True, height)._replace(is_flat=False))
    return tuple(sorted(turns, key=lambda turn: turn.step))


def _turn(curve: np.ndarray, step: int, is_peak: bool, prominence: float) -> Turn:
    depths = (curve[step] - curve) * (1 if is_peak else -1) / prominence
    top, near, base = (run_around(step, depths < share) for share in (0.1, 0.25, 0.75))
    # A parabola is 0.58 times as wide near its top as near its base.
    is_flat = near[1] > near[0] and near[1] - near[0] + 1 > 0.68 * (base[1] - base[0] + 1)
    middle = step if top[1] - top[0] < 2 else round(sum(top) / 2)
    return Turn(is_peak, middle, *(run_around(step, depths < 0.35) if is_flat else near), is_flat)


def _direction(curve: np.ndarray) -> str | None:
    slope = np.corrcoef(curve, np.arange(len(curve)))[0, 1]
    return None if abs(slope) < 0.8 else "rises" if slope > 0 else "falls"


def _with_trend(course: Course, curve: np.ndarray) -> Course:
    """For a curve that goes from one extreme to the other without a turn."""
    first, last = sorted([int(curve.argmin()), int(curve.argmax())])
    way = (curve[first : last + 1] - curve[first]) / (curve[last] - curve[first])
    stop = int(np.argmax(way >= 0.88))
    start = int(np.flatnonzero(way[:stop] <= 0.12)[-1])
    return course._replace(
        direction="rises" if curve[last] > curve[first] else "falls",
        change=(first + start, first + stop) if stop - start < 0.55 * len(curve) else None,
        halfway=first + int(np.argmax(way >= 1 / 2)),
    )
