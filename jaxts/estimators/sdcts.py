"""SDCTS: clusters of like shapes, with no preset number of them."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from jaxts.backend.devices import Devices, on_devices
from jaxts.backend.stages import Stages
from jaxts.cluster.landmarks import ProfileModel, fit_profile_clusters, place, predict_labels
from jaxts.cluster.sequential import (
    MAX_ERROR,
    THRESHOLD,
    AlignedModel,
    fit_aligned,
    predict_aligned,
    similarities_among,
)
from jaxts.estimators.base import SeriesClusterer
from jaxts.estimators.checks import (
    PROFILE_DEFAULTS,
    check_enough_series,
    check_examples,
    checked_landmarks,
    refuse_unused,
)
from jaxts.represent.encoder import encode_series
from jaxts.series.canonical import Series
from jaxts.series.landmarks import N_LANDMARKS
from jaxts.settings import RandomState, check_choice, check_count, check_number


def _uses_profile(estimator: "SDCTS") -> bool:
    if estimator.similarity == "aligned":
        raise AttributeError("membership needs similarity='profile'.")
    return True


class SDCTS(SeriesClusterer):
    """Cluster series by shape in three stages: reduce, compare, assign.

    Parameters
    ----------
    n_clusters : int or None
        The number of clusters, if it is known.
    similarity : "profile" or "aligned"
        How reduced series are compared: by their `ShapeProfile`, or by the paper's eq. 12.
    resolution : float
        Without `n_clusters`: 2 asks for twice the clusters that the data suggests, 0.5 for half.
    scaling : "auto", "series" or "dataset"
        "series" standardises each channel of each series, so only shape counts. "dataset"
        standardises each channel over all series, so level and amplitude count too. "auto" is
        "series" for one channel and "dataset" for several.
    n_landmarks : int or None
        The most series to find the clusters among. Others are placed as `predict` places them.
        None uses all, in time that grows with the square of their number.
    max_error : float or None
        With "aligned": the mean absolute error allowed in a segment of a series scaled to [0, 1].
    threshold : float or None
        With "aligned": the largest mean similarity, in eq. 12's units, at which a series joins.
    devices : None, "all", int, list of devices or Mesh
        Spread the work over several devices.
    channel_axis : None, -1 or 1
        Where a 3-D array has its channels: last by default, or 1 for aeon's order.
    random_state : int, RandomState or None

    Attributes
    ----------
    labels_ : (series,) array
        With "profile" and no examples, cluster 0 is the largest.
    membership_ : (series,) array
        With "profile": see `membership`.
    n_clusters_ : int
    medoid_indices_ : (cluster,) array
        The position in `X` of each cluster's representative.
    cluster_centers_ : (cluster, time) or (cluster, time, channel) array
        Those series, in the user's units.

    Examples
    --------
    >>> from jaxts.datasets import cylinder_bell_funnel
    >>> X, _ = cylinder_bell_funnel(120, 64)
    >>> SDCTS(3).fit(X).cluster_centers_.shape
    (3, 64)
    """

    _model: ProfileModel | AlignedModel

    def __init__(
        self,
        n_clusters: int | None = None,
        similarity: str = "profile",
        *,
        resolution: float = 1.0,
        scaling: str = "auto",
        n_landmarks: int | None = N_LANDMARKS,
        max_error: float | None = None,
        threshold: float | None = None,
        devices: Devices = None,
        channel_axis: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.similarity = similarity
        self.resolution = resolution
        self.scaling = scaling
        self.n_landmarks = n_landmarks
        self.max_error = max_error
        self.threshold = threshold
        self.devices = devices
        self.channel_axis = channel_axis
        self.random_state = random_state

    @classmethod
    def as_published(
        cls, max_error: float = MAX_ERROR, threshold: float = THRESHOLD, **others: Any
    ) -> Self:
        """The algorithm of Wang, Meng, Xu and Peng (2017). It depends on the order of the rows."""
        return cls(similarity="aligned", max_error=max_error, threshold=threshold, **others)

    def fit(self, X: Any, y: Any = None, *, examples: Any = None) -> Self:
        """Cluster the series of `X`. `y` is ignored.

        `examples` steers the clusters: one whole number for each series, its class or -1 for
        unknown. The classes, in rising order, become clusters 0, 1 and so on.
        """
        check_choice("similarity", self.similarity, ["profile", "aligned"])
        series = self._training_series(X)
        fit = self._fit_profile if self.similarity == "profile" else self._fit_aligned
        with on_devices(self.devices):
            self.medoid_indices_ = fit(series, examples)
        self.cluster_centers_ = series.take(self.medoid_indices_).as_given()
        self.n_clusters_ = len(self.medoid_indices_)
        self._remember_input(series)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each series of `X`. The clusters do not change."""
        series = self._new_series(X)
        with on_devices(self.devices):
            if isinstance(self._model, AlignedModel):
                return predict_aligned(self._model, series)
            return predict_labels(self._model, series)

    @available_if(_uses_profile)
    def membership(self, X: Any) -> np.ndarray:
        """How firmly each series of `X` belongs to its predicted cluster, from 0 to 1.

        It is near 1 for a typical member, near 0.5 between two clusters, and below 0.1 for a
        series that fits no cluster.
        """
        series = self._new_series(X)
        if isinstance(self._model, AlignedModel):
            raise ValueError("The model was fitted with similarity='aligned'. Fit it again.")
        with on_devices(self.devices):
            return place(self._model, series).membership

    def _coordinates(self, series: Series) -> np.ndarray:
        """Eq. 12 gives series no coordinates, so their similarities to each other stand in."""
        if isinstance(self._model, AlignedModel):
            return similarities_among(series, self._model.max_error, self._model.members.shape[1])
        return encode_series(self._model.encoder, series).points

    def _fit_profile(self, series: Series, examples: Any) -> np.ndarray:
        published = {"max_error": None, "threshold": None}
        remedy = "use SDCTS.as_published(); resolution makes these clusters finer or coarser"
        refuse_unused(self, published, "similarity='profile'", remedy)
        resolution = check_number("resolution", self.resolution, above=True)
        n_clusters = None
        if self.n_clusters is not None:
            n_clusters = check_count("n_clusters", self.n_clusters)
            check_enough_series(n_clusters, series)
            refuse_unused(self, {"resolution": 1.0}, "n_clusters", "leave n_clusters out")
        classes = check_examples(examples, series, n_clusters)
        landmarks = checked_landmarks(self, series, n_clusters)
        model, placement = fit_profile_clusters(landmarks, n_clusters, resolution, classes)
        self._model = model
        self.labels_, self.membership_ = placement
        return model.extents.medoids

    def _fit_aligned(self, series: Series, examples: Any) -> np.ndarray:
        if examples is not None:
            raise ValueError("examples need similarity='profile', the default.")
        unused = {"n_clusters": None, "resolution": 1.0, **PROFILE_DEFAULTS}
        context = "similarity='aligned', where threshold decides the number of clusters"
        refuse_unused(self, unused, context, "use similarity='profile'")
        max_error = check_number(
            "max_error", MAX_ERROR if self.max_error is None else self.max_error
        )
        threshold = check_number(
            "threshold", THRESHOLD if self.threshold is None else self.threshold
        )
        self._model = model = fit_aligned(series, max_error, threshold, Stages())
        self.labels_ = model.labels.copy()
        self.__dict__.pop("membership_", None)
        return model.medoids.copy()
