"""k-means beside scikit-learn's Lloyd and Elkan, and faiss."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
import sklearn.cluster
from scipy.sparse import csr_array
from sklearn.metrics import pairwise_distances_argmin

import jaxts
from benchmarks import points
from benchmarks.harness import installed, race, result_header

MAX_ITER = 2000
SEEDS = 3
# Above this many values a peer takes seconds, and runs once.
LARGE = 1_500_000
SCIKIT_LEARN = {
    "Lloyd": sklearn.cluster.KMeans,
    "Elkan": partial(sklearn.cluster.KMeans, algorithm="elkan"),
}

Run = tuple[np.ndarray, int]
"""The labels, and the iterations that they took."""


def run(data: Path | None) -> Iterator[str]:
    small = [(*points.sequoia(data), 64), (*points.crop(data), 24)]
    large = [("1,000,000 x 2", points.blobs(10**6, 2, 200), 64), (*points.windows(data), 100)]
    yield result_header("inertia")
    for name, X, k in small + large:
        yield same_start(f"{name}, k = {k}", points.centred(X), k)
    for name, X, k in small:
        yield default_settings(f"{name}, {SEEDS} default fits", points.centred(X), k)


def random_start(X: np.ndarray, k: int) -> np.ndarray:
    return X[np.random.default_rng(0).choice(len(X), k, replace=False)]


def converge(estimator: Callable, X: np.ndarray, start: np.ndarray) -> Run:
    model = estimator(len(start), init=start, n_init=1, tol=0, max_iter=MAX_ITER).fit(X)
    return model.labels_, model.n_iter_


def in_float64(X: np.ndarray, labels: np.ndarray) -> tuple[float, int]:
    """The inertia about the clusters' means, and the points that are nearer to another mean."""
    X, labels = X.astype(float), np.unique(labels, return_inverse=True)[1]
    members = csr_array((np.ones(len(X)), (labels, np.arange(len(X)))))
    means = members @ X / members.sum(axis=1)[:, None]
    misplaced = np.count_nonzero(pairwise_distances_argmin(X, means) != labels)
    return np.square(X - means[labels]).sum(), misplaced


def same_start(case: str, X: np.ndarray, k: int) -> str:
    start, iterations = random_start(X, k), []

    def fit(estimator: Callable) -> np.ndarray:
        labels, n_iter = converge(estimator, X, start)
        iterations.append(n_iter)
        return labels

    def note(ours: np.ndarray, theirs: np.ndarray) -> str:
        (inertia, misplaced), (other, _) = in_float64(X, ours), in_float64(X, theirs)
        return f"{inertia / other:.4f}" + (f", {misplaced} misplaced" if misplaced else "")

    peers = {name: partial(fit, estimator) for name, estimator in SCIKIT_LEARN.items()}
    if installed("faiss"):
        peers["faiss"] = lambda: _faiss(X, start, min(iterations))
    return race(case, partial(fit, jaxts.KMeans), peers, note, slow=X.size > LARGE)


def default_settings(case: str, X: np.ndarray, k: int) -> str:
    def fit(estimator: Callable) -> float:
        return mean(estimator(k, random_state=seed).fit(X).inertia_ for seed in range(SEEDS))

    peers = {name: partial(fit, estimator) for name, estimator in SCIKIT_LEARN.items()}
    return race(case, partial(fit, jaxts.KMeans), peers, lambda a, b: f"{a / b:.4f}")


def _faiss(X: np.ndarray, start: np.ndarray, n_iter: int) -> np.ndarray:
    """faiss does not watch the labels, so it is told the fewest iterations that anyone needed."""
    import faiss

    model = faiss.Kmeans(X.shape[1], len(start), niter=n_iter, max_points_per_centroid=len(X))
    model.train(X, init_centroids=start)
    return model.assign(X)[1]
