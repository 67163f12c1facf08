"""Run k-means on points that are on the device: choose a driver, seed, restart, show progress.

`points` are centred and padded, and `weights` (numbers or a mask) are 0 for the padding.
Results come back as NumPy arrays, with a label for every padded row.
"""

import time
from collections.abc import Iterator
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from jaxts.backend.mesh import use_mesh
from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.backend.progress import progress
from jaxts.backend.shards import use_shards
from jaxts.backend.sharing import planned, shared
from jaxts.backend.streaming import row_blocks, run_blocks
from jaxts.backend.tuning import block_rows, current_tuning
from jaxts.cluster.kmeans import bounded
from jaxts.cluster.kmeans.assignment import GROUP, few_features, squared_norms
from jaxts.cluster.kmeans.bounded import Bounded
from jaxts.cluster.kmeans.hosts import of_every_host, own_rows
from jaxts.cluster.kmeans.lloyd import Clustering, lloyd, restarts
from jaxts.cluster.kmeans.seeding import add_seeds, no_seeds

Init = Literal["k-means++", "random"] | np.ndarray

# Candidates for each centre of k-means++. scikit-learn tries 2 + ln k, and more add nothing.
TRIALS = 8
# Runs that a CPU does in one call, where a call would cost about as much as a run.
QUICK_RUNS = 5
# The host takes back control this often, for progress and Ctrl-C.
SECONDS_PER_CALL = 0.4


def best_kmeans(
    points: jax.Array, weights: jax.Array, n_clusters: int, **settings: Any
) -> Clustering:
    """Of `kmeans_runs`, the one of least inertia."""
    return min(
        kmeans_runs(points, weights, n_clusters, **settings), key=lambda run: float(run.inertia)
    )


def kmeans_restarts(
    points: jax.Array, weights: jax.Array, n_clusters: int, **settings: Any
) -> Clustering:
    """All of `kmeans_runs`, stacked along a first axis."""
    runs = kmeans_runs(points, weights, n_clusters, **settings)
    return Clustering._make(map(np.stack, zip(*runs, strict=True)))


def kmeans_runs(
    points: jax.Array,
    weights: jax.Array,
    n_clusters: int,
    *,
    n_init: int = 1,
    seed: int = 0,
    init: Init = "k-means++",
    max_iter: int = 300,
    tol: float = 0.0,
) -> Iterator[Clustering]:
    """One run from each start. `tol` is relative to the features' mean variance."""
    if weights.dtype != points.dtype:
        weights = weights.astype(points.dtype)
    tolerance = tol * mean_variance(points, weights) if tol else 0.0
    # Where distances are cheap, skipping pays only in the late iterations that `tol` cuts off.
    most_work = current_tuning().dense_work * (4 if tol and few_features(points) else 1)
    dense = _work(points, capacity(n_clusters)) <= most_work and use_shards.value is None
    room = _planned_room(n_clusters)

    def iterate(start: np.ndarray) -> Clustering:
        centres = pad_centres(start[:n_clusters], room)
        if dense:
            return lloyd(points, weights, centres, max_iter, tolerance)
        state = converge(bounded.begin(weights, centres), points, weights, max_iter, tolerance)
        return bounded.conclude(state, points, weights, max_iter)

    runs: Iterator[Clustering]
    if not isinstance(init, str):
        runs = map(iterate, [init])
    elif dense and n_init > 1:
        draws = _draws(seed, room, n_init, init, points.dtype)
        runs = _dense_restarts(points, weights, draws, n_clusters, max_iter, tolerance, init)
    else:
        seeds = planned("random_state", seed)
        runs = map(iterate, _starts(points, weights, seeds, room, n_init, init)[seed])
    for run in runs:
        centres, labels, *rest = map(own_rows, run)
        yield Clustering._make([centres[:n_clusters], labels, *rest])


def converge(
    state: Bounded, points: jax.Array, weights: jax.Array, max_iter: int, tolerance: float = 0.0
) -> Bounded:
    """Iterate the bounded driver to its end. `state` is used up."""
    stops = _paced(max_iter + 1, _work(points, len(state.centres)), "k-means", "iterations")
    for passes in stops:
        state = bounded.advance(state, points, weights, passes, tolerance)
        if np.asarray(state.progress.stable) or np.asarray(state.progress.still):
            break
    return state


