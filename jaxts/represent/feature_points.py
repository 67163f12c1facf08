"""Feature points: the few samples whose connecting lines follow a series (SDCTS, eq. 1-7)."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxts.backend.blocks import map_blocks
from jaxts.backend.loops import fill, scan_time, sum_terms
from jaxts.backend.programs import program
from jaxts.backend.tuning import current_tuning

# Summing along every chord is quadratic in a segment's length, so longer series use bounds.
LONG_SERIES = 2048
BISECTIONS = 20


class Segment(NamedTuple):
    """The segment that each series of a block is extending."""

    start: Int[Array, " series"]
    level: Float[Array, " series"]
    end: Int[Array, " series"]
    end_level: Float[Array, " series"]


class Probes(NamedTuple):
    """Three lines from a segment's start, and the samples' summed distances from them."""

    slope: Float[Array, " series"]
    spread: Float[Array, " series"]
    errors: Float[Array, "3 series"]

    def slopes(self) -> Float[Array, "3 series"]:
        return jnp.stack([self.slope - self.spread, self.slope, self.slope + self.spread])

    def extended(self, slope: Array, span: Array) -> "Probes":
        """With one more sample, which lies `span` steps along a line of that `slope`."""
        newest = jnp.abs(slope[None] - self.slopes()) * span[None]
        return self._replace(errors=self.errors + newest)

    def bound(self, slope: Array, span: Array) -> Float[Array, " series"]:
        """An upper bound on the summed distance from the line of another `slope`.

        That sum is convex in the slope: between two probes it lies below their interpolation,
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
    n_steps, n_series = values.shape
    window = min(current_tuning().chord_window, n_steps)
    # Leading rows let a window reach back past the first sample.
    history = lax.optimization_barrier(jnp.pad(values, ((window - 1, 0), (0, 0))))
    values = history[window - 1 :]
    inside_flat = (values[1:-1] == values[:-2]) & (values[1:-1] == values[2:])
    times = jnp.arange(1, n_steps, dtype=jnp.int32)
    at_end = times[:, None] == last[None]
    candidates = at_end | (jnp.pad(~inside_flat, ((0, 1), (0, 0))) & (times[:, None] < last[None]))

    def advance(state: tuple[Segment, Probes], sample: tuple[Array, Array, Array]) -> tuple:
        (segment, probes), (time, value, candidate) = state, sample
        span = (time - segment.start).astype(values.dtype)
        slope = (value - segment.level) / span
        allowed = max_error * (span + 1)
        unsure = candidate & (segment.end > segment.start)
        line_errors = partial(_line_errors, history, window, segment, time)
        if n_steps <= LONG_SERIES:
            breaks = unsure & (line_errors(slope[None], unsure)[0] > allowed)
        else:
            probes = probes.extended(slope, span)
            unsure &= ~(probes.bound(slope, span) <= allowed)
            fresh = probes._replace(slope=slope, spread=max_error / span)
            errors = line_errors(fresh.slopes(), unsure)
            breaks = unsure & (errors[1] > allowed)
            fresh = fresh._replace(errors=_select(breaks, jnp.inf, errors))
            probes = _select(unsure, fresh, probes)
        restarted = segment._replace(start=segment.end, level=segment.end_level)
        segment = _select(breaks, restarted, segment)
        segment = _select(candidate, segment._replace(end=time, end_level=value), segment)
        return (segment, probes), breaks

    origin = jnp.zeros(n_series, jnp.int32)
    unknown = Probes(max_error, max_error, jnp.full((3, n_series), jnp.inf, values.dtype))
    start = Segment(origin, values[0], origin, values[0]), unknown
    breaks = scan_time(advance, start, (times, values[1:], candidates))
    # A break keeps the candidate before it.
    kept = candidates & jnp.pad(fill(breaks, candidates, reverse=True)[1:], ((0, 1), (0, 0)))
    return jnp.pad(kept | at_end, ((1, 0), (0, 0)), constant_values=True)


def _line_errors(
    history: Float[Array, "padded_time series"],
    window: int,
    segment: Segment,
    time: Int[Array, ""],
    slopes: Float[Array, "line series"],
    wanted: Bool[Array, " series"],
) -> Float[Array, "line series"]:
    """Summed distances of the samples up to `time` from lines through each segment's start."""

    def add_window(index: Array | int, total: Array) -> Array:
        last = time - index * window
        span = (last - segment.start).astype(history.dtype)[None]
        line = segment.level[None] + slopes * span
        # Plain `slopes` would have XLA store each of its multiples outside the loop.
        fall = jnp.where(span > 0, slopes, 0)

        def distance(back: Array | int) -> Array:
            row = last + (window - 1) - back
            sample = lax.dynamic_slice_in_dim(history, row, 1, allow_negative_indices=False)
            return jnp.where(span > back, jnp.abs(line - fall * back - sample), 0)

        return total + sum_terms(distance, window)

    if 2 * window > len(history):
        return add_window(0, jnp.zeros_like(slopes))
    longest = jnp.max(jnp.where(wanted, time - segment.start, 0))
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
    spans = jnp.ptp(values, axis=1)
    start = jnp.zeros_like(spans), 2 * spans, jnp.zeros(values.shape, bool)
    return lax.fori_loop(0, BISECTIONS, bisect, start)[2]
