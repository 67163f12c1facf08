"""Ji and Xiao (2020): carried centroids beside k-means from random starts, and beside DBSCAN."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import DBSCAN
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import minmax_scale

import jaxts
from benchmarks.papers import show
from jaxts.metrics import purity

FILES = {"Iris": "bezdekIris.data", "Seeds": "seeds_dataset.txt", "Wine": "wine.data"}
N_SLICES, REPLACED, RANDOM_STARTS, DRAWS = 3, 5, 50, 5
SEQUOIA_SIZES, SEQUOIA_CLUSTERS = (1000, 2000, 4000, 8000, 10_000, 15_000), 16


def run(data: Path) -> None:
    rows = []
    for name, file in FILES.items():
        dataset = jaxts.read(data / "uci" / file)
        for seed in range(DRAWS):
            rows += [
                {"data": name, **row} for row in _compare(dataset.values, dataset.labels, seed)
            ]
    summary = {"accuracy": "mean", "SSE": "mean", "iterations": "mean", "ms": "median"}
    table = pd.DataFrame(rows).groupby(["data", "method"], sort=False).agg(summary)
    show("Per slice", table.reset_index())
    points = np.loadtxt(data / "sequoia/points.csv", delimiter=",", skiprows=1)
    points = np.random.default_rng(0).permutation(points)
    show("SEQUOIA: ms per slice", [_time_sequoia(points[:size]) for size in SEQUOIA_SIZES])


def _slices(X: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The first slice and the later ones, each with a mask of the points never replaced."""
    rng, slices = np.random.default_rng(seed), [(minmax_scale(X), np.ones(len(X), bool))]
    for _ in range(N_SLICES):
        points, original = (array.copy() for array in slices[-1])
        rows = rng.choice(len(X), REPLACED, replace=False)
        points[rows], original[rows] = rng.random((REPLACED, X.shape[1])), False
        slices.append((points, original))
    return slices


def _timed(fit: Callable, points: np.ndarray) -> tuple[object, float]:
    start = time.perf_counter()
    model = fit(points)
    return model, 1e3 * (time.perf_counter() - start)


def _fits(first: np.ndarray, k: int, seed: int, starts: int) -> list[tuple[str, Callable]]:
    """Each method's ways to cluster the next slice."""
    fresh = (jaxts.KMeans(k, init="random", n_init=1, tol=0, random_state=s) for s in range(starts))
    return [
        *(("k-means", model.fit) for model in fresh),
        ("as published", jaxts.DKCA.as_published(k, random_state=seed).fit(first).partial_fit),
        ("DKCA(k)", jaxts.DKCA(k, random_state=seed).fit(first).partial_fit),
    ]


def _compare(X: np.ndarray, y: np.ndarray, seed: int) -> list[dict]:
    (first, _), *later = _slices(X, seed)
    rows = []
    for method, fit in _fits(first, len(set(y)), seed, RANDOM_STARTS):
        for points, original in later:
            model, ms = _timed(fit, points)
            scores = {
                "accuracy": purity(y[original], model.labels_[original]),
                "SSE": model.inertia_,
            }
            rows.append({"method": method, **scores, "iterations": model.n_iter_, "ms": ms})
    return rows


def _time_sequoia(X: np.ndarray) -> dict:
    times = []
    for seed in range(DRAWS):
        (first, _), *later = _slices(X, seed)
        # The usual rule of thumb: most points have four neighbours within eps.
        eps = np.quantile(NearestNeighbors(n_neighbors=4).fit(first).kneighbors()[0][:, -1], 0.9)
        fits = [*_fits(first, SEQUOIA_CLUSTERS, seed, 3), ("DBSCAN", DBSCAN(eps).fit)]
        times += [(method, _timed(fit, points)[1]) for method, fit in fits for points, _ in later]
    return {"points": len(X), **pd.DataFrame(times).groupby(0, sort=False)[1].median()}
