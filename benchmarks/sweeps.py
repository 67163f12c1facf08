"""Sweeps with their scores, beside the loop that a user of scikit-learn would write."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import jaxts
from benchmarks import points
from benchmarks.harness import installed, race, result_header
from benchmarks.sweep_peer import loop, rocket_loop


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
