"""Get inherited centres out of a poor optimum.

Every decision here rests on a few passes over the points, so they are taken only once the
clusters have changed noticeably since the last look.
"""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from jaxts.backend.mesh import use_mesh
from jaxts.backend.shards import use_shards
from jaxts.cluster.kmeans import bounded
from jaxts.cluster.kmeans.runs import best_kmeans, converge, kmeans_restarts, pad_centres
from jaxts.cluster.kmeans.seeding import sample_points
from jaxts.tracking.edits import Engine
from jaxts.tracking.splits import Splits, best_splits

# Look again once this share of all the inertia has changed, or this share of one cluster's.
TOTAL_CHANGE = 0.03
CLUSTER_CHANGE = 0.25
# Try a swap if the cut saves this share of what the join costs; Lloyd's iteration adds to it.
PROMISING = 0.5
TRIALS = 2
TRIAL_ITERATIONS = 3
# A swap must save this share of an average cluster's inertia, and more than chance would.
CLUSTER_SAVING = 0.1
# Saving this share of all the inertia is always enough.
AMPLE_SAVING = 0.012
# Among few clusters a trap may take more than a swap to undo, so a fresh k-means is tried too.
FEW_CLUSTERS = 16
SAMPLE = 1024
# A sample can rank two clusterings the wrong way round by this share of their inertia.
SAMPLING_ERROR = 0.02
# Restarts are compared at this tolerance. The best is then run to its end.
ROUGH_TOL = 1e-4


class Checkpoint(NamedTuple):
    """The clusters at some time."""

    centres: np.ndarray
    sizes: np.ndarray
    scatter: np.ndarray


def needs_a_look(then: Checkpoint, now: Checkpoint, each_cluster: bool) -> bool:
    """Whether the clusters' moves and changes of scatter could hide a better clustering."""
    moves = np.sum((now.centres - then.centres) ** 2, axis=1)
    change = now.sizes * moves + np.abs(now.scatter - then.scatter)
    if each_cluster and (change > CLUSTER_CHANGE * then.scatter).any():
        return True
    if len(now.sizes) > FEW_CLUSTERS:
        return bool(change.sum() > TOTAL_CHANGE * now.scatter.sum())
    # Among few clusters, one other clustering can gain all of a change. Its centres lie about a
    # radius away, so a move changes its inertia in proportion to that too.
    change += 2 * np.sqrt(now.scatter * now.sizes * moves)
    return bool(change.sum() > TOTAL_CHANGE / 3 * now.scatter.sum())


def swap_centres(engine: Engine, max_iter: int) -> Engine:
    """Join two clusters and cut a third in two, for as long as that lowers the inertia.

    The other centres stay where they are. `engine` itself is returned if nothing helped.
    """
    points, weights, state = engine
    for _ in range(2 * len(state.centres)):
        clusters = clusters_of(engine)
        k, n_points = len(clusters.sizes), clusters.sizes.sum()
        saving = min(max(CLUSTER_SAVING / k, 3 / np.sqrt(k * n_points)), AMPLE_SAVING)
        goal = (1 - saving) * clusters.scatter.sum()
        for centres in _alternatives(engine, clusters):
            trial = bounded.relocate(engine.state, pad_centres(centres, len(state.centres)))
            trial = converge(trial, points, weights, min(TRIAL_ITERATIONS, max_iter))
            if np.asarray(trial.moments.squares).sum() < goal:
                engine = engine._replace(state=converge(trial, points, weights, max_iter))
                break
        else:
            break
    return engine


def clusters_of(engine: Engine) -> Checkpoint:
    """The clusters in use, which come first, in the device's coordinates."""
    centres, moments = np.asarray(engine.state.centres), engine.state.moments
    used = np.isfinite(centres[:, 0])
    return Checkpoint(
        centres[used], np.asarray(moments.mass)[used], np.asarray(moments.squares)[used].sum(axis=1)
    )


def sample_of(engine: Engine) -> np.ndarray:
    """`SAMPLE` of the points, drawn evenly and with repeats."""
    draws = (np.arange(SAMPLE) + np.random.default_rng(0).random(SAMPLE)) / SAMPLE
    return np.asarray(
        sample_points(engine.points, engine.weights, draws.astype(engine.points.dtype))
    )


def join_costs(clusters: Checkpoint) -> np.ndarray:
    """The inertia that joining `a < b` adds (Ward's criterion), and infinity for other pairs."""
    a, b = clusters.sizes[:, None], clusters.sizes[None, :]
    gaps = cdist(clusters.centres, clusters.centres, "sqeuclidean")
    return np.where(np.tri(len(a), dtype=bool), np.inf, gaps * a * b / np.maximum(a + b, 1))


def joined_centre(clusters: Checkpoint, a: int, b: int) -> np.ndarray:
    """The mean of the points of two clusters."""
    return np.average(clusters.centres[[a, b]], axis=0, weights=clusters.sizes[[a, b]] + 1e-9)


def _alternatives(engine: Engine, clusters: Checkpoint) -> Iterator[np.ndarray]:
    """Other centres that are worth a trial."""
    no_blur, k = np.zeros_like(clusters.centres[0]), len(clusters.centres)
    splits = jax.device_get(best_splits(engine, no_blur))
    yield from _swaps(splits, clusters)
    if 1 < k <= FEW_CLUSTERS:
        yield from _fresh_centres(engine, clusters.centres)


def _fresh_centres(engine: Engine, present: np.ndarray) -> Iterator[np.ndarray]:
    """The best few results of k-means on a sample, each centre in the place of one near it."""
    points, weights, slack = engine.points, engine.weights, -AMPLE_SAVING / 2
    if len(points) > SAMPLE or use_shards.value:
        sample = sample_of(engine)
        points, weights = jax.device_put((sample, np.ones(SAMPLE, sample.dtype)))
        slack = SAMPLING_ERROR
    with use_shards(None), use_mesh(None):
        runs = kmeans_restarts(points, weights, len(present), n_init=10, tol=ROUGH_TOL)
        own = best_kmeans(points, weights, len(present), init=present, tol=ROUGH_TOL)
    ratios, distinct = np.unique(np.round(runs.inertia / (own.inertia or 1), 3), return_index=True)
    for centres in np.asarray(runs.centres)[distinct[(ratios < 1 + slack)][: TRIALS + 1]]:
        yield centres[linear_sum_assignment(cdist(present, centres, "sqeuclidean"))[1]]


def _swaps(splits: Splits, clusters: Checkpoint) -> list[np.ndarray]:
    """The centres after each of the most promising swaps: a cut, and then the cheapest join."""
    k, swaps = len(clusters.centres), []
    for cut in np.argsort(-splits.gain[:k])[: 2 * TRIALS]:
        centres = np.concatenate([clusters.centres, splits.halves[cut, 1:]])
        sizes = np.append(clusters.sizes, splits.sizes[cut, 1])
        centres[cut], sizes[cut] = splits.halves[cut, 0], splits.sizes[cut, 0]
        pieces = clusters._replace(centres=centres, sizes=sizes)
        costs = join_costs(pieces)
        costs[cut, k] = np.inf
        a, b = map(int, np.unravel_index(costs.argmin(), costs.shape))
        if splits.gain[cut] > PROMISING * costs[a, b]:
            centres[a] = joined_centre(pieces, a, b)
            centres[b] = centres[k]
            swaps.append((costs[a, b] / splits.gain[cut], centres[:k]))
    return [centres for _, centres in sorted(swaps, key=lambda swap: swap[0])[:TRIALS]]
