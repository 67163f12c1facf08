"""What a clusterer needs to know about a distance between series."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, PyTree

from jaxts.backend.blocks import put_block, take_block
from jaxts.backend.precision import HostOrDevice
from jaxts.distances.batch import Batch


class Plan(NamedTuple):
    """What the host knows about the pairs, and a kernel needs when it is compiled."""

    by_rows: bool
    """Whether to run a few pairs in step, which suits a CPU, or all that can go side by side."""

    slack: int
    """At least the largest difference in length within a pair."""


class Pull(NamedTuple):
    """Where aligned series draw a centre: its step towards a barycentre is `residuals / counts`."""

    distances: Float[Array, " pair"]
    residuals: Float[Array, "pair time channel"]
    counts: Float[Array, "pair time channel"]


class Slope(NamedTuple):
    """Each cluster's summed cost at its centre, and the step that its members' pulls add up to."""

    cost: np.ndarray
    step: np.ndarray


Descent = Iterator[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Metric(ABC):
    """A distance between series, which knows its own barycentre."""

    name: ClassVar[str]
    equal_lengths: ClassVar[bool] = False

    @abstractmethod
    def distances(self, x: Batch, y: Batch, plan: Plan) -> Float[Array, " pair"]:
        """The distance within each pair. `x` may be one series, paired with each of `y`."""

    @abstractmethod
    def pulls(self, centres: Batch, members: Batch, plan: Plan) -> Pull:
        """How each member draws the centre that it is paired with."""

    def table(self, x: Batch, y: Batch, plan: Plan) -> Float[Array, "x y"]:
        """The distance from each of `x` to each of `y`."""
        return each_series(lambda one: self.distances(one, y, plan), x, plan)

    def cost(self, distances: np.ndarray) -> np.ndarray:
        """What k-means and a barycentre minimise the sum of."""
        return np.square(distances, dtype=float)

    def dissimilarity(self) -> "Metric":
        """The metric in a form that is 0 from a series to itself, and never less."""
        return self

    def triangular(self) -> bool:
        """Whether the triangle inequality holds."""
        return False

    def cells(self, n_steps: int) -> int:
        """The work for one pair of series, counted in cells of DTW."""
        return 8 * n_steps

    def pull_bytes(self, n_steps: int, by_rows: bool) -> int:
        """The scratch memory for one pair's pull."""
        return 32 * n_steps

    def plan(self, by_rows: bool, slack: int) -> Plan:
        """A plan that leaves out what the kernels ignore, so that fewer of them compile."""
        return Plan(by_rows, 0)

    def descend(self, slope_at: Callable[[np.ndarray], Slope], centres: np.ndarray) -> Descent:
        """The `centres` and their clusters' costs, and then the same after each further step.

        A step that does not lower a cluster's cost is taken back, and the next is half as long.
        """
        here, rates, steer = slope_at(centres), np.ones((len(centres), 1, 1)), self.steering()
        while True:
            yield centres, here.cost
            trial = centres + rates * steer(centres, here.step)
            there = slope_at(trial)
            lower = (there.cost < here.cost)[:, None, None]
            centres = np.where(lower, trial, centres)
            here = Slope(np.fmin(there.cost, here.cost), np.where(lower, there.step, here.step))
            rates = np.where(lower, np.minimum(2 * rates, 1), rates / 2)

    def steering(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """For one descent: from the centres and their members' step to the step to take."""
        return lambda centres, step: step


def each_series(function: Callable[[Batch], Array], batch: Batch, plan: Plan) -> Array:
    """`function` of each series as a batch of one, stacked."""
    if plan.by_rows:
        return live_blocks(lambda one: function(one)[None], batch, batch.lengths, 1)
    return jax.vmap(function)(jax.tree.map(lambda leaf: leaf[:, None], batch))


def live_blocks(function: Callable, rows: PyTree, lengths: HostOrDevice, size: int) -> PyTree:
    """`function(rows)`, `size` rows at a time. The blocks of padding at the end are left at 0."""
    if len(lengths) == size:
        return function(rows)
    # Traced once for its shapes and its work.
    function = jax.jit(function)
    shapes = jax.eval_shape(function, take_block(rows, 0, size))
    zeros = jax.tree.map(lambda s: jnp.zeros((len(lengths), *s.shape[1:]), s.dtype), shapes)

    def visit(index: Array, results: PyTree) -> PyTree:
        return put_block(results, function(take_block(rows, index * size, size)), index * size)

    return lax.fori_loop(0, -(-jnp.count_nonzero(lengths) // size), visit, zeros)
