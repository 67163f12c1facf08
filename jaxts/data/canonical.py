"""The canonical form of a collection of series, with channels, unequal lengths and gaps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np

from jaxts.data.resampling import resample_packed, resample_padded

HostOrDevice = np.ndarray | jax.Array
Rows = slice | np.ndarray | list[int]


@dataclass(frozen=True, eq=False)
class Series(ABC):
    """Checked series: each has a number in every channel, and none has an infinity."""

    lengths: np.ndarray
    """The steps in each series, gaps included and padding left out."""

    ids: np.ndarray | None
    """The user's ids, if the input had any."""

    has_channel_axis: bool
    """Whether the input had a channel axis, so that results can have the same shape."""

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    @abstractmethod
    def n_channels(self) -> int: ...

    @abstractmethod
    def take(self, rows: Rows) -> "Series":
        """Some of the series. A slice of a memory-mapped array loads nothing."""

    @abstractmethod
    def resampled(self, length: int) -> HostOrDevice:
        """Floats (series, length, channel) with gaps bridged. It may be the input: only read it."""

    @abstractmethod
    def padded(self) -> HostOrDevice:
        """Floats (series, time, channel) with NaN in the gaps and after each series' end."""

    def as_given(self) -> np.ndarray:
        """A host copy of `padded()`, with a channel axis (the last) only if the input had one."""
        values = np.array(self.padded())
        return values if self.has_channel_axis else values[:, :, 0]

    def _take_ids(self, rows: Rows) -> np.ndarray | None:
        return None if self.ids is None else self.ids[rows]


@dataclass(frozen=True, eq=False)
class ArraySeries(Series):
    """Series left in the user's own array, be it in memory, memory-mapped or on a device."""

    values: HostOrDevice
    """(series, time, channel), of any real type."""

    complete: bool
    """Whether there is neither gap nor padding."""

    positions: np.ndarray | None = None
    """Where the steps lie, in units of the mean step, if they are not evenly spaced."""

    @property
    def n_channels(self) -> int:
        return self.values.shape[2]

    def take(self, rows: Rows) -> "ArraySeries":
        rows = rows if isinstance(rows, slice) else np.asarray(rows)
        return replace(
            self, lengths=self.lengths[rows], ids=self._take_ids(rows), values=self.values[rows]
        )

    def resampled(self, length: int) -> HostOrDevice:
        values = self.padded()
        if self.complete and self.positions is None and length == values.shape[1]:
            return values
        if isinstance(values, jax.Array):
            return resample_padded(values, jax.device_put(self.lengths), length)
        inside = np.arange(values.shape[1]) < self.lengths[:, None]
        positions = None
        if self.positions is not None:
            last = np.maximum(self.lengths - 1, 1)[:, None]
            positions = (self.positions / self.positions[last] * last)[inside]
        return resample_packed(values[inside], self.lengths, positions, length)

    def padded(self) -> HostOrDevice:
        return as_floats(self.values)


@dataclass(frozen=True, eq=False)
class PackedSeries(Series):
    """Series of unequal length, stored end to end so that a long one pads no other."""

    values: np.ndarray
    """Floats (step, channel)."""

    starts: np.ndarray
    """The first step of each series."""

    positions: np.ndarray | None = None
    """Where each step lies in its series, if some series are not evenly spaced."""

    @property
    def n_channels(self) -> int:
        return self.values.shape[1]

    def take(self, rows: Rows) -> "PackedSeries":
        return replace(
            self, lengths=self.lengths[rows], ids=self._take_ids(rows), starts=self.starts[rows]
        )

    def resampled(self, length: int) -> np.ndarray:
        steps = self._steps()
        positions = None if self.positions is None else self.positions[steps]
        return resample_packed(self.values[steps], self.lengths, positions, length)

    def padded(self) -> np.ndarray:
        inside = np.arange(self.lengths.max(initial=0)) < self.lengths[:, None]
        padded = np.full((*inside.shape, self.n_channels), np.nan, self.values.dtype)
        padded[inside] = self.values[self._steps()]
        return padded

    def _steps(self) -> np.ndarray:
        """The rows of `values` that belong to these series, in order."""
        shifts = self.starts - (np.cumsum(self.lengths) - self.lengths)
        return np.arange(self.lengths.sum()) + np.repeat(shifts, self.lengths)


def as_floats(values: HostOrDevice) -> HostOrDevice:
    """`values` as float32 if they are floats no wider, else as the widest float. Seldom a copy."""
    if values.dtype in (np.float32, np.float64):
        return values
    narrow = jnp.issubdtype(values.dtype, jnp.floating) and values.dtype.itemsize <= 4
    return values.astype(np.float32 if narrow else float)
