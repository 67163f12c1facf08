"""Feature points: the few samples whose connecting lines follow a series (SDCTS, eq. 1-7).

Where a segment breaks depends on where it starts, so time is a loop. A CPU takes it a step at a
time. An accelerator pays for each launch, so it tries all the starts of a block of steps at once.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxts.backend.blocks import map_blocks
from jaxts.backend.loops import fill, scan_time, sum_terms
from jaxts.backend.programs import program
from jaxts.backend.tuning import block_rows, current_tuning

# Summing along every chord is quadratic in a segment's length, so longer series use bounds.
LONG_SERIES = 2048
BISECTIONS = 20


class Point(NamedTuple):
    """A sample of each series."""

    time: Array
    level: Array


class ErrorBound(NamedTuple):
    """Bounds a chord's error by those of three nearby lines from the segment's start."""

    slope: Float[Array, " series"]
    spread: Float[Array, " series"]
    errors: Float[Array, "3 series"]

    def slopes(self) -> Float[Array, "3 series"]:
        return jnp.stack([self.slope - self.spread, self.slope, self.slope + self.spread])

    def extended(self, slope: Array, span: Array) -> "ErrorBound":
        """With one more sample, which lies `span` steps along a line of that `slope`."""
        newest = jnp.abs(slope[None] - self.slopes()) * span[None]
        return self._replace(errors=self.errors + newest)

    def at(self, slope: Array, span: Array) -> Float[Array, " series"]:
        """An upper bound on the summed distance from the line of another `slope`.

        That sum is convex in the slope: between two lines it lies below their interpolation,
        and beyond them it rises no faster than the line moves.
        """
        offset = jnp.abs(slope - self.slope)
        outer = jnp.where(slope < self.slope, self.errors[0], self.errors[2])
        between = self.errors[1] + (outer - self.errors[1]) * offset / self.spread
        beyond = outer + (offset - self.spread) * span * (span + 1) / 2
        return jnp.where(offset < self.spread, between, beyond)


@program(one_core=True)
def feature_points(
    values: Float[Array, "series time"],
    max_error: Float[Array, " #series"] | float,
    lengths: Int[Array, " series"] | None = None,
) -> Bool[Array, "series time"]:
    """Mark the feature points of each series.

    A segment grows while the mean absolute distance between its samples and its chord stays
    within `max_error`. When it cannot, its end is a feature point and starts the next segment.
    Steps past a series' entry in `lengths` are padding.

    >>> series = jnp.array([[0.0, 1, 2, 3, 2, 1, 1, 1, 1]])
    >>> feature_points(series, 0.05)[0].nonzero()[0].tolist()
    [0, 3, 5, 8]
    """
    n_series, n_steps = values.shape
    last = jnp.full(n_series, n_steps - 1) if lengths is None else lengths - 1
    if n_steps <= 2:
        return jnp.arange(n_steps)[None] <= last[:, None]
    max_errors = jnp.broadcast_to(jnp.asarray(max_error, values.dtype), (n_series,))
    # The longest chord of a block sets the work for all its series.
    size = max(current_tuning().chord_series // (8 if n_steps > LONG_SERIES else 1), 1)
    rows = values, max_errors, last
    return map_blocks(lambda block: _grow_segments(block[0].T, *block[1:]).T, rows, size)


def _grow_segments(
    values: Float[Array, "time series"],
    max_error: Float[Array, " series"],
    last: Int[Array, " series"],
) -> Bool[Array, "time series"]:
    """Grow the segments of all series in step."""
    tuning = current_tuning()
    # Each window is a wait for an accelerator, so it takes as many steps as its scratch memory may.
    widest = 0 if tuning.cheap_loops else block_rows(32 * values.shape[1])
    window = min(max(tuning.chord_window, widest), len(values))
    # Leading rows let a window reach back past the first sample.
    history = lax.optimization_barrier(jnp.pad(values, ((window - 1, 0), (0, 0))))
    values, line_errors = history[window - 1 :], partial(_line_errors, history, window)
    times = jnp.arange(1, len(values), dtype=jnp.int32)[:, None]
    inside_flat = (values[1:-1] == values[:-2]) & (values[1:-1] == values[2:])
    at_end = times == last[None]
    candidates = at_end | (jnp.pad(~inside_flat, ((0, 1), (0, 0))) & (times < last[None]))
    if tuning.cheap_loops:
        breaks = _breaks_by_steps(values, max_error, candidates, line_errors, last.max())
    else:
        breaks = _breaks_by_blocks(values, max_error, candidates, line_errors)
    # A break keeps the candidate before it.
    kept = candidates & jnp.pad(fill(breaks, candidates, reverse=True)[1:], ((0, 1), (0, 0)))
    return jnp.pad(kept | at_end, ((1, 0), (0, 0)), constant_values=True)


def _breaks_by_steps(
    values: Array, max_error: Array, candidates: Array, line_errors: Callable, last: Array
) -> Array:
    """The `candidates`, from step 1 on, that the segment before them cannot reach."""
    n_steps, n_series = values.shape

    def advance(state: tuple[Point, Point, ErrorBound], sample: tuple[Point, Array]) -> tuple:
        (start, end, bound), (point, candidate) = state, sample
        span = (point.time - start.time).astype(values.dtype)
        slope = (point.level - start.level) / span
        allowed = max_error * (span + 1)
        unsure = candidate & (end.time > start.time)
        if n_steps <= LONG_SERIES:
            breaks = unsure & (line_errors(start, point.time, slope[None], unsure)[0] > allowed)
        else:
            bound = bound.extended(slope, span)
            unsure &= ~(bound.at(slope, span) <= allowed)
            fresh = bound._replace(slope=slope, spread=max_error / span)
            errors = line_errors(start, point.time, fresh.slopes(), unsure)
            breaks = unsure & (errors[1] > allowed)
            bound = _select(unsure, fresh._replace(errors=_select(breaks, jnp.inf, errors)), bound)
        return (_select(breaks, end, start), _select(candidate, point, end), bound), breaks

    first = Point(jnp.zeros(n_series, jnp.int32), values[0])
    unknown = ErrorBound(max_error, max_error, jnp.full((3, n_series), jnp.inf, values.dtype))
    points = Point(jnp.arange(1, n_steps, dtype=jnp.int32), values[1:])
    return scan_time(advance, (first, first, unknown), (points, candidates), last)


def _breaks_by_blocks(
    values: Array, max_error: Array, candidates: Array, line_errors: Callable
) -> Array:
    """The same. A block's start 0 is carried into it; start j + 1 follows a break at step j."""
    n_steps, n_series = values.shape
    # A block's starts fit the bits of a word. Its work grows with the cube of its size.
    size = 31 if n_series <= block_rows(32**3) else 15
    steps = jnp.arange(size, dtype=jnp.int32)[:, None]

    def advance(start: Point, block: tuple[Array, Array, Array, Point]) -> tuple[Point, Array]:
        times, levels, candidate, before = block
        starts = jax.tree.map(lambda a, b: jnp.concatenate([a[None], b])[:, None], start, before)
        # Axes: start, end, series, with the samples between them in front.
        spans = (times[None] - starts.time).astype(values.dtype)
        slopes = (levels[None] - starts.level) / spans
        back = (steps[None] - steps[:, None])[:, None].astype(values.dtype)
        lines = (starts.level + slopes * spans)[None] - slopes[None] * back
        distances = jnp.abs(lines - levels[:, None, None])
        errors = jnp.where((back >= 0) & (back < spans[None]), distances, 0).sum(axis=0)
        # Between a new start and the block lies at most a flat run.
        flat = jnp.maximum(spans[:, :1] - 1, 0)
        earlier = jnp.abs(slopes) * (flat * (flat + 1) / 2)
        so_far = line_errors(start, times[0, 0] - 1, slopes[0], candidate.any(axis=0))
        errors += jnp.concatenate([so_far[None], earlier[1:]])
        fails = (errors > max_error[None, None] * (spans + 1)) & (before.time[None] > starts.time)
        following = jnp.where(fails & candidate[None], steps[None], size).min(axis=1)
        jumps = jnp.where(following < size, jnp.uint32(2) << following.astype(jnp.uint32), 0)
        taken = jnp.ones(n_series, jnp.uint32)
        for index in range(size):
            taken |= (taken >> index & 1) * jumps[index]
        latest = (31 - lax.clz(taken))[None]
        return jax.tree.map(lambda a: jnp.take_along_axis(a[:, 0], latest, 0)[0], starts), taken

    def in_blocks(rows: Array) -> Array:
        return jnp.pad(rows, ((0, -len(rows) % size), (0, 0))).reshape(-1, size, rows.shape[1])

    times = jnp.arange(1, n_steps, dtype=jnp.int32)[:, None]
    latest = lax.cummax(jnp.pad(jnp.where(candidates, times, 0)[:-1], ((1, 0), (0, 0))))
    before = Point(latest, jnp.take_along_axis(values, latest, axis=0))
    blocks = jax.tree.map(in_blocks, (times, values[1:], candidates, before))
    taken = lax.scan(advance, Point(latest[0], values[0]), blocks)[1]
    breaks = taken[:, None] >> (steps[None] + 1).astype(jnp.uint32) & 1
    return breaks.reshape(-1, n_series)[: n_steps - 1] > 0


