"""What the distances that warp time share: the window, the path, and the pull along it."""

from abc import abstractmethod
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxts.backend.tuning import current_tuning
from jaxts.distances.batch import Batch, lone
from jaxts.distances.metric import Metric, Plan, Pull
from jaxts.distances.recurrence import (
    Costs,
    Moves,
    Pairs,
    Step,
    by_diagonals,
    by_rows,
    lesser,
    trace_back,
)


@dataclass(frozen=True)
class Warping(Metric):
    """The least cost of a path that pairs the steps of two series, in order."""

    window: int | float | None = None
    """The Sakoe-Chiba radius: steps, or a share of the pair's greater length if it is a float.

    As in tslearn, the band widens by the difference in length, so it always holds a path.
    """

    @abstractmethod
    def costs(self, x: Step, y: Step) -> Costs:
        """The costs of the cells in which `x` meets `y`."""

    def least(self, a: Array, b: Array, c: Array) -> Array:
        """The total of the best of three ways into a cell."""
        return lesser(lesser(a, b), c)

    def from_total(self, total: Array) -> Array:
        """The distance, from the total of the last cell."""
        return total

    def radius(self, n_steps: np.ndarray | int) -> np.ndarray:
        """The window in steps."""
        if isinstance(self.window, float):
            return np.floor(np.round(self.window * n_steps, 9)).astype(np.int32)
        return np.minimum(n_steps, min(2**30 if self.window is None else self.window, 2**30))

    def cells(self, n_steps: int) -> int:
        return n_steps * min(n_steps, 2 * int(self.radius(n_steps)) + 8)

    def pull_bytes(self, n_steps: int, by_rows: bool) -> int:
        return n_steps**2 // 4 if by_rows else 2 * self.cells(n_steps)

    def plan(self, by_rows: bool, slack: int) -> Plan:
        return Plan(by_rows, 0 if self.window is None else slack)

    def between(self, x: Array, y: Array) -> Float[Array, ""]:
        """The distance between two series as they are, for `jit`, `vmap` and `grad`."""
        return self.distances(lone(x), lone(y), self.plan(False, abs(len(x) - len(y))))[0]

    def distances(self, x: Batch, y: Batch, plan: Plan) -> Float[Array, " pair"]:
        return self.from_total(self._solve(self._pairs(x, y, plan), plan, False)[0])

    def paths(self, x: Batch, y: Batch, plan: Plan) -> tuple[Array, tuple[Array, Array, Array]]:
        """Each pair's distance, and its path as `trace_back` gives it."""
        pairs = self._pairs(x, y, plan)
        total, moves = self._solve(pairs, plan, True)
        return self.from_total(total), trace_back(moves, pairs)

    def pulls(self, centres: Batch, members: Batch, plan: Plan) -> Pull:
        """Each step of a centre is drawn to the steps that it meets (Petitjean et al. 2011)."""
        distances, path = self.paths(centres, members, plan)

        def along(centre: Array, member: Array, i: Array, j: Array, real: Array) -> Array:
            terms = jnp.column_stack([member[j] - centre[i], jnp.ones(len(i), centre.dtype)])
            return _sum_by_step(jnp.where(real[:, None], terms, 0), i, len(centre))

        sums = jax.vmap(along)(centres.above(members), members.values, *path)
        residuals = sums[..., :-1]
        return Pull(distances, residuals, jnp.broadcast_to(sums[..., -1:], residuals.shape))

    def _pairs(self, x: Batch, y: Batch, plan: Plan) -> Pairs:
        n, m = jnp.asarray(x.lengths), jnp.asarray(y.lengths)
        band = None
        if self.window is not None:
            # One band for all pairs is quicker than one for each.
            rows, columns = (n, m) if plan.slack else (n.max(keepdims=True),) * 2
            radii = jnp.asarray(self.radius(np.arange(max(x.width, y.width) + 1)), jnp.int32)
            radius, longer = radii[jnp.maximum(rows, columns)], (columns > 0) * (rows - columns)
            band = radius + jnp.maximum(longer, 0), radius + jnp.maximum(-longer, 0)
        return Pairs(jnp.asarray(x.above(y)), jnp.asarray(y.values), n, m, band)

    def _solve(self, pairs: Pairs, plan: Plan, with_moves: bool) -> tuple[Array, Moves]:
        if plan.by_rows:
            return by_rows(self, pairs, with_moves)
        radius = int(self.radius(max(pairs.x.shape[1], pairs.y.shape[1])))
        return by_diagonals(self, pairs, with_moves, radius + plan.slack)


def _sum_by_step(terms: Array, steps: Array, n_steps: int) -> Array:
    if current_tuning().cheap_loops:
        return jax.ops.segment_sum(terms, steps, n_steps)
    # A GPU would scatter in an order that varies from run to run.
    chosen = steps[:, None, None] == jnp.arange(n_steps)[None, :, None]
    return jnp.where(chosen, terms[:, None], 0).sum(axis=0)
