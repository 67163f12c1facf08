"""Lloyd's iteration, visiting every point each time. It suits small data and many restarts."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxts.backend.devices import spread_rows
from jaxts.backend.programs import program
from jaxts.backend.tuning import current_tuning
from jaxts.cluster.kmeans.assignment import in_use, nearest_centre, zero_unused
from jaxts.cluster.kmeans.means import cluster_sums, errors_of, per_mass, refill
from jaxts.cluster.kmeans.seeding import seed_centres


class Clustering(NamedTuple):
    """The result of k-means. The labels are those of the nearest centres, converged or not."""

    centres: Float[Array, "*runs k d"]
    labels: Int[Array, "*runs n"]
    inertia: Float[Array, "*runs"]
    n_iter: Int[Array, "*runs"]
    converged: Bool[Array, "*runs"]


class Progress(NamedTuple):
    """How far an iteration has come. A pass assigns the points; all but the first move before."""

    passes: Int[Array, ""]
    stable: Bool[Array, ""]
    """No label changed in the last pass."""
    still: Bool[Array, ""]
    """The centres' last move was within the tolerance."""

    @property
    def converged(self) -> Bool[Array, ""]:
        return self.stable | self.still

    def n_iter(self, max_iter: int | Array) -> Int[Array, ""]:
        """Iterations as scikit-learn counts them: the last pass counts if it ended the run."""
        return (self.passes - self.still).clip(max=max_iter)

    def after_pass(self, changed: Array, step: Array, tolerance: float | Array) -> "Progress":
        """Progress once the centres have moved by `step` and the points have been assigned."""
        moved = self.passes > 0
        still = jnp.sum(step * step) <= tolerance
        return Progress(self.passes + 1, moved & ~changed, moved & still)


def no_progress() -> Progress:
    """Progress before the first pass."""
    return Progress(jnp.int32(0), jnp.bool_(False), jnp.bool_(False))


class _Run(NamedTuple):
    centres: Float[Array, "k d"]
    labels: Int[Array, " n"]
    progress: Progress


@program()
def lloyd(
    points: Float[Array, "n d"],
    weights: Float[Array, " n"],
    centres: Float[Array, "k d"],
    max_iter: int | Array = 300,
    tolerance: float | Array = 0.0,
) -> Clustering:
    """Move `centres` to their points' means until no label changes.

    It also stops once the centres' squared moves sum to `tolerance` or less.

    >>> points = jnp.array([[0.0], [1.0], [8.0], [9.0]])
    >>> lloyd(points, jnp.ones(4), points[:2]).centres.tolist()
    [[0.5], [8.5]]
    """
    # Columns of ones sum to the mass. A CPU adds rows of whole vectors three times faster.
    d = points.shape[1]
    terms = weights[:, None] * jnp.pad(points, ((0, 0), (0, 4 - d % 4)), constant_values=1)

    def iterate(run: _Run) -> _Run:
        sums = cluster_sums(terms, run.labels, len(centres))
        # Before the first pass no point has a cluster, and the centres stay.
        mass = sums[:, d]
        means = jnp.where(mass[:, None] > 0, per_mass(sums[:, :d], mass), run.centres)
        empty = (run.progress.passes > 0) & jnp.any(in_use(centres) & (mass <= 0))
        refilled = partial(refill, points, weights, run.labels, run.centres, mass=mass)
        means = _rarely(empty, refilled, means)
        labels = nearest_centre(points, means)
        changed = jnp.any((labels != run.labels) & (weights > 0))
        step = zero_unused(means) - zero_unused(run.centres)
        return _Run(means, labels, run.progress.after_pass(changed, step, tolerance))

    run = lax.while_loop(
        lambda run: ~run.progress.converged & (run.progress.passes <= max_iter),
        iterate,
        _Run(centres, jnp.full(len(points), -1, jnp.int32), no_progress()),
    )
    inertia = jnp.sum(weights * errors_of(points, run.labels, run.centres))
    progress = run.progress
    return Clustering(
        run.centres, run.labels, inertia, progress.n_iter(max_iter), progress.converged
    )


@program(static=("spread",))
def restarts(
    points: Float[Array, "n d"],
    weights: Float[Array, " n"],
    draws: Float[Array, "runs k trials"],
    n_clusters: int | Array,
    max_iter: int | Array = 300,
    tolerance: float | Array = 0.0,
    *,
    spread: bool = True,
) -> Clustering:
    """Seed and iterate once for each run's `draws` (see `seed_centres`)."""

    def run_all(draws: Array, points: Array, weights: Array) -> Clustering:
        def run(draws: Array) -> Clustering:
            centres = seed_centres(points, weights, draws, n_clusters, spread=spread)
            return lloyd(points, weights, centres, max_iter, tolerance)

        return map_runs(run, draws)

    return spread_rows(run_all, draws, points, weights)


def map_runs(run: Callable[[Array], Any], starts: Array) -> Any:
    """Under vmap every run waits for the slowest, which only a launch-bound device can afford."""
    return lax.map(run, starts) if current_tuning().cheap_loops else jax.vmap(run)(starts)


def _rarely(needed: Bool[Array, ""], change: Callable[[Array], Array], value: Array) -> Array:
    """`change(value)` if needed. Under vmap, unlike `lax.cond`, it runs only if some lane asks."""
    if current_tuning().cheap_loops:
        return lax.cond(needed, change, lambda value: value, value)
    return lax.while_loop(
        lambda state: state[0], lambda state: (jnp.bool_(False), change(state[1])), (needed, value)
    )[1]
