"""Fit KMeans and DKCA on this process's rows, and pickle what came out.

python -m tests.estimators.kmeans_worker OUT [RANK PORT]
"""

import pickle
import sys
from pathlib import Path

import jax
import numpy as np

PLACES = 14 * np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
# No device count divides this, and the first of two hosts has fewer rows than the second.
N, FIRST_HOST = 563, 200


def results(devices, rows=slice(None)):
    from jaxts import DKCA, KMeans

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
    try:
        KMeans(2, devices=devices).fit(np.where(ids[:, None] == 3, np.nan, X[rows]))
    except ValueError as error:
        refusal = str(error)
    points = tracker._stream.engine.points
    return {
        "labels": [model.labels_ for model in (seeded, refilled, tracker)],
        "centres": [model.cluster_centers_ - 1e6 for model in (seeded, refilled, tracker)],
        "inertias": [model.inertia_ for model in (seeded, refilled, tracker)],
        "flows": tracker.flows(),
        "events": tracker.events(),
        "shares": [len(shard.data) / len(points) for shard in points.addressable_shards],
        "refusal": refusal,
    }


if __name__ == "__main__":
    out, *place = sys.argv[1:]
    rows = slice(None)
    if place:
        rank, port = map(int, place)
        address = f"127.0.0.1:{port}"
        jax.distributed.initialize(
            address,
            2,
            rank,
            coordinator_bind_address=address,
            cluster_detection_method="deactivate",
        )
        rows = slice(FIRST_HOST) if rank == 0 else slice(FIRST_HOST, N)
    Path(out).write_bytes(pickle.dumps(results("all", rows)))
