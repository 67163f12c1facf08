"""The Euclidean distance, for the clusterers that take any metric."""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxts.distances.batch import Batch
from jaxts.distances.metric import Metric, Plan, Pull


@dataclass(frozen=True)
class Euclidean(Metric):
    """The root of the summed squared differences, step by step."""

    name = "euclidean"
    equal_lengths = True

    def triangular(self) -> bool:
        return True

    def distances(self, x: Batch, y: Batch, plan: Plan) -> Float[Array, " pair"]:
        return self.pulls(x, y, plan).distances

    def pulls(self, centres: Batch, members: Batch, plan: Plan) -> Pull:
        inside = jnp.arange(members.width)[None, :, None] < members.lengths[:, None, None]
        residuals = jnp.where(inside, members.values - centres.above(members), 0)
        distances = jnp.sqrt(jnp.sum(residuals**2, axis=(1, 2)))
        return Pull(distances, residuals, jnp.ones_like(residuals))
