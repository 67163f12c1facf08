"""What KMeans and DKCA share: a model that is a set of centres."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from jaxts.backend.devices import of_every_host
from jaxts.backend.precision import HostOrDevice
from jaxts.cluster.kmeans.points import label_points, point_distances
from jaxts.cluster.kmeans.runs import Init
from jaxts.estimators.state import Estimator
from jaxts.series.canonical import Series
from jaxts.series.dataset import Dataset, by_id
from jaxts.series.points import (
    as_centres,
    as_points,
    as_table,
    feature_names,
    ids_of,
    order_by_name,
)
from jaxts.settings import RandomState, check_choice, check_seed


class CentroidClusterer(ClusterMixin, Estimator):
    """A clusterer of points that gives each the label of its nearest centre."""

    init: Any
    max_iter: int
    random_state: RandomState

    def predict(self, X: Any) -> np.ndarray:
        """The index in `cluster_centers_` of each point's nearest centre."""
        return self._labels(self._new_points(X))

    def labels_by_id(self, X: Any = None) -> pd.Series:
        """The cluster of each fitted point, or that predicted for `X`, indexed by the ids."""
        check_is_fitted(self)
        labels, ids = (self.labels_, self.ids_) if X is None else (self.predict(X), ids_of(X))
        return by_id(self.cluster_ids_[labels] if hasattr(self, "cluster_ids_") else labels, ids)

    @property
    def _centres(self) -> np.ndarray:
        """The centres among the points that `_new_points` and `_coordinates` give."""
        return self.cluster_centers_

    def _coordinates(self, series: Series) -> np.ndarray:
        return np.asarray(series.padded()).reshape(len(series), -1)

    def _labels(self, points: HostOrDevice) -> np.ndarray:
        return label_points(self._frame, points, self._centres)

    def _distances(self, points: HostOrDevice) -> np.ndarray:
        return point_distances(self._frame, points, self._centres)

    def _checked_init(self, n_clusters: int | None, n_features: int) -> Init:
        if not isinstance(self.init, str):
            return as_centres(self.init, n_clusters, n_features)
        check_choice("init", self.init, ("k-means++", "random"))
        return "random" if self.init == "random" else "k-means++"

    def _seed(self) -> int:
        """The same on every host, even if `random_state` leaves it to chance."""
        return int(of_every_host(check_seed(self.random_state))[0])

    def _new_points(self, X: Any) -> HostOrDevice:
        check_is_fitted(self)
        return self._matched(X := as_table(X), as_points(X))

    def _matched(self, X: Any, points: Any, name: str = "X") -> Any:
        """The `points` of `X`, with their features in the fitted order."""
        if (names := feature_names(X)) and hasattr(self, "feature_names_in_"):
            points = points[
                :, order_by_name(names, self.feature_names_in_, f"{name} has the columns")
            ]
        if points.shape[1] != self.n_features_in_:
            raise ValueError(
                f"{name} has {points.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give every row, from row 0 on, the "
                "features that the model was fitted on."
            )
        if isinstance(X, Dataset) and len(X.channels) > 1 and hasattr(self, "channels_"):
            order = order_by_name(X.channels, self.channels_, f"{name} has the channels")
            points = points.reshape(len(X), -1, len(X.channels))[:, :, order].reshape(len(X), -1)
        return points

    def _remember_features(self, X: Any, points: HostOrDevice) -> None:
        self.n_features_in_ = points.shape[1]
        for attribute in ("feature_names_in_", "channels_"):
            self.__dict__.pop(attribute, None)
        if names := feature_names(X):
            self.feature_names_in_ = np.array(names, object)
        if isinstance(X, Dataset) and len(X.channels) > 1:
            self.channels_ = X.channels

    def _report(self, sizes: np.ndarray, converged: bool) -> None:
        """Warn of a result that is not what was asked for."""
        if not converged:
            message = (
                f"{type(self).__name__} did not converge in max_iter={self.max_iter} iterations. "
                "Raise max_iter."
            )
        elif not sizes.all():
            message = (
                f"Found only {np.count_nonzero(sizes)} distinct points for n_clusters="
                f"{len(sizes)}, so some clusters are empty. Lower n_clusters."
            )
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=4)


def check_enough_points(n_points: int, n_clusters: int, name: str = "X") -> None:
    """Refuse fewer points than clusters, over all the hosts."""
    if (n_points := int(of_every_host(n_points).sum())) < n_clusters:
        raise ValueError(
            f"{name} has too few points: n_samples={n_points} for n_clusters={n_clusters}. "
            f"Give at least {n_clusters} points, or lower n_clusters."
        )
