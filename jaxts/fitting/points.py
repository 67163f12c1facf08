"""k-means on points in the user's units: into the frame, onto the device, and back."""

from typing import NamedTuple

import jax
import numpy as np

from jaxts.core.assignment import distances_to, nearest_centre
from jaxts.core.means import errors_of
from jaxts.fitting.frame import LARGEST, Frame, frame_of
from jaxts.fitting.kmeans import Init, best_kmeans, pad_centres
from jaxts.fitting.padding import HostOrDevice, pad_rows, working_dtype


class Fitted(NamedTuple):
    """A clustering in the user's units, and the frame that it was made in."""

    frame: Frame
    centres: np.ndarray
    labels: np.ndarray
    inertia: float
    n_iter: int
    converged: bool


def fit_points(
    rows: HostOrDevice,
    weights: np.ndarray,
    n_clusters: int,
    *,
    init: Init,
    n_init: int,
    seed: int,
    max_iter: int,
    tol: float,
) -> Fitted:
    """The best of the runs."""
    frame, dtype, heaviest = frame_of(rows), working_dtype(rows), weights.max()
    points = frame.place(rows, dtype)
    best = best_kmeans(
        points,
        pad_rows((weights / heaviest).astype(dtype), len(points)),
        n_clusters,
        init=init if isinstance(init, str) else centres_in(frame, init, dtype),
        n_init=n_init,
        seed=seed,
        max_iter=max_iter,
        tol=tol,
    )
    return Fitted(
        frame=frame,
        centres=frame.outward(np.asarray(best.centres)),
        labels=np.array(best.labels[: len(rows)]),
        inertia=float(best.inertia) * frame.scale**2 * float(heaviest),
        n_iter=int(best.n_iter),
        converged=bool(best.converged),
    )


def centres_in(frame: Frame, centres: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The coordinates of `centres`. One that is too far out to square is drawn in."""
    return np.clip(frame.inward(centres, dtype), -LARGEST, LARGEST)


def label_points(frame: Frame, rows: HostOrDevice, centres: np.ndarray) -> np.ndarray:
    """The index of each row's nearest centre."""
    return np.asarray(nearest_centre(*_placed(frame, rows, centres)))[: len(rows)].copy()


def point_distances(frame: Frame, rows: HostOrDevice, centres: np.ndarray) -> np.ndarray:
    """The distance from each row to each centre."""
    squared = np.asarray(_distances(*_placed(frame, rows, centres)))[: len(rows), : len(centres)]
    return np.multiply(np.sqrt(squared), frame.scale, dtype=np.result_type(rows.dtype, np.float32))


def point_errors(
    frame: Frame, rows: HostOrDevice, centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre, and the squared distance to it."""
    labels, errors = jax.device_get(_labels_and_errors(*_placed(frame, rows, centres)))
    return labels[: len(rows)], errors[: len(rows)].astype(np.float64) * frame.scale**2


def _placed(frame: Frame, rows: HostOrDevice, centres: np.ndarray) -> tuple[jax.Array, np.ndarray]:
    dtype = working_dtype(rows)
    return frame.place(rows, dtype), pad_centres(centres_in(frame, centres, dtype))


_distances = jax.jit(distances_to)


@jax.jit
def _labels_and_errors(points: jax.Array, centres: jax.Array) -> tuple[jax.Array, jax.Array]:
    labels = nearest_centre(points, centres)
    return labels, errors_of(points, labels, centres)
