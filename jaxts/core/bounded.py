"""Lloyd's iteration that skips the points whose label cannot have changed. It is exact.

As in Hamerly (2010), a point keeps its label until the centres have moved by its margin: the
distance to the runner-up less that to its own centre. Bounds are not updated point by point.
Each cluster has a clock that adds up the moves that matter to it, and each point has the time
on that clock at which its margin expires.

Only centres within a cluster's `reach` advance its clock. One farther off is at least
`reach - 2 * distance` more distant from a point than its own centre, so margins are capped at that.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxts.core.assignment import (
    assign,
    distances_to,
    in_use,
    nearest_centre,
    points_per_block,
    rounding,
    squared_norms,
    zero_unused,
)
from jaxts.core.blocks import map_blocks
from jaxts.core.kmeans_layout import kmeans_layout
from jaxts.core.lloyd import Clustering, Progress, no_progress
from jaxts.core.means import (
    Moments,
    block_moments,
    errors_of,
    moments_of,
    no_moments,
    per_mass,
    rarely,
    refill,
    rows_of,
)
from jaxts.core.selection import fold_selected

# A cluster's reach, in root-mean-square radii. Points beyond half of it are checked in every pass.
REACH = 6
# Sums are recounted once this many times their present size has passed through them.
MOST_WEAR = 1024


class Bounded(NamedTuple):
    """Everything that one pass hands to the next, and one slice of DKCA to the next."""

    centres: Float[Array, "k d"]
    moments: Moments
    """Updated by difference as points change cluster."""
    wear: Float[Array, " k"]
    """The sizes that the moments have had since their last recount. It bounds their rounding."""
    clock: Float[Array, " k"]
    reach: Float[Array, " k"]
    labels: Int[Array, " n"]
    """`k` for padding, and for points that are yet to be assigned."""
    expiry: Float[Array, " n"]
    progress: Progress


@jax.jit
def begin(weights: Float[Array, " n"], centres: Float[Array, "k d"]) -> Bounded:
    """The state before the first pass."""
    zeros = jnp.zeros(len(centres), centres.dtype)
    return Bounded(
        centres=centres,
        moments=no_moments(centres),
        wear=zeros,
        clock=zeros,
        reach=zeros,
        labels=jnp.full(len(weights), len(centres), jnp.int32),
        expiry=jnp.where(weights > 0, -jnp.inf, jnp.inf).astype(centres.dtype),
        progress=no_progress(),
    )


@partial(jax.jit, donate_argnames="state")
def advance(
    state: Bounded,
    points: Float[Array, "n d"],
    weights: Float[Array, " n"],
    passes: int | Array,
    tolerance: float | Array = 0.0,
) -> Bounded:
    """Iterate in place until convergence, or until `passes` passes have been made in all."""

    def iterate(state: Bounded) -> Bounded:
        worn = _is_worn(state)
        moments = rarely(
            worn, lambda _: moments_of(points, weights, state.labels, state.centres), state.moments
        )
        state = state._replace(moments=moments, wear=jnp.where(worn, 0, state.wear))
        state, step = _move_centres(state, points, weights)
        # Clocks lose precision as they grow, so a recount restarts them, and every margin too.
        at_risk = worn | (state.expiry <= rows_of(state.clock, state.labels))
        state = state._replace(clock=jnp.where(worn, 0, state.clock))
        state, changed = _reassign(state, points, weights, at_risk)
        progress = state.progress.after_pass(changed, step, tolerance)
        # Means of worn sums are not to be trusted: go on to the recount.
        return state._replace(progress=progress._replace(stable=progress.stable & ~_is_worn(state)))

    return lax.while_loop(
        lambda state: ~state.progress.converged & (state.progress.passes < passes), iterate, state
    )


@jax.jit
def conclude(
    state: Bounded, points: Float[Array, "n d"], weights: Float[Array, " n"], max_iter: int | Array
) -> Clustering:
    """The result, from one pass over all points: it labels those of weight 0 too."""
    labels = nearest_centre(points, state.centres)
    inertia = jnp.sum(weights * errors_of(points, labels, state.centres))
    progress = state.progress
    return Clustering(state.centres, labels, inertia, progress.n_iter(max_iter), progress.converged)


def _load(moments: Moments) -> Float[Array, " k"]:
    """The size of each cluster's sums: its scatter, plus its mass at the overall variance."""
    variance = moments.scatter.sum() / moments.mass.sum()
    least = jnp.finfo(moments.mass.dtype).eps ** 2
    return moments.scatter + moments.mass * jnp.fmax(variance, least)


