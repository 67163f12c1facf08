"""Feature points and the similarity of shapes, as plain functions of users' data."""

from typing import Any, NamedTuple

import numpy as np

from jaxts.backend.memory import check_memory
from jaxts.backend.precision import working_dtype
from jaxts.cluster.sequential import MAX_ERROR
from jaxts.distances import aligned
from jaxts.represent import feature_points as reduction
from jaxts.represent.masks import join_marked, mark
from jaxts.series.canonical import ArraySeries, Series, unpack
from jaxts.series.dataset import split_series
from jaxts.series.inputs import as_series
from jaxts.series.scaling import common_length, from_first_step
from jaxts.settings import check_number

Samples = np.ndarray | list[np.ndarray]
"""A value for each sample: an array shaped like `X`, or a list for a list of unequal series."""


class Compression(NamedTuple):
    """Series reduced to a requested size."""

    mask: Samples
    """True at the feature points."""

    ratio: np.ndarray
    """The share of each series' samples that was dropped."""


def feature_points(
    X: Any, max_error: float = MAX_ERROR, *, channel_axis: int | None = None
) -> Samples:
    """A boolean mask, shaped like `X`, of the samples whose connecting lines follow each series.

    `max_error` is the mean absolute error allowed in a segment, in the units of `X`.

    >>> feature_points([[0, 1, 2, 3, 2, 1, 1, 1, 1]], max_error=0.05).nonzero()[1].tolist()
    [0, 3, 5, 8]
    """
    max_error = check_number("max_error", max_error)
    series = as_series(X, channel_axis=channel_axis)
    masks = mark(lambda rows, lengths: reduction.feature_points(rows, max_error, lengths), series)
    return _like_input(masks, series, channel_axis, False)


def compress(X: Any, ratio: float, *, channel_axis: int | None = None) -> Compression:
    """Feature points that drop at least `ratio` of each series, and the ratios reached.

    Each series, and each channel, gets a `max_error` of its own.
    """
    ratio = check_number("ratio", ratio, most=1)
    series = as_series(X, channel_axis=channel_axis)
    shortest = int(series.lengths.min())

    def budget(lengths: Any) -> np.ndarray:
        # The margin keeps 10% of 100 from rounding down to 9.
        return np.floor(np.asarray(lengths) * (1 - ratio) + 1e-9).astype(np.int32)

    if budget(shortest) < min(2, shortest):
        raise ValueError(
            f"ratio={ratio} is too high: a series of {shortest} steps keeps both its ends, so the "
            f"largest valid value is {np.floor(max(1 - 2 / shortest, 0) * 1e6) / 1e6:g}."
        )
    masks = mark(
        lambda rows, n: reduction.points_within_budget(rows, budget(n), n), series, effort=4
    )
    kept = np.add.reduceat(masks, np.cumsum(series.lengths) - series.lengths, dtype=np.intp)
    reached = 1 - kept.mean(axis=1) / series.lengths
    return Compression(_like_input(masks, series, channel_axis, False), reached)


def reconstruct(X: Any, mask: Samples, *, channel_axis: int | None = None) -> Samples:
    """The series of `X` redrawn as straight lines between the samples that `mask` marks.

    >>> reconstruct([[0, 5, 2, 3]], [[True, False, False, True]]).tolist()
    [[0.0, 1.0, 2.0, 3.0]]
    """
    series = as_series(X, channel_axis=channel_axis)
    marks = as_series(mask, channel_axis=channel_axis, name="mask")
    if (len(marks), marks.n_channels) != (len(series), series.n_channels) or (
        marks.lengths < series.lengths
    ).any():
        raise ValueError("mask must be shaped like X. Pass the result of feature_points(X).")
    return _like_input(join_marked(series, marks), series, channel_axis, np.nan)


def shape_similarity(
    X: Any, Y: Any = None, max_error: float = MAX_ERROR, *, channel_axis: int | None = None
) -> np.ndarray:
    """SDCTS's eq. 12 between the series of `X` and those of `Y` (or of `X`).

    It runs from 0, for like shapes, to 2/3. `max_error` is in the units of `X`. Series of
    unequal length are resampled to one length.

    >>> a, b = [0, 1, 2, 3, 2, 1, 1, 1, 1], [0, 2, 4, 4, 4, 4, 3, 2, 1]
    >>> round(27 * shape_similarity([a], [b], max_error=0.05).item(), 4)
    14.0
    """
    max_error = check_number("max_error", max_error)
    sides = [as_series(X, channel_axis=channel_axis)]
    if Y is not None:
        sides.append(as_series(Y, channel_axis=channel_axis, name="Y"))
        if sides[0].n_channels != sides[1].n_channels:
            raise ValueError(
                f"X has {sides[0].n_channels} channel(s) but Y has {sides[1].n_channels}. "
                "Pass the same channels in both."
            )
    length = max(common_length(side.lengths) for side in sides)
    dtype = np.result_type(*(working_dtype(side.take(slice(1)).padded()) for side in sides))
    n_rows, n_columns = len(sides[0]), len(sides[-1])
    check_memory(
        n_rows * n_columns * dtype.itemsize,
        f"A {n_rows:,} by {n_columns:,} similarity matrix",
        "Compute it in blocks of rows, as in shape_similarity(X[start:stop], X), or use SDCTS, "
        "which never holds the matrix.",
    )

    def reduce(side: Series) -> list[aligned.Batch]:
        return aligned.reduce_batches(
            lambda rows: from_first_step(side.take(rows).resampled(length)).astype(dtype),
            len(side),
            max_error,
        )

    rows, columns = reduce(sides[0]), None if Y is None else reduce(sides[1])
    return aligned.pairwise(aligned.shape_similarity, rows, columns, "Comparing")


def _like_input(packed: np.ndarray, series: Series, channel_axis: int | None, fill: Any) -> Samples:
    """Packed results, with the padding and the axes of the input."""

    def with_axes(result: np.ndarray) -> np.ndarray:
        if not series.has_channel_axis:
            return result[..., 0]
        return result.swapaxes(-1, -2) if channel_axis in (1, -2) else result

    if isinstance(series, ArraySeries):
        return with_axes(unpack(packed, series.lengths, series.values.shape[1], fill))
    return [with_axes(result) for result in split_series(packed, series.lengths)]
