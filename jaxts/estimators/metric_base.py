"""What the clusterers that take a metric share."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from jaxts.backend.devices import on_devices
from jaxts.distances.batch import Batch
from jaxts.distances.pairwise import distance_matrix, nearest_series
from jaxts.distances.space import Space, fit_space
from jaxts.estimators.base import SeriesClusterer
from jaxts.series.canonical import Series


class References(NamedTuple):
    """The series that new ones are compared with: centres, medoids or a tree's leaves."""

    space: Space
    references: Batch

    def batch(self, series: Series) -> Batch:
        """New series, scaled as the fitted ones were."""
        return self.space.batch(series, self.references.values.dtype)


class MetricClusterer(SeriesClusterer):
    """Gives each series the cluster of the nearest reference."""

    _model: References

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each series of `X`. The clusters do not change."""
        return self._nearest(X)[0]

    def outlier_score(self, X: Any) -> np.ndarray:
        """Each series' distance to the reference that decides its cluster. Larger is stranger."""
        return self._nearest(X)[1]

    def _nearest(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        series = self._new_series(X)
        with on_devices(self.devices):
            space, references = self._model
            return nearest_series(space.metric, self._model.batch(series), references)

    def _fit_space(self, series: Series) -> Space:
        return fit_space(series, self.scaling, self.metric, self.window, self.gamma, self.c)


class CentreClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MetricClusterer):
    """Its references are one for each cluster."""

    def transform(self, X: Any) -> np.ndarray:
        """(series, cluster): the distance to each centre."""
        series = self._new_series(X)
        with on_devices(self.devices):
            space, references = self._model
            return distance_matrix(space.metric, self._model.batch(series), references)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
