"""The coordinates that k-means and NPE compute in: centred and scaled, so float32 is enough."""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxts.backend.devices import failing_together, of_every_host, own_devices, split_rows
from jaxts.backend.padding import extend_rows, pad_rows, padded_size
from jaxts.backend.precision import HostOrDevice, einsum, working_dtype
from jaxts.backend.programs import program
from jaxts.backend.streaming import row_blocks

# Squares of coordinates up to this size can be summed in float32.
LARGEST = 1e12
# Values converted at a time on the host: they stay in its cache.
HOST_BLOCK = 2**15
SAMPLE = 256

# What to call each row in a message, if not by its position.
RowNumbers = np.ndarray | range | None


class Frame(NamedTuple):
    """A point `x` has the coordinates `(x - origin) / scale`."""

    origin: np.ndarray
    scale: float
    float64: bool = False
    """Whether these points need float64, whatever JAX's setting. Compute within `precision()`."""

    def precision(self) -> AbstractContextManager:
        return jax.enable_x64(True) if self.float64 else nullcontext()

    def dtype_for(self, rows: HostOrDevice) -> np.dtype:
        return np.dtype(np.float64) if self.float64 else working_dtype(rows)

    @property
    def squared_scale(self) -> float:
        """The unit of inertia. Unlike `scale**2`, a product overflows to infinity."""
        return self.scale * self.scale

    def inward(self, rows: np.ndarray, dtype: np.dtype, size: int | None = None) -> np.ndarray:
        """The coordinates of `rows`, worked out in float64, with zeros up to `size` rows."""
        coordinates = np.zeros((size or len(rows), rows.shape[1]), dtype)
        length = max(min(HOST_BLOCK // rows.shape[1], len(rows)), 1)
        # NumPy is ten times slower at broadcasting a short row.
        origins = self.origin[None].repeat(length, axis=0)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in row_blocks(len(rows), length):
                centred = rows[block] - origins[: block.stop - block.start]
                np.multiply(centred, 1 / self.scale, out=coordinates[block], casting="same_kind")
        return coordinates

    def outward(self, coordinates: np.ndarray) -> np.ndarray:
        """The points at `coordinates`, in float64."""
        return coordinates.astype(np.float64) * self.scale + self.origin[None, :]

    def coordinates(
        self,
        rows: np.ndarray,
        dtype: np.dtype,
        name: str,
        numbers: RowNumbers = None,
        size: int | None = None,
    ) -> np.ndarray:
        """`inward`, but values out of range are refused."""
        values = self.inward(rows, dtype, size)
        if not -LARGEST <= values.min(initial=0) <= values.max(initial=0) <= LARGEST:
            self.check(rows, name, numbers)
        return values

    def place_shards(
        self, rows: HostOrDevice, weights: np.ndarray, size: int
    ) -> tuple[jax.Array, jax.Array]:
        """The coordinates and the weights, padded to `size` rows or more, on the devices in use."""
        dtype, n_devices = self.dtype_for(rows), len(own_devices())
        size = n_devices * int(of_every_host(-(-size // n_devices)).max())
        with failing_together():
            points = self.coordinates(np.asarray(rows), dtype, "X", size=size)
        return split_rows((points, extend_rows(weights.astype(dtype), size)))

    def place(self, rows: HostOrDevice, dtype: np.dtype) -> jax.Array:
        """The coordinates of `rows` on one device, padded. It works them out itself if it can."""
        n_rows, size, on_host = len(rows), padded_size(len(rows)), isinstance(rows, np.ndarray)
        if on_host and (rows.dtype != dtype or n_rows < 4096):
            return jax.device_put(self.coordinates(np.asarray(rows), dtype, "X", size=size))
        # Two overlapping parts have the same shapes for all inputs of this padded size.
        head = rows[: size - size // 8] if on_host else pad_rows(rows, size)
        tail = rows[-(size // 8) if on_host else -1 :]
        points, squares = _inward(head, tail, n_rows, self._shift(dtype), size)
        if not float(squares) <= LARGEST**2:
            self.check(np.asarray(rows), "X")
        return points

    def check(self, rows: np.ndarray, name: str, numbers: RowNumbers = None) -> None:
        """Name the first of `rows` that is not finite, or too far from the origin."""
        in_range = np.abs(self.inward(rows, np.dtype(np.float64))) <= LARGEST
        if in_range.all():
            return
        row, column = np.argwhere(~in_range)[0]
        value, number = rows[row, column], row if numbers is None else numbers[row]
        if np.isnan(value):
            raise ValueError(
                f"{name} contains NaN in row {number}, or a masked value. KMeans and DKCA need "
                "whole points: drop or fill that row, or use SDCTS or NPEC, which accept gaps."
            )
        if np.isinf(value):
            raise ValueError(f"{name} contains infinity in row {number}. Drop or replace it.")
        raise ValueError(
            f"{name} has the value {value:g} in row {number}, over {LARGEST:g} times farther out "
            "than the data's spread. If it marks a missing value, drop or fill that row."
        )

    def for_device(self, rows: HostOrDevice) -> HostOrDevice:
        """`rows` as `shifted` takes them: the host converts only those that are too wide."""
        return (
            self.inward(np.asarray(rows), self.dtype_for(rows))
            if self._is_converted(rows)
            else rows
        )

    def shift_for(self, rows: HostOrDevice) -> np.ndarray | None:
        """What is left for `shifted` to do to such rows."""
        return None if self._is_converted(rows) else self._shift(self.dtype_for(rows))

    def _is_converted(self, rows: HostOrDevice) -> bool:
        return isinstance(rows, np.ndarray) and rows.dtype != self.dtype_for(rows)

    def _shift(self, dtype: np.dtype) -> np.ndarray:
        """The origin as the sum of two rows, and a row of `1 / scale`."""
        high = self.origin.astype(dtype)
        return np.array([high, self.origin - high, np.full(len(high), 1 / self.scale)], dtype)


def frame_of(rows: HostOrDevice) -> Frame:
    """A frame for all hosts, around the median of a sample, which an outlier does not drag away."""
    if len(set(widths := of_every_host(rows.shape[1]).tolist())) > 1:
        raise ValueError(f"The hosts' points have {widths} features. Give them all the same.")
    for count in (SAMPLE, SAMPLE**2):
        sample = rows[:: -(-len(rows) // count)]
        # `place` names the rows that are not finite.
        values = np.nan_to_num(np.asarray(sample, np.float64), posinf=0, neginf=0)
        origin = of_every_host(np.partition(values, len(values) // 2, axis=0)[len(values) // 2])[0]
        if (scale := float(of_every_host(np.abs(values - origin).max()).max())) > 0:
            break
    return Frame(origin.copy(), scale or 1.0)


def shifted(rows: jax.Array, shift: jax.Array | None) -> jax.Array:
    """The coordinates of rows from `Frame.for_device`, given `Frame.shift_for` them."""
    if shift is None:
        return rows
    high, low, factor = shift[:, None]
    return (rows.astype(shift.dtype) - high - low) * factor


@program(static=("size",))
def _inward(
    head: jax.Array, tail: jax.Array, n_rows: int, shift: jax.Array, size: int
) -> tuple[jax.Array, jax.Array]:
    """The coordinates of the rows that begin with `head` and end with `tail`, and their squares."""
    start = jnp.where((jnp.arange(len(head)) < n_rows)[:, None], shifted(head, shift), 0)
    points = jnp.pad(start, ((0, size - len(head)), (0, 0)))
    points = lax.dynamic_update_slice_in_dim(points, shifted(tail, shift), n_rows - len(tail), 0)
    return points, einsum("nd,nd->", points, points)
