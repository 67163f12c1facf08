"""Change the points under a bounded k-means run, and keep the bounds of all the others.

Each point lives in a slot, a row of the arrays. A free slot has weight 0.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxts.backend.programs import program
from jaxts.backend.shards import per_share, share_index, split_fields, total
from jaxts.cluster.kmeans.bounded import SHARES, Bounded, worn_once
from jaxts.cluster.kmeans.lloyd import no_progress
from jaxts.cluster.kmeans.means import block_moments, rows_of


class Engine(NamedTuple):
    """A slice on the device, with all that is known about its clustering."""

    points: Float[Array, "slots d"]
    weights: Float[Array, " slots"]
    state: Bounded


ENGINE_SHARES = split_fields(Engine, "points", "weights")._replace(state=SHARES)


@program(donate=("engine",))
@per_share(ENGINE_SHARES, output=ENGINE_SHARES)
def edit(
    engine: Engine,
    slots: Int[Array, " m"],
    points: Float[Array, "m d"],
    weights: Float[Array, " m"],
) -> Engine:
    """Replace, in place, what distinct `slots` hold. Weight 0 frees one; those past the end pad.

    The old points leave their clusters' moments. The next pass assigns the new ones, and is the
    first in a cleared journal.
    """
    state, room = worn_once(engine.state), len(engine.points)
    slots = jnp.where(slots // room == share_index(), slots % room, room)
    leaving = block_moments(
        rows_of(engine.points, slots),
        -engine.weights.at[slots].get(mode="fill", fill_value=0),
        rows_of(state.labels, slots),
        state.centres,
    )
    expiry = jnp.where(weights > 0, -jnp.inf, jnp.inf).astype(weights.dtype)
    return Engine(
        engine.points.at[slots].set(points, mode="drop"),
        engine.weights.at[slots].set(weights, mode="drop"),
        state._replace(
            moments=state.moments.plus(total(leaving)),
            labels=state.labels.at[slots].set(len(state.centres), mode="drop"),
            expiry=state.expiry.at[slots].set(expiry, mode="drop"),
            progress=no_progress(),
            journal=state.journal._replace(size=jnp.int32(0)),
        ),
    )


@program()
def rearrange(engine: Engine, sources: Int[Array, " new_slots"]) -> Engine:
    """Give each slot what its source held. -1 frees it. Every point must have one new slot."""

    def gather(rows: Array, free: float) -> Array:
        return rows.at[sources].get(mode="fill", fill_value=free, wrap_negative_indices=False)

    state = engine.state
    labels, expiry = gather(state.labels, len(state.centres)), gather(state.expiry, jnp.inf)
    state = state._replace(labels=labels, expiry=expiry)
    return Engine(gather(engine.points, 0), gather(engine.weights, 0), state)
