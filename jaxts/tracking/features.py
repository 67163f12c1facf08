"""From what the user gives to the points that DKCA clusters: features or windows, and scaled."""

from typing import Any, NamedTuple

import numpy as np

from jaxts.backend.devices import of_every_host
from jaxts.series.inputs import as_series
from jaxts.series.slices import Slice, host_points

SCALINGS = ("auto", "series", "dataset", None)
# Features whose deviations differ by more than this factor are taken to be in different units.
MOST_DEVIATION_RATIO = 10
# Mean curves are two shapes once their squared difference is this share of the variance, which
# is a correlation near 0.92, plus this many times the variance of the noise.
LEAST_DIFFERENCE = 0.15
NOISE_MARGIN = 1.5
# From one period to the next, a cluster's curve may change by this share: a correlation of 0.7.
MOST_CHANGE = 0.6


class Features(NamedTuple):
    """How points are made. It is settled on the first slice."""

    scaling: str | None
    """"series", "dataset" or None."""
    feature_scale: np.ndarray
    """What each feature is divided by."""
    window_shape: tuple[int, ...] | None = None
    """(time,) or (time, channel), if the points are windows."""
    distinct_gap: float | None = None
    """The squared distance at which groups of windows differ, even with no gap between them."""
    same_gap: float | None = None
    """That within which a period's mean curve may be the same cluster as the last period's."""

    @property
    def n_channels(self) -> int:
        return self.window_shape[1] if self.window_shape and self.window_shape[1:] else 1

    @np.errstate(all="ignore")  # Values that are not finite are refused later, by their row.
    def scaled(self, points: np.ndarray) -> np.ndarray:
        if self.scaling != "series" or not len(points):
            return points if self.scaling is None else points / self.feature_scale[None]
        values = points.reshape(len(points), -1, self.n_channels).astype(np.float64)
        values -= values[:, :1].copy()  # A constant is then exactly zero.
        values -= values.mean(axis=1, keepdims=True)
        deviations = values.std(axis=1, keepdims=True)
        return (values / (deviations + (deviations == 0))).reshape(points.shape)


def window_values(X: Any, shape: tuple[int, ...] | None = None, name: str = "X") -> np.ndarray:
    """Series as an array of windows of that `shape`, or else of their median length."""
    n_channels = None if shape is None else (*shape, 1)[1]
    series = as_series(X, n_channels=n_channels, channel_axis=-1, name=name)
    length = int(np.median(series.lengths))
    if shape and not 0.8 <= length / shape[0] <= 1.25:
        raise ValueError(
            f"{name} has windows of {length} steps, but the model's have {shape[0]}. Cut it as the "
            "model's data was cut."
        )
    values = np.asarray(series.resampled(shape[0] if shape else length))
    return values if series.n_channels > 1 else values[:, :, 0]


def fit_features(
    points: np.ndarray, scaling: str | None, shape: tuple[int, ...] | None
) -> Features:
    """Under "auto", windows are scaled as by SDCTS, and other points only if their units differ."""
    features = Features(scaling, np.ones(points.shape[1]), shape)
    if scaling in ("auto", "dataset"):
        columns = points.reshape(-1, features.n_channels) if shape else points
        deviations = _deviations(columns)
        varying = deviations[deviations > 0]
        differ = len(varying) and varying.max() > MOST_DEVIATION_RATIO * varying.min()
        if scaling == "auto" and shape and features.n_channels == 1:
            features = features._replace(scaling="series")
        elif scaling == "auto" and not (shape or differ):
            features = features._replace(scaling=None)
        else:
            scale = np.resize(np.where(deviations > 0, deviations, 1), points.shape[1])
            features = features._replace(scaling="dataset", feature_scale=scale)
    return _with_gaps(features, points) if shape else features


def last_points(slices: list[Slice], scaling: str | None) -> np.ndarray:
    """The points that DKCA makes of the last of `slices`."""
    first, last = (slices[at].points for at in (0, -1))
    if slices[0].last_time is None:
        shape, values = None, [host_points(first), host_points(last)]
    else:
        shape = (windows := window_values(first)).shape[1:]
        values = [windows, window_values(last, shape)]
    first, last = (each.reshape(len(each), -1) for each in values)
    return fit_features(first, scaling, shape).scaled(last)


@np.errstate(all="ignore")
def _deviations(columns: np.ndarray) -> np.ndarray:
    """Over all the hosts. A constant's is exactly 0, and so is that of values not finite."""
    offsets = columns - of_every_host(columns[0].astype(np.float64))[0][None]
    size = of_every_host(np.abs(offsets).max(axis=0)).max(axis=0)
    offsets /= size[None]  # Their squares cannot overflow.
    sums = of_every_host([offsets.sum(axis=0), np.einsum("nd,nd->d", offsets, offsets)]).sum(axis=0)
    mean, square = sums / of_every_host(len(columns)).sum()
    return np.nan_to_num(size * np.sqrt(square - mean**2), posinf=0)


def _with_gaps(features: Features, points: np.ndarray) -> Features:
    values = features.scaled(points).reshape(len(points), -1, features.n_channels)
    # Successive differences of white noise have twice its variance, and a smooth curve's little.
    noise = np.mean(np.diff(values, axis=1) ** 2) / 2 if values.shape[1] > 1 else 0
    variance = values.var(axis=(0, 1)).mean() or 1
    variance, noise = of_every_host([variance, noise]).mean(axis=0) * points.shape[1]
    distinct_gap = LEAST_DIFFERENCE * variance + NOISE_MARGIN * noise
    return features._replace(distinct_gap=distinct_gap, same_gap=MOST_CHANGE * variance)
