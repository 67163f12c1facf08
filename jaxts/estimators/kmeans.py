"""k-means as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from jaxts.backend.devices import Devices, failing_together, of_every_host, on_devices
from jaxts.backend.stages import Stages
from jaxts.cluster.kmeans.points import fit_points, point_errors
from jaxts.estimators.centroids import CentroidClusterer, check_enough_points
from jaxts.series.coordinates import Frame
from jaxts.series.points import as_points, as_table, as_weights, ids_of
from jaxts.settings import RandomState, check_count, check_number


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CentroidClusterer):
    """Lloyd's k-means. On large data it skips the points whose label cannot have changed.

    Parameters
    ----------
    n_clusters : int
    init : "k-means++", "random" or array (n_clusters, features)
        Greedy k-means++, distinct random points, or the starting centres.
    n_init : int or "auto"
        Runs from different starts, of which the one of least inertia is kept. "auto" is 10 for
        "random" and otherwise 1. An array is always one run.
    max_iter : int
        Iterations after which a run stops, with a warning if it is the one kept.
    tol : float
        A run also stops once the centres' squared moves sum to this share of the features' mean
        variance. With 0 it goes on until no label changes.
    random_state : int, RandomState or None
    devices : None, "all", int, list of JAX devices or Mesh
        Split the points over these devices. On several hosts, each passes only its own points.

    Attributes
    ----------
    cluster_centers_ : array (n_clusters, features), in the units of the input
    labels_ : array (points,), equal to `predict(X)`
    inertia_ : float, the weighted sum of squared distances to the nearest centre
    n_iter_ : int
    converged_ : bool
    ids_ : array (points,) or None, the ids that the input carried

    Examples
    --------
    >>> model = KMeans(2, init=[[0], [1]]).fit([[0], [1], [8], [9]])
    >>> model.labels_.tolist(), model.cluster_centers_.round(3).tolist()
    ([0, 0, 1, 1], [[0.5], [8.5]])
    """

    _frame: Frame

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 3e-5,
        random_state: RandomState = 0,
        devices: Devices = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.devices = devices

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. An array (series, time, channel) is flattened."""
        return self._fit(X, Stages(), sample_weight)

    def _fit(self, X: Any, stages: Stages, sample_weight: Any = None) -> Self:
        with on_devices(self.devices):
            with failing_together():
                points = as_points(X := as_table(X))
                weights = None if sample_weight is None else as_weights(sample_weight, len(points))
            k = check_count("n_clusters", self.n_clusters)
            init = self._checked_init(k, points.shape[1])
            usual_runs = 10 if isinstance(init, str) and init == "random" else 1
            settings = {
                "n_init": check_count(
                    "n_init", usual_runs if self.n_init == "auto" else self.n_init
                ),
                "max_iter": check_count("max_iter", self.max_iter),
                "tol": check_number("tol", self.tol),
                "seed": self._seed(),
            }
            check_enough_points(len(points), k)
            frame, best = fit_points(points, weights, stages, n_clusters=k, init=init, **settings)
            sizes = of_every_host(np.bincount(best.labels, weights, k)).sum(axis=0)
        self._report(sizes, best.converged)
        self._remember_features(X, points)
        self._frame, self.ids_ = frame, ids_of(X)
        self.cluster_centers_, self.labels_, self.inertia_, self.n_iter_, self.converged_ = best
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The distance from each point to each centre."""
        return self._distances(self._new_points(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X`, so that higher is better."""
        points = self._new_points(X)
        errors = point_errors(self._frame, points, self.cluster_centers_)
        return -float(errors @ as_weights(sample_weight, len(points)))

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
