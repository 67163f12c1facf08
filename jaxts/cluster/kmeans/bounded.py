"""Lloyd's iteration that skips the points whose label cannot have changed. It is exact.

As in Hamerly's algorithm, a point keeps its label until the centres have moved by its margin: the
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

from jaxts.backend.blocks import map_blocks
from jaxts.backend.programs import program
from jaxts.backend.selection import fold_selected
from jaxts.backend.shards import SPLIT, per_share, split_fields, total
from jaxts.backend.tuning import current_tuning
from jaxts.cluster.kmeans.assignment import (
    assign,
    distances_to,
    few_features,
    in_use,
    nearest_centre,
    points_per_block,
    rounding,
    squared_norms,
    zero_unused,
)
from jaxts.cluster.kmeans.lloyd import Clustering, Progress, no_progress
from jaxts.cluster.kmeans.means import (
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

# A cluster's reach, in root-mean-square radii. Points beyond half of it are checked in every pass.
REACH = 6
# Sums are recounted once this many times their present size has passed through them.
MOST_WEAR = 1024
# Building a sum up wears it as much as this many small updates.
FIRST_WEAR = 64
JOURNAL_ROOM = 4096


class Journal(NamedTuple):
    """Changes of label, in order. They are all there if `size` is within the room."""

    entries: Int[Array, "room 2"]
    """A row's number and its new label."""
    size: Int[Array, ""]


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
    journal: Journal


SHARES = split_fields(Bounded, "labels", "expiry")


class _Moves(NamedTuple):
    """A buffer of points, with their labels before and after a pass."""

    rows: Array
    points: Array
    weights: Array
    before: Array
    after: Array


@program()
@per_share(SPLIT, output=SHARES)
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
        journal=Journal(jnp.zeros((JOURNAL_ROOM, 2), jnp.int32), jnp.int32(0)),
    )


@program(donate=("state",))
@per_share(SHARES, SPLIT, SPLIT, output=SHARES)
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
        state, step = _move_centres(state, _means(state, points, weights))
        # Clocks lose precision as they grow, so a recount restarts them, and every margin too.
        # The branch also keeps XLA from working out a cluster's deadline anew for each point.
        deadlines = rarely(worn, lambda times: times + jnp.inf, jnp.append(state.clock, 0))
        at_risk = state.expiry <= deadlines.at[state.labels].get(
            mode="promise_in_bounds", wrap_negative_indices=False
        )
        state = state._replace(clock=jnp.where(worn, 0, state.clock))
        logged = state.journal.size
        state = _reassign(state, points, weights, at_risk)
        changed = total(state.journal.size - logged) != 0
        progress = state.progress.after_pass(changed, step, tolerance)
        # Means of worn sums are not to be trusted: go on to the recount.
        return state._replace(progress=progress._replace(stable=progress.stable & ~_is_worn(state)))

    return lax.while_loop(
        lambda state: ~state.progress.converged & (state.progress.passes < passes), iterate, state
    )


@program()
@per_share(SHARES, SPLIT, SPLIT, output=split_fields(Clustering, "labels"))
def conclude(
    state: Bounded, points: Float[Array, "n d"], weights: Float[Array, " n"], max_iter: int | Array
) -> Clustering:
    """The result, from one pass over all points: it labels those of weight 0 too."""
    labels = nearest_centre(points, state.centres)
    inertia = total(jnp.sum(weights * errors_of(points, labels, state.centres)))
    progress = state.progress
    return Clustering(state.centres, labels, inertia, progress.n_iter(max_iter), progress.converged)


@program()
@per_share(SHARES, output=SHARES)
def relocate(state: Bounded, centres: Float[Array, "k d"]) -> Bounded:
    """A copy of `state` that starts again from other `centres`, of which the same are in use."""
    return jax.tree.map(jnp.copy, _move_centres(state, centres)[0]._replace(progress=no_progress()))


def worn_once(state: Bounded) -> Bounded:
    """`state`, on record as having had its moments updated once more."""
    load = _load(state.moments)
    return state._replace(wear=jnp.maximum(state.wear + load, FIRST_WEAR * load))


def _load(moments: Moments) -> Float[Array, " k"]:
    """The size of each cluster's sums: its scatter, plus its mass at the overall variance."""
    variance = moments.scatter.sum() / moments.mass.sum()
    least = jnp.finfo(moments.mass.dtype).eps ** 2
    return moments.scatter + moments.mass * jnp.fmax(variance, least)


