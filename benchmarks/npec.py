"""NPEC as published, beside the same pipeline in scikit-learn and SciPy."""

from functools import partial
from pathlib import Path

import numpy as np
import sklearn
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment
from scipy.special import xlogy
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

import jaxts
from benchmarks.harness import heading, load_ucr, race
from jaxts.datasets import control_charts

MEMBERS = 100


def embed(X: np.ndarray) -> np.ndarray:
    points = PCA(0.99, svd_solver="covariance_eigh").fit_transform(X)
    near = NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)
    offsets = points[:, None] - points[near]
    gram = offsets @ offsets.transpose(0, 2, 1)
    gram += 1e-3 * np.einsum("nii->n", gram)[:, None, None] * np.eye(10, dtype=X.dtype)
    weights = np.linalg.solve(gram, np.ones(10, X.dtype))
    residuals = np.einsum("nk,nkf->nf", weights / weights.sum(axis=1, keepdims=True), offsets)
    axes = eigh(residuals.T @ residuals, points.T @ points)[1][:, :30]
    return points @ (axes / np.linalg.norm(axes, axis=0))


def tables(labels: np.ndarray, others: np.ndarray, k: int) -> np.ndarray:
    cells = others * k + labels + np.arange(len(others))[:, None] * k * k
    return np.bincount(cells.ravel(), minlength=len(others) * k * k).reshape(-1, k, k)


def npec(X: np.ndarray, k: int) -> np.ndarray:
    points = embed(X)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        runs = (KMeans(k, init="random", n_init=1, tol=0, random_state=s) for s in range(MEMBERS))
        members = np.array([run.fit(points).labels_ for run in runs])
    phi = np.zeros((MEMBERS, MEMBERS))
    for m in range(1, MEMBERS):
        joint = tables(members[m], members[:m], k) / len(X)
        independent = joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)
        phi[m, :m] = xlogy(joint, joint / independent).sum(axis=(1, 2))
    beta = (phi + phi.T).sum(axis=1)
    votes = np.zeros((len(X), k))
    overlaps = tables(members[beta.argmax()], members, k)
    for labels, overlap, weight in zip(members, overlaps, 1 / beta, strict=True):
        votes[np.arange(len(X)), linear_sum_assignment(-overlap)[1][labels]] += weight
    return votes.argmax(axis=1)


def run(data: Path | None) -> None:
    heading(f"NPEC as published, {MEMBERS} members")
    cases = {"control charts": control_charts(5000, 128)}
    if data:
        cases = {"FaceAll": load_ucr(data / "ucr", "FaceAll"), **cases}
    for name, (X, y) in cases.items():
        X, k = X.astype(np.float32), len(set(y))
        race(
            f"{name}, {len(X):,} x {X.shape[1]}, k = {k}",
            partial(jaxts.NPEC.as_published(k, n_members=MEMBERS).fit_predict, X),
            {"scikit-learn and SciPy": partial(npec, X, k)},
            partial(_scores, y),
        )


def _scores(y: np.ndarray, timings: dict) -> str:
    ours, theirs = (adjusted_rand_score(y, timing.result) for timing in timings.values())
    return f"ARI {ours:.2f} against {theirs:.2f}"
