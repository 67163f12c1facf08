"""Cluster tendency: whether chance alone could have made the series, however they were clustered.

Any clusterer cuts noise into pieces, and the pieces of random walks rise, fall and peak. What gives
both away is that their values, or their steps, can be shuffled without losing any structure.
"""

from enum import Enum

import numpy as np

from jaxts.summary.curves import gaps_allowed, standardised

# Series are tested on at most so many steps, evenly spaced.
MOST_STEPS = 1024
# Shared shapes are sought in detail, and in coarse steps that average away the noise.
RESOLUTIONS = (128, 12)
MOST_LAGS = 8
# The numbers of principal axes along which gaps between points are sought.
DIMENSIONS = (1, 2, 3, 5, 8)
# With fewer series, even plain groups often pass for chance.
FEW = 30


class Tendency(Enum):
    """Each value is what to tell the user."""

    STRUCTURE = ""
    FEW = "too few series to rule out chance"
    NOISE = "the series differ only as noise does"
    WALKS = "the series differ only as random walks do"
    CONTINUUM = "the values form one continuous range"


def tendency_of_points(points: np.ndarray) -> Tendency:
    """For `(point, feature)` values, which may be in different units."""
    if _has_gaps(points) or _has_gaps(standardised(points[None])[0]):
        return Tendency.STRUCTURE
    return Tendency.FEW if len(points) < FEW else Tendency.CONTINUUM


