"""Lloyd's iteration that skips the points whose label cannot have changed. It is exact.

As in Hamerly's algorithm, a point keeps its label until the centres have moved by its margin: the
distance to the runner-up less that to its own centre. Bounds are not updated point by point.
Each cluster adds up the moves that matter to it as its `drift`, and each point has the `limit` of
that drift at which it must be assigned again.

Only centres within a cluster's `radius` add to its drift. One farther off is at least
`radius - 2 * distance` more distant from a point than its own centre, so margins are capped there.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxts.backend.blocks import map_blocks
from jaxts.backend.devices import SPLIT, per_shard, split_fields, total
from jaxts.backend.programs import program
from jaxts.backend.selection import fold_selected
from jaxts.backend.tuning import current_tuning
from jaxts.cluster.kmeans.assignment import (
    assign,
    distances_to,
    few_features,
    in_use,
    points_per_block,
    rounding,
    squared_norms,
    zero_unused,
)
from jaxts.cluster.kmeans.lloyd import Clustering, Progress, no_progress
from jaxts.cluster.kmeans.means import (
    Moments,
    block_moments,
    labels_and_errors,
    moments_of,
    no_moments,
    per_mass,
    refill,
    rows_of,
)

# A cluster's radius, in root-mean-square distances. Points beyond half of it are always assigned.
RADIUS = 6
# Sums are recounted once they may hold the rounding error of this many incremental updates.
MOST_UPDATES = 1024
# Rounding error of a fresh sum, counted in incremental updates.
FRESH_UPDATES = 64
# Checking a point's limit costs about as much as this many multiplications.
CHECK_WORK = 16


class Bounded(NamedTuple):
    """Everything that one pass hands to the next, and one slice of DKCA to the next."""

    centres: Float[Array, "k d"]
    moments: Moments
    """Updated by difference as points change cluster."""
    error: Float[Array, " k"]
    """The moments' magnitudes at each update since their recount, which bound their rounding."""
    drift: Float[Array, " k"]
    radius: Float[Array, " k"]
    labels: Int[Array, " n"]
    """-1 for padding, and for points that are yet to be assigned."""
    limit: Float[Array, " n"]
    relabelled: Bool[Array, " n"]
    """Which labels may have changed. It saves DKCA a comparison of them all."""
    progress: Progress


SHARDS = split_fields(Bounded, "labels", "limit", "relabelled")


@program()
@per_shard(SPLIT, output=SHARDS)
def begin(weights: Float[Array, " n"], centres: Float[Array, "k d"]) -> Bounded:
    """The state before the first pass."""
    zeros, labels = jnp.zeros_like(centres[:, 0]), jnp.full(len(weights), -1, jnp.int32)
    limit = jnp.where(weights > 0, -jnp.inf, jnp.inf).astype(centres.dtype)
    rows = labels, limit, jnp.ones(len(weights), bool)
    return Bounded(centres, no_moments(centres), zeros, zeros, zeros, *rows, no_progress())


@program(donate=("state",))
@per_shard(SHARDS, SPLIT, SPLIT, output=SHARDS)
def advance(
    state: Bounded,
    points: Float[Array, "n d"],
    weights: Float[Array, " n"],
    passes: int | Array,
    tolerance: float | Array = 0.0,
) -> Bounded:
    """Iterate in place to convergence, to `passes` passes in all, or for a call's work."""
    budget = float(work_per_call())

    def means_of(moments: Moments, state: Bounded) -> Array:
        step = per_mass(moments.offset, moments.mass)
        return state.centres + jnp.where(state.progress.passes > 0, step, 0)

    def iterate(carry: tuple[Bounded, Array]) -> tuple[Bounded, Array]:
        state, work = carry
        started, inexact = state.progress.passes > 0, _is_inexact(state)
        afresh = inexact | (started & jnp.any(in_use(state.centres) & (state.moments.mass <= 0)))

        def recount() -> tuple[Moments, Array]:
            moments = moments_of(points, weights, state.labels, state.centres)
            means, mass = means_of(moments, state), jnp.where(started, moments.mass, 1)
            return moments, refill(points, weights, state.labels, state.centres, means, mass)

        moments, means = lax.cond(
            afresh, recount, lambda: (state.moments, means_of(state.moments, state))
        )
        counted = state._replace(moments=moments, error=jnp.where(afresh, 0, state.error))
        moved, step = _move_centres(counted, means)
        # Drifts lose precision as they grow, so a recount restarts them, and every margin too.
        at_risk = _has_reached(moved.limit, moved.labels, moved.drift, inexact)
        moved = moved._replace(drift=jnp.where(inexact, 0, moved.drift))
        after, n_assigned, changed = _reassign(moved, points, weights, at_risk)
        progress = after.progress.after_pass(changed, step, tolerance)
        # Means of inexact sums are not to be trusted: go on to the recount.
        progress = progress._replace(stable=progress.stable & ~_is_inexact(after))
        work += n_assigned * float(point_work(*state.centres.shape)) + float(
            CHECK_WORK * len(points)
        )
        return after._replace(progress=progress), work

    def goes_on(carry: tuple[Bounded, Array]) -> Array:
        return (
            ~carry[0].progress.converged & (carry[0].progress.passes < passes) & (carry[1] < budget)
        )

    return lax.while_loop(goes_on, iterate, (state, jnp.float32(0)))[0]


