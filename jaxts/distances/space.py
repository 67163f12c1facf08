"""A metric together with the scaling before it: how a fitted model compares series."""

from typing import Any, NamedTuple

import numpy as np

from jaxts.backend.precision import working_dtype
from jaxts.distances.batch import Batch, as_batch
from jaxts.distances.metric import Metric
from jaxts.distances.names import as_metric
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

    @property
    def metric(self) -> Metric:
        return as_metric(self.metric_name, self.window, self.gamma, self.c)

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


def fit_space(
    series: Series, scaling: str | None, name: str, window: Any = None, gamma: Any = None, c: Any = None
) -> Space:
    """Check the settings, and learn what the scaling needs from `series`."""
    metric = as_metric(name, window, gamma, c)
    check_choice("scaling", scaling, [*SCALINGS, None])
    settings = (getattr(metric, setting, None) for setting in ("window", "gamma", "c"))
    scaler = None if scaling is None else fit_scaler(series, scaling)
    return Space(metric.name, *settings, median_length(series.lengths), scaler)


def median_length(lengths: np.ndarray) -> int:
    """The length of a centre."""
    return int(np.ceil(np.median(lengths)))


def _scaled(
    scaler: Scaler | None, series: Series, lengths: np.ndarray, dtype: np.dtype | None
) -> Batch:
    def load(rows: Series, length: int) -> np.ndarray:
        if scaler is None:
            return np.asarray(rows.resampled(length))
        return np.asarray(standardise(scaler._replace(length=length), rows)).swapaxes(1, 2)

    if lengths.min() == lengths.max():
        return as_batch(load(series, int(lengths[0])), lengths, dtype)
    dtype = dtype or working_dtype(series.take([0]).padded())
    values = np.zeros((len(series), lengths.max(), series.n_channels))
    for length in np.unique(lengths).tolist():
        rows = np.flatnonzero(lengths == length)
        values[rows, :length] = load(series.take(rows), length)
    return as_batch(values, lengths, dtype)
