"""Starting series for a clusterer under any metric, drawn as k-means draws its points."""

from collections.abc import Callable

import numpy as np

from jaxts.backend.padding import extend_rows, padded_size
from jaxts.backend.progress import progress
from jaxts.cluster.kmeans.seeding import sample_points

INITS = ("k-means++", "random")


def seed_rows(
    costs_from: Callable[[np.ndarray], np.ndarray],
    weights: np.ndarray,
    n_clusters: int,
    init: str,
    rng: np.random.Generator,
) -> np.ndarray:
    """The rows to start from. `costs_from(rows)` gives (row, series), none of them negative.

    Greedy k-means++ draws a few candidates in proportion to their cost so far, and keeps the one
    that lowers the total most.
    """
    chosen, costs = [], np.full(len(weights), np.inf)
    with progress("Seeding", n_clusters, "centres") as bar:
        for index in range(n_clusters):
            greedy = init == "k-means++" and index > 0
            odds = weights * (costs if greedy else costs > 0)
            candidates = draw_rows(odds, rng.random(2 + int(np.log(n_clusters))))
            # The first is not the best of several: restarts would all begin in the middle.
            candidates = candidates if greedy else candidates[:1]
            after = np.minimum(costs_from(candidates), costs)
            best = np.argmin(after @ weights)
            chosen.append(candidates[best])
            costs = after[best]
            costs[chosen] = 0
            bar.update()
    return np.array(chosen)


def draw_rows(odds: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """A row for each uniform number, in proportion to `odds`."""
    size = padded_size(len(odds))
    shares = extend_rows((odds / (odds.max() or 1)).astype(np.float32), size)
    rows = np.arange(size, dtype=np.int32)
    return np.asarray(sample_points(rows, shares, uniforms.astype(np.float32)))
