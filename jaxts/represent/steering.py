"""Learn from a few labelled points which differences matter, and which class the others are in.

In both kernels a class of -1 marks padding.
"""

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.linalg import cho_solve
from jaxtyping import Array, Float, Int

from jaxts.backend.precision import einsum, matmul, squared_distances
from jaxts.backend.programs import program

# Points have a total variance near 1. A neighbour's odds fall by e at 1 / SHARPNESS, squared.
SHARPNESS = 9.0
PENALTY = 1.0
N_STEPS = 60
LEARNING_RATE = 0.03
RIDGE = 0.3


def neighborhood_loss(
    change: Float[Array, "feature feature"],
    points: Float[Array, "example feature"],
    classes: Int[Array, " example"],
) -> Float[Array, ""]:
    """Minus the log chance that each example picks a neighbour of its class, plus a penalty.

    This is neighbourhood components analysis (Goldberger, Roweis, Hinton and Salakhutdinov,
    2004) for the map `I + change`.
    """
    moved = points + matmul(points, change)
    closeness = -SHARPNESS * squared_distances(moved, moved)
    others = (classes >= 0)[None] & ~jnp.eye(len(points), dtype=bool)
    fellows = others & (classes[:, None] == classes[None])

    def log_odds(among: Array) -> Array:
        return jax.nn.logsumexp(jnp.where(among, closeness, -1e9), axis=1)

    surprise = jnp.where(fellows.any(axis=1), log_odds(others) - log_odds(fellows), 0)
    return surprise.sum() + PENALTY * jnp.sum(change**2)


@program()
def learn_map(
    points: Float[Array, "example feature"], classes: Int[Array, " example"]
) -> Float[Array, "feature feature"]:
    """A linear map near the identity that draws the examples of each class together."""
    # Importing optax takes a while, and most fits have no examples.
    import optax

    optimiser = optax.adam(LEARNING_RATE)

    def step(_: Array, state: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        change, memory = state
        update, memory = optimiser.update(
            jax.grad(neighborhood_loss)(change, points, classes), memory
        )
        return change + update, memory

    identity = jnp.eye(points.shape[1], dtype=points.dtype)
    none = jnp.zeros_like(identity)
    return identity + lax.fori_loop(0, N_STEPS, step, (none, optimiser.init(none)))[0]


@program(static=("n_classes",))
def class_scores(
    points: Float[Array, "point feature"],
    diffused: Float[Array, "point mode"],
    examples: Int[Array, " example"],
    classes: Int[Array, " example"],
    n_classes: int,
) -> Float[Array, "point class"]:
    """Kernel ridge regression from the points numbered in `examples` to their `classes`.

    The kernel adds two likenesses. That of the `diffused` points carries one example across its
    whole cluster; that of the `points` lets several examples draw a border inside a cluster.
    """
    real = (classes >= 0).astype(points.dtype)
    nearness = jnp.exp(-squared_distances(points, points[examples]))
    kernel = (einsum("pm,em->pe", diffused, diffused[examples]) + nearness) * real[None]
    among = kernel[examples] * real[:, None] + RIDGE * jnp.eye(len(real), dtype=points.dtype)
    targets = jax.nn.one_hot(classes, n_classes, dtype=points.dtype)
    targets -= jnp.outer(real, targets.sum(axis=0) / real.sum())
    return matmul(kernel, cho_solve((jnp.linalg.cholesky(among), True), targets))