@program()
@per_shard(SHARDS, SPLIT, SPLIT, output=split_fields(Clustering, "labels"))
def conclude(
    state: Bounded, points: Float[Array, "n d"], weights: Float[Array, " n"], max_iter: int | Array
) -> Clustering:
    """The result, from one pass over all points: it labels those of weight 0 too."""
    labels, errors = labels_and_errors(points, state.centres)
    inertia, progress = total(jnp.sum(weights * errors)), state.progress
    return Clustering(state.centres, labels, inertia, progress.n_iter(max_iter), progress.converged)


@program()
@per_shard(SHARDS, output=SHARDS)
def relocate(state: Bounded, centres: Float[Array, "k d"]) -> Bounded:
    """A copy of `state` that starts again from other `centres`, of which the same are in use."""
    return jax.tree.map(jnp.copy, _move_centres(state, centres)[0]._replace(progress=no_progress()))


def work_per_call() -> int:
    """Multiplications after which the host takes back control, for progress and Ctrl-C."""
    return 1024 * current_tuning().dense_work


def point_work(n_clusters: int, n_features: int) -> int:
    """Roughly the multiplications that assigning one point is worth."""
    return n_clusters * (n_features + 2) + 100


def updated_once(state: Bounded) -> Bounded:
    """`state`, with the rounding error of one more update of its moments."""
    size = _magnitude(state.moments)
    return state._replace(error=jnp.maximum(state.error + size, FRESH_UPDATES * size))


def _magnitude(moments: Moments) -> Float[Array, " k"]:
    """The size of each cluster's sums: its scatter, plus its mass at the overall variance."""
    variance = moments.scatter.sum() / moments.mass.sum()
    least = jnp.finfo(moments.mass.dtype).eps ** 2
    return moments.scatter + moments.mass * jnp.fmax(variance, least)


def _is_inexact(state: Bounded) -> Bool[Array, ""]:
    return jnp.any(state.error > MOST_UPDATES * _magnitude(state.moments))


def _has_reached(limit: Array, labels: Array, drift: Array, everywhere: Array) -> Array:
    """Which points' clusters have drifted to their limits."""
    drift = jnp.pad(drift, (1, 0))
    # On a CPU, only a branch keeps XLA from working out a cluster's drift anew for each point.
    if current_tuning().cheap_loops:
        drift = lax.cond(everywhere, lambda: drift + jnp.inf, lambda: drift)
    else:
        drift = jnp.where(everywhere, jnp.inf, drift)
    return limit <= drift.at[labels + 1].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _move_centres(state: Bounded, centres: Array) -> tuple[Bounded, Array]:
    """Put the centres in their new places and advance the drifts. Also give their steps."""
    step = zero_unused(centres) - zero_unused(state.centres)
    moments = state.moments.moved(step)
    moves = jnp.sqrt(squared_norms(step))
    radius, rival_moves = _neighbourhoods(centres, moments, moves)
    elapsed = jnp.maximum(moves + rival_moves, 2 * moves + jnp.maximum(state.radius - radius, 0))
    round_up = 1 + 2 * jnp.finfo(moves.dtype).eps
    drift = jnp.where(elapsed > 0, (state.drift + elapsed) * round_up, state.drift)
    state = updated_once(state)._replace(
        centres=centres, moments=moments, drift=drift, radius=radius
    )
    return state, step


