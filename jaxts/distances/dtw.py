"""Dynamic time warping (Sakoe and Chiba 1978)."""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxts.backend.programs import program
from jaxts.distances.recurrence import Costs, Step
from jaxts.distances.warping import Warping


@dataclass(frozen=True)
class DTW(Warping):
    """The root of the least summed squared difference along a path. Channels move together."""

    name = "dtw"

    def costs(self, x: Step, y: Step) -> Costs:
        squares = (x.value - y.value) ** 2
        # The CPU fuses a sum into its loop only if it is written out.
        return Costs(cell=sum(squares) if len(squares) <= 16 else squares.sum(axis=0))

    def from_total(self, total: Array) -> Array:
        return jnp.sqrt(total)


@program(static=("window",))
def dtw(
    x: Float[Array, "n *channel"], y: Float[Array, "m *channel"], window: float | None = None
) -> Float[Array, ""]:
    """The DTW distance between two series.

    >>> float(dtw(jnp.array([0.0, 1, 1, 5]), jnp.array([0.0, 1, 2])))
    3.0
    """
    return DTW(window).between(x, y)
