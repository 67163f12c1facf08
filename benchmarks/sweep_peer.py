"""The work of `jaxts.sweep` with scikit-learn. It imports no JAX, since scripts time it too."""

from collections.abc import Callable, Iterable

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from benchmarks import minirocket

SAMPLE, FINALISTS, SWEEP_RESAMPLES, KEPT_SHARE = 1024, 5, 3, 0.8


def loop(
    X: np.ndarray, counts: Iterable[int], n_init: int, describe: Callable = np.asarray
) -> None:
    """Silhouettes on a sample, and resamples for the finalists."""

    def fit(points: np.ndarray, k: int) -> np.ndarray:
        return KMeans(k, n_init=n_init, random_state=0).fit_predict(points)

    def silhouette(k: int) -> float:
        return silhouette_score(points, fit(points, k), sample_size=SAMPLE, random_state=0)

    points, rng = describe(X), np.random.default_rng(0)
    finalists = sorted(counts, key=silhouette)[-FINALISTS:]
    for _ in range(SWEEP_RESAMPLES):
        resample = describe(X[rng.permutation(len(X))[: min(int(KEPT_SHARE * len(X)), SAMPLE)]])
        for k in finalists:
            fit(resample, k)


def rocket_loop(X: np.ndarray, counts: Iterable[int]) -> None:
    loop(X, counts, 10, minirocket.Features().fit_transform)
