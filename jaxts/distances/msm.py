"""The move-split-merge distance (Stefan, Athitsos and Das 2013)."""

from collections.abc import Callable
from dataclasses import dataclass

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, PyTree

from jaxts.backend.programs import program
from jaxts.distances.batch import Batch
from jaxts.distances.metric import Plan, Pull
from jaxts.distances.recurrence import Costs, Step, lesser
from jaxts.distances.warping import Warping


@dataclass(frozen=True)
class MSM(Warping):
    """The least cost of editing one series into the other, summed over the channels.

    Moving a value costs the distance moved. Repeating one, or merging two equal ones, costs `c`.
    """

    name = "msm"
    c: float = 1.0

    def triangular(self) -> bool:
        return self.window is None

    def costs(self, x: Step, y: Step) -> Costs:
        gap = x.value[0] - y.value[0]
        return Costs(both=jnp.abs(gap), x_alone=self._split(x, gap), y_alone=self._split(y, -gap))

    def _split(self, step: Step, gap: Array) -> Array:
        """`c`, and how far the value lies outside the span from its predecessor to its partner."""
        rise = step.value[0] - step.previous[0]
        outside = lesser(jnp.where(rise < 0, -gap, gap), jnp.abs(rise))
        return self.c + jnp.where(outside > 0, outside, 0)

    def distances(self, x: Batch, y: Batch, plan: Plan) -> Float[Array, " pair"]:
        return _each_channel(super().distances, x, y, plan).sum(axis=0)

    def pulls(self, centres: Batch, members: Batch, plan: Plan) -> Pull:
        distances, *sums = _each_channel(super().pulls, centres, members, plan)
        return Pull(distances.sum(axis=0), *(jnp.moveaxis(part[..., 0], 0, -1) for part in sums))


def _each_channel(kernel: Callable, x: Batch, y: Batch, plan: Plan) -> PyTree:
    def run(channel: Array) -> PyTree:
        def only(values: Array) -> Array:
            return lax.dynamic_slice_in_dim(values, channel, 1, axis=2)

        return kernel(*(Batch(only(b.values), b.lengths, only(b.levels)) for b in (x, y)), plan)

    return lax.map(run, jnp.arange(x.values.shape[2]))


@program(static=("window", "c"))
def msm(
    x: Float[Array, "n *channel"],
    y: Float[Array, "m *channel"],
    window: float | None = None,
    c: float = 1.0,
) -> Float[Array, ""]:
    """The MSM distance between two series.

    >>> float(msm(jnp.array([0.0, 1, 1, 5]), jnp.array([0.0, 1, 2])))
    4.0
    """
    return MSM(window, c).between(x, y)
