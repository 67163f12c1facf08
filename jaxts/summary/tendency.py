"""Cluster tendency: whether series fall into groups at all, whichever way they were clustered.

Any clusterer cuts noise into pieces, and the pieces of random walks rise, fall and peak. So the
series are compared with one Gaussian cloud of the same mean and covariance, by the statistic of
Hopkins and Skellam (1954): where there are gaps, the cloud's points lie farther from the series
than the series do from each other.
"""

from enum import Enum

import numpy as np

from jaxts.summary.curves import LEAST_STEPS, gaps_allowed, standardised

SAMPLE, N_PROBES = 512, 256
# The numbers of principal axes along which gaps are sought.
DIMENSIONS = (1, 2, 3, 5, 8)
# Without groups the ratio of distances is near 1. It stays below `LEAST_RATIO + CHANCE / n`.
LEAST_RATIO, CHANCE = 1.28, 11
# With fewer series, even plain groups often stay below that.
FEW = 20
# How much stronger than among shuffled values a principal axis must be.
NOISE_MARGIN = 1.15
# Shapes are seen in detail, and in coarse steps that average away the noise of sparse series.
RESOLUTIONS = (256, 12)
N_BANDS = 6
# Spectra that lie closer than this are alike.
SPECTRUM_TOLERANCE = 0.06


class Tendency(Enum):
    """Each value is what to tell the user."""

    GROUPS = ""
    FEW = "There are no clear groups: the series are too few to tell groups from chance."
    NOISE = "There are no clear groups: the series differ from each other only as noise does."
    CONTINUUM = (
        "There are no clear groups: the clusters are slices of a continuous range, with no gaps "
        "between them."
    )


def tendency_of_points(points: np.ndarray) -> Tendency:
    """For `(point, feature)` values, which may be in different units."""
    views = points, standardised(points[None])[0]
    return _verdict(len(points), any(map(_has_gaps, views)), has_signal=True)


def tendency_of_series(values: np.ndarray, level_counts: bool) -> Tendency:
    """For `(series, step, channel)` values. Groups may lie in shape, spectrum or level."""
    shapes, has_signal = np.nan_to_num(standardised(values)), False
    for n_steps in {min(most, shapes.shape[1]) for most in RESOLUTIONS}:
        coarse = _sums(shapes, np.arange(n_steps) * shapes.shape[1] // n_steps)
        lengths = np.linalg.norm(coarse, axis=1, keepdims=True)
        directions = (coarse / (lengths + 1e-9))[lengths[:, 0] > 1e-6]
        if rank := _rank(directions):
            has_signal = True
            # One more axis leaves a direction something besides its sign.
            if _has_gaps(directions, rank + 1, on_sphere=True):
                return Tendency.GROUPS
    found = _has_gaps(_spectra(shapes), tolerance=SPECTRUM_TOLERANCE)
    if level_counts and not found:
        found = any(map(_has_gaps, _levels(values)))
    return _verdict(len(values), found, has_signal or level_counts)


def _verdict(n_series: int, has_gaps: bool, has_signal: bool) -> Tendency:
    if has_gaps:
        return Tendency.GROUPS
    if n_series < FEW:
        return Tendency.FEW
    return Tendency.CONTINUUM if has_signal else Tendency.NOISE


def _sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A row for each series: its sums from each of the `starts` to the next, by channel."""
    return np.add.reduceat(values, starts, axis=1).reshape(len(values), -1)


def _spectra(shapes: np.ndarray) -> np.ndarray:
    """The root of each band's share of the power, for the series that are more than few spikes."""
    active = np.sum(shapes != np.median(shapes, axis=1, keepdims=True), axis=(1, 2)) >= LEAST_STEPS
    if shapes.shape[1] < LEAST_STEPS or not active.any():
        return np.empty((0, 1))
    power = np.abs(np.fft.rfft(shapes[active], axis=1)[:, 1:]) ** 2
    edges = np.unique(np.geomspace(2, power.shape[1], N_BANDS + 1).astype(int))
    bands = _sums(power, np.append(0, edges[1:-1]))
    return np.sqrt(bands / bands.sum(axis=1, keepdims=True))


def _levels(values: np.ndarray) -> list[np.ndarray]:
    """The series' means, and their spreads. Volumes are compared by their ratios."""
    with gaps_allowed():
        moments = np.nanmean(values, axis=1), np.nanstd(values, axis=1)
    # The means of sparse counts are few, and would seem to have gaps between them.
    blur = np.random.default_rng(0).uniform(0, 2, moments[1].shape) * moments[1]
    blurred = (np.nan_to_num(each + blur / np.sqrt(values.shape[1])) for each in moments)
    scales = (np.log(each) if each.min() > 0 else each for each in blurred)
    return [standardised(each[None])[0] for each in scales]


def _rank(points: np.ndarray) -> int:
    """The principal axes that stand above noise, by parallel analysis (Horn, 1965)."""
    if len(points) < 2:
        return 0
    centred = points - points.mean(axis=0)
    shuffled = np.random.default_rng(0).permuted(centred, axis=0)
    own, by_chance = (np.linalg.svd(each, compute_uv=False) for each in (centred, shuffled))
    return int(np.sum(own > NOISE_MARGIN * by_chance[0] + 1e-9))


def _has_gaps(
    points: np.ndarray, n_axes: int = DIMENSIONS[-1], on_sphere: bool = False, tolerance: float = 0
) -> bool:
    if len(points) < 4 or not np.ptp(points, axis=0).any():
        return False
    mean, rng = points.mean(axis=0), np.random.default_rng(0)
    _, strengths, axes = np.linalg.svd(points - mean, full_matrices=False)
    deviations = strengths / np.sqrt(len(points))
    cloud = mean[None] + rng.normal(0, deviations, (N_PROBES, len(axes))) @ axes
    if on_sphere:
        cloud /= np.linalg.norm(cloud, axis=1, keepdims=True)
    leading = axes[: min(n_axes, DIMENSIONS[-1])].T
    own, cloud = (points - mean) @ leading, standardised((cloud @ leading)[None])[0]
    # Beyond the edge of the data there is no gap to find.
    cloud = np.clip(cloud * own.std(axis=0), own.min(axis=0), own.max(axis=0))
    probes, nth = own[rng.permutation(len(own))[:N_PROBES]], max(2, len(points) // 40)
    blur = max(deviations[0] / 18, tolerance)

    def reach(rows: np.ndarray, size: int, place: int) -> float:
        """The mean distance from the `rows` to their neighbour in that `place`, on `size` axes."""
        a, b = rows[:, :size], own[:, :size]
        squares = np.sum(a**2, axis=1)[:, None] + np.sum(b**2, axis=1) - 2 * a @ b.T
        return np.sqrt(np.partition(squares, place, axis=1)[:, place] + blur**2).mean()

    # A probe's nearest neighbour is itself.
    return any(
        reach(cloud, size, nth - 1) > (LEAST_RATIO + CHANCE / len(own)) * reach(probes, size, nth)
        for size in {min(size, own.shape[1]) for size in DIMENSIONS}
    )
