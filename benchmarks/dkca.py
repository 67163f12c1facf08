"""DKCA's time per slice against scikit-learn started from the previous centres.

Both get the same centred float32 points. Of Lloyd's and Elkan's algorithm, the faster one counts.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from sklearn.cluster import KMeans

import jaxts
from benchmarks import points
from benchmarks.harness import PAUSE, Timing, result_header, result_row

WARM_UP = 3

Way = Literal["in place", "by id", "update"]


def run(data: Path | None) -> Iterator[str]:
    name, sequoia = points.sequoia(data)
    yield result_header("inertia")
    default, published = jaxts.DKCA(64), jaxts.DKCA.as_published(64)
    one_percent = len(sequoia) // 100
    yield compare(f"{name}, 5 replaced", default, sequoia, 5, 100, "in place")
    yield compare("5, as published", published, sequoia, 5, 100, "in place")
    yield compare("5, by id", default, sequoia, 5, 100, "by id")
    yield compare("1%", default, sequoia, one_percent, 30, "in place")
    yield compare("1%, as published", published, sequoia, one_percent, 30, "in place")
    yield compare("5, k = 8", jaxts.DKCA(8), sequoia, 5, 100, "in place")
    yield compare("1%, k = 8", jaxts.DKCA(8), sequoia, one_percent, 100, "in place")
    million = points.blobs(10**6, 2, 200)
    yield compare(
        "1,000,000 x 2, `update` of 5", jaxts.DKCA(64, n_init=1), million, 5, 30, "update"
    )


def compare(case: str, model: jaxts.DKCA, X: np.ndarray, count: int, slices: int, way: Way) -> str:
    """Run the whole stream through DKCA, then through scikit-learn from DKCA's centres."""
    X = points.centred(X)
    start = time.perf_counter()
    model.fit(X)
    first, ours = time.perf_counter() - start, []
    for snapshot, ids, old_ids, new_ids, new in stream(X, count, slices + WARM_UP, way):
        start = time.perf_counter()
        if way == "update":
            model.update(add=(new_ids, new), remove=old_ids)
        else:
            model.partial_fit(snapshot, ids=ids if way == "by id" else None)
        ours.append(time.perf_counter() - start)
    steps, runs = model.history_, {}
    for algorithm in ("lloyd", "elkan"):
        time.sleep(PAUSE)
        theirs, ratios = runs[algorithm.title()] = [], []
        for number, (snapshot, *_) in enumerate(stream(X, count, slices + WARM_UP, way)):
            settings = {"init": steps[number].centers, "tol": 0, "max_iter": 1000}
            peer = KMeans(model.n_clusters, n_init=1, algorithm=algorithm, **settings)
            start = time.perf_counter()
            peer.fit(snapshot)
            theirs.append(time.perf_counter() - start)
            ratios.append(steps[number + 1].inertia / peer.inertia_)
    time.sleep(PAUSE)
    peers = {name: np.mean(seconds[WARM_UP:]) for name, (seconds, _) in runs.items()}
    ratios = runs[min(peers, key=peers.get)][1]
    own = Timing(first, np.mean(ours[WARM_UP:]), model)
    return result_row(case, own, peers, f"{max(ratios):.4f}")


def stream(X: np.ndarray, count: int, slices: int, way: Way) -> Iterator[tuple[np.ndarray, ...]]:
    """As in the paper, `count` points of each slice give way to uniform draws from the range."""
    rng, X, ids = np.random.default_rng(0), X.copy(), np.arange(len(X))
    low, high = X.min(axis=0), X.max(axis=0)
    for number in range(slices):
        rows, new = (
            rng.choice(len(X), count, replace=False),
            rng.uniform(low, high, (count, len(low))).astype(X.dtype),
        )
        old_ids, new_ids = ids[rows], len(X) + number * count + np.arange(count)
        if way == "by id":
            X, ids = (
                np.vstack([np.delete(X, rows, 0), new]),
                np.append(np.delete(ids, rows), new_ids),
            )
        else:
            X[rows], ids[rows] = new, new_ids
        yield X, ids, old_ids, new_ids, new
