"""Series padded to one width, as the metrics take them."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jaxts.backend.memory import check_memory
from jaxts.backend.padding import extend_rows, padded_length
from jaxts.backend.precision import working_dtype
from jaxts.series.canonical import Rows, Series, unpack
from jaxts.series.resampling import bridge_packed

# Series up to this length all count as equally short.
SHORT = 32


class Batch(NamedTuple):
    """Series without gaps, on the host or in a kernel. One of length 0 is padding."""

    values: Any
    """(series, time, channel), less the series' level."""

    lengths: Any
    levels: Any
    """(series, 2, channel): two floats whose sum is the level, which one float32 would round."""

    @property
    def size(self) -> int:
        return len(self.lengths)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def take(self, rows: Rows) -> "Batch":
        return Batch(*(leaf[rows] for leaf in self))

    def length_groups(self, rows: np.ndarray) -> list[np.ndarray]:
        """Positions in `rows`, short series first, in groups whose lengths differ fourfold at most.

        Pairs that run in step wait for the longest, and all pay for the padding.
        """
        order = np.argsort(self.lengths[rows], kind="stable")
        lengths = np.maximum(self.lengths[rows[order]], SHORT)
        groups = []
        while len(lengths):
            end = np.searchsorted(lengths, 4 * lengths[0], "right")
            groups.append(order[:end])
            order, lengths = order[end:], lengths[end:]
        return groups

    def trimmed(self, rows: np.ndarray) -> "Batch":
        """A view in which only those `rows` are sure to be whole, if that saves half the width."""
        width = padded_length(int(self.lengths[rows].max()))
        return self._replace(values=self.values[:, :width]) if 2 * width < self.width else self

    def extended(self, size: int) -> "Batch":
        """The batch with padding up to `size` series."""
        return Batch(*(extend_rows(leaf, size) for leaf in self))

    def above(self, other: "Batch") -> jax.Array:
        """`values`, measured from the levels of `other`."""
        return self.values + (self.levels - other.levels).sum(axis=1, keepdims=True)

    def restored(self) -> np.ndarray:
        """Float64 (series, time, channel) on the host, with NaN after each series' end."""
        longest = int(self.lengths.max())
        values = self.values[:, :longest] + self.levels.sum(axis=1, keepdims=True, dtype=float)
        return np.where(np.arange(longest)[:, None] < self.lengths[:, None, None], values, np.nan)


def as_batch(values: np.ndarray, lengths: np.ndarray, dtype: np.dtype | None = None) -> Batch:
    """A batch from (series, time, channel) without gaps. Values past a series' end are ignored."""
    dtype = dtype or working_dtype(values)
    n_series, longest, n_channels = len(values), int(lengths.max()), values.shape[2]
    values = values[:, :longest]
    if lengths.min() < longest:
        inside = np.arange(longest)[:, None] < lengths[:, None, None]
        values = np.where(inside, values, values[:, :1])
    padded = np.zeros((n_series, padded_length(longest), n_channels), dtype)
    levels = np.zeros((n_series, 2, n_channels), dtype)
    if values.dtype.itemsize > dtype.itemsize:
        # The median of three steps, so that one spike cannot be taken for the level.
        a, b, c = (values[np.arange(n_series), at] for at in (0, lengths // 2, lengths - 1))
        level = np.clip(a, np.minimum(b, c), np.maximum(b, c))
        levels[:, 0] = level
        levels[:, 1] = level - levels[:, 0]
        np.subtract(values, level[:, None], out=padded[:, :longest], casting="same_kind")
    else:
        padded[:, :longest] = values
    return Batch(padded, lengths.astype(np.int32), levels)


def batch_of(series: Series, dtype: np.dtype | None = None) -> Batch:
    """The series in their own units and lengths, with straight lines across their gaps."""
    check_padding(series.lengths, series.n_channels)
    steps = bridge_packed(series.packed(), series.lengths)
    check_magnitude(steps, dtype or working_dtype(steps))
    return as_batch(unpack(steps, series.lengths, series.lengths.max(), 0), series.lengths, dtype)


def dtype_for(series: Series) -> np.dtype:
    """The precision at which to compare the series."""
    return working_dtype(series.take(slice(1)).padded())


def median_length(lengths: np.ndarray) -> int:
    """The length of a centre."""
    return int(np.ceil(np.median(lengths)))


def standardised(values: np.ndarray) -> np.ndarray:
    """(series, time, channel) with mean 0 and variance 1 over time. A constant is 0."""
    centred = values - values.mean(axis=1, keepdims=True)
    deviations = centred.std(axis=1, keepdims=True)
    return centred / (deviations + (deviations == 0))


def lone(series: jax.Array) -> Batch:
    """A batch of one series, (time,) or (time, channel), for the pure kernels."""
    values = jax.numpy.asarray(series, jax.numpy.result_type(series, float))
    values = values.reshape(1, len(values), -1)
    levels = np.zeros((1, 2, values.shape[2]), values.dtype)
    return Batch(values, np.full(1, values.shape[1], np.int32), levels)


def check_padding(lengths: np.ndarray, n_channels: int) -> None:
    """Refuse series that would not fit in memory once they are as wide as the longest."""
    check_memory(
        (20 if np.ptp(lengths) else 8) * len(lengths) * int(lengths.max()) * n_channels,
        f"Holding {len(lengths):,} series of up to {lengths.max():,} steps",
        "Pass fewer series, or shorten the longest.",
    )


def check_magnitude(values: np.ndarray, dtype: np.dtype) -> None:
    """Refuse values whose summed squares the working precision cannot hold."""
    limit = float(np.finfo(dtype).max) ** 0.4
    largest = float(max(values.max(), -values.min()))
    if largest and not 1 / limit < largest < limit:
        raise ValueError(
            f"The series reach {largest:.3g}, outside the range {1 / limit:.0e} to {limit:.0e} in "
            f"which {dtype} can sum their squares. Rescale them."
        )
