"""What the clusterers that take a metric share."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from jaxts.backend.devices import on_devices
from jaxts.distances.space import Columns, References, Space, fit_space
from jaxts.estimators.base import SeriesClusterer
from jaxts.series.canonical import Series


class MetricClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SeriesClusterer):
    """A clusterer with a centre for each cluster, and a metric to measure from it."""

    _model: References | Columns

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

    def _centres(self) -> References | Columns:
        return self._model

    def _distances_among(self, series: Series, rows: np.ndarray) -> np.ndarray:
        """The matrix for some `rows` of the series, as the parameters have it. It needs no fit."""
        return self._references(series, rows).among(series)

    def _references(self, series: Series, rows: np.ndarray) -> References | Columns:
        space = self._fit_space(series)._replace(as_dissimilarity=True)
        return References(space, space.batch(series.take(rows)))

    def _fit_space(self, series: Series) -> Space:
        return fit_space(series, self.scaling, self.metric, self.window, self.gamma, self.c)
