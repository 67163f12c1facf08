"""From the `devices` argument to the mesh that kernels spread their rows over."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from numbers import Integral
from typing import Any, Literal

import jax
import numpy as np
from jax.sharding import AxisType, Mesh

from jaxts.backend.mesh import ROWS, use_mesh

Devices = Literal["all"] | int | Sequence[Any] | Mesh | None


def as_mesh(devices: Devices) -> Mesh | None:
    """A mesh with the one axis ROWS, or None for JAX's default device."""
    if devices is None:
        return None
    local = jax.local_devices()
    if isinstance(devices, Mesh):
        chosen = list(devices.devices.flat)
    elif isinstance(devices, str):
        chosen = jax.devices() if devices == "all" else []
    elif isinstance(devices, Integral):
        chosen = local[:devices] if 0 < int(devices) <= len(local) else []
    else:
        chosen = list(devices) if isinstance(devices, Sequence) else []
    if not chosen or not all(isinstance(device, jax.Device) for device in chosen):
        raise ValueError(
            f"devices must be None, 'all', a number from 1 to {len(local)}, a list of JAX devices "
            f"or a jax.sharding.Mesh; got {devices!r}."
        )
    return None if chosen == local[:1] else Mesh(np.array(chosen), (ROWS,), (AxisType.Auto,))


def on_devices(devices: Devices) -> AbstractContextManager:
    """A context in which kernels spread over `devices`."""
    return use_mesh(as_mesh(devices))
