"""The best peer of the default SDCTS: MiniRocket's features, their main components, and k-means."""

from typing import Self

import numpy as np
from joblib import cpu_count
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


class Features(TransformerMixin, BaseEstimator):
    """500 features, standardised, along the principal components that hold over 1% each."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: np.ndarray, y: None = None) -> np.ndarray:
        from aeon.transformations.collection.convolution_based import MiniRocket

        rocket = MiniRocket(500, n_jobs=cpu_count(), random_state=self.seed)
        self.steps_ = make_pipeline(rocket, StandardScaler(), PCA(svd_solver="covariance_eigh"))
        return self._leading(self.steps_.fit_transform(X))

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self._leading(self.steps_.transform(X))

    def _leading(self, points: np.ndarray) -> np.ndarray:
        return points[:, self.steps_[-1].explained_variance_ratio_ > 0.01]


def kmeans(n_clusters: int, seed: int = 0) -> Pipeline:
    return make_pipeline(Features(seed), KMeans(n_clusters, n_init=10, random_state=seed))
