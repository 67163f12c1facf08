"""Drive DKCA's device state from the host: load a slice, edit it, iterate, read the result."""

from typing import NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from jaxts.backend.padding import padded_size
from jaxts.backend.precision import working_dtype
from jaxts.backend.shards import use_shards
from jaxts.backend.streaming import row_blocks
from jaxts.cluster.kmeans.hosts import own_rows, place_shares
from jaxts.cluster.kmeans.runs import capacity
from jaxts.series.coordinates import Frame
from jaxts.tracking.edits import Engine, edit, rearrange
from jaxts.tracking.lineage import NOBODY
from jaxts.tracking.matching import Match
from jaxts.tracking.repair import Checkpoint, clusters_of

# Slots edited in one call.
EDIT_ROWS = 256


class Outcome(NamedTuple):
    """Where an iteration has ended."""

    clusters: Checkpoint
    n_iter: int
    converged: bool
    repaired: bool = False


def slot_count(n_points: int, present: int = 0) -> int:
    """Slots for a slice, with some to spare. The `present` count is kept while it suits."""
    if n_points + n_points // 64 < present <= 2 * n_points + 64:
        return present
    return padded_size(n_points + n_points // 32)


def load(frame: Frame, points: np.ndarray, size: int) -> tuple[jax.Array, jax.Array]:
    """The points and the weights of `size` slots, on the devices."""
    return place_shares(frame, points, np.ones(len(points)), size, working_dtype(points))


def write(engine: Engine, slots: np.ndarray, values: np.ndarray) -> Engine:
    """Put `values` into the first of `slots`, and free the others. `engine` is used up."""
    size = max(-(-len(slots) // EDIT_ROWS), 1) * EDIT_ROWS
    targets = np.full(size, len(engine.points), np.int32)
    points, weights = np.zeros((size, values.shape[1]), values.dtype), np.zeros(size, values.dtype)
    targets[: len(slots)], points[: len(values)], weights[: len(values)] = slots, values, 1
    for block in row_blocks(size, EDIT_ROWS):
        engine = edit(engine, targets[block], points[block], weights[block])
    return engine


def follow(engine: Engine, match: Match, values: np.ndarray, size: int) -> Engine:
    """Make `engine`, which is used up, hold a matched slice in `size` slots, row for row."""
    if size == len(engine.points) and match.in_place:
        freed = match.removed[match.removed >= match.n_rows]
        return write(engine, np.concatenate([match.changed, freed]), values)
    sources = np.arange(size, dtype=np.int32)
    sources[match.rows], sources[match.n_rows :] = match.sources, NOBODY
    engine = rearrange(write(engine, match.removed, values[:0]), sources)
    return write(engine, match.changed, values)


def outcome_of(engine: Engine, frame: Frame, max_iter: int) -> Outcome:
    """The clusters in use, in the user's units."""
    state = engine.state
    centres, sizes, scatter = clusters_of(engine)
    passes, stable, still = (np.asarray(value).item() for value in state.progress)
    scatter = np.maximum(scatter, 0, dtype=np.float64) * frame.squared_scale
    clusters = Checkpoint(frame.outward(centres), sizes, scatter)
    return Outcome(clusters, min(passes - still, max_iter), stable or still)


def changed_labels(engine: Engine) -> tuple[np.ndarray, np.ndarray]:
    """The slots whose label may have changed since the last edit, and their labels."""
    entries, size = map(np.asarray, engine.state.journal)
    # Each device has a journal of its own.
    if use_shards.value is not None or not 0 <= size <= len(entries):
        return all_labels(engine)
    latest_first = entries[:size][::-1]
    slots, where = np.unique(latest_first[:, 0], return_index=True)
    return slots, latest_first[where, 1]


def all_labels(engine: Engine) -> tuple[np.ndarray, np.ndarray]:
    """The slots that hold a point, and their labels."""
    labels = own_rows(engine.state.labels)
    slots = np.flatnonzero(labels < len(engine.state.centres))
    return slots, labels[slots]


def is_intact(engine: Engine | None) -> bool:
    """Whether `engine` can go on. An interrupted step leaves its arrays used up."""
    leaves = jax.tree.leaves(engine)
    return bool(leaves) and not any(
        hasattr(leaf, "is_deleted") and leaf.is_deleted() for leaf in leaves
    )


def mesh_of(engine: Engine | None) -> Mesh | None:
    """The devices that the points are split over, if they are."""
    sharding = getattr(engine and engine.points, "sharding", None)
    return getattr(sharding, "mesh", None)


def is_usable(engine: Engine | None, dtype: np.dtype, room: int) -> bool:
    """Whether `engine` is intact, and was built for these devices, floats and centres."""
    if engine is None or not is_intact(engine) or mesh_of(engine) != use_shards.value:
        return False
    return engine.points.dtype == dtype and len(engine.state.centres) == capacity(room)
