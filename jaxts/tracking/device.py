"""DKCA's slice on the device: load it, change some points and keep the others' bounds, iterate.

Each point lives in a slot, a row of the arrays. A free slot has weight 0 and the label -1.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxts.backend.devices import SPLIT, per_shard, shard_index, split_fields
from jaxts.backend.padding import extend_rows, padded_size
from jaxts.backend.programs import program
from jaxts.cluster.kmeans.bounded import SHARDS, Bounded, begin, updated_once
from jaxts.cluster.kmeans.lloyd import no_progress
from jaxts.cluster.kmeans.means import labels_and_errors, moments_of, rows_of
from jaxts.cluster.kmeans.runs import converge, pad_centres

# Edits are padded to this many rows, times a power of 4.
FEWEST_EDITS = 64


class DeviceSlice(NamedTuple):
    """A slice's points, with all that is known about their clustering."""

    points: Float[Array, "slots d"]
    weights: Float[Array, " slots"]
    state: Bounded


SLICE_SHARDS = split_fields(DeviceSlice, "points", "weights")._replace(state=SHARDS)


class Clusters(NamedTuple):
    """The clusters in use, on the host."""

    centres: np.ndarray
    sizes: np.ndarray
    scatter: np.ndarray


class Result(NamedTuple):
    """Where an iteration has ended, in the device's coordinates."""

    device: DeviceSlice
    clusters: Clusters
    labels: np.ndarray
    """Of each slot. Only read them."""
    relabelled: np.ndarray
    n_iter: int
    converged: bool
    also: Any


def slot_count(n_points: int) -> int:
    """Slots for a slice, with some to spare."""
    return padded_size(n_points + n_points // 32)


def started(points: Array, weights: Array, centres: np.ndarray, room: int) -> DeviceSlice:
    """A slice of which nothing is known yet, with `room` for that many centres."""
    return DeviceSlice(points, weights, begin(weights, pad_centres(centres, room)))


def iterate(device: DeviceSlice, max_iter: int, also: Any = None) -> Result:
    """Lloyd's iteration, which uses up `device.state`. One fetch has the result and `also`."""

    def wanted(state: Bounded) -> tuple[Array, ...]:
        mass, _, squares = state.moments
        return state.centres, mass, squares, state.labels, state.relabelled, also

    state, progress, fetched = converge(device.state, *device[:2], max_iter, wanted=wanted)
    centres, sizes, squares, labels, relabelled, also = fetched
    used = np.isfinite(centres[:, 0])
    clusters = Clusters(centres[used], sizes[used], squares[used].sum(axis=1))
    n_iter, converged = int(progress.n_iter(max_iter)), bool(progress.converged)
    return Result(
        device._replace(state=state), clusters, labels, relabelled, n_iter, converged, also
    )


@program()
@per_shard(SLICE_SHARDS, output=SPLIT)
def nearest_centres(device: DeviceSlice) -> tuple[Array, Array]:
    """Each slot's nearest centre, and the squared distance to it."""
    return labels_and_errors(device.points, device.state.centres)


def edited(
    device: DeviceSlice,
    freed: np.ndarray,
    written: np.ndarray,
    points: np.ndarray,
    sources: np.ndarray | None = None,
) -> DeviceSlice:
    """`edit` with padding, in one launch however many points change."""
    size = FEWEST_EDITS
    while size < max(len(freed), len(written)):
        size *= 4
    slots = np.full((2, size), -1, np.int32)
    slots[0, : len(freed)], slots[1, : len(written)] = freed, written
    return edit(device, slots, extend_rows(points, size), sources)


@program(donate=("device",))
@per_shard(SLICE_SHARDS, output=SLICE_SHARDS)
def edit(
    device: DeviceSlice,
    slots: Int[Array, "2 m"],
    points: Float[Array, "m d"],
    sources: Int[Array, " slots"] | None,
) -> DeviceSlice:
    """Free `slots[0]`, give each slot what its source held, and put `points` into `slots[1]`.

    -1 is no slot. The freed points leave their clusters' moments; the next pass assigns the new.
    """
    state, room = updated_once(device.state), len(device.points)
    freed, written = jnp.where(slots // room == shard_index(), slots % room, room)
    leaving = moments_of(
        rows_of(device.points, freed),
        -device.weights.at[freed].get(mode="fill", fill_value=0),
        rows_of(state.labels, freed),
        state.centres,
    )

    def changed(rows: Array, free: float, new: Array | float) -> Array:
        rows = rows.at[freed].set(free, mode="drop")
        if sources is not None:
            rows = rows.at[sources].get(mode="fill", fill_value=free, wrap_negative_indices=False)
        return rows.at[written].set(new, mode="drop")

    state = state._replace(
        moments=state.moments.plus(leaving),
        labels=changed(state.labels, -1, -1),
        limit=changed(state.limit, jnp.inf, -jnp.inf),
        relabelled=jnp.zeros(room, bool).at[jnp.append(freed, written)].set(True, mode="drop"),
        progress=no_progress(),
    )
    return DeviceSlice(changed(device.points, 0, points), changed(device.weights, 0, 1), state)
