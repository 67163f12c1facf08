"""Fits of KMeans and DKCA that `tests.workers` repeats on several devices and hosts."""

import jax
import numpy as np

from jaxts import DKCA, KMeans, sweep

PLACES = 14 * np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
# No device count divides this, and the first of two hosts has fewer rows than the second.
N, FIRST_HOST = 563, 200


def results(devices, rows=slice(None)):
    rng = np.random.default_rng(0)
    noise, blob, ids = rng.normal(size=(N, 2)), np.arange(N) % 3, np.arange(N)[rows]
    X, weights = 1e6 + PLACES[blob] + noise, rng.uniform(0.5, 2, N)
    start = np.vstack([X[:4], [0, 0]])
    seeded = KMeans(6, tol=0, devices=devices).fit(X[rows], sample_weight=weights[rows])
    refilled = KMeans(5, init=start, tol=0, devices=devices).fit(X[rows])

    tracker = DKCA("auto", max_clusters=8, devices=devices).partial_fit(X[rows], ids=ids)
    moved = ids[ids % 40 == 0]
    tracker.update(move=(moved, X[moved + 1] + 0.1))
    X = 1e6 + PLACES[np.where(np.arange(N) % 9 == 0, 3, blob)] + noise
    tracker.partial_fit(X[rows], ids=ids)
    tracker.update(remove=ids[ids % 50 == 7])
    mended = DKCA(2, init=1e6 + PLACES[[0, 3]], devices=devices).fit(X[rows])
    # The first host's rows show one group less, and would have it fit other settings.
    shown = 1e6 + PLACES[np.arange(N) % np.where(np.arange(N) < FIRST_HOST, 2, 3)] + noise
    swept = sweep(KMeans(devices=devices), shown[rows], {"n_clusters": [2, 3, 4]}, finalists=1)
    try:
        KMeans(2, devices=devices).fit(np.where(ids[:, None] == 3, np.nan, X[rows]))
    except ValueError as error:
        refusal = str(error)
    points = tracker._stream.device.points
    return {
        "labels": [model.labels_ for model in (seeded, refilled, tracker, mended)],
        "centres": [model.cluster_centers_ - 1e6 for model in (seeded, refilled, tracker, mended)],
        "inertias": [model.inertia_ for model in (seeded, refilled, tracker, mended)],
        "flows": tracker.flows(),
        "events": tracker.events(),
        "shares": [len(shard.data) / len(points) for shard in points.addressable_shards],
        "refusal": refusal,
        "best": swept.best_params_,
    }


def on_all_devices():
    if jax.process_count() == 1:
        return results("all")
    return results("all", slice(FIRST_HOST) if jax.process_index() == 0 else slice(FIRST_HOST, N))
