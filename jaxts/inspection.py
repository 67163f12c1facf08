"""A fitted model's own view of series, whichever estimator it is, for summaries and plots.

Models are told apart by their attributes, so that a summary imports no estimator but its own.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from jaxts.series.canonical import Series
from jaxts.series.dataset import Dataset
from jaxts.series.inputs import as_series
from jaxts.series.points import as_points, as_table, feature_names, ids_of
from jaxts.series.slices import by_period, is_windows

# The share of points that rounding may give another label than the fit did.
NEAR_TIES = 0.01
_REMEDY = "Pass the data that the model was fitted on, or labels=model.predict(X)."


def members(model: Any, X: Any, labels: Any = None) -> tuple[Series, np.ndarray]:
    """The rows of `X` with the `labels` given, or else in the order of `fit` with its labels."""
    check_is_fitted(model)
    if labels is None and hasattr(model, "history_") and is_windows(X):
        X = by_period(X)[-1].points  # `labels_` are the last period's.
        times = model.history_[-1].window_times(max(map(len, X.values)))
        X = replace(X, times=times.to_numpy())
    series = _as_points(model, X) if is_of_points(model) else model._new_series(X)
    if labels is None and not hasattr(model, "labels_"):
        return series, np.zeros(len(series), int)
    own = _checked_labels(model.labels_ if labels is None else labels, series, _REMEDY)
    if labels is None:
        series = _in_fitted_order(series, model.ids_)
        if is_of_points(model) and (
            np.mean(model._labels(coordinates(model, series)) != own) > NEAR_TIES
        ):
            raise ValueError(f"The rows of X are not those of labels_, in that order. {_REMEDY}")
    return series, own


def drawn_members(model: Any, X: Any, labels: Any = None) -> tuple[Series, np.ndarray]:
    """As `members`, but a model that was fitted on distances takes the series behind them."""
    if not is_precomputed(model):
        return members(model, X, labels)
    check_is_fitted(model)
    series = as_series(X, channel_axis=model.channel_axis)
    remedy = "Pass the series whose distances the model was fitted on."
    return series, _checked_labels(model.labels_ if labels is None else labels, series, remedy)


def is_of_points(model: Any) -> bool:
    """Whether the model is a KMeans or a DKCA."""
    return hasattr(model, "_new_points")


def is_precomputed(model: Any) -> bool:
    return getattr(model, "metric", None) == "precomputed"


def is_aligned(model: Any) -> bool:
    """Whether the model's `coordinates` are similarities by eq. 12, and not points."""
    return getattr(model, "similarity_", None) == "aligned"


def ignores_level(model: Any) -> bool:
    """Whether the model standardises each series, or its centres."""
    if is_of_points(model):
        return getattr(model, "scaling_", None) == "series"
    if getattr(model, "representation", "") == "values":
        return False
    if getattr(model, "metric", None) in ("sbd", "precomputed"):
        return model.metric == "sbd"
    scaling = getattr(model, "scaling", "dataset")
    return (
        is_aligned(model) or scaling == "series" or (scaling == "auto" and model.n_channels_ == 1)
    )


def coordinates(model: Any, series: Series) -> np.ndarray:
    """A point for each series, such that series that are alike to the model lie close."""
    return model._coordinates(series)


def channels_of(series: Series) -> list[str]:
    """The channels' own names, or else names by position."""
    names = list(series.source.channels) if series.source else []
    if len(names) == series.n_channels:
        return names
    return (
        [f"channel {at}" for at in range(series.n_channels)] if series.n_channels > 1 else ["value"]
    )


def cluster_numbers(model: Any, labels: Any) -> Any:
    """The numbers to show for `labels`. DKCA's clusters go by their lasting ids."""
    return model.cluster_ids_[labels] if hasattr(model, "cluster_ids_") else labels


def sample_by_cluster(labels: np.ndarray, most: int, least: int = 1) -> np.ndarray:
    """About `most` rows, ordered by cluster. Each cluster gets its share, and at least `least`."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    sizes = np.bincount(labels)
    least = min(least, most // int(np.count_nonzero(sizes)))
    quotas = np.maximum(np.round(sizes * most / len(labels)), least)
    ranks = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    if least == 0:  # There are more clusters than rows to take.
        return order[:: len(labels) // most]
    return order[ranks < np.repeat(quotas, sizes)]


def _checked_labels(labels: Any, series: Series, remedy: str) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.shape != (len(series),):
        raise ValueError(f"X has {len(series)} rows, but there are {labels.size} labels. {remedy}")
    if labels.dtype.kind not in "iu" or labels.min() < 0:
        raise ValueError("labels must be whole numbers from 0, as predict returns them.")
    return labels


def _as_points(model: Any, X: Any) -> Series:
    """Points may have any column names, a single feature, or more channels than steps."""
    if isinstance(X := as_table(X), Dataset):
        data = X
    else:
        values: Any = X if np.ndim(X) == 3 else as_points(X)
        is_dated = isinstance(X, pd.DataFrame) and X.columns.dtype.kind in "mM"
        times = X.columns.values if is_dated and X.columns.is_monotonic_increasing else None
        data = Dataset(values, np.arange(len(values)), times=times)
        data = replace(data, columns=tuple(feature_names(X) or ()))
    names = (getattr(model, name, ()) for name in ("channels_", "feature_names_in_"))
    n_channels = (*np.shape(data.values[0]), 1)[1]
    return replace(as_series(data.arranged_like(*names), n_channels=n_channels), ids=ids_of(X))


def _in_fitted_order(series: Series, fitted: np.ndarray | None) -> Series:
    if fitted is None or series.ids is None:
        return series
    given, wanted = (pd.Index(ids, tupleize_cols=False) for ids in (series.ids, fitted))
    if given.equals(wanted) or not given.is_unique:
        return series
    rows = given.get_indexer(wanted)
    return series if (rows < 0).any() else series.take(rows)
