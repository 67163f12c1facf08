"""What the estimators of series share: how they take input and hand back ids."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from jaxts.estimators.state import Estimator
from jaxts.series.dataset import by_id
from jaxts.series.inputs import Series, as_series


class SeriesEstimator(Estimator):
    """An estimator whose rows are series, of any length and with gaps and channels."""

    channel_axis: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags

    def _training_series(self, X: Any) -> Series:
        return as_series(X, channel_axis=self.channel_axis)

    def _new_series(self, X: Any) -> Series:
        if not hasattr(self, "n_channels_"):
            check_is_fitted(self)
        return as_series(X, channel_axis=self.channel_axis, n_channels=self.n_channels_)

    def _coordinates(self, series: Series) -> np.ndarray:
        """A point for each series, such that those that are alike to the model lie close."""
        return np.asarray(self.transform(series))

    def _remember_input(self, series: Series) -> None:
        self.n_features_in_ = int(series.lengths.max())
        self.n_channels_ = series.n_channels
        self.ids_ = series.ids


class SeriesClusterer(ClusterMixin, SeriesEstimator):
    """A clusterer of series."""

    def labels_by_id(self, X: Any = None) -> pd.Series:
        """`labels_`, or the labels predicted for `X`, indexed by the series' ids."""
        if X is None:
            check_is_fitted(self)
            return by_id(self.labels_, self.ids_)
        series = self._new_series(X)
        return by_id(self.predict(series), series.ids)
