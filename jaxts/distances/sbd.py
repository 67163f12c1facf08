"""k-Shape's shape-based distance, and its shape extraction (Paparrizos and Gravano 2015)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float, Int

from jaxts.backend.programs import program
from jaxts.distances.batch import Batch, lone, standardised
from jaxts.distances.metric import Descent, Metric, Plan, Pull, Slope, each_series


class _Shapes(NamedTuple):
    """Series whose channels are scaled to norm 1, or left at 0."""

    units: Float[Array, "series channel time"]
    norms: Float[Array, "series channel 1"]
    lengths: Int[Array, "series 1 1"]
    spectra: Complex[Array, "series channel frequency"]


@dataclass(frozen=True)
class SBD(Metric):
    """1 less the largest normalised cross-correlation, averaged over the channels."""

    name = "sbd"

    def cells(self, n_steps: int) -> int:
        return 64 * n_steps

    def distances(self, x: Batch, y: Batch, plan: Plan) -> Float[Array, " pair"]:
        size = _period(x, y)
        return _distance(_correlations(_shapes(x, size), _shapes(y, size)).max(axis=2))

    def table(self, x: Batch, y: Batch, plan: Plan) -> Float[Array, "x y"]:
        size = _period(x, y)
        others = _shapes(y, size)
        return each_series(
            lambda one: _distance(_correlations(_shapes(one, size), others).max(axis=2)), x, plan
        )

    def pulls(self, centres: Batch, members: Batch, plan: Plan) -> Pull:
        """A step of power iteration, towards the leading eigenvector of the aligned members."""
        size = _period(centres, members)
        centre, member = _shapes(centres, size), _shapes(members, size)
        correlations = _correlations(centre, member)
        best = correlations.max(axis=2, keepdims=True)
        # The CPU takes ten times as long over `argmax`.
        steps = jnp.arange(size, dtype=jnp.int32)[None, None]
        shifts = jnp.where(correlations == best, steps, size).min(axis=2, keepdims=True)
        sources = (steps[..., : centres.width] - shifts) % size
        aligned = jnp.take_along_axis(member.units, sources, 2, mode="fill", fill_value=0)
        # A flat centre has no direction to keep, so it takes its members' mean.
        flat = centre.norms == 0
        weight = jnp.where(flat, 1, best)
        residuals = weight * (aligned - weight * centre.units) * (centre.norms + flat)
        counts = jnp.broadcast_to(weight**2, residuals.shape)
        return Pull(_distance(best[..., 0]), residuals.swapaxes(1, 2), counts.swapaxes(1, 2))

    def descend(self, slope_at: Callable[[np.ndarray], Slope], centres: np.ndarray) -> Descent:
        """Every step is taken, and standardised: a shape has neither level nor amplitude."""
        while True:
            here = slope_at(centres)
            yield centres, here.cost
            centres = standardised(centres + here.step)


def _period(x: Batch, y: Batch) -> int:
    """An even length at which no shift wraps around."""
    return 2 * max(x.width, y.width)


def _shapes(batch: Batch, period: int) -> _Shapes:
    lengths = jnp.asarray(batch.lengths)[:, None, None]
    values = (batch.values + batch.levels.sum(axis=1, keepdims=True)).swapaxes(1, 2)
    values = jnp.where(jnp.arange(batch.width)[None, None] < lengths, values, 0)
    norms = jnp.linalg.norm(values, axis=2, keepdims=True)
    units = values / (norms + (norms == 0))
    return _Shapes(units, norms, lengths, jnp.fft.rfft(units, period))


def _correlations(x: _Shapes, y: _Shapes) -> Float[Array, "pair channel shift"]:
    """At each delay of `y` that leaves an overlap, and -1 at the others. Two flat series match."""
    products = jnp.fft.irfft(x.spectra * y.spectra.conj())
    shifts = jnp.arange(products.shape[2], dtype=jnp.int32)[None, None]
    overlap = (shifts < x.lengths) | (shifts > products.shape[2] - y.lengths)
    return jnp.where(overlap, products + (x.norms + y.norms == 0), -1)


def _distance(best: Float[Array, "pair channel"]) -> Float[Array, " pair"]:
    return jnp.maximum(1 - best, 0).mean(axis=1)


@program()
def sbd(x: Float[Array, "n *channel"], y: Float[Array, "m *channel"]) -> Float[Array, ""]:
    """The shape-based distance between two series, from 0 to 2. They are not standardised.

    >>> round(float(sbd(jnp.array([0.0, 1, 2, 0]), jnp.array([2.0, 4, 0]))), 5)
    0.0
    """
    return SBD().distances(lone(x), lone(y), Plan(False, 0))[0]
