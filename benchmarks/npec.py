"""NPEC as published, beside the same pipeline in scikit-learn and SciPy."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import sklearn
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment
from scipy.special import xlogy
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.utils import check_array

import jaxts
from benchmarks.harness import agreement, race, result_header
from benchmarks.points import face_all

MEMBERS = 100


class NPE(TransformerMixin, BaseEstimator):
    def fit(self, X: np.ndarray, y: None = None) -> Self:
        pca = PCA(0.99, svd_solver="covariance_eigh")
        points = pca.fit_transform(X)
        near = NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)
        offsets = points[:, None] - points[near]
        gram = offsets @ offsets.transpose(0, 2, 1)
        gram += 1e-3 * np.einsum("nii->n", gram)[:, None, None] * np.eye(10, dtype=X.dtype)
        weights = np.linalg.solve(gram, np.ones(10, X.dtype))
        residuals = np.einsum("nk,nkf->nf", weights / weights.sum(axis=1, keepdims=True), offsets)
        axes = eigh(residuals.T @ residuals, points.T @ points)[1][:, :30]
        self.mean_, self.axes_ = (
            pca.mean_,
            pca.components_.T @ (axes / np.linalg.norm(axes, axis=0)),
        )
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (check_array(X) - self.mean_) @ self.axes_


class Vote(ClusterMixin, BaseEstimator):
    def __init__(self, k: int) -> None:
        self.k = k

    def fit(self, points: np.ndarray, y: None = None) -> Self:
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            self.runs_ = [
                KMeans(self.k, init="random", n_init=1, tol=0, random_state=seed).fit(points)
                for seed in range(MEMBERS)
            ]
        members = np.array([run.labels_ for run in self.runs_])
        phi = np.zeros((MEMBERS, MEMBERS))
        for m in range(1, MEMBERS):
            joint = tables(members[m], members[:m], self.k) / len(points)
            independent = joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)
            phi[m, :m] = xlogy(joint, joint / independent).sum(axis=(1, 2))
        self.beta_ = (phi + phi.T).sum(axis=1)
        overlaps = tables(members[self.beta_.argmax()], members, self.k)
        self.aligned_ = [linear_sum_assignment(-overlap)[1] for overlap in overlaps]
        self.labels_ = self._tally(members)
        return self

    def predict(self, points: np.ndarray) -> np.ndarray:
        with sklearn.config_context(assume_finite=True):
            return self._tally([run.predict(points) for run in self.runs_])

    def _tally(self, members: Sequence[np.ndarray]) -> np.ndarray:
        votes = np.zeros((len(members[0]), self.k))
        for labels, aligned, weight in zip(members, self.aligned_, 1 / self.beta_, strict=True):
            votes[np.arange(len(labels)), aligned[labels]] += weight
        return votes.argmax(axis=1)


def tables(labels: np.ndarray, others: np.ndarray, k: int) -> np.ndarray:
    cells = others * k + labels + np.arange(len(others))[:, None] * k * k
    return np.bincount(cells.ravel(), minlength=len(others) * k * k).reshape(-1, k, k)


def run(data: Path | None) -> Iterator[str]:
    name, X, classes = face_all(data)
    X, k = X.astype(np.float32), len(set(classes))
    yield result_header("ARI")
    yield race(
        f"{name}, k = {k}",
        partial(jaxts.NPEC.as_published(k, n_members=MEMBERS).fit_predict, X),
        {"scikit-learn": partial(make_pipeline(NPE(), Vote(k)).fit_predict, X)},
        partial(agreement, classes),
    )
