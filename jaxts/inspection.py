"""A fitted model's own view of series, whichever estimator it is, for summaries and plots."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from jaxts.data.canonical import Series
from jaxts.data.points import as_points
from jaxts.data.series import as_series
from jaxts.estimators.centroids import CentroidClusterer
from jaxts.fitting.aligned.sequential import AlignedModel, scaled_members
from jaxts.fitting.npec.embedding import Projection, project
from jaxts.fitting.profile.encoder import encode_series
from jaxts.shapes import shape_similarity


def members(model: Any, X: Any, labels: Any = None) -> tuple[Series, np.ndarray]:
    """The rows of `X` and their labels: those given, or else the ones from `fit`."""
    check_is_fitted(model)
    if isinstance(model, CentroidClusterer):
        # Points may have any column names, a single feature, or more channels than steps.
        values = X if np.ndim(X) == 3 else as_points(X)
        series = as_series(values, n_channels=np.shape(values)[2] if np.ndim(X) == 3 else 1)
    else:
        series = as_series(X, channel_axis=model.channel_axis, n_channels=model.n_channels_)
    if labels is None and not hasattr(model, "labels_"):
        return series, np.zeros(len(series), int)
    labels = np.asarray(model.labels_ if labels is None else labels)
    if labels.shape != (len(series),):
        raise ValueError(
            f"X has {len(series)} rows, but there are {labels.size} labels. Pass the data that the "
            "model was fitted on, or labels=model.predict(X)."
        )
    if labels.dtype.kind not in "iu" or labels.min() < 0:
        raise ValueError("labels must be whole numbers from 0, as predict returns them.")
    return series, labels


def is_aligned(model: Any) -> bool:
    """Whether the model compares series by SDCTS's eq. 12, which gives them no coordinates."""
    return isinstance(getattr(model, "_model", None), AlignedModel)


def dissimilarity(model: Any, series: Series, others: Series | None = None) -> np.ndarray:
    """Eq. 12 between series, as a model for which `is_aligned` holds computes it."""
    length = model._model.members.shape[1]
    X, Y = (part and scaled_members(part, length) for part in (series, others))
    return shape_similarity(X, Y, model._model.max_error, channel_axis=-1)


def coordinates(model: Any, series: Series) -> np.ndarray:
    """A point for each series, such that series that are alike to the model lie close."""
    if isinstance(model, CentroidClusterer):
        return np.asarray(series.padded()).reshape(len(series), -1)
    if is_aligned(model):
        return dissimilarity(model, series)
    if hasattr(model, "transform"):
        return np.asarray(model.transform(series))
    fitted = model._model if hasattr(model, "_model") else model._projection
    if isinstance(fitted, Projection):
        return project(fitted, series)
    return np.asarray(encode_series(fitted.encoder, series).points)
