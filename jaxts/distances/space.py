"""A metric together with the scaling before it: how a fitted model compares series."""

from typing import Any, NamedTuple

import numpy as np

from jaxts.distances.batch import (
    Batch,
    as_batch,
    check_magnitude,
    check_padding,
    dtype_for,
    median_length,
)
from jaxts.distances.metric import Metric
from jaxts.distances.names import as_metric
from jaxts.distances.pairwise import distance_matrix, nearest_series
from jaxts.series.canonical import Series
from jaxts.series.scaler import SCALINGS, Scaler, fit_scaler, standardise
from jaxts.settings import check_choice


class Space(NamedTuple):
    """The metric's name and settings are kept as plain values, for the model file."""

    metric_name: str
    window: float | None
    gamma: float | None
    c: float | None
    centre_length: int
    """The series' median length. A metric that needs one length stretches them to it."""

    scaler: Scaler | None
    as_dissimilarity: bool = False

    @property
    def metric(self) -> Metric:
        metric = as_metric(self.metric_name, self.window, self.gamma, self.c)
        return metric.dissimilarity() if self.as_dissimilarity else metric

    def batch(self, series: Series, dtype: np.dtype | None = None) -> Batch:
        """The series as the metric takes them."""
        lengths = series.lengths
        if self.metric.equal_lengths:
            lengths = np.full(len(series), self.centre_length)
        return _scaled(self.scaler, series, lengths, dtype)

    def in_users_units(self, centres: np.ndarray) -> np.ndarray:
        """Undo a scaling that all series share."""
        if self.scaler is None or self.scaler.mean is None:
            return centres
        return centres * self.scaler.deviation + self.scaler.mean


class References(NamedTuple):
    """The series that a model compares others with: centres, medoids or a tree's leaves."""

    space: Space
    references: Batch

    def take(self, rows: np.ndarray) -> "References":
        return References(self.space, self.references.take(rows))

    def among(self, fitted: Series) -> np.ndarray:
        """The distances among the references."""
        return distance_matrix(self.space.metric, self.references, description="Comparing")

    def distances(self, series: Series) -> np.ndarray:
        """(series, reference)"""
        return distance_matrix(self.space.metric, self._batch(series), self.references, "Comparing")

    def nearest(self, series: Series) -> tuple[np.ndarray, np.ndarray]:
        """Each series' nearest reference, and its distance."""
        return nearest_series(self.space.metric, self._batch(series), self.references)

    def _batch(self, series: Series) -> Batch:
        return self.space.batch(series, self.references.values.dtype)


class Columns(NamedTuple):
    """The same for precomputed distances, where a series is a row and a reference a column."""

    columns: np.ndarray

    def take(self, rows: np.ndarray) -> "Columns":
        return Columns(self.columns[rows])

    def among(self, fitted: Series) -> np.ndarray:
        return self.distances(fitted.take(self.columns))

    def distances(self, series: Series) -> np.ndarray:
        return np.asarray(series.padded())[:, :, 0].take(self.columns, axis=1)

    def nearest(self, series: Series) -> tuple[np.ndarray, np.ndarray]:
        distances = self.distances(series)
        return distances.argmin(axis=1), distances.min(axis=1)


def fit_space(
    series: Series,
    scaling: str | None,
    name: str,
    window: Any = None,
    gamma: Any = None,
    c: Any = None,
) -> Space:
    """Check the settings, and learn what the scaling needs from `series`."""
    metric = as_metric(name, window, gamma, c)
    check_choice("scaling", scaling, [*SCALINGS, None])
    window, gamma, c = (getattr(metric, setting, None) for setting in ("window", "gamma", "c"))
    scaler = None if scaling is None else fit_scaler(series, scaling)
    return Space(metric.name, window, gamma, c, median_length(series.lengths), scaler)


def _scaled(
    scaler: Scaler | None, series: Series, lengths: np.ndarray, dtype: np.dtype | None
) -> Batch:
    def load(rows: Series, length: int) -> np.ndarray:
        if scaler is None:
            return np.asarray(rows.resampled(length))
        return np.asarray(standardise(scaler._replace(length=length), rows)).swapaxes(1, 2)

    check_padding(lengths, series.n_channels)
    if np.ptp(lengths):
        values = np.zeros((len(series), lengths.max(), series.n_channels))
        for length in np.unique(lengths).tolist():
            rows = np.flatnonzero(lengths == length)
            values[rows, :length] = load(series.take(rows), length)
    else:
        values = load(series, int(lengths[0]))
    dtype = dtype or dtype_for(series)
    check_magnitude(values, dtype)
    return as_batch(values, lengths, dtype)
