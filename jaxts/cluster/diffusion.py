"""Place points by where a random walk on their graph leads (Coifman and Lafon, 2006).

A walk soon forgets where in a cluster it began, but not in which cluster.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from jaxts.backend.precision import einsum, matmul
from jaxts.backend.programs import program
from jaxts.cluster.graph import Graph, spread

# The weight of a jump to any point. It keeps a stray handful from counting as a cluster.
JUMP = 0.02
ROUNDS = 4
# The filter grows by up to 2e4 at this degree; float32 loses the weaker modes at much more.
DEGREE = 6


class Modes(NamedTuple):
    """The slowest modes of the walk, apart from the constant one."""

    rates: Float[Array, " mode"]
    """How fast each fades: eigenvalues of the normalised Laplacian, rising."""

    vectors: Float[Array, "point mode"]


@program()
def slow_modes(
    graph: Graph, valid: Bool[Array, " point"], start: Float[Array, "point mode"]
) -> Modes:
    """Chebyshev-filtered subspace iteration (Zhou and Saad, 2007) from a random `start`.

    The last few modes are rough, but they have faded before they are used.
    """
    counted = valid.astype(start.dtype)
    degrees = graph.weights.sum(axis=0) + JUMP
    scale = counted * lax.rsqrt(degrees)
    normalised = graph._replace(weights=graph.weights * scale[None] * scale[graph.links])
    # The jumps are added, and the constant mode is taken out, as two terms of rank one.
    constant = scale * degrees / jnp.sqrt(jnp.sum(counted * degrees))
    extra = jnp.stack([scale * jnp.sqrt(JUMP / counted.sum()), constant])
    signed = extra.T * jnp.array([[1, -1]], start.dtype)

    def step(vectors: Array) -> Array:
        return spread(normalised, vectors) + matmul(signed, matmul(extra, vectors))

    def refine(_: Array, modes: Modes) -> Modes:
        # Damp the eigenvalues from -1 up to the least one kept.
        half_width = jnp.clip(1 - modes.rates[-1] / 2, 0.5, 0.99)

        def recur(degree: Array, pair: tuple[Array, Array]) -> tuple[Array, Array]:
            earlier, latest = pair
            shifted = (step(latest) + latest) / half_width - latest
            return latest, jnp.where(degree == 0, shifted, 2 * shifted - earlier)

        filtered = lax.fori_loop(0, DEGREE, recur, (modes.vectors, modes.vectors))[1]
        basis = jnp.linalg.qr(filtered)[0]
        eigenvalues, mixtures = jnp.linalg.eigh(einsum("pa,pb->ab", basis, step(basis)))
        return Modes(1 - eigenvalues[::-1], matmul(basis, mixtures[:, ::-1]))

    guess = Modes(jnp.full(start.shape[1], 0.5, start.dtype), start * counted[:, None])
    modes = lax.fori_loop(0, ROUNDS, refine, guess)
    return modes._replace(vectors=modes.vectors * counted[:, None])


@program()
def diffuse(modes: Modes, time: Array | float) -> Float[Array, "point mode"]:
    """Unit vectors whose inner products say how far walks of that length end in the same places."""
    fading = jnp.exp(-time * (modes.rates - modes.rates[0]))
    # Products of smaller numbers are subnormal, which is slow.
    return unit_rows(modes.vectors * jnp.where(fading > 1e-6, fading, 0)[None])


def unit_rows(points: Float[Array, "point feature"]) -> Float[Array, "point feature"]:
    """`points` at length 1. Those at the origin stay there."""
    lengths = jnp.linalg.norm(points, axis=1, keepdims=True)
    return points / jnp.where(lengths > 0, lengths, 1)
