"""SDCTS: clusters of like shapes, with no preset number of them."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from jaxts.backend.devices import Devices, on_devices
from jaxts.backend.stages import Stages
from jaxts.cluster.metric_graph import cluster_by_metric
from jaxts.cluster.placement import Model
from jaxts.cluster.sequential import (
    MAX_ERROR,
    THRESHOLD,
    AlignedModel,
    fit_aligned,
    predict_aligned,
    similarities_among,
)
from jaxts.cluster.shapes import Search, cluster_as_shown, cluster_shapes
from jaxts.distances.names import METRICS, as_metric, refuse_settings
from jaxts.distances.space import fit_space
from jaxts.estimators.checks import (
    PROFILE_DEFAULTS,
    check_enough_series,
    check_examples,
    checked_landmarks,
    refuse_unused,
)
from jaxts.estimators.placed import PlacingClusterer
from jaxts.series.canonical import Series
from jaxts.series.landmarks import N_LANDMARKS
from jaxts.settings import RandomState, check_choice, check_count, check_number

SIMILARITIES = ["auto", "outline", "profile", "aligned", *METRICS]
NO_EXAMPLES = "examples need similarity='profile', 'outline' or 'auto', the default."


def _gives_scores(estimator: "SDCTS") -> bool:
    if estimator.similarity == "aligned":
        raise AttributeError("similarity='aligned' gives no scores. Use the default similarity.")
    return True


class SDCTS(PlacingClusterer):
    """Cluster series by shape in three stages: reduce, compare, assign.

    Parameters
    ----------
    n_clusters : int or None
        The number of clusters, if it is known.
    similarity : "auto", "outline", "profile", "aligned", or a metric such as "dtw"
        "outline" compares when series are high and low. "profile" compares their `ShapeProfile`:
        texture and local patterns, wherever they lie. "auto" chooses between the two from the
        data. "aligned" is the paper's eq. 12. The metrics are those of `pairwise_distances`.
    resolution : float
        Without `n_clusters`: 2 asks for twice the clusters that the data suggests, 0.5 for half.
    align : "auto", "time", "stretch" or "keep"
        How series get common steps. "time" lines them up by their dates, or else their positions,
        and compares them where they overlap. "stretch" resamples each to one length. "keep" takes
        a stretch of one length from each, around its event if it has one.
    scaling : "auto", "series" or "dataset"
        "series" standardises each channel of each series, so only shape counts. "dataset"
        standardises each channel over all series, so level and amplitude count too. "auto" is
        "series" for one channel and both ways for several.
    n_landmarks : int or None
        The most series to find the clusters among. Others are placed as `predict` places them.
        None uses all, in time that grows with the square of their number.
    window : int, float or None
        With "dtw", "soft-dtw" or "msm": see `pairwise_distances`.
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
        Without examples, and but for "aligned", cluster 0 is the largest.
    membership_, outlier_score_ : (series,) arrays
        See `membership` and `outlier_score`. "aligned" has neither.
    similarity_, align_ : str
        What was used.
    explanation_ : str
        A sentence that says so, and why.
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

    _model: Model | AlignedModel

    def __init__(
        self,
        n_clusters: int | None = None,
        similarity: str = "auto",
        *,
        resolution: float = 1.0,
        align: str = "auto",
        scaling: str = "auto",
        n_landmarks: int | None = N_LANDMARKS,
        window: float | None = None,
        max_error: float | None = None,
        threshold: float | None = None,
        devices: Devices = None,
        channel_axis: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.similarity = similarity
        self.resolution = resolution
        self.align = align
        self.scaling = scaling
        self.n_landmarks = n_landmarks
        self.window = window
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

        `examples` steers the clusters: a dict or pandas Series from some ids (or else rows) to
        labels, or one whole number for each series, with -1 for unknown. The labels, in rising
        order, become clusters 0, 1 and so on.
        """
        return self._fit(X, Stages(), examples=examples)

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each series of `X`. The clusters do not change."""
        if not isinstance(getattr(self, "_model", None), AlignedModel):
            return super().predict(X)
        with on_devices(self.devices):
            return predict_aligned(self._model, self._new_series(X))  # type: ignore[arg-type]

    membership = available_if(_gives_scores)(PlacingClusterer.membership)
    outlier_score = available_if(_gives_scores)(PlacingClusterer.outlier_score)

    def _coordinates(self, series: Series) -> np.ndarray:
        """Eq. 12 gives series no coordinates, so their similarities to each other stand in."""
        if isinstance(self._model, AlignedModel):
            return similarities_among(series, self._model.max_error, self._model.members.shape[1])
        return super()._coordinates(series)

    def _fit(self, X: Any, stages: Stages, examples: Any = None) -> Self:
        check_choice("similarity", self.similarity, SIMILARITIES)
        if self.similarity not in METRICS:
            refuse_settings(self.similarity, {"window": self.window})
        series = self._training_series(X)
        with on_devices(self.devices):
            fit = self._fit_aligned if self.similarity == "aligned" else self._fit_shapes
            fit(series, stages, examples)
        return self

    def _fit_shapes(self, series: Series, stages: Stages, examples: Any) -> None:
        published = {"max_error": None, "threshold": None}
        remedy = "use SDCTS.as_published(); resolution makes these clusters finer or coarser"
        refuse_unused(self, published, f"similarity={self.similarity!r}", remedy)
        resolution = check_number("resolution", self.resolution, above=True)
        n_clusters = None
        if self.n_clusters is not None:
            n_clusters = check_count("n_clusters", self.n_clusters)
            check_enough_series(n_clusters, series)
            refuse_unused(self, {"resolution": 1.0}, "n_clusters", "leave n_clusters out")
        classes = check_examples(examples, series, n_clusters)
        search = Search(self.similarity, n_clusters, resolution)
        if self.similarity in METRICS:
            self._fit_metric(series, search, classes, stages)
            return
        landmarks = checked_landmarks(self, series, n_clusters, stages)
        if classes is None:
            fit, similarity, reason = cluster_shapes(landmarks, search, stages)
        else:
            fit, similarity, reason = cluster_as_shown(landmarks, search, classes)
        self._adopt(fit, series, similarity, reason)

    def _fit_metric(self, series: Series, search: Search, classes: Any, stages: Stages) -> None:
        if classes is not None:
            raise ValueError(NO_EXAMPLES)
        context = f"similarity={self.similarity!r}, which aligns each pair of series"
        refuse_unused(self, {"align": "auto"}, context, "use similarity='auto'")
        space = fit_space(series, self.scaling, as_metric(self.similarity, self.window), True)
        # Only whole series can be told to be identical.
        landmarks = checked_landmarks(self, series, search.n_clusters, stages, align="stretch")
        fit = cluster_by_metric(landmarks, space, search, stages)
        self._adopt(fit, series, self.similarity, "it was asked for")

    def _fit_aligned(self, series: Series, stages: Stages, examples: Any) -> None:
        if examples is not None:
            raise ValueError(NO_EXAMPLES)
        unused = {"n_clusters": None, "resolution": 1.0, **PROFILE_DEFAULTS}
        context = "similarity='aligned', where threshold decides the number of clusters"
        refuse_unused(self, unused, context, "use similarity='auto'")
        max_error = (
            MAX_ERROR if self.max_error is None else check_number("max_error", self.max_error)
        )
        threshold = (
            THRESHOLD if self.threshold is None else check_number("threshold", self.threshold)
        )
        self._model = model = fit_aligned(series, max_error, threshold, stages)
        self.labels_ = model.labels.copy()
        for name in ("membership_", "outlier_score_"):
            self.__dict__.pop(name, None)
        self._describe(series, model.medoids.copy(), "aligned", "stretch", "it was asked for")
