"""k-medoids: clusters whose centres are real series."""

from typing import Any, Self

import numpy as np

from jaxts.backend.devices import Devices, on_devices
from jaxts.backend.stages import Stages
from jaxts.cluster.medoids import swap_medoids
from jaxts.cluster.starts import INITS, seed_rows
from jaxts.estimators.checks import check_enough_series, warn_if_too_few
from jaxts.estimators.matrix_base import MAX_SAMPLES, MatrixClusterer, Sample
from jaxts.series.points import as_weights
from jaxts.settings import RandomState, check_choice, check_count, check_seed


class KMedoids(MatrixClusterer):
    """Choose the series that leave the least summed distance to the nearest of them (FasterPAM).

    Parameters
    ----------
    n_clusters : int
    metric : "dtw", "soft-dtw", "msm", "sbd", "euclidean", "outline", "profile" or "precomputed"
        Soft-DTW is taken as the root of its divergence, which is 0 from a series to itself.
        "outline" and "profile" are `SDCTS`'s. With "precomputed", `X` holds the distances to
        the fitted series.
    window, gamma, c : number or None
        The metric's settings, as in `pairwise_distances`.
    scaling : "auto", "series", "dataset" or None
        As in `SDCTS`. None leaves the values as they are.
    init : "k-means++", "random" or positions in `X`
    n_init : int
        Runs from different seeds. The one with the least inertia is kept.
    max_iter : int
        The most passes over the candidates for a swap.
    max_samples : int or None
        The most series to find the medoids among. The others join the nearest medoid.
    devices, channel_axis, random_state
        As in `SDCTS`.

    Attributes
    ----------
    labels_, outlier_score_ : (series,) arrays
        Each series' nearest medoid, and its distance.
    medoid_indices_ : (cluster,) array
    cluster_centers_ : (cluster, time) or (cluster, time, channel) array
        The medoids, in the user's units.
    inertia_ : float
        The weighted sum of the distances.
    n_clusters_, n_iter_ : int

    Examples
    --------
    >>> distances = [[0, 1, 2, 9], [1, 0, 1, 9], [2, 1, 0, 9], [9, 9, 9, 0]]
    >>> KMedoids(2, "precomputed", init=[0, 3]).fit(distances).medoid_indices_.tolist()
    [1, 3]
    """

    def __init__(
        self,
        n_clusters: int = 3,
        metric: str = "dtw",
        window: float | None = None,
        *,
        gamma: float | None = None,
        c: float | None = None,
        scaling: str | None = "auto",
        init: Any = "k-means++",
        n_init: int = 3,
        max_iter: int = 50,
        max_samples: int | None = MAX_SAMPLES,
        devices: Devices = None,
        channel_axis: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.window = window
        self.gamma = gamma
        self.c = c
        self.scaling = scaling
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.max_samples = max_samples
        self.devices = devices
        self.channel_axis = channel_axis
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the series of `X`. `y` is ignored."""
        return self._fit(X, Stages(), sample_weight)

    def _fit(self, X: Any, stages: Stages, sample_weight: Any = None) -> Self:
        n_clusters = check_count("n_clusters", self.n_clusters)
        max_iter = check_count("max_iter", self.max_iter)
        n_init = check_count("n_init", self.n_init)
        series = self._training_series(X)
        check_enough_series(n_clusters, series)
        weights = as_weights(sample_weight, len(series))
        given = self._given_rows(n_clusters, len(series))
        rows = np.union1d(self._sample_rows(np.flatnonzero(weights), n_clusters), given)
        with on_devices(self.devices):
            sample = self._sample(series, rows, stages)
            starts = [np.searchsorted(rows, given)]
            if not len(given):
                starts = self._seeded(sample, weights[rows], n_clusters, n_init)
            runs = (swap_medoids(sample.matrix, weights[rows], start, max_iter) for start in starts)
            best = min(runs, key=lambda run: run.inertia)
            labels, distances = sample.members.take(best.rows).nearest(series)
        used, labels = np.unique(labels, return_inverse=True)
        warn_if_too_few(len(used), n_clusters)
        self._model = sample.members.take(best.rows[used])
        self.labels_, self.outlier_score_ = labels, distances
        self.inertia_, self.n_iter_ = float(distances @ weights), best.n_iter
        self._remember_medoids(series, rows[best.rows[used]])
        return self

    def _given_rows(self, n_clusters: int, n_series: int) -> np.ndarray:
        if isinstance(self.init, str | None):
            check_choice("init", self.init, INITS)
            return np.zeros(0, int)
        rows = np.asarray(self.init)
        valid = rows.dtype.kind in "iu" and rows.shape == (n_clusters,)
        if not valid or len(np.intersect1d(rows, np.arange(n_series))) < n_clusters:
            raise ValueError(
                f"init must be 'k-means++', 'random', or {n_clusters} different positions in X."
            )
        return rows.astype(int)

    def _seeded(
        self, sample: Sample, weights: np.ndarray, n_clusters: int, n_init: int
    ) -> list[np.ndarray]:
        return [
            seed_rows(lambda rows: sample.matrix[rows], weights, n_clusters, self.init, rng)
            for rng in np.random.default_rng(check_seed(self.random_state)).spawn(n_init)
        ]
