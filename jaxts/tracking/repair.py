"""Get inherited centres out of a poor optimum, and let their number follow the data.

Every decision here rests on a few passes over the points, so they are taken only once the
clusters have changed noticeably since the last check. A check waits for the device once, and so
does each clustering that it then tries.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from jaxts.backend.blocks import map_blocks
from jaxts.backend.devices import WHOLE, per_shard, total, use_mesh
from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.cluster.kmeans.assignment import assign, points_per_block
from jaxts.cluster.kmeans.bounded import relocate
from jaxts.cluster.kmeans.lloyd import lloyd, map_runs
from jaxts.cluster.kmeans.runs import mean_variance, pad_centres, uniform_draws
from jaxts.cluster.kmeans.seeding import seed_centres
from jaxts.tracking.device import SLICE_SHARDS, Clusters, DeviceSlice, Result, iterate, started
from jaxts.tracking.splits import (
    SAMPLE,
    Splits,
    Spread,
    best_splits,
    rounding_variance,
    sample_of,
    separations,
)

# Check again once this share of all the inertia has changed, or this share of one cluster's.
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
FRESH_RUNS = 10
# It finds what a doubtful swap would, so only those that all but pay at once are tried.
PROMISING_AMONG_FEW = 0.8
# Restarts are compared at this tolerance. The best is then run to its end.
ROUGH_TOL = 1e-4
# Separations (see `splits`). The gap between them keeps a pair from flickering.
JOIN_BELOW = 3.6
CUT_ABOVE = 4.3
# Once the inertia per point is this many times what it was, all clusters are cut, this often.
LOOSER = 1.25
BLIND_CUTS = 2
# Points in a piece, on average, below which its shape says nothing.
LEAST_PIECE = 10


def needs_check(then: Clusters, now: Clusters, each_cluster: bool) -> bool:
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


def has_loosened(then: Clusters, now: Clusters) -> bool:
    """Whether the clusters are so much wider that some may now hold several groups."""
    return bool(
        now.scatter.sum() / now.sizes.sum() > LOOSER * then.scatter.sum() / then.sizes.sum()
    )


def swap_centres(result: Result, max_iter: int) -> Result:
    """Join two clusters and cut a third in two, for as long as that lowers the inertia.

    The other centres stay where they are. `result` itself is returned if nothing helped.
    """
    room, k = len(result.device.state.centres), len(result.clusters.sizes)
    saving = max(CLUSTER_SAVING / k, 3 / np.sqrt(k * result.clusters.sizes.sum()))
    for _ in range(2 * room):
        goal = (1 - min(saving, AMPLE_SAVING)) * result.clusters.scatter.sum()
        for centres in _alternatives(result.device, result.clusters):
            state = relocate(result.device.state, pad_centres(centres, room))
            trial = iterate(result.device._replace(state=state), min(TRIAL_ITERATIONS, max_iter))
            if trial.clusters.scatter.sum() < goal:
                result = trial if trial.converged else iterate(trial.device, max_iter)
                break
        else:
            break
    return result


def fit_number(
    result: Result, max_clusters: int, max_iter: int, cut_all: bool, distinct_gap: float
) -> Result:
    """Cut the clusters that fall apart, and join those that run into each other.

    Several groups in one cluster can look like an even cloud, so `cut_all` first cuts every
    cluster into pieces. Groups whose squared distance is well above `distinct_gap` count as apart,
    however wide they are. `result` itself is returned if nothing was done.
    """
    blur, blind_cuts, seen = rounding_variance(result.device), BLIND_CUTS * cut_all, set()
    spread = Spread(blur, blur.dtype.type(distinct_gap / JOIN_BELOW / CUT_ABOVE))
    for turn in range(blind_cuts + 2 * max_clusters):
        device, clusters = result.device, result.clusters
        k, sizes = len(clusters.sizes), tuple(np.sort(clusters.sizes))
        splits, apart = jax.device_get((best_splits(device, spread), separations(device, spread)))
        if turn < blind_cuts:
            cut = (clusters.sizes >= 2 * LEAST_PIECE) & (splits.gain[:k] > 0)
            centres = _with_cuts(clusters, splits, cut, max_clusters)
        else:
            # A cut and a join could undo each other for ever. Then the join has the last word.
            cut = (splits.separation[:k] > CUT_ABOVE) & (sizes not in seen)
            seen.add(sizes)
            if len(centres := _with_cuts(clusters, splits, cut, max_clusters)) == k and (
                len(centres := _with_joins(clusters, apart[:k, :k] < JOIN_BELOW)) == k
            ):
                break
        result = iterate(started(device.points, device.weights, centres, max_clusters), max_iter)
    return result


def _with_cuts(
    clusters: Clusters, splits: Splits, cut: np.ndarray, max_clusters: int
) -> np.ndarray:
    """The centres once the clusters in `cut` are cut, those that gain most first."""
    cuts, centres = np.flatnonzero(cut), clusters.centres.copy()
    cuts = cuts[np.argsort(-splits.gain[cuts])][: max_clusters - len(centres)]
    centres[cuts] = splits.halves[cuts, 0]
    return np.concatenate([centres, splits.halves[cuts, 1]])


def _with_joins(clusters: Clusters, close: np.ndarray) -> np.ndarray:
    """The centres once `close` pairs are joined: the cheapest, a few at a time."""
    k = len(clusters.centres)
    costs = np.where(close, _join_costs(clusters), np.inf)
    centres = clusters.centres.copy()
    freed: list[int] = []
    limit = 3 * costs.min()
    while len(freed) < max(k // 4, 1) and np.isfinite(costs.min()) and costs.min() <= limit:
        a, b = map(int, np.unravel_index(costs.argmin(), costs.shape))
        centres[a] = _joined_centre(clusters, a, b)
        costs[[a, b]] = costs[:, [a, b]] = np.inf
        freed.append(b)
    return np.delete(centres, freed, axis=0)


def _join_costs(clusters: Clusters) -> np.ndarray:
    """The inertia that joining `a < b` adds (Ward's criterion), and infinity for other pairs."""
    a, b = clusters.sizes[:, None], clusters.sizes[None, :]
    gaps = cdist(clusters.centres, clusters.centres, "sqeuclidean")
    return np.where(np.tri(len(a), dtype=bool), np.inf, gaps * a * b / np.maximum(a + b, 1))


def _joined_centre(clusters: Clusters, a: int, b: int) -> np.ndarray:
    """The mean of the points of two clusters."""
    return np.average(clusters.centres[[a, b]], axis=0, weights=clusters.sizes[[a, b]] + 1e-9)


def _alternatives(device: DeviceSlice, clusters: Clusters) -> Iterator[np.ndarray]:
    """Other centres that are worth a trial: swaps, then the best few of a fresh k-means."""
    present, k = clusters.centres, len(clusters.centres)
    splits = best_splits(device, Spread(np.zeros_like(present[0]), present.dtype.type(np.inf)))
    if not 1 < k <= FEW_CLUSTERS:
        yield from _swaps(jax.device_get(splits), clusters, PROMISING)
        return
    sampled = len(device.points) > SAMPLE or use_mesh.value is not None
    sample = (sample_of(device), np.ones(SAMPLE, present.dtype)) if sampled else device[:2]
    draws = uniform_draws(0, k, FRESH_RUNS, True, present.dtype)
    with use_mesh(None):
        fresh = _fresh_runs(*sample, draws, k, pad_centres(present))
    splits, fresh, inertias = jax.device_get((splits, fresh, _inertias(device, fresh)))
    yield from _swaps(splits, clusters, PROMISING_AMONG_FEW)
    # The first run began at the present centres, so it has lost as much to the sample as the rest.
    ratios, distinct = np.unique(np.round(inertias / (inertias[0] or 1), 3), return_index=True)
    for centres in fresh[distinct[ratios < 1][: TRIALS + 1], :k]:
        # Each centre takes the place of one near it.
        yield centres[linear_sum_assignment(cdist(present, centres, "sqeuclidean"))[1]]


@program()
def _fresh_runs(points: Array, weights: Array, draws: Array, k: int, present: Array) -> Array:
    """The centres of k-means from the `present` ones, and from a new start for each of `draws`."""
    tolerance = ROUGH_TOL * mean_variance(points, weights)
    starts = map_runs(lambda draws: seed_centres(points, weights, draws, k), draws)
    starts = jnp.concatenate([present[None], starts])
    return map_runs(lambda start: lloyd(points, weights, start, 300, tolerance).centres, starts)


@program()
@per_shard(SLICE_SHARDS, output=WHOLE)
def _inertias(device: DeviceSlice, candidates: Array) -> Array:
    """The inertia of all the points for each set of centres."""

    def inertia(centres: Array) -> Array:
        def errors(block: Array) -> Array:
            return assign(block, centres).distance

        return matmul(device.weights, map_blocks(errors, device.points, points_per_block(centres)))

    return total(jax.lax.map(inertia, candidates))


def _swaps(splits: Splits, clusters: Clusters, promising: float) -> list[np.ndarray]:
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
        if splits.gain[cut] > promising * costs[a, b]:
            centres[a] = _joined_centre(pieces, a, b)
            centres[b] = centres[k]
            swaps.append((costs[a, b] / splits.gain[cut], centres[:k]))
    return [centres for _, centres in sorted(swaps, key=lambda swap: swap[0])[:TRIALS]]
