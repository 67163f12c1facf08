"""k-means on points in the user's units: into the frame, onto the devices, and back."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxts.backend.padding import pad_rows, padded_size
from jaxts.backend.precision import HostOrDevice, working_dtype
from jaxts.backend.programs import program
from jaxts.backend.shards import use_shards
from jaxts.backend.sharing import shared
from jaxts.backend.streaming import block_size, map_rows
from jaxts.cluster.kmeans.assignment import distances_to, nearest_centre, squared_norms
from jaxts.cluster.kmeans.hosts import common_frame, of_every_host, on_several_hosts, place_shares
from jaxts.cluster.kmeans.lloyd import Clustering
from jaxts.cluster.kmeans.means import errors_of
from jaxts.cluster.kmeans.runs import Init, best_kmeans, mean_variance, pad_centres
from jaxts.cluster.kmeans.streaming import blocks_of, rows_that_fit, streamed_lloyd
from jaxts.series.coordinates import LARGEST, Frame, shifted

# The most points of a streamed input that choose its starting centres.
SAMPLE = 2**18


class Search(NamedTuple):
    """k-means' settings, checked."""

    n_clusters: int
    init: Init
    n_init: int
    seed: int
    max_iter: int
    tol: float


class Fitted(NamedTuple):
    """A clustering in the user's units, and the frame that it was made in."""

    frame: Frame
    centres: np.ndarray
    labels: np.ndarray
    inertia: float
    n_iter: int
    converged: bool


def fit_points(rows: HostOrDevice, weights: np.ndarray | None, search: Search) -> Fitted:
    """The best of the runs. Without `weights` the points all count the same."""
    frame, weights, unit = _in_range(rows, weights, use_shards.value)
    if not isinstance(search.init, str):
        search = search._replace(init=centres_in(frame, search.init, working_dtype(rows)))
    if isinstance(rows, np.ndarray) and len(rows) > rows_that_fit(rows) and not on_several_hosts():
        best = _streamed(frame, rows, weights, search)
    else:
        best = best_kmeans(*_placed(frame, rows, weights, use_shards.value), **search._asdict())
    return Fitted(
        frame=frame,
        centres=frame.outward(np.asarray(best.centres)),
        labels=np.asarray(best.labels[: len(rows)]),
        inertia=float(best.inertia) * frame.squared_scale * unit,
        n_iter=int(best.n_iter),
        converged=bool(best.converged),
    )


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


def point_errors(
    frame: Frame, rows: HostOrDevice, centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre, and the squared distance to it."""
    labels, errors = _for_each_row(_labels_and_errors, frame, rows, centres)
    return labels, errors.astype(np.float64) * frame.squared_scale


# A sweep tells these stages' results apart by their arguments, so the mesh in use is among them.
@shared
def _in_range(
    rows: HostOrDevice, weights: np.ndarray | None, mesh: Any
) -> tuple[Frame, np.ndarray, float]:
    """A frame for the rows, the weights on a scale of at most 1, and that scale's unit."""
    unit = float(of_every_host(1.0 if weights is None else weights.max()).max())
    scaled = np.broadcast_to((1 if weights is None else weights) / unit, len(rows))
    return common_frame(rows), scaled, unit


@shared
def _placed(
    frame: Frame, rows: HostOrDevice, weights: np.ndarray, mesh: Any
) -> tuple[jax.Array, jax.Array]:
    dtype, size = working_dtype(rows), padded_size(len(rows))
    if mesh is not None:
        return place_shares(frame, rows, weights, size, dtype)
    return frame.place(rows, dtype), pad_rows(weights.astype(dtype), size)


def _streamed(frame: Frame, rows: np.ndarray, weights: np.ndarray, search: Search) -> Clustering:
    """Restart on a random sample, then iterate from the best run over all the rows."""
    with use_shards(None):
        count = min(SAMPLE, rows_that_fit(rows) // 2, int(np.count_nonzero(weights)))
        chosen = np.random.default_rng(search.seed).choice(np.flatnonzero(weights), count, False)
        chosen.sort()
        frame.check(rows[chosen], "X", chosen)
        sample = _placed(frame, rows[chosen], weights[chosen], None)
        start = search.init
        if isinstance(start, str):
            start = np.asarray(best_kmeans(*sample, **search._asdict()).centres)
        tolerance = search.tol * mean_variance(*sample)
        return streamed_lloyd(frame, rows, weights, start, sample, search.max_iter, tolerance)


def _for_each_row(kernel: Callable, frame: Frame, rows: HostOrDevice, centres: np.ndarray) -> Any:
    """`kernel(points, centres)` in the frame. Values out of range are refused."""
    padded = pad_centres(centres_in(frame, centres, working_dtype(rows)))
    work = partial(_in_frame, kernel, shift=frame.shift_for(rows), centres=padded)
    size = block_size(len(rows), rows.shape[1] + 4)
    results, in_range = map_rows(work, lambda block: frame.for_device(rows[block]), len(rows), size)
    if not in_range.all():
        for block in blocks_of(rows):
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


def _labels_and_errors(points: jax.Array, centres: jax.Array) -> tuple[jax.Array, jax.Array]:
    labels = nearest_centre(points, centres)
    return labels, errors_of(points, labels, centres)