def tendency_of_series(values: np.ndarray, level_counts: bool) -> Tendency:
    """For `(series, step, channel)` values as recorded, since interpolation adds structure."""
    shapes = standardised(values[:, :: -(-values.shape[1] // MOST_STEPS)])
    if len(shapes) < 2 or shapes.shape[1] < 4:
        return Tendency.STRUCTURE
    if level_counts and any(map(_has_gaps, _levels(values))):
        return Tendency.STRUCTURE
    with gaps_allowed():
        own = shapes - np.nanmean(shapes, axis=0)
    # Between noise and a walk lies an autoregression, with a memory from 0 to 1.
    memory = np.nansum(own[:, 1:] * own[:, :-1]) / (np.nansum(own[:, :-1] ** 2) + 1e-30)
    memory = min(memory + (1 + memory) / shapes.shape[1], 1)  # Short series bias it down.
    steps = (shapes[:, 1:] - each * shapes[:, :-1] for each in (1, memory))
    is_noise = _is_random(shapes)
    if not (is_noise or any(map(_is_random, steps))):
        return Tendency.STRUCTURE
    if len(values) < FEW:
        return Tendency.FEW
    if not is_noise:
        return Tendency.WALKS
    return Tendency.CONTINUUM if level_counts else Tendency.NOISE


def _is_random(values: np.ndarray) -> bool:
    """Whether the series are like their shuffled copies, apart from a curve that all share.

    The margins cover what noise and walks of 10 to 500 series reach by chance.
    """
    rng, gaps, n_series = np.random.default_rng(0), np.isnan(values), len(values)
    with gaps_allowed():
        values = values / (np.sqrt(np.nanmean(values**2, axis=1, keepdims=True)) + 1e-9)
        values = np.nan_to_num(values - np.nanmean(values, axis=0))
    copies = [_shuffled(values, gaps, rng) for _ in range(4 if values.size < 2**15 else 1)]
    # Random signs also take away a series' own drift.
    flipped = [copy * rng.choice([-1, 1], (*copy.shape[:2], 1)) for copy in copies]
    for n_steps in RESOLUTIONS:
        by_chance = np.mean([_leading_axis(copy, n_steps) for copy in flipped])
        if _leading_axis(values, n_steps) > (1.12 + 0.7 / np.sqrt(n_series)) * by_chance + 1e-6:
            return False
    # Many small groups have no leading axis, but each series has a close neighbour.
    if _isolation(values, 1) < 0.6 * _isolation(copies[0], 1):
        return False
    # A few short trends pass for walks, but lie closer together than walks would.
    own, *others = (_isolation(each.cumsum(1), 2 + n_series // 40) for each in [values, *flipped])
    if own < min(1 - 0.9 / np.sqrt(n_series), 0.88) * np.mean(others):
        return False
    n_lags = min(values.shape[1] // 3, MOST_LAGS)
    by_chance = np.mean([_autocorrelation(copy, gaps, n_lags) for copy in copies])
    margin = 1.15 + 5 / np.sqrt(n_series * n_lags)
    return bool(_autocorrelation(values, gaps, n_lags) <= margin * by_chance + 1e-6)


def _shuffled(values: np.ndarray, gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each series in an order of its own. Its channels move together, and its gaps stay."""
    is_gap = gaps.all(axis=2)
    rows, result = np.arange(len(values))[:, None], np.empty_like(values)
    order = np.argsort(is_gap + rng.random(is_gap.shape))
    result[rows, np.argsort(is_gap, kind="stable")] = values[rows, order]
    return result


def _leading_axis(values: np.ndarray, n_steps: int) -> float:
    """How much the series, summed into `n_steps`, vary along their first principal axis."""
    starts = np.unique(np.arange(n_steps) * values.shape[1] // n_steps)
    sums = np.add.reduceat(values, starts, axis=1).reshape(len(values), -1)
    return float(np.linalg.norm(sums - sums.mean(axis=0), 2))


def _isolation(values: np.ndarray, place: int) -> float:
    """How far the series' shapes lie from their neighbours in that `place`."""
    rows = standardised(values).reshape(len(values), -1)
    return _reach(rows, rows, min(place, len(rows) - 1), blur=np.sqrt(rows.shape[1]) / 8)


def _reach(rows: np.ndarray, points: np.ndarray, place: int, blur: float) -> float:
    """The mean distance from the `rows` to their neighbour in that `place`, counted from 0."""
    squares = np.sum(rows**2, axis=1)[:, None] + np.sum(points**2, axis=1) - 2 * rows @ points.T
    return np.sqrt(np.partition(squares, place, axis=1)[:, place].clip(0) + blur**2).mean()


def _autocorrelation(values: np.ndarray, gaps: np.ndarray, n_lags: int) -> float:
    """A portmanteau statistic. Each lag is scaled by its own error, since volatility may vary."""
    centred = np.where(gaps, 0, values - values.mean(axis=1, keepdims=True))
    products = (centred[:, lag:] * centred[:, :-lag] for lag in range(1, n_lags + 1))
    return float(np.mean([each.sum(1) ** 2 / (np.sum(each**2, 1) + 1e-12) for each in products]))


def _levels(values: np.ndarray) -> list[np.ndarray]:
    """The series' means, and their spreads. Volumes are compared by their ratios."""
    moments = np.nanmean(values, axis=1), np.nanstd(values, axis=1)
    # The means of sparse counts are few, and would seem to have gaps between them.
    blur = np.random.default_rng(0).uniform(0, 2, moments[1].shape) * moments[1]
    blurred = (each + blur / np.sqrt(values.shape[1]) for each in moments)
    scales = (np.log(each) if each.min() > 0 else each for each in blurred)
    return [standardised(each[None])[0] for each in scales]


def _has_gaps(points: np.ndarray) -> bool:
    """Whether a Gaussian cloud lies farther from the points than they do from each other."""
    if len(points) < 4 or not np.ptp(points, axis=0).any():
        return False
    left, strengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    own = (left * strengths)[:, : DIMENSIONS[-1]]
    cloud = standardised(np.random.default_rng(0).normal(size=(1, 512, own.shape[1])))[0]
    # Beyond the edge of the data there is no gap to find.
    cloud = np.clip(cloud * own.std(axis=0), own.min(axis=0), own.max(axis=0))
    nth, blur = max(2, len(points) // 40), own[:, 0].std() / 18
    # Without gaps the ratio is near 1. A point's nearest neighbour is itself.
    return any(
        _reach(cloud[:, :size], own[:, :size], nth - 1, blur)
        > (1.15 + 11 / len(own)) * _reach(own[:, :size], own[:, :size], nth, blur)
        for size in DIMENSIONS
    )
