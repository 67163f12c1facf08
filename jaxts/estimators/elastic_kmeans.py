"""k-means under an elastic distance, and k-Shape."""

from typing import Any, Self

import numpy as np

from jaxts.backend.devices import Devices, on_devices
from jaxts.backend.stages import Stages
from jaxts.cluster.metric_kmeans import Limits, Partition, best_of, lloyd, seed_centres, swap_centre
from jaxts.cluster.starts import INITS
from jaxts.distances.barycenters import as_centres, centre_batch
from jaxts.distances.batch import Batch
from jaxts.distances.space import References, Space
from jaxts.estimators.checks import check_enough_series, warn_if_too_few
from jaxts.estimators.metric_base import MetricClusterer
from jaxts.series.inputs import as_series
from jaxts.series.points import as_weights
from jaxts.settings import RandomState, check_choice, check_count, check_number, check_seed


class _BarycentreClusterer(MetricClusterer):
    """Lloyd's iteration, in the space that a subclass chooses."""

    init: Any

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the series of `X`. `y` is ignored."""
        return self._fit(X, Stages(), sample_weight)

    def _fit(self, X: Any, stages: Stages, sample_weight: Any = None) -> Self:
        n_clusters = check_count("n_clusters", self.n_clusters)
        limits = Limits(
            check_count("max_iter", self.max_iter),
            check_count("max_iter_barycenter", self.max_iter_barycenter),
            check_number("tol", self.tol),
        )
        series = self._training_series(X)
        check_enough_series(n_clusters, series)
        weights = as_weights(sample_weight, len(series))
        space = self._fit_space(series)
        batch = space.batch(series)
        with on_devices(self.devices):
            best = self._search(space, batch, weights, limits)
        used, labels = np.unique(best.labels, return_inverse=True)
        warn_if_too_few(len(used), n_clusters)
        centres = space.in_users_units(best.centres[used])
        self._model = References(space, centre_batch(best.centres[used], batch))
        self.cluster_centers_ = centres if series.has_channel_axis else centres[:, :, 0]
        self.labels_, self.outlier_score_, self.n_clusters_ = labels, best.distances, len(used)
        self.inertia_, self.n_iter_ = float(best.inertia), best.n_iter
        self._remember_input(series)
        return self

    def _search(self, space: Space, batch: Batch, weights: np.ndarray, limits: Limits) -> Partition:
        n_init, n_swaps = (
            check_count("n_init", self.n_init),
            check_count("n_swaps", self.n_swaps, 0),
        )
        data, rng = (
            (space.metric, batch, weights),
            np.random.default_rng(check_seed(self.random_state)),
        )
        if not isinstance(self.init, str):
            return lloyd(*data, self._given_centres(space, batch), limits)
        check_choice("init", self.init, INITS)
        shape = self.n_clusters, space.centre_length
        starts = (seed_centres(*data, shape, self.init, own) for own in rng.spawn(n_init))
        best = best_of(lloyd(*data, start, limits) for start in starts)
        for _ in range(n_swaps):
            if left := limits.max_iter - best.n_iter:
                start = swap_centre(*data, best.centres, rng)
                run = lloyd(*data, start, limits._replace(max_iter=left))
                best = best_of([best, run])._replace(n_iter=best.n_iter + run.n_iter)
        return best

    def _given_centres(self, space: Space, batch: Batch) -> np.ndarray:
        given = as_series(
            self.init, channel_axis=self.channel_axis, n_channels=batch.values.shape[2], name="init"
        )
        if len(given) != self.n_clusters:
            raise ValueError(
                f"init holds {len(given)} series; give one for each of {self.n_clusters} clusters."
            )
        start = space.batch(given)
        return as_centres(start, int(start.lengths.max()))


class TimeSeriesKMeans(_BarycentreClusterer):
    """k-means for series, whose centres are barycentres under the metric.

    Parameters
    ----------
    n_clusters : int
    metric : "dtw", "soft-dtw", "msm", "sbd" or "euclidean"
    window, gamma, c : number or None
        The metric's settings, as in `pairwise_distances`.
    scaling : "auto", "series", "dataset" or None
        As in `SDCTS`. None leaves the values as they are.
    init : "k-means++", "random" or series
        Series that are given, one for each cluster, are scaled as `X` is.
    n_init : int
        Runs from different seeds. The one with the least inertia is kept.
    n_swaps : int
        Further runs from the best so far, each with one centre swapped for a series. They are
        shorter than restarts. Given centres get neither.
    max_iter : int
        The most iterations of a run and its swaps together.
    max_iter_barycenter : int
        The steps that the centres take in each iteration.
    tol : float
        A run ends when an iteration lowers the inertia by less than this share.
    devices, channel_axis, random_state
        As in `SDCTS`.

    Attributes
    ----------
    labels_, outlier_score_ : (series,) arrays
        Each series' nearest centre, and its distance.
    cluster_centers_ : (cluster, time) or (cluster, time, channel) array
        Of the median length. In the user's units, unless each series is standardised on its own.
    inertia_ : float
        The weighted sum of the squared distances; for soft-DTW, of its values.
    n_clusters_, n_iter_ : int

    Examples
    --------
    >>> X = [[0, 1, 0, 0, 0], [0, 0, 0, 1, 0], [1, 0, 1, 1], [1, 1, 1, 0, 1]]
    >>> TimeSeriesKMeans(2, init=X[::2]).fit_predict(X).tolist()
    [0, 0, 1, 1]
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
        n_init: int = 1,
        n_swaps: int = 2,
        max_iter: int = 50,
        max_iter_barycenter: int = 3,
        tol: float = 1e-3,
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
        self.n_swaps = n_swaps
        self.max_iter = max_iter
        self.max_iter_barycenter = max_iter_barycenter
        self.tol = tol
        self.devices = devices
        self.channel_axis = channel_axis
        self.random_state = random_state


class KShape(_BarycentreClusterer):
    """k-Shape (Paparrizos and Gravano 2015): k-means that ignores shifts in time.

    It is `TimeSeriesKMeans(metric="sbd")`, with the same parameters and attributes. By default
    every channel of every series is standardised, as in the paper.
    """

    metric = "sbd"
    window = gamma = c = None

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        scaling: str | None = "series",
        init: Any = "k-means++",
        n_init: int = 1,
        n_swaps: int = 3,
        max_iter: int = 100,
        max_iter_barycenter: int = 2,
        tol: float = 1e-3,
        devices: Devices = None,
        channel_axis: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.scaling = scaling
        self.init = init
        self.n_init = n_init
        self.n_swaps = n_swaps
        self.max_iter = max_iter
        self.max_iter_barycenter = max_iter_barycenter
        self.tol = tol
        self.devices = devices
        self.channel_axis = channel_axis
        self.random_state = random_state
