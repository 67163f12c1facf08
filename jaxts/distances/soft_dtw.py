"""Soft-DTW (Cuturi and Blondel 2017): DTW with a smooth minimum, and so with a gradient."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxts.backend.programs import program
from jaxts.distances.batch import Batch
from jaxts.distances.dtw import DTW
from jaxts.distances.metric import Metric, Plan, Pull


@dataclass(frozen=True)
class SoftDTW(DTW):
    """`-gamma * log(sum(exp(-cost / gamma)))` over all paths. It can be negative."""

    name = "soft-dtw"
    gamma: float = 1.0
    divergence: bool = False
    """Whether the host takes the root of `d(x, y) - (d(x, x) + d(y, y)) / 2` (Blondel 2021)."""

    def least(self, a: Array, b: Array, c: Array) -> Array:
        # The least term's exponential is 1, which saves computing it.
        low, high = jnp.where(a < b, a, b), jnp.where(a < b, b, a)
        least, other = jnp.where(low < c, low, c), jnp.where(low < c, c, low)
        rest = jnp.exp((least - high) / self.gamma) + jnp.exp((least - other) / self.gamma)
        return least - self.gamma * jnp.log(1 + rest)

    def from_total(self, total: Array) -> Array:
        return total

    def cost(self, distances: np.ndarray) -> np.ndarray:
        return distances.astype(float)

    def dissimilarity(self) -> Metric:
        return replace(self, divergence=True)

    def cells(self, n_steps: int) -> int:
        return 8 * super().cells(n_steps)

    def pull_bytes(self, n_steps: int, by_rows: bool) -> int:
        return 3 * self.cells(n_steps)

    def pulls(self, centres: Batch, members: Batch, plan: Plan) -> Pull:
        """Against the gradient. Each step of a centre meets about two of a member's."""

        def measure(values: Array) -> Array:
            moved = centres._replace(values=values)
            return self.distances(moved, members, plan._replace(by_rows=False))

        distances, backward = jax.vjp(measure, centres.values)
        (gradient,) = backward(jnp.ones_like(distances))
        return Pull(distances, -gradient / 2, jnp.full_like(gradient, 2))

    def steering(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """L-BFGS, with a memory for each cluster."""
        start, state = None, None

        def steer(centres: np.ndarray, step: np.ndarray) -> np.ndarray:
            nonlocal start, state
            start = centres if start is None else start
            steered, state = _quasi_newton(step, state, centres - start)
            return np.asarray(steered)

        return steer


@program()
def _quasi_newton(steps: Array, state: Any, positions: Array) -> tuple[Array, Any]:
    import optax  # Slow to import, and only needed here.

    lbfgs = optax.scale_by_lbfgs()
    state = jax.vmap(lbfgs.init)(positions) if state is None else state
    uphill, state = jax.vmap(lbfgs.update)(-steps, state, positions)
    # Soft-DTW is not convex, so the curvature that was met may point the wrong way.
    sound = jnp.sum(uphill * steps, axis=(1, 2), keepdims=True) < 0
    return jnp.where(sound, -uphill, steps), state


@program(static=("window", "gamma"))
def soft_dtw(
    x: Float[Array, "n *channel"],
    y: Float[Array, "m *channel"],
    window: float | None = None,
    gamma: float = 1.0,
) -> Float[Array, ""]:
    """The soft-DTW value of two series. It has a gradient in both.

    >>> jax.grad(soft_dtw)(jnp.array([1.0, 9]), jnp.array([0.0, 7])).round(3).tolist()
    [2.0, 4.0]
    """
    return SoftDTW(window, gamma).between(x, y)
