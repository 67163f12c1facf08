"""A fitted model's own view of series, whichever estimator it is, for summaries and plots."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from jaxts.estimators.centroids import CentroidClusterer
from jaxts.estimators.sdcts import SDCTS
from jaxts.series.canonical import Series
from jaxts.series.inputs import as_series
from jaxts.series.points import as_points, ids_of
from jaxts.series.slices import by_period, is_windows

# The share of points that rounding may give another label than the fit did.
NEAR_TIES = 0.01
_REMEDY = "Pass the data that the model was fitted on, or labels=model.predict(X)."


def members(model: Any, X: Any, labels: Any = None) -> tuple[Series, np.ndarray]:
    """The rows of `X` with the `labels` given, or else in the order of `fit` with its labels."""
    check_is_fitted(model)
    of_points = isinstance(model, CentroidClusterer)
    if labels is None and hasattr(model, "history_") and is_windows(X):
        X = by_period(X)[-1].points  # `labels_` are the last period's.
    series = _as_points(X) if of_points else model._new_series(X)
    if labels is None and not hasattr(model, "labels_"):
        return series, np.zeros(len(series), int)
    own = np.asarray(model.labels_ if labels is None else labels)
    if own.shape != (len(series),):
        raise ValueError(f"X has {len(series)} rows, but there are {own.size} labels. {_REMEDY}")
    if own.dtype.kind not in "iu" or own.min() < 0:
        raise ValueError("labels must be whole numbers from 0, as predict returns them.")
    if labels is None:
        series = _in_fitted_order(series, model.ids_)
        if of_points and np.mean(model._labels(coordinates(model, series)) != own) > NEAR_TIES:
            raise ValueError(f"The rows of X are not those of labels_, in that order. {_REMEDY}")
    return series, own


def is_aligned(model: Any) -> bool:
    """Whether the model's `coordinates` are similarities by eq. 12, and not points."""
    return isinstance(model, SDCTS) and model.similarity_ == "aligned"


def coordinates(model: Any, series: Series) -> np.ndarray:
    """A point for each series, such that series that are alike to the model lie close."""
    return model._coordinates(series)


def _as_points(X: Any) -> Series:
    """Points may have any column names, a single feature, or more channels than steps."""
    values = X if np.ndim(X) == 3 else as_points(X)
    series = as_series(values, n_channels=np.shape(values)[2] if np.ndim(X) == 3 else 1)
    return replace(series, ids=ids_of(X))


def _in_fitted_order(series: Series, fitted: np.ndarray | None) -> Series:
    if fitted is None or series.ids is None:
        return series
    given, wanted = (pd.Index(ids, tupleize_cols=False) for ids in (series.ids, fitted))
    if given.equals(wanted) or not given.is_unique:
        return series
    rows = given.get_indexer(wanted)
    return series if (rows < 0).any() else series.take(rows)
