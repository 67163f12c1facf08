"""The canonical form of a collection of series, with channels, unequal lengths and gaps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np

from jaxts.backend.precision import HostOrDevice, is_narrow
from jaxts.series.resampling import resample_packed, resample_padded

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

    source: Any = field(default=None, kw_only=True)
    """Names and reading options, for a model to keep."""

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

    @abstractmethod
    def packed(self) -> np.ndarray:
        """Floats (step, channel) on the host: the series end to end, with NaN in the gaps."""

    @abstractmethod
    def step_times(self, rows: slice) -> np.ndarray:
        """The time of each step of those series, end to end. Without times, its position."""

    def known_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each series' first and last value lie in `packed()`."""
        ends = np.cumsum(self.lengths)
        known = np.flatnonzero(~np.isnan(self.packed()).all(axis=1))
        return known[known.searchsorted(ends - self.lengths)], ends - 1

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

    times: np.ndarray | None = None
    """The time of each step, if the input has times."""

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
        positions = None
        if self.positions is not None:
            last = np.maximum(self.lengths - 1, 1)[:, None]
            stretched = self.positions / self.positions[last] * last
            positions = pack(stretched[:, :, None], self.lengths)[:, 0]
        return resample_packed(self.packed(), self.lengths, positions, length)

    def padded(self) -> HostOrDevice:
        return as_floats(self.values)

    def packed(self) -> np.ndarray:
        return pack(np.asarray(self.padded()), self.lengths)

    def step_times(self, rows: slice) -> np.ndarray:
        steps = runs(np.zeros_like(self.lengths[rows]), self.lengths[rows])
        return steps if self.times is None else self.times[steps]


@dataclass(frozen=True, eq=False)
class PackedSeries(Series):
    """Series of unequal length, stored end to end so that a long one pads no other."""

    values: np.ndarray
    """Floats (step, channel)."""

    starts: np.ndarray
    """The first step of each series."""

    positions: np.ndarray | None = None
    """Where each step lies in its series, if some series are not evenly spaced."""

    times: np.ndarray | None = None
    """The time of each row of `values`, if the input has times."""

    @property
    def n_channels(self) -> int:
        return self.values.shape[1]

    def take(self, rows: Rows) -> "PackedSeries":
        return replace(
            self, lengths=self.lengths[rows], ids=self._take_ids(rows), starts=self.starts[rows]
        )

    def resampled(self, length: int) -> np.ndarray:
        positions = None if self.positions is None else self.positions[self._steps()]
        return resample_packed(self.packed(), self.lengths, positions, length)

    def padded(self) -> np.ndarray:
        return unpack(self.packed(), self.lengths, self.lengths.max(initial=0), np.nan)

    def packed(self) -> np.ndarray:
        steps = self._steps()
        return self.values[steps] if isinstance(steps, slice) else self.values.take(steps, axis=0)

    def step_times(self, rows: slice) -> np.ndarray:
        if self.times is None:
            return runs(np.zeros_like(self.lengths[rows]), self.lengths[rows])
        return self.times[self.take(rows)._steps()]

    def _steps(self) -> np.ndarray | slice:
        """The rows of `values` that belong to these series, in order."""
        if len(self) and (np.diff(self.starts) == self.lengths[:-1]).all():
            return slice(self.starts[0], self.starts[-1] + self.lengths[-1])
        return runs(self.starts, self.lengths)


def runs(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """So many consecutive numbers from each of the `firsts`, end to end."""
    return np.arange(counts.sum()) + (firsts - (np.cumsum(counts) - counts)).repeat(counts)


def pack(padded: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(series, time, channel) without its padding: (step, channel), the series end to end."""
    if (lengths < padded.shape[1]).any():
        return padded[_inside(lengths, padded.shape)].reshape(-1, padded.shape[2])
    return padded.reshape(-1, padded.shape[2])


def unpack(packed: np.ndarray, lengths: np.ndarray, width: int, fill: float) -> np.ndarray:
    """The reverse of `pack`, with `fill` after each series' end."""
    shape = len(lengths), width, packed.shape[1]
    if (lengths == width).all():
        return packed.reshape(shape)
    padded = np.full(shape, fill, packed.dtype)
    padded[_inside(lengths, shape)] = packed.ravel()
    return padded


def _inside(lengths: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    # NumPy is several times faster with a mask for every value than with one for every step.
    return (np.arange(shape[1] * shape[2]) < lengths[:, None] * shape[2]).reshape(shape)


def as_floats(values: HostOrDevice) -> HostOrDevice:
    """`values` as float32 if they are floats no wider, else as the widest float. Seldom a copy."""
    if values.dtype in (np.float32, np.float64):
        return values
    return values.astype(np.float32 if is_narrow(values) else float)
