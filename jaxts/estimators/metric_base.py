"""What the clusterers that take a metric share."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from jaxts.backend.devices import on_devices
from jaxts.cluster.described import Described
from jaxts.distances.names import as_metric
from jaxts.distances.space import Columns, References, Space, fit_space
from jaxts.estimators.base import SeriesClusterer
from jaxts.series.canonical import Series

# What a model compares series with.
Members = References | Described | Columns


class MetricClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SeriesClusterer):
    """A clusterer with a centre for each cluster, and a metric to measure from it."""

    _model: Members

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each series of `X`. The clusters do not change."""
        series = self._new_series(X)
        with on_devices(self.devices):
            return self._model.nearest(series)[0]

    def transform(self, X: Any) -> np.ndarray:
        """(series, cluster): the distance to each cluster's centre."""
        series = self._new_series(X)
        with on_devices(self.devices):
            return self._centres().distances(series)

    def outlier_score(self, X: Any) -> np.ndarray:
        """Each series' distance to the nearest centre. Larger is stranger."""
        series = self._new_series(X)
        with on_devices(self.devices):
            return self._centres().nearest(series)[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        tags.input_tags.pairwise = getattr(self, "metric", None) == "precomputed"
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def _centres(self) -> Members:
        return self._model

    def _member_scores(self, series: Series, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`1 - a / b` and `a`, for the distance `a` to the own centre and `b` to the next."""
        centres = self._centres()
        if isinstance(centres, References):
            centres = centres._replace(space=centres.space._replace(as_dissimilarity=True))
        distances, own = centres.distances(series), (np.arange(len(series)), labels)
        a, distances[own] = distances[own], np.inf
        b = distances.min(axis=1)
        return np.maximum(1 - a / np.where(b > 0, b, np.inf), 0), a

    def _distances_among(self, series: Series, rows: np.ndarray) -> np.ndarray:
        """The matrix for some `rows` of the series, as the parameters have it. It needs no fit."""
        return self._references(series, rows).among(series)

    def _references(self, series: Series, rows: np.ndarray) -> Members:
        space = self._fit_space(series, as_dissimilarity=True)
        return References(space, space.batch(series.take(rows)))

    def _fit_space(self, series: Series, as_dissimilarity: bool = False) -> Space:
        metric = as_metric(self.metric, self.window, self.gamma, self.c)
        return fit_space(series, self.scaling, metric, as_dissimilarity)