def capacity(n_clusters: int) -> int:
    """Centres to compile for, so that nearby numbers of clusters share a compilation."""
    return -(-n_clusters // GROUP) * GROUP


def pad_centres(centres: np.ndarray, room: int = 0) -> np.ndarray:
    """`centres`, and unused ones up to the capacity for them or for `room`."""
    padded = np.full((capacity(max(len(centres), room)), centres.shape[1]), np.inf, centres.dtype)
    padded[: len(centres)] = centres
    return padded


@shared
def mean_variance(points: jax.Array, weights: jax.Array) -> float:
    """The features' mean variance, to which a tolerance is relative."""
    return float(_mean_variance(points, weights))


def _planned_room(n_clusters: int) -> int:
    """The most clusters to prepare for: in a sweep, a few compilations serve all its values."""
    limit = max(128, 1 << (n_clusters - 1).bit_length())
    return int(max(k for k in planned("n_clusters", n_clusters) if k <= limit))


def _draws(seed: int, n_clusters: int, n_init: int, init: str, dtype: np.dtype) -> np.ndarray:
    """Uniform numbers for each run and centre. Those for fewer centres are the first of them."""
    shape = (capacity(n_clusters), n_init, TRIALS if init == "k-means++" else 1)
    return np.random.default_rng(seed).random(shape).astype(dtype).swapaxes(0, 1)


@shared
def _starts(
    points: jax.Array,
    weights: jax.Array,
    seeds: tuple[int, ...],
    n_clusters: int,
    n_init: int,
    init: str,
) -> dict[int, list[np.ndarray]]:
    """Each seed's starting centres, for each run. The first k of them are the start for k."""

    def choose(draws: np.ndarray) -> np.ndarray:
        chosen, start = no_seeds(points, draws), 0
        for stop in _paced(n_clusters, _work(points, TRIALS), "seeding", "centres"):
            chosen = add_seeds(
                chosen, points, weights, draws, start, stop, spread=init == "k-means++"
            )
            chosen, start = jax.block_until_ready(chosen), stop
        return np.asarray(chosen.centres)

    return {
        seed: list(map(choose, _draws(seed, n_clusters, n_init, init, points.dtype)))
        for seed in seeds
    }


def _dense_restarts(
    points: jax.Array,
    weights: jax.Array,
    draws: np.ndarray,
    n_clusters: int,
    max_iter: int,
    tolerance: float,
    init: str,
) -> Iterator[Clustering]:
    """A run or a few for each core at a time, or as many as an accelerator has room for."""
    if current_tuning().cheap_loops:
        lanes = (
            QUICK_RUNS if _work(points, draws.shape[1]) <= current_tuning().dense_work // 8 else 1
        )
    else:
        lanes = block_rows(len(points) * (points.shape[1] + sum(draws.shape[1:])))
    devices, spread = use_mesh.value.size if use_mesh.value else 1, init == "k-means++"
    size = min(devices * lanes, len(draws))

    def run(batch: slice) -> list[Clustering]:
        chosen = np.resize(draws[batch], (size, *draws.shape[1:]))
        runs = restarts(points, weights, chosen, n_clusters, max_iter, tolerance, spread=spread)
        each = zip(*jax.device_get(runs), strict=True)
        return list(map(Clustering._make, each))[: batch.stop - batch.start]

    for batch in run_blocks(run, row_blocks(len(draws), size), "k-means"):
        yield from batch


def _paced(total: int, work: int, description: str, unit: str) -> Iterator[int]:
    """Rising stops up to `total`, such that reaching each takes about `SECONDS_PER_CALL`.

    The first stride comes from the `work` of a step. If it is the only one, no bar is built.
    """
    stride = max(256 * current_tuning().dense_work // work, 1)
    started, done = time.perf_counter(), min(stride, total)
    yield done
    with progress(description, total, unit) as bar:
        while done < total:
            bar.update(done - bar.n)
            # Hosts must all make the same calls.
            growth = SECONDS_PER_CALL / of_every_host(time.perf_counter() - started).max()
            stride = max(int(stride * min(max(growth, 0.5), 4)), 1)
            started, done = time.perf_counter(), min(done + stride, total)
            yield done


def _work(points: jax.Array, n_clusters: int) -> int:
    """Roughly the multiplications that a pass over all the points is worth."""
    return len(points) * (n_clusters * (points.shape[1] + 2) + 100)


@program()
def _mean_variance(points: jax.Array, weights: jax.Array) -> jax.Array:
    shares = weights / weights.sum()
    mean = matmul(shares, points)
    return jnp.maximum(matmul(shares, squared_norms(points)) - jnp.sum(mean**2), 0) / len(mean)