def _neighbourhoods(centres: Array, moments: Moments, moves: Array) -> tuple[Array, Array]:
    """Each cluster's radius, and the longest move of another centre within it."""
    variance = per_mass(jnp.maximum(moments.scatter, 0)[:, None], moments.mass)[:, 0]
    indices = jnp.arange(len(centres))

    def survey(block: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        own, variance, index = block
        gaps = distances_to(own, centres).T
        others = in_use(centres)[:, None] & (indices[:, None] != index[None, :])
        nearest = jnp.min(jnp.where(others, gaps, jnp.inf), axis=0)
        radius = jnp.maximum(RADIUS**2 * variance, jnp.where(jnp.isfinite(nearest), nearest, 0))
        rivals = others & (gaps <= (radius + rounding(own, radius))[None, :])
        return jnp.sqrt(radius), jnp.max(jnp.where(rivals, moves[:, None], 0), axis=0)

    return map_blocks(survey, (zero_unused(centres), variance, indices), points_per_block(centres))


def _reassign(
    state: Bounded, points: Array, weights: Array, at_risk: Array
) -> tuple[Bounded, Array, Array]:
    """Give the points at risk their nearest centres and new limits.

    Also says about how many they were, and whether any changed cluster.
    """
    tuning, centres = current_tuning(), state.centres
    # A part-filled buffer costs as much as a full one, but a matrix product needs many rows.
    most = tuning.risk_rows * (1 if few_features(points) else 8)
    size = min(most, points_per_block(centres), len(points) // 4 + 64)
    # When every point is new, one recount is faster than a transfer for each.
    blank = ~jnp.any(state.moments.mass > 0)

    def visit(carry: tuple[Any, ...], rows: Array) -> tuple[Any, ...]:
        labels, limit, moved, count = carry
        block, weight = rows_of(points, rows), weights.at[rows].get(mode="fill", fill_value=0)
        nearest = assign(block, centres)
        own = jnp.sqrt(nearest.distance + rounding(block, nearest.distance))
        other = jnp.sqrt(jnp.maximum(nearest.runner_up - rounding(block, nearest.runner_up), 0))
        margin = jnp.minimum(other - own, rows_of(state.radius, nearest.labels) - 2 * own)
        limits = jnp.where(weight > 0, rows_of(state.drift, nearest.labels) + margin, jnp.inf)
        before = rows_of(labels, rows)
        after = jnp.where(weight > 0, nearest.labels, before)

        def transfer(moved: tuple[Moments, Array, Array], chosen: Array) -> tuple[Any, ...]:
            moving = jnp.where(chosen < size, rows_of(weight, chosen), 0)
            difference = block_moments(
                jnp.tile(rows_of(block, chosen), (2, 1)),
                jnp.concatenate([-moving, moving]),
                jnp.concatenate([rows_of(before, chosen), rows_of(after, chosen)]),
                centres,
            )
            slots = rows.at[chosen].get(mode="fill", fill_value=len(points))
            return (
                moved[0].plus(difference),
                jnp.int32(1),
                moved[2].at[slots].set(True, mode="drop"),
            )

        moves = (before != after) & ~blank
        return (
            labels.at[rows].set(after, mode="drop"),
            limit.at[rows].set(limits, mode="drop"),
            fold_selected(transfer, moved, moves, min(tuning.moved_rows, size)),
            count + size,
        )

    unmoved = no_moments(centres), jnp.int32(0), state.relabelled
    start = state.labels, state.limit, unmoved, jnp.float32(0)
    labels, limit, (*sums, relabelled), count = fold_selected(visit, start, at_risk, size)
    (difference, changed), count = total((sums, count))
    state = state._replace(labels=labels, limit=limit, relabelled=relabelled)
    moments, error = state.moments.plus(difference), jnp.where(blank, jnp.inf, state.error)
    return state._replace(moments=moments, error=error), count, changed > 0
