"""What a user would write where no library offers the call."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.preprocessing import minmax_scale

from benchmarks import minirocket, numba_shapes
from jaxts.estimators.profile import SAMPLE

MAX_ERROR = 0.075
ALGORITHMS = "lloyd", "elkan"


class SampledFeatures(minirocket.Features):
    """Fitted on as many series as a `ShapeProfile` is."""

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        return super().fit(X[np.random.default_rng(0).permutation(len(X))[:SAMPLE]])


class LinkedShapes(BaseEstimator):
    """Average linkage on eq. 12, which like SDCTS compares all pairs and needs no k."""

    def fit(self, X: np.ndarray) -> Self:
        self.outlines_ = numba_shapes.outlines(minmax_scale(X, axis=1), MAX_ERROR)
        linkage = AgglomerativeClustering(
            None, metric="precomputed", linkage="average", distance_threshold=0.225
        )
        self.labels_ = linkage.fit_predict(numba_shapes.triangle(*self.outlines_))
        self.members_ = np.eye(linkage.n_clusters_, dtype=X.dtype)[self.labels_]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        outlines = numba_shapes.outlines(minmax_scale(X, axis=1), MAX_ERROR)
        return (numba_shapes.rectangle(*outlines, *self.outlines_) @ self.members_).argmin(axis=1)


def validity_index(X: np.ndarray, labels: np.ndarray) -> float:
    matrix = numba_shapes.shape_similarity(minmax_scale(X, axis=1), MAX_ERROR)
    members = np.eye(labels.max() + 1, dtype=X.dtype)[labels]
    sums = np.where(members, matrix @ members, np.inf)
    between = matrix[np.ix_(*[sums.argmin(axis=0)] * 2)]
    return sums.min(axis=0).sum() / len(X) / between[np.triu_indices(len(between), 1)].min()


def reconstruct(X: np.ndarray, mask: np.ndarray) -> np.ndarray:
    steps = np.arange(X.shape[1])
    return np.array([np.interp(steps, steps[at], x[at]) for x, at in zip(X, mask, strict=True)])


def track(slices: list[np.ndarray], k: int, algorithm: str) -> KMeans:
    """The best of ten starts on the first slice, and each later one from the centres before."""
    model = KMeans(k, n_init=10, random_state=0, algorithm=algorithm).fit(slices[0])
    for points in slices[1:]:
        model = follow(model, points)
    return model


def follow(model: KMeans, points: np.ndarray) -> KMeans:
    return KMeans(
        model.n_clusters, init=model.cluster_centers_, n_init=1, tol=0, algorithm=model.algorithm
    ).fit(points)
