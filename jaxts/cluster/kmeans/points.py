"""k-means on points in the user's units: into the frame, onto the devices, and back.

Of more points than the devices hold, each iteration sends a block at a time.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from scipy.spatial import KDTree

from jaxts.backend.devices import of_every_host, on_several_hosts, own_devices, use_mesh
from jaxts.backend.padding import pad_rows, padded_size
from jaxts.backend.precision import HostOrDevice, is_narrow, working_dtype
from jaxts.backend.programs import program
from jaxts.backend.progress import progress
from jaxts.backend.stages import Stages
from jaxts.backend.streaming import block_size, map_rows, row_blocks, run_blocks
from jaxts.cluster.kmeans.assignment import (
    distances_to,
    few_features,
    nearest_centre,
    squared_norms,
)
from jaxts.cluster.kmeans.lloyd import Clustering
from jaxts.cluster.kmeans.means import Moments, labels_and_errors, moments_of, per_mass, refill
from jaxts.cluster.kmeans.runs import best_kmeans, mean_variance, pad_centres
from jaxts.series.coordinates import LARGEST, Frame, frame_of, shifted

# Bytes that k-means may fill on a device that states no limit, such as a CPU.
MEMORY = 2**33
# Values in a block of a streamed input. A few blocks are under way at once.
BLOCK = 2**23
# The most points of a streamed input that choose its starting centres.
SAMPLE = 2**18
# Float32 is enough where the gaps between centres are this many times its rounding error.
MARGIN = 100


def fit_points(
    rows: HostOrDevice, weights: np.ndarray | None, stages: Stages, **settings: Any
) -> tuple[Frame, Any]:
    """The frame, and `best_kmeans` in the user's units. Without `weights` all count the same."""
    frame = stages.once("frame", None, partial(frame_of, rows))
    best = _fit_in(frame, rows, weights, stages, settings)
    if needs_float64(frame, rows, best.centres):
        frame = frame._replace(float64=True)
        with frame.precision():
            best = _fit_in(frame, rows, weights, stages, settings)
    return frame, best


def needs_float64(frame: Frame, rows: HostOrDevice, centres: Any, finest: float = np.inf) -> bool:
    """Whether the rows have digits that float32 lacks, and its rounding could matter.

    It does if it comes near the squared gap between two centres, or near `finest`.
    """
    if is_narrow(rows) or frame.dtype_for(rows) == np.float64 or jax.default_backend() == "tpu":
        return False
    points, eps = centres_in(frame, centres, np.dtype(np.float64)), 4 * np.finfo(np.float32).eps
    gaps = np.minimum(
        KDTree(points).query(points, 2)[0][:, 1] ** 2, finest / frame.scale / frame.scale
    )
    # As `assignment.rounding`, but differences lose only the last digits of the coordinates.
    error = np.sum(points**2, axis=1) * (MARGIN * eps**2 if few_features(points) else 2 * eps)
    return bool(np.any(gaps < MARGIN * error))


def _fit_in(
    frame: Frame, rows: HostOrDevice, weights: np.ndarray | None, stages: Stages, settings: dict
) -> Any:
    unit = float(of_every_host(1.0 if weights is None else weights.max()).max())
    weights = np.broadcast_to((1 if weights is None else weights) / unit, len(rows))
    if not isinstance(settings["init"], str):
        settings = settings | {"init": centres_in(frame, settings["init"], working_dtype(rows))}
    if isinstance(rows, np.ndarray) and len(rows) > _rows_that_fit(rows) and not on_several_hosts():
        with use_mesh(None):
            best = _streamed(frame, rows, weights, settings)
    else:
        placed = stages.once("points", frame.float64, partial(_placed, frame, rows, weights))
        best = best_kmeans(*placed, stages=stages, **settings)
    centres, labels, inertia, n_iter, converged = map(np.array, best)
    results = [
        frame.outward(centres),
        labels[: len(rows)],
        inertia.item() * frame.squared_scale * unit,
    ]
    return Clustering._make([*results, n_iter.item(), converged.item()])