def _is_worn(state: Bounded) -> Bool[Array, ""]:
    return jnp.any(state.wear > MOST_WEAR * _load(state.moments))


def _move_centres(state: Bounded, points: Array, weights: Array) -> tuple[Bounded, Array]:
    """Move the centres to their means, except before the first pass, and advance the clocks."""
    started = state.progress.passes > 0
    mass = state.moments.mass
    centres = state.centres + jnp.where(started, per_mass(state.moments.offset, mass), 0)
    mass = jnp.where(started, mass, 1)
    centres = refill(points, weights, state.labels, state.centres, centres, mass)
    step = zero_unused(centres) - zero_unused(state.centres)
    moments = state.moments.moved(step)

    moves = jnp.sqrt(squared_norms(step))
    reach, rival_moves = _neighbourhoods(centres, moments, moves)
    elapsed = jnp.maximum(moves + rival_moves, 2 * moves + jnp.maximum(state.reach - reach, 0))
    round_up = 1 + 2 * jnp.finfo(moves.dtype).eps
    clock = jnp.where(elapsed > 0, (state.clock + elapsed) * round_up, state.clock)
    wear = state.wear + _load(state.moments)
    return state._replace(
        centres=centres, moments=moments, wear=wear, clock=clock, reach=reach
    ), step


def _neighbourhoods(centres: Array, moments: Moments, moves: Array) -> tuple[Array, Array]:
    """Each cluster's reach, and the longest move of another centre within it."""
    variance = per_mass(jnp.maximum(moments.scatter, 0)[:, None], moments.mass)[:, 0]
    indices = jnp.arange(len(centres))

    def survey(block: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        own, variance, index = block
        gaps = distances_to(own, centres).T
        others = in_use(centres)[:, None] & (indices[:, None] != index[None, :])
        nearest = jnp.min(jnp.where(others, gaps, jnp.inf), axis=0)
        reach = jnp.maximum(REACH**2 * variance, jnp.where(jnp.isfinite(nearest), nearest, 0))
        rivals = others & (gaps <= (reach + rounding(own, reach))[None, :])
        return jnp.sqrt(reach), jnp.max(jnp.where(rivals, moves[:, None], 0), axis=0)

    return map_blocks(survey, (zero_unused(centres), variance, indices), points_per_block(centres))


def _reassign(
    state: Bounded, points: Array, weights: Array, at_risk: Array
) -> tuple[Bounded, Bool[Array, ""]]:
    """Give the points at risk their nearest centres and new margins. Did a label change?"""
    k = len(state.centres)
    # A part-filled buffer costs as much as a full one.
    size = min(kmeans_layout().risk_rows, points_per_block(state.centres), len(points) // 4 + 64)

    def visit(carry: tuple[Bounded, Array], rows: Array) -> tuple[Bounded, Array]:
        state, any_changed = carry
        block, weight = rows_of(points, rows), weights.at[rows].get(mode="fill", fill_value=0)
        nearest = assign(block, state.centres)
        own = jnp.sqrt(nearest.distance + rounding(block, nearest.distance))
        other = jnp.sqrt(jnp.maximum(nearest.runner_up - rounding(block, nearest.runner_up), 0))
        margin = jnp.minimum(other - own, rows_of(state.reach, nearest.labels) - 2 * own)
        expiry = jnp.where(weight > 0, rows_of(state.clock, nearest.labels) + margin, jnp.inf)
        before, after = rows_of(state.labels, rows), jnp.where(weight > 0, nearest.labels, k)
        changed = (before != after) & (weight > 0)
        state = state._replace(
            moments=state.moments.plus(_transfers(block, weight, before, after, changed, state)),
            labels=state.labels.at[rows].set(after, mode="drop"),
            expiry=state.expiry.at[rows].set(expiry, mode="drop"),
        )
        return state, any_changed | changed.any()

    return fold_selected(visit, (state, jnp.bool_(False)), at_risk, size)


def _transfers(
    block: Array, weights: Array, before: Array, after: Array, changed: Array, state: Bounded
) -> Moments:
    """What the points that changed cluster take from the moments, and add to them."""

    def transfer(total: Moments, rows: Array) -> Moments:
        moved = weights.at[rows].get(mode="fill", fill_value=0)
        labels = jnp.concatenate([rows_of(before, rows), rows_of(after, rows)])
        twice = rows_of(block, jnp.tile(rows, 2))
        return total.plus(
            block_moments(twice, jnp.concatenate([-moved, moved]), labels, state.centres)
        )

    size = min(kmeans_layout().transfer_rows, len(block))
    return fold_selected(transfer, no_moments(state.centres), changed, size)
