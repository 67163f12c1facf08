"""Run k-means on points that are on the device: choose a driver, seed, restart, show progress.

`points` are centred and padded, and `weights` (numbers or a mask) are 0 for the padding.
Results come back as NumPy arrays, with a label for every padded row.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from jaxts.backend.devices import fetch, mesh_of, use_mesh
from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.backend.progress import progress
from jaxts.backend.stages import Stages
from jaxts.backend.streaming import row_blocks, run_blocks
from jaxts.backend.tuning import block_rows, current_tuning
from jaxts.cluster.kmeans import bounded
from jaxts.cluster.kmeans.assignment import GROUP, few_features, squared_norms
from jaxts.cluster.kmeans.bounded import Bounded, point_work, work_per_call
from jaxts.cluster.kmeans.lloyd import Clustering, Progress, lloyd, restarts
from jaxts.cluster.kmeans.seeding import add_seeds, no_seeds

Init = Literal["k-means++", "random"] | np.ndarray

# Candidates for each centre of k-means++. scikit-learn tries 2 + ln k, and more add nothing.
TRIALS = 8
# Runs that a CPU does in one call, where a call would cost about as much as a run.
QUICK_RUNS = 5


def best_kmeans(
    points: jax.Array, weights: jax.Array, n_clusters: int, **settings: Any
) -> Clustering:
    """Of `kmeans_runs`, the one of least inertia."""
    return min(
        kmeans_runs(points, weights, n_clusters, **settings), key=lambda run: float(run.inertia)
    )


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
    stages: Stages | None = None,
) -> Iterator[Clustering]:
    """One run from each start. `tol` is relative to the features' mean variance."""
    stages, mesh = stages or Stages(), mesh_of(points)
    spread = isinstance(init, str) and init == "k-means++"
    weights = weights.astype(points.dtype)
    variance = partial(mean_variance, points, weights)
    tolerance = tol * float(stages.once("variance", points.dtype, variance)) if tol else 0.0
    # Where distances are cheap, skipping pays only in the late iterations that `tol` cuts off.
    most_work = current_tuning().dense_work * (4 if tol and few_features(points) else 1)
    dense = _work(points, capacity(n_clusters)) <= most_work and mesh is None
    # In a sweep, a few compilations serve all the numbers of clusters.
    limit = max(128, 1 << (n_clusters - 1).bit_length())
    room = int(max(k for k in stages.planned("n_clusters", n_clusters) if k <= limit))

    def iterate(start: np.ndarray) -> Clustering:
        centres = pad_centres(start[:n_clusters], room)
        if dense:
            return fetch(lloyd(points, weights, centres, max_iter, tolerance))
        with use_mesh(mesh):
            state = bounded.begin(weights, centres)
            state, *_ = converge(state, points, weights, max_iter, tolerance)
            return fetch(bounded.conclude(state, points, weights, max_iter))

    def every_start() -> dict[int, list[np.ndarray]]:
        """For each seed of a sweep and each run. The first k centres are the start for k."""
        with use_mesh(mesh):
            return {
                int(each): [
                    _seeded(points, weights, draws, room, spread)
                    for draws in uniform_draws(int(each), room, n_init, spread, points.dtype)
                ]
                for each in seeds
            }

    runs: Iterator[Clustering]
    if not isinstance(init, str):
        runs = map(iterate, [init])
    elif dense and n_init > 1:
        draws = uniform_draws(seed, room, n_init, spread, points.dtype)
        batches = restart_batches(points, weights, draws, n_clusters, max_iter, tolerance)
        runs = islice((run for batch in batches for run in map(Clustering, *fetch(batch))), n_init)
    else:
        seeds = stages.planned("random_state", seed)
        runs = map(
            iterate,
            stages.once("starts", (seeds, room, n_init, init, points.dtype), every_start)[seed],
        )
    return (run._replace(centres=run.centres[:n_clusters]) for run in runs)


def converge(
    state: Bounded,
    points: jax.Array,
    weights: jax.Array,
    max_iter: int,
    tolerance: float = 0.0,
    wanted: Callable[[Bounded], Any] = lambda state: None,
) -> tuple[Bounded, Progress, Any]:
    """Iterate the bounded driver to its end, which uses `state` up, and fetch `wanted` of it."""
    with ExitStack() as stack:
        bar = None  # A short run is over sooner than a bar is built.
        while True:
            state = bounded.advance(state, points, weights, max_iter + 1, tolerance)
            done, fetched = fetch((state.progress, wanted(state)))
            if done.converged or done.passes > max_iter:
                return state, done, fetched
            if bar is None:
                bar = stack.enter_context(progress("k-means", max_iter, "iterations"))
            bar.update(int(done.passes) - bar.n)


def capacity(n_clusters: int) -> int:
    """Centres to compile for, so that nearby numbers of clusters share a compilation."""
    return -(-n_clusters // GROUP) * GROUP


def pad_centres(centres: np.ndarray, room: int = 0) -> np.ndarray:
    """`centres`, and unused ones up to the capacity for them or for `room`."""
    padded = np.full((capacity(max(len(centres), room)), centres.shape[1]), np.inf, centres.dtype)
    padded[: len(centres)] = centres
    return padded


def uniform_draws(seed: int, k: int, n_init: int, spread: bool, dtype: np.dtype) -> np.ndarray:
    """The `draws` of `restarts`. Those for fewer centres are the first of them."""
    shape = (capacity(k), n_init, TRIALS if spread else 1)
    return np.random.default_rng(seed).random(shape).astype(dtype).swapaxes(0, 1)


@program()
def mean_variance(points: jax.Array, weights: jax.Array) -> jax.Array:
    """The features' mean variance, to which a tolerance is relative."""
    shares = weights / weights.sum()
    mean = matmul(shares, points)
    return jnp.maximum(matmul(shares, squared_norms(points)) - jnp.sum(mean**2), 0) / len(mean)


def _seeded(
    points: jax.Array, weights: jax.Array, draws: np.ndarray, n_clusters: int, spread: bool
) -> np.ndarray:
    """`seed_centres`, a few centres to a call."""
    seeds = no_seeds(points, draws)
    stride = max(work_per_call() // _work(points, TRIALS), 1)
    with progress("seeding" if stride < n_clusters else None, n_clusters, "centres") as bar:
        for part in row_blocks(n_clusters, stride):
            seeds = add_seeds(seeds, points, weights, draws, part.start, part.stop, spread=spread)
            centres = np.asarray(seeds.centres)
            bar.update(part.stop - part.start)
    return centres


def restart_batches(
    points: jax.Array, weights: jax.Array, draws: np.ndarray, *settings: float
) -> Iterator[Clustering]:
    """`restarts`, a few for each core at a time, or as many as an accelerator has room for.

    The batches stay on the device. They are of one size, so the last may end with repeats.
    """
    if current_tuning().cheap_loops:
        quick = _work(points, draws.shape[1]) <= current_tuning().dense_work // 8
        lanes = QUICK_RUNS if quick else 1
    else:
        lanes = block_rows(len(points) * (points.shape[1] + sum(draws.shape[1:])))
    size = min(lanes * (use_mesh.value.size if use_mesh.value else 1), len(draws))

    def run(batch: slice) -> Clustering:
        chosen = np.resize(draws[batch], (size, *draws.shape[1:]))
        runs = restarts(points, weights, chosen, *settings, spread=draws.shape[2] > 1)
        return jax.block_until_ready(runs) if size < len(draws) else runs

    return run_blocks(run, row_blocks(len(draws), size), "k-means")


def _work(points: jax.Array, n_clusters: int) -> int:
    return len(points) * point_work(n_clusters, points.shape[1])
