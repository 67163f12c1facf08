"""Put each device's share of the points on it, and let several hosts agree on small things.

Each host passes only its own rows, and gets only their labels. The mesh is `use_shards`'.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import NamedSharding

from jaxts.backend.precision import HostOrDevice
from jaxts.backend.shards import SPLIT, use_shards
from jaxts.series.coordinates import Frame, frame_of


def on_several_hosts() -> bool:
    return use_shards.value is not None and use_shards.value.is_multi_process


def of_every_host(values: np.ndarray | float) -> np.ndarray:
    """Every host's `values`, stacked. They travel as bytes, which keeps all 64 bits."""
    values = np.asarray(values)
    if not on_several_hosts():
        return values[None]
    raw = multihost_utils.process_allgather(np.frombuffer(values.tobytes(), np.uint8))
    return np.array(raw).view(values.dtype).reshape(-1, *values.shape)


@contextmanager
def failing_together() -> Iterator[None]:
    """Bad input on one host stops them all, instead of leaving the others waiting for it."""
    try:
        yield
    except (ValueError, TypeError):
        of_every_host(True)
        raise
    if (failed := of_every_host(False)).any():
        raise ValueError(f"The input of host {failed.argmax()} was refused. Its error says why.")


def common_frame(rows: HostOrDevice) -> Frame:
    """One frame for the rows of all the hosts."""
    if len(set(widths := of_every_host(rows.shape[1]).tolist())) > 1:
        raise ValueError(f"The hosts' points have {widths} features. Give them all the same.")
    own = frame_of(rows)
    origins, scales = of_every_host(own.origin), of_every_host(own.scale)
    return Frame(origins[0], float(np.max(scales + np.abs(origins - origins[0]).max(axis=1))))


def place_shares(
    frame: Frame, rows: HostOrDevice, weights: np.ndarray, size: int, dtype: np.dtype
) -> tuple[jax.Array, jax.Array]:
    """The coordinates and the weights, padded to at least `size` rows a host, split evenly."""
    mesh = use_shards.value
    devices = [jax.local_devices()[0]] if mesh is None else mesh.local_devices
    share = int(of_every_host(-(-size // len(devices))).max())
    parts = []
    with failing_together():
        for start, device in zip(range(0, share * len(devices), share), devices, strict=True):
            own = np.asarray(rows[start : start + share])
            points = frame.coordinates(own, dtype, "X", range(start, start + share), share)
            padded = np.zeros(share, dtype)
            padded[: len(own)] = weights[start : start + share]
            parts.append(jax.device_put((points, padded), None if mesh is None else device))
    if mesh is None:
        return parts[0]
    all_points, all_weights = (
        jax.make_array_from_single_device_arrays(
            (share * mesh.size, *shares[0].shape[1:]), NamedSharding(mesh, SPLIT), list(shares)
        )
        for shares in zip(*parts, strict=True)
    )
    return all_points, all_weights


def own_rows(array: HostOrDevice) -> np.ndarray:
    """A copy of this host's rows of `array`. If it is not split, they are all its rows."""
    if not isinstance(array, jax.Array) or array.is_fully_replicated:
        return np.array(array)
    shards = sorted(array.addressable_shards, key=lambda shard: shard.index[0].start)
    return np.concatenate([np.asarray(shard.data) for shard in shards])
