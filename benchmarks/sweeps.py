"""Sweeps with their scores, beside the loop that a user of scikit-learn would write."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

import jaxts
from benchmarks import minirocket, points
from benchmarks.harness import installed, race, result_header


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


def loop(X: np.ndarray, counts: Iterable[int], n_init: int) -> None:
    """Silhouettes are taken on as many points as `jaxts.sweep` takes them on."""
    for k in counts:
        labels = KMeans(k, n_init=n_init, random_state=0).fit_predict(X)
        silhouette_score(X, labels, sample_size=1024, random_state=0)


def rocket_loop(X: np.ndarray, counts: Iterable[int]) -> None:
    loop(minirocket.Features().fit_transform(X), counts, 10)
