"""Bring users' values to the device's precision without losing their shape."""

import numpy as np

from jaxts.backend.precision import HostOrDevice, working_dtype

# Float32 holds about 1e-38 to 1e38; the margin is for slopes and sums.
MAGNITUDE_LIMIT = 1e30


def from_first_step(values: HostOrDevice) -> HostOrDevice:
    """Series at the working precision. Narrowed ones start at zero: a high level hides a shape."""
    dtype = working_dtype(values)
    if values.dtype == dtype:
        return values
    shifted = values - values[:, :1]
    largest = max(shifted.max(), -shifted.min())
    if largest and not 1 / MAGNITUDE_LIMIT < largest < MAGNITUDE_LIMIT:
        raise ValueError(
            f"The series vary by {largest:.3g}, outside the range {1 / MAGNITUDE_LIMIT:g} to "
            f"{MAGNITUDE_LIMIT:g} that float32 can work in. Rescale them, or enable jax_enable_x64."
        )
    return shifted.astype(dtype)


def unit_range(values: HostOrDevice) -> HostOrDevice:
    """Each series and channel scaled to [0, 1], at the working precision. A constant is zero."""
    lifted = values - values.min(axis=1, keepdims=True)
    spans = lifted.max(axis=1, keepdims=True)
    return (lifted / (spans + (spans == 0))).astype(working_dtype(values), copy=False)


def common_length(lengths: np.ndarray) -> int:
    """The length to resample series to: the longest, unless that would dwarf the data's size."""
    return int(min(lengths.max(), 8 * lengths.mean()))