def _line_errors(
    history: Float[Array, "padded_time series"],
    window: int,
    start: Point,
    time: Int[Array, ""],
    slopes: Float[Array, "line series"],
    wanted: Bool[Array, " series"],
) -> Float[Array, "line series"]:
    """Summed distances of the samples up to `time` from lines through each segment's start."""

    def add_window(index: Array | int, total: Array) -> Array:
        last = time - index * window
        span = (last - start.time).astype(history.dtype)[None]
        line = start.level[None] + slopes * span
        # Plain `slopes` would have XLA store each of its multiples outside the loop.
        fall = jnp.where(span > 0, slopes, 0)

        def distance(back: Array | int) -> Array:
            row = last + (window - 1) - back
            sample = lax.dynamic_slice_in_dim(history, row, 1, allow_negative_indices=False)
            return jnp.where(span > back, jnp.abs(line - fall * back - sample), 0)

        return total + sum_terms(distance, window)

    if 2 * window > len(history):
        return add_window(0, jnp.zeros_like(slopes))
    longest = jnp.max(jnp.where(wanted, time - start.time, 0))
    return lax.fori_loop(0, (longest + window - 1) // window, add_window, jnp.zeros_like(slopes))


def _select(condition: Bool[Array, " series"], chosen: PyTree, other: PyTree) -> PyTree:
    return jax.tree.map(
        lambda a, b: jnp.where(jnp.broadcast_to(condition, b.shape), a, b), chosen, other
    )


@program(one_core=True)
def points_within_budget(
    values: Float[Array, "series time"],
    most: Int[Array, " #series"] | int,
    lengths: Int[Array, " series"] | None = None,
) -> Bool[Array, "series time"]:
    """Each series' feature points at a small `max_error` that leaves at `most` that many.

    The count is not monotone in `max_error`, so bisection finds an error that is enough,
    though not always the least one.
    """

    def bisect(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        low, high, best = state
        middle = (low + high) / 2
        kept = feature_points(values, middle, lengths)
        enough = kept.sum(axis=1) <= most
        low, high = jnp.where(enough, low, middle), jnp.where(enough, middle, high)
        return low, high, jnp.where(enough[:, None], kept, best)

    # The first try is the series' range, which keeps only the two ends.
    real = None if lengths is None else jnp.arange(values.shape[1])[None] < lengths[:, None]
    spans = jnp.ptp(values if real is None else jnp.where(real, values, values[:, :1]), axis=1)
    start = jnp.zeros_like(spans), 2 * spans, jnp.zeros(values.shape, bool)
    return lax.fori_loop(0, BISECTIONS, bisect, start)[2]
