"""Agglomerative clustering: one tree, to be cut into any number of clusters."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from jaxts.backend.devices import Devices, on_devices
from jaxts.backend.stages import Stages
from jaxts.cluster.distance_sums import central_members
from jaxts.cluster.hierarchy import (
    LINKAGES,
    best_cut,
    count_branches,
    cut_tree,
    grow_tree,
)
from jaxts.estimators.checks import check_enough_series, refuse_unused, warn_if_too_few
from jaxts.estimators.matrix_base import MAX_SAMPLES, MatrixClusterer, Sample
from jaxts.estimators.metric_base import Members
from jaxts.series.canonical import Series
from jaxts.settings import RandomState, check_choice, check_count, check_number


class Placement(NamedTuple):
    """Where the fitted series lie in the tree."""

    leaves: np.ndarray
    """Each one's own leaf, or the nearest if it is not in the sample."""


class Hierarchical(MatrixClusterer):
    """Merge the two nearest clusters until one is left, and cut the tree.

    Parameters
    ----------
    n_clusters : int or None
        With neither this nor `distance_threshold`, the cut into at most 30 clusters that has the
        highest silhouette.
    metric : "dtw", "soft-dtw", "msm", "sbd", "euclidean", "outline", "profile" or "precomputed"
        As in `KMedoids`.
    linkage : "ward", "average", "complete", "single" or "weighted"
        SciPy's rule for the distance between clusters.
    distance_threshold : float or None
        The height at which to cut.
    window, gamma, c : number or None
        The metric's settings, as in `pairwise_distances`.
    scaling : "auto", "series", "dataset" or None
        As in `SDCTS`. None leaves the values as they are.
    max_samples : int or None
        The most leaves. Other series, like new ones, join the cluster of the nearest leaf.
    devices, channel_axis, random_state
        As in `SDCTS`.

    Attributes
    ----------
    labels_, outlier_score_ : (series,) arrays
        Cluster 0 has the most leaves. The score is the distance to the nearest medoid.
    linkage_ : (leaves - 1, 4) array
        The tree, as `scipy.cluster.hierarchy` takes it.
    sample_indices_ : (leaf,) array
        The position in `X` of each leaf.
    medoid_indices_ : (cluster,) array
    cluster_centers_ : (cluster, time) or (cluster, time, channel) array
        The medoids, in the user's units.
    n_clusters_ : int

    Examples
    --------
    >>> distances = [[0, 1, 3, 9], [1, 0, 3, 9], [3, 3, 0, 9], [9, 9, 9, 0]]
    >>> model = Hierarchical(2, "precomputed").fit(distances)
    >>> model.labels_.tolist(), model.cut(3).tolist()
    ([0, 0, 0, 1], [0, 0, 1, 2])
    """

    _placement: Placement

    def __init__(
        self,
        n_clusters: int | None = None,
        metric: str = "dtw",
        linkage: str = "ward",
        *,
        distance_threshold: float | None = None,
        window: float | None = None,
        gamma: float | None = None,
        c: float | None = None,
        scaling: str | None = "auto",
        max_samples: int | None = MAX_SAMPLES,
        devices: Devices = None,
        channel_axis: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.window = window
        self.gamma = gamma
        self.c = c
        self.scaling = scaling
        self.max_samples = max_samples
        self.devices = devices
        self.channel_axis = channel_axis
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Grow the tree over the series of `X`, and cut it. `y` is ignored."""
        return self._fit(X, Stages())

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each series' nearest leaf. The clusters do not change."""
        leaves = super().predict(X)
        return self.labels_[self.sample_indices_[leaves]]

    def cut(self, n_clusters: int, X: Any = None) -> np.ndarray:
        """The labels of the fitted series, or of `X`, in another cut. The model does not change."""
        check_is_fitted(self)
        if check_count("n_clusters", n_clusters) > len(self.sample_indices_):
            raise ValueError(
                f"n_clusters={n_clusters} is more than the tree's {len(self.sample_indices_)} "
                "leaves. Ask for fewer."
            )
        leaves = self._placement.leaves if X is None else super().predict(X)
        return cut_tree(self.linkage_, n_clusters)[leaves]

    def _fit(self, X: Any, stages: Stages) -> Self:
        check_choice("linkage", self.linkage, LINKAGES)
        series = self._training_series(X)
        if self.n_clusters is not None:
            check_enough_series(check_count("n_clusters", self.n_clusters), series)
            refuse_unused(self, {"distance_threshold": None}, "n_clusters", "leave n_clusters out")
        elif self.distance_threshold is not None:
            check_number("distance_threshold", self.distance_threshold)
        rows = self._sample_rows(np.arange(len(series)), self.n_clusters or 1)
        with on_devices(self.devices):
            sample = self._sample(series, rows, stages)
            key = *sample.key, self.linkage
            tree = stages.once("tree", key, lambda: grow_tree(sample.matrix, self.linkage))
            leaves = stages.once("leaves", sample.key, lambda: _place(sample, series))
            labels = cut_tree(tree, self._count_clusters(tree, sample.matrix))
            medoids = central_members(sample.matrix, labels)
            self.outlier_score_ = sample.members.take(medoids).nearest(series)[1]
        self._model, self._placement = sample.members, Placement(leaves)
        self.labels_, self.linkage_, self.sample_indices_ = labels[leaves], tree.copy(), rows
        self._remember_medoids(series, rows[medoids])
        return self

    def _count_clusters(self, tree: np.ndarray, matrix: np.ndarray) -> int:
        if self.distance_threshold is not None:
            return count_branches(tree, self.distance_threshold)
        if self.n_clusters is None:
            return best_cut(tree, matrix)
        warn_if_too_few(n_distinct := count_branches(tree, 0), self.n_clusters)
        return min(self.n_clusters, n_distinct)

    def _centres(self) -> Members:
        return self._model.take(np.searchsorted(self.sample_indices_, self.medoid_indices_))


def _place(sample: Sample, series: Series) -> np.ndarray:
    leaves = np.searchsorted(sample.rows, np.arange(len(series)))
    if len(others := np.setdiff1d(np.arange(len(series)), sample.rows)):
        leaves[others] = sample.members.nearest(series.take(others))[0]
    return leaves
