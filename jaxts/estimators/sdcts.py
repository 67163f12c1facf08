"""SDCTS: clusters of like shapes, with no preset number of them."""

from typing import Any, Self

import numpy as np

from jaxts.estimators.base import SeriesClusterer
from jaxts.fitting.sequential import fit_aligned, predict_aligned
from jaxts.settings import RandomState, check_choice, check_number


class SDCTS(SeriesClusterer):
    """Cluster series by shape in three stages: reduce, compare, assign.

    Parameters
    ----------
    n_clusters : int or None
        The number of clusters, if it is known.
    similarity : "aligned"
        How reduced series are compared. "aligned" is the paper's eq. 12.
    max_error : float or None
        With "aligned": the mean absolute error allowed in a segment of a series scaled to [0, 1].
    threshold : float or None
        With "aligned": the largest mean similarity, in eq. 12's units, at which a series joins.
    channel_axis : None, -1 or 1
        Where a 3-D array has its channels: last by default, or 1 for aeon's order.
    random_state : int, RandomState or None

    Attributes
    ----------
    labels_ : (series,) array
    n_clusters_ : int
    medoid_indices_ : (cluster,) array
        The position in `X` of each cluster's representative.
    cluster_centers_ : (cluster, time) or (cluster, time, channel) array
        Those series, in the user's units.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        similarity: str = "aligned",
        *,
        max_error: float | None = None,
        threshold: float | None = None,
        channel_axis: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.similarity = similarity
        self.max_error = max_error
        self.threshold = threshold
        self.channel_axis = channel_axis
        self.random_state = random_state

    @classmethod
    def as_published(
        cls, max_error: float = 0.075, threshold: float = 0.225, **others: Any
    ) -> Self:
        """The algorithm of Wang, Meng, Xu and Peng (2017). It depends on the order of the rows."""
        return cls(similarity="aligned", max_error=max_error, threshold=threshold, **others)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the series of `X`. `y` is ignored."""
        check_choice("similarity", self.similarity, ["aligned"])
        if self.n_clusters is not None:
            raise ValueError(
                "n_clusters has no meaning with similarity='aligned', where threshold decides "
                "the number of clusters. Leave it as None, or use similarity='profile'."
            )
        max_error = check_number("max_error", 0.075 if self.max_error is None else self.max_error)
        threshold = check_number("threshold", 0.225 if self.threshold is None else self.threshold)
        series = self._training_series(X)
        model = fit_aligned(series, max_error, threshold)
        self.cluster_centers_ = series.take(model.medoids).as_given()
        self._model = model
        self.labels_ = model.labels.copy()
        self.medoid_indices_ = model.medoids.copy()
        self.n_clusters_ = len(model.medoids)
        self._remember_input(series)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each series of `X`. The clusters do not change."""
        series = self._new_series(X)
        return predict_aligned(self._model, series)