def centres_in(frame: Frame, centres: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The coordinates of `centres`. One that is too far out to square is drawn in."""
    return np.clip(frame.inward(centres, dtype), -LARGEST, LARGEST)


def label_points(frame: Frame, rows: HostOrDevice, centres: np.ndarray) -> np.ndarray:
    """The index of each row's nearest centre."""
    return _for_each_row(nearest_centre, frame, rows, centres)


def point_distances(frame: Frame, rows: HostOrDevice, centres: np.ndarray) -> np.ndarray:
    """The distance from each row to each centre."""
    distances = _for_each_row(_distances, frame, rows, centres)[:, : len(centres)]
    return np.multiply(distances, frame.scale, dtype=np.result_type(rows.dtype, np.float32))


def point_errors(frame: Frame, rows: HostOrDevice, centres: np.ndarray) -> np.ndarray:
    """The squared distance from each row to its nearest centre."""
    _, errors = _for_each_row(labels_and_errors, frame, rows, centres)
    return errors.astype(np.float64) * frame.squared_scale


def _placed(frame: Frame, rows: HostOrDevice, weights: np.ndarray) -> tuple[jax.Array, jax.Array]:
    dtype, size = working_dtype(rows), padded_size(len(rows))
    if use_mesh.value is not None:
        return frame.place_shards(rows, weights, size)
    return frame.place(rows, dtype), pad_rows(weights.astype(dtype), size)


def _rows_that_fit(rows: HostOrDevice) -> int:
    """How many such rows the devices can hold, with room to work on them."""
    limit = len(own_devices()) * (own_devices()[0].memory_stats() or {}).get("bytes_limit", MEMORY)
    # Loading takes two copies, and the bounds and the seeding take about 20 numbers a point.
    return limit // ((2 * rows.shape[1] + 20) * working_dtype(rows).itemsize)


def _blocks_of(rows: HostOrDevice) -> list[slice]:
    return row_blocks(len(rows), max(BLOCK // (rows.shape[1] + 8), 1))


def _streamed(frame: Frame, rows: np.ndarray, weights: np.ndarray, settings: dict) -> Clustering:
    """Restart on a random sample, which also refills empty clusters, then iterate on all rows."""
    count = min(SAMPLE, _rows_that_fit(rows) // 2, int(np.count_nonzero(weights)))
    chosen = np.random.default_rng(settings["seed"]).choice(np.flatnonzero(weights), count, False)
    chosen.sort()
    frame.check(rows[chosen], "X", chosen)
    sample = _placed(frame, rows[chosen], weights[chosen])
    start, max_iter = settings["init"], settings["max_iter"]
    start = np.asarray(
        best_kmeans(*sample, **settings).centres if isinstance(start, str) else start
    )
    tolerance = settings["tol"] * float(mean_variance(*sample))
    k, dtype, blocks = len(start), start.dtype, _blocks_of(rows)
    labels, centres, size = np.full(len(rows), -1, np.int32), pad_centres(start), blocks[0].stop

    def visit(block: slice) -> tuple[Moments, bool]:
        count, own = block.stop - block.start, np.zeros(size, dtype)
        own[:count] = weights[block]
        points = frame.coordinates(rows[block], dtype, "X", range(len(rows))[block], size)
        nearest, moments = jax.device_get(_assign_and_sum(points, own, centres))
        changed = ((nearest[:count] != labels[block]) & (own[:count] > 0)).any()
        labels[block] = nearest[:count]
        return moments, changed

    still = False
    with progress("k-means", max_iter, "iterations") as bar:
        for passes in range(1, max_iter + 2):
            parts, changed = zip(*run_blocks(visit, blocks), strict=True)
            moments = jax.tree.map(lambda *each: np.sum(each, 0, np.float64).astype(dtype), *parts)
            if still or not any(changed) or passes > max_iter:
                break
            means = np.asarray(_means(moments, centres, *sample))
            still, centres = bool(np.sum((means[:k] - centres[:k]) ** 2) <= tolerance), means
            bar.update()
    n_iter, converged = min(passes - still, max_iter), still or not any(changed)
    return Clustering._make([centres[:k], labels, moments.scatter.sum(), n_iter, converged])


@program()
def _assign_and_sum(
    points: jax.Array, weights: jax.Array, centres: jax.Array
) -> tuple[jax.Array, Moments]:
    labels = nearest_centre(points, centres)
    return labels, moments_of(points, weights, labels, centres)


@program()
def _means(
    moments: Moments, centres: jax.Array, points: jax.Array, weights: jax.Array
) -> jax.Array:
    means = centres + per_mass(moments.offset, moments.mass)
    return refill(points, weights, nearest_centre(points, centres), centres, means, moments.mass)


def _for_each_row(kernel: Callable, frame: Frame, rows: HostOrDevice, centres: np.ndarray) -> Any:
    """`kernel(points, centres)` in the frame. Values out of range are refused."""
    padded = pad_centres(centres_in(frame, centres, frame.dtype_for(rows)))
    work = partial(_in_frame, kernel, shift=frame.shift_for(rows), centres=padded)
    size = block_size(len(rows), rows.shape[1] + 4)
    with frame.precision():
        results, in_range = map_rows(work, lambda at: frame.for_device(rows[at]), len(rows), size)
    if not in_range.all():
        for block in _blocks_of(rows):
            frame.check(np.asarray(rows[block]), "X", range(len(rows))[block])
    return results


@program(static=("kernel",))
def _in_frame(
    kernel: Callable, rows: jax.Array, shift: jax.Array | None, centres: jax.Array
) -> tuple[Any, jax.Array]:
    points = shifted(rows, shift)
    return kernel(points, centres), squared_norms(points) <= LARGEST**2


def _distances(points: jax.Array, centres: jax.Array) -> jax.Array:
    return jax.numpy.sqrt(distances_to(points, centres))
