"""Let the number of clusters follow the data, for `n_clusters="auto"`."""

import numpy as np

from jaxts.cluster.kmeans import bounded
from jaxts.cluster.kmeans.runs import converge, pad_centres
from jaxts.tracking.edits import Engine
from jaxts.tracking.repair import Checkpoint, clusters_of, join_costs, joined_centre, sample_of
from jaxts.tracking.splits import best_splits, separations

# Separations (see `core.splits`). The gap between them keeps a pair from flickering.
JOIN_BELOW = 3.6
CUT_ABOVE = 4.3
# Once the inertia per point is this many times what it was, cut clusters into pieces to be joined.
LOOSER = 1.25
SHATTER_ROUNDS = 2
# Points in a piece, on average, below which its shape says nothing.
LEAST_PIECE = 10
# Fewer even steps in a feature are taken to lie between groups. A rating from 1 to 5 has four.
LEAST_STEPS = 4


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

    blur = _rounding_variance(sample_of(engine))
    for _ in range(SHATTER_ROUNDS if shatter else 0):
        engine = run_from(_with_cuts(engine, clusters_of(engine), blur, max_clusters, blindly=True))
    seen = set()
    for _ in range(2 * max_clusters):
        clusters = clusters_of(engine)
        # A cut and a join could undo each other for ever. Then the join has the last word.
        sizes = tuple(np.sort(clusters.sizes))
        centres = (
            clusters.centres if sizes in seen else _with_cuts(engine, clusters, blur, max_clusters)
        )
        seen.add(sizes)
        if len(centres) == len(sizes):
            centres = _with_joins(engine, clusters, blur)
        if len(centres) == len(sizes):
            break
        engine = run_from(centres)
    return engine


def _rounding_variance(points: np.ndarray) -> np.ndarray:
    """For a feature that comes in even steps, as counts do, the variance that would fill them in.

    The gaps between its values would otherwise pass for gaps between groups.
    """
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    gaps[gaps == 0] = np.inf
    step = gaps.min(axis=0)
    even = np.isfinite(step) & (np.count_nonzero(gaps < 1.01 * step, axis=0) >= LEAST_STEPS)
    return np.where(even, step, 0) ** 2 / 10


def _with_joins(engine: Engine, clusters: Checkpoint, blur: np.ndarray) -> np.ndarray:
    """The centres once pairs that are not separate are joined: the cheapest, a few at a time."""
    k = len(clusters.centres)
    close = np.asarray(separations(engine, blur))[:k, :k] < JOIN_BELOW
    costs = np.where(close, join_costs(clusters), np.inf)
    centres = clusters.centres.copy()
    freed: list[int] = []
    limit = 3 * costs.min()
    while len(freed) < max(k // 4, 1) and np.isfinite(costs.min()) and costs.min() <= limit:
        a, b = map(int, np.unravel_index(costs.argmin(), costs.shape))
        centres[a] = joined_centre(clusters, a, b)
        costs[[a, b]] = costs[:, [a, b]] = np.inf
        freed.append(b)
    return np.delete(centres, freed, axis=0)


def _with_cuts(
    engine: Engine, clusters: Checkpoint, blur: np.ndarray, max_clusters: int, blindly: bool = False
) -> np.ndarray:
    """The centres once the clusters with separate halves, or else all large ones, are cut."""
    k = len(clusters.centres)
    halves, _, gain, separation = (np.asarray(part)[:k] for part in best_splits(engine, blur))
    large = (clusters.sizes >= 2 * LEAST_PIECE) & (gain > 0)
    cuts = np.flatnonzero(large if blindly else separation > CUT_ABOVE)
    cuts = cuts[np.argsort(-gain[cuts])][: max_clusters - k]
    centres = clusters.centres.copy()
    centres[cuts] = halves[cuts, 0]
    return np.concatenate([centres, halves[cuts, 1]])
