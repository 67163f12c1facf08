"""Lloyd's iteration on more points than the devices hold: each pass sends them in blocks."""

import jax
import numpy as np

from jaxts.backend.precision import HostOrDevice, working_dtype
from jaxts.backend.programs import program
from jaxts.backend.progress import progress
from jaxts.backend.shards import use_shards
from jaxts.backend.streaming import row_blocks, run_blocks
from jaxts.cluster.kmeans.assignment import nearest_centre
from jaxts.cluster.kmeans.lloyd import Clustering
from jaxts.cluster.kmeans.means import Moments, moments_of, per_mass, refill
from jaxts.cluster.kmeans.runs import pad_centres
from jaxts.series.coordinates import Frame

# Values in a block. A few blocks are under way at once.
BLOCK = 2**23
# Bytes that k-means may fill on a device that states no limit, such as a CPU.
MEMORY = 2**33


def rows_that_fit(rows: HostOrDevice) -> int:
    """How many such rows the devices can hold, with room to work on them."""
    mesh = use_shards.value
    devices = jax.local_devices()[:1] if mesh is None else mesh.local_devices
    limit = (devices[0].memory_stats() or {}).get("bytes_limit", MEMORY)
    # Loading takes two copies, and the bounds and the seeding take about 20 numbers a point.
    return len(devices) * limit // ((2 * rows.shape[1] + 20) * working_dtype(rows).itemsize)


def blocks_of(rows: HostOrDevice) -> list[slice]:
    """Blocks of rows that are small enough for any device."""
    return row_blocks(len(rows), max(BLOCK // (rows.shape[1] + 8), 1))


def streamed_lloyd(
    frame: Frame,
    rows: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    sample: tuple[jax.Array, jax.Array],
    max_iter: int,
    tolerance: float,
) -> Clustering:
    """`core.lloyd.lloyd` with the labels on the host. Empty clusters refill from the `sample`."""
    k, dtype, blocks = len(centres), centres.dtype, blocks_of(rows)
    labels, centres, size = np.full(len(rows), -1, np.int32), pad_centres(centres), blocks[0].stop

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
