"""Get inherited centres out of a poor optimum, and let their number follow the data.

Every decision here rests on a few passes over the points, so they are taken only once the
clusters have changed noticeably since the last look.
"""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from jaxts.core import bounded
from jaxts.core.edits import Engine
from jaxts.core.mesh import use_mesh
from jaxts.core.seeding import sample_points
from jaxts.core.shards import use_shards
from jaxts.core.splits import Splits, best_splits, separations
from jaxts.fitting.kmeans.runs import converge, kmeans_restarts, pad_centres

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
# Among few clusters, one that holds several groups may take more than a swap to undo. If a cut
# saves this share of it (a round one's saves a third), a fresh k-means on a sample is tried too.
FEW_CLUSTERS = 16
LUMPY = 0.45
SAMPLE = 2048
# Separations (see `core.splits`). The gap between them keeps a pair from flickering.
JOIN_BELOW = 3.6
CUT_ABOVE = 4.3
# Once the inertia per point is this many times what it was, cut clusters into pieces to be joined.
LOOSER = 1.25
SHATTER_ROUNDS = 2
# Points in a piece, on average, below which its shape says nothing.
LEAST_PIECE = 10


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


def has_loosened(then: Checkpoint, now: Checkpoint) -> bool:
    """Whether the clusters are so much wider that some may now hold several groups."""
    return bool(
        now.scatter.sum() / now.sizes.sum() > LOOSER * then.scatter.sum() / then.sizes.sum()
    )


def fit_number(engine: Engine, max_clusters: int, max_iter: int, shatter: bool) -> Engine:
    """Cut the clusters that fall apart, and join those that run into each other.

    Several groups in one cluster can look like an even cloud, so `shatter` first cuts every
    cluster into pieces. `engine` itself is returned if nothing was done.
    """

    def run_from(centres: np.ndarray) -> Engine:
        state = bounded.begin(engine.weights, pad_centres(centres, max_clusters))
        return engine._replace(state=converge(state, engine.points, engine.weights, max_iter))

    for _ in range(SHATTER_ROUNDS if shatter else 0):
        engine = run_from(_with_cuts(engine, clusters_of(engine), max_clusters, blindly=True))
    seen = set()
    for _ in range(2 * max_clusters):
        clusters = clusters_of(engine)
        # A cut and a join could undo each other for ever. Then the join has the last word.
        sizes = tuple(np.sort(clusters.sizes))
        centres = clusters.centres if sizes in seen else _with_cuts(engine, clusters, max_clusters)
        seen.add(sizes)
        if len(centres) == len(sizes):
            centres = _with_joins(engine, clusters)
        if len(centres) == len(sizes):
            break
        engine = run_from(centres)
    return engine


def clusters_of(engine: Engine) -> Checkpoint:
    """The clusters in use, which come first, in the device's coordinates."""
    centres, moments = np.asarray(engine.state.centres), engine.state.moments
    used = np.isfinite(centres[:, 0])
    return Checkpoint(
        centres[used], np.asarray(moments.mass)[used], np.asarray(moments.squares)[used].sum(axis=1)
    )


def _join_costs(clusters: Checkpoint) -> np.ndarray:
    """The inertia that joining `a < b` adds (Ward's criterion), and infinity for other pairs."""
    a, b = clusters.sizes[:, None], clusters.sizes[None, :]
    gaps = cdist(clusters.centres, clusters.centres, "sqeuclidean")
    return np.where(np.tri(len(a), dtype=bool), np.inf, gaps * a * b / np.maximum(a + b, 1))


def _joined(clusters: Checkpoint, a: int, b: int) -> np.ndarray:
    return np.average(clusters.centres[[a, b]], axis=0, weights=clusters.sizes[[a, b]] + 1e-9)


