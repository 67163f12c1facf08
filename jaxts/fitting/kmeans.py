"""Run k-means on points that are on the device: choose a driver, seed, restart, show progress.

`points` are centred and padded, and `weights` (numbers or a mask) are 0 for the padding.
Results come back as NumPy arrays, with a label for every padded row.
"""

import time
from collections.abc import Iterator
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np

from jaxts.core import bounded
from jaxts.core.assignment import GROUP, squared_norms
from jaxts.core.bounded import Bounded
from jaxts.core.kmeans_layout import kmeans_layout
from jaxts.core.layout import block_rows, current_layout
from jaxts.core.lloyd import Clustering, lloyd, restarts
from jaxts.core.products import matmul
from jaxts.core.seeding import add_seeds, no_seeds
from jaxts.fitting.blocks import row_blocks, run_blocks
from jaxts.fitting.progress import progress

Init = Literal["k-means++", "random"] | np.ndarray

# Candidates for each centre of k-means++. scikit-learn tries 2 + ln k; more give lower inertia.
TRIALS = 12
# The host takes back control this often, for progress and Ctrl-C.
SECONDS_PER_CALL = 0.4


def best_kmeans(
    points: jax.Array,
    weights: jax.Array,
    n_clusters: int,
    *,
    n_init: int,
    seed: int,
    init: Init = "k-means++",
    max_iter: int = 300,
    tol: float = 0.0,
) -> Clustering:
    """The run of least inertia. `tol` is relative to the features' mean variance."""
    runs = _runs(points, weights, n_clusters, n_init, seed, init, max_iter, tol)
    return min(runs, key=lambda run: float(run.inertia))


def kmeans_restarts(
    points: jax.Array,
    weights: jax.Array,
    n_clusters: int,
    *,
    n_init: int,
    seed: int,
    init: Init = "k-means++",
    max_iter: int = 300,
    tol: float = 0.0,
) -> Clustering:
    """All the runs, stacked along a first axis."""
    runs = _runs(points, weights, n_clusters, n_init, seed, init, max_iter, tol)
    return jax.tree.map(lambda *leaves: np.stack(leaves), *runs)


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
    size = capacity(max(len(centres), room))
    return np.pad(centres, ((0, size - len(centres)), (0, 0)), constant_values=np.inf)


def _runs(
    points: jax.Array,
    weights: jax.Array,
    n_clusters: int,
    n_init: int,
    seed: int,
    init: Init,
    max_iter: int,
    tol: float,
) -> Iterator[Clustering]:
    if weights.dtype != points.dtype:
        weights = weights.astype(points.dtype)
    tolerance = tol * float(_mean_variance(points, weights)) if tol else 0.0
    dense = _work(points, n_clusters) <= kmeans_layout().dense_work

    def iterate(centres: np.ndarray | jax.Array) -> Clustering:
        if dense:
            return lloyd(points, weights, centres, max_iter, tolerance)
        state = converge(bounded.begin(weights, centres), points, weights, max_iter, tolerance)
        return bounded.conclude(state, points, weights, max_iter)

    if isinstance(init, str):
        spread = init == "k-means++"
        shape = (capacity(n_clusters), n_init, TRIALS if spread else 1)
        draws = np.random.default_rng(seed).random(shape).astype(points.dtype).swapaxes(0, 1)
        if dense:
            runs = _dense_restarts(points, weights, draws, n_clusters, max_iter, tolerance, spread)
        else:
            runs = (iterate(_seed(points, weights, row, n_clusters, spread)) for row in draws)
    else:
        runs = iter([iterate(pad_centres(init))])
    for run in map(jax.device_get, runs):
        yield run._replace(centres=run.centres[:n_clusters])


def _dense_restarts(
    points: jax.Array,
    weights: jax.Array,
    draws: np.ndarray,
    n_clusters: int,
    max_iter: int,
    tolerance: float,
    spread: bool,
) -> Iterator[Clustering]:
    """One run for each core at a time, or as many as an accelerator has room for."""
    lanes = block_rows(len(points) * (points.shape[1] + sum(draws.shape[1:])))
    size = 1 if current_layout().cheap_loops else min(lanes, len(draws))

    def run(batch: slice) -> list[Clustering]:
        chosen = np.resize(draws[batch], (size, *draws.shape[1:]))
        runs = restarts(points, weights, chosen, n_clusters, max_iter, tolerance, spread=spread)
        lanes = zip(*jax.device_get(runs), strict=True)
        return [Clustering(*lane) for lane in lanes][: batch.stop - batch.start]

    for batch in run_blocks(run, row_blocks(len(draws), size), "k-means"):
        yield from batch


def _seed(
    points: jax.Array, weights: jax.Array, draws: np.ndarray, n_clusters: int, spread: bool
) -> jax.Array:
    seeds, start = no_seeds(points, len(draws)), 0
    for stop in _paced(n_clusters, _work(points, TRIALS), "seeding", "centres"):
        seeds = add_seeds(seeds, points, weights, draws, start, stop, spread=spread)
        seeds, start = jax.block_until_ready(seeds), stop
    return seeds.centres


def _paced(total: int, work: int, description: str, unit: str) -> Iterator[int]:
    """Rising stops up to `total`, such that reaching each takes about `SECONDS_PER_CALL`.

    The first stride comes from the `work` of a step. If it is the only one, no bar is built.
    """
    stride = max(256 * kmeans_layout().dense_work // work, 1)
    started, done = time.perf_counter(), min(stride, total)
    yield done
    with progress(description, total, unit) as bar:
        while done < total:
            bar.update(done - bar.n)
            growth = SECONDS_PER_CALL / (time.perf_counter() - started)
            stride = max(int(stride * min(max(growth, 0.5), 4)), 1)
            started, done = time.perf_counter(), min(done + stride, total)
            yield done


def _work(points: jax.Array, n_clusters: int) -> int:
    """Roughly the multiplications that a pass over all the points is worth."""
    return len(points) * (n_clusters * (points.shape[1] + 2) + 100)


@jax.jit
def _mean_variance(points: jax.Array, weights: jax.Array) -> jax.Array:
    shares = weights / weights.sum()
    mean = matmul(shares, points)
    return jnp.maximum(matmul(shares, squared_norms(points)) - jnp.sum(mean**2), 0) / len(mean)
