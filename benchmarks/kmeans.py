"""k-means against scikit-learn (Lloyd and Elkan) and faiss on a CPU, and PyTorch on a GPU."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean
from typing import NamedTuple

import jax
import numpy as np
import sklearn.cluster
from sklearn.metrics import pairwise_distances_argmin

import jaxts
from benchmarks import points
from benchmarks.harness import Timing, card_ceilings, duration, heading, installed, on_gpu, race
from jaxts.cluster.kmeans.runs import best_kmeans

MAX_ITER = 2000
SEEDS = 3


class Case(NamedTuple):
    name: str
    X: np.ndarray
    k: int

    def start(self) -> np.ndarray:
        return self.X[np.random.default_rng(0).choice(len(self.X), self.k, replace=False)]


def run(data: Path | None) -> None:
    sequoia = points.sequoia(data)
    large = [
        _case("1,000,000 x 2", points.blobs(10**6, 2, 200), 64),
        _case(*points.windows(data), 100),
    ]
    if on_gpu():
        heading("k-means, same start, to convergence: NumPy in and out")
        for case in large:
            same_start(case)
        heading("k-means, same start, to convergence: points already on the device")
        for case in large:
            on_device(case)
        return
    cases = [*(_case(*sequoia, k) for k in (16, 64, 256)), _case(*points.crop(data), 24), *large]
    for title, compare in (
        ("k-means, same start, to convergence", same_start),
        (f"k-means, default settings, {SEEDS} seeds", default_fit),
    ):
        heading(title)
        print(f"\nGeometric mean: {geometric_mean([_speed_up(compare(c)) for c in cases]):.2f}x")
    sweep(*sequoia)


def same_start(case: Case) -> dict[str, Timing]:
    name, X, k = case
    settings = {"init": case.start(), "n_init": 1, "tol": 0, "max_iter": MAX_ITER}
    iterations = []

    def fit(estimator: Callable) -> tuple[np.ndarray, int]:
        model = estimator(k, **settings).fit(X)
        iterations.append(model.n_iter_)
        return model.labels_, model.n_iter_

    peers = {}
    if not on_gpu():
        peers["scikit-learn"] = lambda: fit(sklearn.cluster.KMeans)
        peers["Elkan"] = lambda: fit(partial(sklearn.cluster.KMeans, algorithm="elkan"))
        if installed("faiss"):
            peers["faiss"] = lambda: _faiss(X, settings["init"], min(iterations))
    elif installed("torch"):
        from benchmarks import torch_kmeans as peer

        peers["PyTorch"] = lambda: peer.lloyd(*map(peer.on_device, (X, settings["init"])), MAX_ITER)
    return race(name, lambda: fit(jaxts.KMeans), peers, lambda timings: _check(case, timings))


def on_device(case: Case) -> None:
    name, X, k = case
    start, rows, weights = case.start(), jax.device_put(X), jax.numpy.ones(len(X), X.dtype)

    def ours() -> tuple[np.ndarray, int]:
        best = best_kmeans(rows, weights, k, n_init=1, seed=0, init=start, max_iter=MAX_ITER)
        return best.labels, int(best.n_iter)

    def note(timings: dict[str, Timing]) -> str:
        each, card = timings["jaxts"].warm / timings["jaxts"].result[1], card_ceilings()
        return (
            f"{each * 1e6:.0f} us an iteration, where the card needs "
            f"{X.nbytes / card.bandwidth * 1e6:.0f} us to read all points and "
            f"{2 * X.size * k / card.matrix_rate * 1e6:.0f} us to multiply them by the centres; "
        ) + _check(case, timings)

    peers = {}
    if installed("torch"):
        from benchmarks import torch_kmeans as peer

        tensors = peer.on_device(X), peer.on_device(start)
        peers["PyTorch"] = lambda: peer.lloyd(*tensors, MAX_ITER)
    race(name, ours, peers, note)


def default_fit(case: Case) -> dict[str, Timing]:
    def fit(estimator: Callable) -> float:
        return mean(
            estimator(case.k, random_state=seed).fit(case.X).inertia_ for seed in range(SEEDS)
        )

    return race(
        case.name,
        lambda: fit(jaxts.KMeans),
        {
            "scikit-learn": lambda: fit(sklearn.cluster.KMeans),
            "Elkan": lambda: fit(partial(sklearn.cluster.KMeans, algorithm="elkan")),
        },
        lambda timings: (
            f"mean inertia {timings['jaxts'].result / timings['scikit-learn'].result:.4f} of its"
        ),
    )


def _case(name: str, X: np.ndarray, k: int) -> Case:
    """Everyone gets the same centred float32 points."""
    return Case(f"{name}, k = {k}", np.ascontiguousarray(X - X.mean(axis=0), np.float32), k)


def _faiss(X: np.ndarray, start: np.ndarray, n_iter: int) -> tuple[np.ndarray, int]:
    """faiss does not watch the labels, so it is told the fewest iterations that anyone needed."""
    import faiss

    model = faiss.Kmeans(X.shape[1], len(start), niter=n_iter, max_points_per_centroid=len(X))
    model.train(X, init_centroids=start)
    return model.assign(X)[1], n_iter


def _check(case: Case, timings: dict[str, Timing]) -> str:
    """Check in float64 that the labels are a fixed point, and compare with the first peer."""
    X = case.X.astype(np.float64)

    def means_of(labels: np.ndarray) -> np.ndarray:
        return np.array([X[labels == cluster].mean(axis=0) for cluster in range(case.k)])

    def inertia(labels: np.ndarray) -> float:
        return np.sum((X - means_of(labels)[labels]) ** 2)

    labels, n_iter = timings["jaxts"].result
    wrong = np.count_nonzero(pairwise_distances_argmin(X, means_of(labels)) != labels)
    notes = [f"{n_iter} iterations", f"{wrong} labels differ in float64"]
    for peer in list(timings)[1:2]:
        theirs, their_n_iter = timings[peer].result
        ratio = inertia(labels) / inertia(theirs)
        notes.append(f"inertia {ratio:.5f} of {peer}'s after its {their_n_iter}")
    return "; ".join(notes)


def _speed_up(timings: dict[str, Timing]) -> float:
    ours, *peers = (timing.warm for timing in timings.values())
    return min(peers) / ours


def sweep(name: str, X: np.ndarray) -> None:
    """One run each, so that jaxts' time includes its compilations."""
    grid = {"n_clusters": range(2, 66), "random_state": range(4)}
    jax.clear_caches()
    start = time.perf_counter()
    table = jaxts.sweep(jaxts.KMeans(), X, grid)
    middle = time.perf_counter()
    settings = table[list(grid)].to_dict("records")
    inertias = [sklearn.cluster.KMeans(**setting).fit(X).inertia_ for setting in settings]
    ours, theirs = middle - start, time.perf_counter() - middle
    print(
        f"\nA sweep of k = 2 to 65 with 4 seeds on {name}, compilation and silhouettes included: "
        f"{duration(ours)}, against {duration(theirs)} for a scikit-learn loop: "
        f"{theirs / ours:.2f}x, at {mean(table.inertia / inertias):.4f} of its inertia."
    )
