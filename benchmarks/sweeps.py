"""Sweeps with their scores, beside the loop that a user of scikit-learn would write."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

import jaxts
from benchmarks import minirocket, points
from benchmarks.harness import installed, race, result_header
from jaxts.sweeps.resampling import KEPT_SHARE, SWEEP_RESAMPLES
from jaxts.sweeps.running import FINALISTS
from jaxts.sweeps.scoring import SAMPLE


def run(data: Path | None) -> Iterator[str]:
    yield result_header()
    name, X = points.sequoia(data)
    X, counts = points.centred(X), range(2, 66)
    ours = partial(jaxts.sweep, jaxts.KMeans(), X, {"n_clusters": counts})
    peers = {"scikit-learn": partial(loop, X, counts, 1)}
    yield race(f"`KMeans`, 64 k, {name}", ours, peers, slow=True)
    if installed("aeon"):
        name, X, _ = points.face_all(data)
        counts = range(2, 22)
        ours = partial(jaxts.sweep, jaxts.SDCTS(), X, {"n_clusters": counts})
        yield race(f"`SDCTS`, 20 k, {name}", ours, {"MiniRocket": partial(rocket_loop, X, counts)})


def loop(
    X: np.ndarray, counts: Iterable[int], n_init: int, describe: Callable = np.asarray
) -> None:
    """The work of `jaxts.sweep`: silhouettes on a sample, and resamples for the finalists."""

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
