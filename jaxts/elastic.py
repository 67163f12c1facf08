"""Distances, barycentres and warping paths of users' series, in their own units."""

from typing import Any, NamedTuple

import numpy as np

from jaxts.backend.devices import Devices, on_devices
from jaxts.distances.barycenters import first_centre, refine
from jaxts.distances.batch import Batch, batch_of, dtype_for
from jaxts.distances.names import as_metric
from jaxts.distances.pairwise import Pairing, distance_matrix, map_pairs
from jaxts.series.inputs import as_series
from jaxts.series.points import as_weights
from jaxts.settings import check_count, check_number


class Alignment(NamedTuple):
    """A warping path and its distance, in the order of tslearn's `dtw_path`."""

    path: np.ndarray
    """(step, 2): positions in the two series that meet."""

    distance: float


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: str = "dtw",
    window: float | None = None,
    *,
    gamma: float | None = None,
    c: float | None = None,
    devices: Devices = None,
    channel_axis: int | None = None,
) -> np.ndarray:
    """The distance from each series of `X` to each of `Y`, or of `X` itself.

    Series are not rescaled, may differ in length, and have their gaps bridged by straight lines.

    Parameters
    ----------
    metric : "dtw", "soft-dtw", "msm", "sbd" or "euclidean"
    window : int, float or None
        For DTW, soft-DTW and MSM: the Sakoe-Chiba radius in steps, or below 1 as a share of the
        pair's greater length. As in tslearn, the band widens by the difference in length.
    gamma : float or None
        Soft-DTW's smoothing; 1 by default.
    c : float or None
        MSM's cost of a split or a merge; 1 by default.

    Examples
    --------
    >>> pairwise_distances([[0, 1, 1, 5], [0, 1, 2]]).tolist()
    [[0.0, 3.0], [3.0, 0.0]]
    """
    measure = as_metric(metric, window, gamma, c)
    x, y = _batches(X, Y, channel_axis)
    with on_devices(devices):
        return distance_matrix(measure, x, y, "Comparing")


def barycenter(
    X: Any,
    metric: str = "dtw",
    window: float | None = None,
    *,
    gamma: float | None = None,
    c: float | None = None,
    sample_weight: Any = None,
    init: Any = None,
    max_iter: int = 50,
    tol: float = 1e-5,
    devices: Devices = None,
    channel_axis: int | None = None,
) -> np.ndarray:
    """An average of the series of `X` under the metric, as (time,) or (time, channel).

    It is DBA for "dtw", the same along MSM's paths for "msm", L-BFGS for "soft-dtw", and k-Shape's
    standardised shape for "sbd". `init` is one series to start from, and sets the length. By
    default that is the median length, and the start is the best of the mean and 16 members.
    The steps end once they change the cost by less than the share `tol`.

    >>> barycenter([[0, 2, 0, 0], [0, 0, 4, 0]], init=[0, 1, 0]).tolist()
    [0.0, 3.0, 0.0]
    """
    measure = as_metric(metric, window, gamma, c)
    limits = check_count("max_iter", max_iter), check_number("tol", tol)
    series = as_series(X, channel_axis=channel_axis)
    weights, members = as_weights(sample_weight, len(series)), batch_of(series)
    with on_devices(devices):
        if init is None:
            start = first_centre(measure, members, weights)
        else:
            given = as_series(
                [init], channel_axis=channel_axis, n_channels=series.n_channels, name="init"
            )
            start = batch_of(given, np.dtype(float)).restored()
        centre = refine(measure, members, weights, np.zeros(len(series), int), start, *limits)[0][0]
    return centre if series.has_channel_axis else centre[:, 0]


def warping_path(
    x: Any,
    y: Any,
    metric: str = "dtw",
    window: float | None = None,
    *,
    c: float | None = None,
    channel_axis: int | None = None,
) -> Alignment:
    """The cheapest path between two series under "dtw" or "msm", and their distance.

    >>> warping_path([0, 1, 1, 5], [0, 1, 2]).path.tolist()
    [[0, 0], [1, 1], [2, 1], [3, 2]]
    """
    measure = as_metric(metric, window, c=c)
    first, second = _batches([x], [y], channel_axis)
    if measure.name != "dtw" and (measure.name != "msm" or first.values.shape[2] > 1):
        raise ValueError(
            f"metric={metric!r} has no single path for these series. Use 'dtw', or 'msm' on one "
            "channel."
        )
    pair = Pairing(first, np.zeros(1, int), second or first, np.zeros(1, int))
    ((distances, steps),) = map_pairs(measure, "paths", pair, lambda _, results: results)
    i, j, real = (part[0, ::-1] for part in steps)
    return Alignment(np.column_stack([i, j])[real].astype(int), float(distances[0]))


def _batches(X: Any, Y: Any, channel_axis: int | None) -> tuple[Batch, Batch | None]:
    x = as_series(X, channel_axis=channel_axis)
    if Y is None:
        return batch_of(x), None
    y = as_series(Y, channel_axis=channel_axis, name="Y")
    if y.n_channels != x.n_channels:
        raise ValueError(
            f"The series to compare have {x.n_channels} and {y.n_channels} channels. Pass the same "
            "channels in both."
        )
    dtype = np.promote_types(dtype_for(x), dtype_for(y))
    return batch_of(x, dtype), batch_of(y, dtype)