def _alternatives(engine: Engine, clusters: Checkpoint) -> Iterator[np.ndarray]:
    """Other centres that are worth a trial."""
    splits, k = jax.device_get(best_splits(engine)), len(clusters.centres)
    yield from _swaps(splits, clusters)
    scatter = clusters.scatter
    lumpy = splits.gain[:k] > np.maximum(LUMPY * scatter, AMPLE_SAVING * scatter.sum())
    if 1 < k <= FEW_CLUSTERS and lumpy.any():
        yield from _fresh_centres(engine, clusters.centres)


def _fresh_centres(engine: Engine, present: np.ndarray) -> Iterator[np.ndarray]:
    """The best few results of k-means on a sample, each centre in the place of one near it."""
    draws = (np.arange(SAMPLE) + np.random.default_rng(0).random(SAMPLE)) / SAMPLE
    sample = np.asarray(sample_points(engine.points, engine.weights, draws.astype(present.dtype)))
    with use_shards(None), use_mesh(None):
        points, weights = jax.device_put((sample, np.ones(SAMPLE, sample.dtype)))
        runs = kmeans_restarts(points, weights, len(present), n_init=10, seed=0)
    # A sample can rank two good clusterings the wrong way round.
    _, distinct = np.unique(
        np.round(runs.inertia / (runs.inertia.max() or 1), 4), return_index=True
    )
    for centres in np.asarray(runs.centres)[distinct[: TRIALS + 1]]:
        yield centres[linear_sum_assignment(cdist(present, centres, "sqeuclidean"))[1]]


def _swaps(splits: Splits, clusters: Checkpoint) -> list[np.ndarray]:
    """The centres after each of the most promising swaps: a cut, and then the cheapest join."""
    k, swaps = len(clusters.centres), []
    for cut in np.argsort(-splits.gain[:k])[: 2 * TRIALS]:
        centres = np.concatenate([clusters.centres, splits.halves[cut, 1:]])
        sizes = np.append(clusters.sizes, splits.sizes[cut, 1])
        centres[cut], sizes[cut] = splits.halves[cut, 0], splits.sizes[cut, 0]
        pieces = clusters._replace(centres=centres, sizes=sizes)
        costs = _join_costs(pieces)
        costs[cut, k] = np.inf
        a, b = map(int, np.unravel_index(costs.argmin(), costs.shape))
        if splits.gain[cut] > PROMISING * costs[a, b]:
            centres[a] = _joined(pieces, a, b)
            centres[b] = centres[k]
            swaps.append((costs[a, b] / splits.gain[cut], centres[:k]))
    return [centres for _, centres in sorted(swaps, key=lambda swap: swap[0])[:TRIALS]]


def _with_joins(engine: Engine, clusters: Checkpoint) -> np.ndarray:
    """The centres once pairs that are not separate are joined: the cheapest, a few at a time."""
    k = len(clusters.centres)
    close = np.asarray(separations(engine))[:k, :k] < JOIN_BELOW
    costs = np.where(close, _join_costs(clusters), np.inf)
    centres = clusters.centres.copy()
    freed: list[int] = []
    limit = 3 * costs.min()
    while len(freed) < max(k // 4, 1) and np.isfinite(costs.min()) and costs.min() <= limit:
        a, b = map(int, np.unravel_index(costs.argmin(), costs.shape))
        centres[a] = _joined(clusters, a, b)
        costs[[a, b]] = costs[:, [a, b]] = np.inf
        freed.append(b)
    return np.delete(centres, freed, axis=0)


def _with_cuts(
    engine: Engine, clusters: Checkpoint, max_clusters: int, blindly: bool = False
) -> np.ndarray:
    """The centres once the clusters with separate halves, or else all large ones, are cut."""
    k = len(clusters.centres)
    halves, _, gain, separation = (np.asarray(part)[:k] for part in best_splits(engine))
    large = (clusters.sizes >= 2 * LEAST_PIECE) & (gain > 0)
    cuts = np.flatnonzero(large if blindly else separation > CUT_ABOVE)
    cuts = cuts[np.argsort(-gain[cuts])][: max_clusters - k]
    centres = clusters.centres.copy()
    centres[cuts] = halves[cuts, 0]
    return np.concatenate([centres, halves[cuts, 1]])