def _is_worn(state: Bounded) -> Bool[Array, ""]:
    return jnp.any(state.wear > MOST_WEAR * _load(state.moments))


def _means(state: Bounded, points: Array, weights: Array) -> Array:
    """Where the centres go next. Before the first pass they stay."""
    started = state.progress.passes > 0
    mass = state.moments.mass
    means = state.centres + jnp.where(started, per_mass(state.moments.offset, mass), 0)
    return refill(points, weights, state.labels, state.centres, means, jnp.where(started, mass, 1))


def _move_centres(state: Bounded, centres: Array) -> tuple[Bounded, Array]:
    """Put the centres in their new places and advance the clocks. Also give their steps."""
    step = zero_unused(centres) - zero_unused(state.centres)
    moments = state.moments.moved(step)
    moves = jnp.sqrt(squared_norms(step))
    reach, rival_moves = _neighbourhoods(centres, moments, moves)
    elapsed = jnp.maximum(moves + rival_moves, 2 * moves + jnp.maximum(state.reach - reach, 0))
    round_up = 1 + 2 * jnp.finfo(moves.dtype).eps
    clock = jnp.where(elapsed > 0, (state.clock + elapsed) * round_up, state.clock)
    state = worn_once(state)._replace(centres=centres, moments=moments, clock=clock, reach=reach)
    return state, step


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


def _reassign(state: Bounded, points: Array, weights: Array, at_risk: Array) -> Bounded:
    """Give the points at risk their nearest centres and new margins."""
    tuning = current_tuning()
    # A part-filled buffer costs as much as a full one, but a matrix product needs many rows.
    most = tuning.risk_rows * (1 if few_features(points) else 8)
    size = min(most, points_per_block(state.centres), len(points) // 4 + 64)

    # When every point is new, one recount is faster than a transfer for each.
    blank = ~jnp.any(state.moments.mass > 0)

    def visit(state: Bounded, rows: Array) -> Bounded:
        block, weight = rows_of(points, rows), weights.at[rows].get(mode="fill", fill_value=0)
        nearest = assign(block, state.centres)
        own = jnp.sqrt(nearest.distance + rounding(block, nearest.distance))
        other = jnp.sqrt(jnp.maximum(nearest.runner_up - rounding(block, nearest.runner_up), 0))
        margin = jnp.minimum(other - own, rows_of(state.reach, nearest.labels) - 2 * own)
        expiry = jnp.where(weight > 0, rows_of(state.clock, nearest.labels) + margin, jnp.inf)
        before = rows_of(state.labels, rows)
        after = jnp.where(weight > 0, nearest.labels, before)
        moves = _Moves(rows, block, weight, before, after)
        moments, journal = fold_selected(
            partial(_transfer, moves, state.centres),
            (state.moments, state.journal),
            (before != after) & ~blank,
            min(tuning.moved_rows, size),
        )
        return state._replace(
            moments=moments,
            journal=journal,
            labels=state.labels.at[rows].set(after, mode="drop"),
            expiry=state.expiry.at[rows].set(expiry, mode="drop"),
        )

    # While points are visited, the moments are only this pass's difference.
    moments = state.moments
    state = fold_selected(visit, state._replace(moments=no_moments(state.centres)), at_risk, size)
    state = state._replace(moments=moments.plus(total(state.moments)))
    journal = state.journal._replace(size=jnp.where(blank, JOURNAL_ROOM + 1, state.journal.size))
    return state._replace(wear=jnp.where(blank, jnp.inf, state.wear), journal=journal)


def _transfer(
    moves: _Moves, centres: Array, books: tuple[Moments, Journal], chosen: Array
) -> tuple[Moments, Journal]:
    """Move the `chosen` points from their old clusters' moments to the new ones', and log it."""
    moments, journal = books
    real = chosen < len(moves.rows)
    rows, points, weights, before, after = (rows_of(column, chosen) for column in moves)
    weights = jnp.where(real, weights, 0)
    difference = block_moments(
        jnp.concatenate([points, points]),
        jnp.concatenate([-weights, weights]),
        jnp.concatenate([before, after]),
        centres,
    )
    entries = journal.entries.at[journal.size + jnp.arange(len(chosen), dtype=jnp.int32)].set(
        jnp.column_stack([rows, after]), mode="drop", wrap_negative_indices=False
    )
    return moments.plus(difference), Journal(entries, journal.size + real.sum(dtype=jnp.int32))
