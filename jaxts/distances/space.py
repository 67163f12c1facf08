"""A metric together with the scaling before it: how a fitted model compares series."""

from typing import NamedTuple

import numpy as np

from jaxts.distances.batch import (
    Batch,
    as_batch,
    check_magnitude,
    check_padding,
    dtype_for,
    median_length,
    standardised,
)
from jaxts.distances.metric import Metric
from jaxts.distances.names import as_metric
from jaxts.distances.pairwise import distance_matrix, nearest_series
from jaxts.series.canonical import Series
from jaxts.series.scaler import SAMPLE, SCALINGS, robust_moments, shrunk
from jaxts.settings import check_choice


class Space(NamedTuple):
    """The metric's name and settings are kept as plain values, for the model file."""

    metric_name: str
    window: float | None
    gamma: float | None
    c: float | None
    as_dissimilarity: bool
    centre_length: int
    """The series' median length. A metric that needs one length stretches them to it."""

    scaling: str | None
    """"series", "dataset" or None."""

    channel_mean: np.ndarray | None = None
    channel_deviation: np.ndarray | None = None

    @property
    def metric(self) -> Metric:
        metric = as_metric(self.metric_name, self.window, self.gamma, self.c)
        return metric.dissimilarity() if self.as_dissimilarity else metric

    def batch(self, series: Series, dtype: np.dtype | None = None) -> Batch:
        """The series as the metric takes them."""
        lengths, dtype = series.lengths, dtype or dtype_for(series)
        if self.metric.equal_lengths:
            lengths = np.full(len(series), self.centre_length)
        check_padding(lengths, series.n_channels)
        if np.ptp(lengths):
            values = np.zeros((len(series), lengths.max(), series.n_channels))
            for length in np.unique(lengths).tolist():
                rows = np.flatnonzero(lengths == length)
                values[rows, :length] = self._scaled(series.take(rows), length)
        else:
            values = self._scaled(series, int(lengths[0]))
        check_magnitude(values, dtype)
        # Standardised series have no level to keep apart.
        return as_batch(
            values.astype(dtype) if self.scaling == "series" else values, lengths, dtype
        )

    def in_users_units(self, centres: np.ndarray) -> np.ndarray:
        """Undo a scaling that all series share."""
        if self.scaling != "dataset":
            return centres
        return centres * self.channel_deviation + self.channel_mean

    def _scaled(self, series: Series, length: int) -> np.ndarray:
        values = np.asarray(series.resampled(length))
        if self.scaling == "dataset":
            return (values - self.channel_mean) / self.channel_deviation
        return standardised(shrunk(values)[0].swapaxes(1, 2)) if self.scaling else values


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
    series: Series, scaling: str | None, metric: Metric, as_dissimilarity: bool = False
) -> Space:
    """Learn from `series` what the scaling needs."""
    check_choice("scaling", scaling, [*SCALINGS, None])
    if scaling == "auto":
        # Standardising each channel on its own would erase how the channels stand to one another.
        scaling = "series" if series.n_channels == 1 else "dataset"
    window, gamma, c = (getattr(metric, setting, None) for setting in ("window", "gamma", "c"))
    length = median_length(series.lengths)
    space = Space(metric.name, window, gamma, c, as_dissimilarity, length, scaling)
    if scaling != "dataset":
        return space
    sample = series.take(np.sort(np.random.default_rng(0).permutation(len(series))[:SAMPLE]))
    mean, deviation = robust_moments(np.asarray(sample.packed(), float))
    return space._replace(channel_mean=mean, channel_deviation=deviation)
