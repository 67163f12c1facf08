"""A sparse graph of nearest neighbours, and its spectral embedding (Coifman and Lafon, 2006).

Every link is listed at both its ends. A product with the graph therefore only gathers, and is
repeatable on a GPU, where a scatter-add is not.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxts.backend.loops import sum_terms
from jaxts.backend.precision import einsum, matmul
from jaxts.distances.neighbors import Neighbors
from jaxts.represent.pca import unit_rows

# A point that many others choose, unasked, accepts only this many of them.
MOST_INCOMING = 12
# The weight of a jump to any point. It keeps a stray handful from counting as a cluster.
JUMP = 0.05
ROUNDS = 4
# The filter grows by up to 2e4 at this degree; float32 loses the weaker modes at much more.
DEGREE = 6


class Graph(NamedTuple):
    """Each point's links. Unused slots have no weight."""

    links: Int[Array, "slot point"]
    weights: Float[Array, "slot point"]


class Modes(NamedTuple):
    """The slowest modes of the walk, apart from the constant one."""

    rates: Float[Array, " mode"]
    """How fast each fades: eigenvalues of the normalised Laplacian, rising."""

    vectors: Float[Array, "point mode"]


def neighbor_graph(
    neighbors: Neighbors, valid: Bool[Array, " point"], scale_rank: Array | int = 3
) -> Graph:
    """Link the `valid` points, given their neighbours among themselves, each point itself first.

    A point's weights fall off beyond its `scale_rank`-th neighbour, so small groups stand apart.
    With `a` and `b` the shares that two points give each other, their link weighs
    `((sqrt(a) + sqrt(b)) / 2)^2`: a link that only one of them chose counts a quarter.
    """
    targets, distances = (part[:, 1:] for part in neighbors)
    n_points = len(targets)
    points = jnp.arange(n_points, dtype=targets.dtype)
    shares = _shares(distances, jnp.isfinite(distances) & valid[:, None], scale_rank)
    returned = jnp.where(targets[targets] == points[:, None, None], shares[targets], 0).sum(axis=2)
    weights = ((jnp.sqrt(shares) + jnp.sqrt(returned)) / 2) ** 2
    # Numbered rank by rank, so that a point accepts first those to which it is nearest.
    one_way = ((shares > 0) & (returned == 0)).T.ravel()
    incoming, refused = _accept(targets.T.ravel(), one_way, n_points)
    outgoing = jnp.where(refused | (shares.T.ravel() == 0), 0, weights.T.ravel())
    return Graph(
        jnp.concatenate([targets.T, incoming % n_points]),
        jnp.concatenate(
            [outgoing.reshape(-1, n_points), outgoing.at[incoming].get(mode="fill", fill_value=0)]
        ),
    )


def spread(graph: Graph, signals: Float[Array, "point signal"]) -> Float[Array, "point signal"]:
    """The product of the graph's matrix and `signals`."""

    def term(slot: Array | int) -> Array:
        linked = signals.at[graph.links[slot]].get(mode="promise_in_bounds")
        return graph.weights[slot][:, None] * linked

    return sum_terms(term, len(graph.links))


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


def diffuse(modes: Modes, time: Array | float) -> Float[Array, "point mode"]:
    """Unit vectors whose inner products say how far walks of that length end in the same places."""
    fading = jnp.exp(-time * (modes.rates - modes.rates[0]))
    # Products of smaller numbers are subnormal, which is slow.
    return unit_rows(modes.vectors * jnp.where(fading > 1e-6, fading, 0)[None])


def _shares(
    distances: Float[Array, "point neighbor"],
    found: Bool[Array, "point neighbor"],
    scale_rank: Array | int,
) -> Float[Array, "point neighbor"]:
    """Each point's unit of weight, which falls off beyond its own scale."""
    scale = jnp.where(found, distances, 0)[:, scale_rank - 1, None]
    ratios = distances / jnp.maximum(scale, 1e-6)
    weights = jnp.where(found, jnp.exp(-jnp.clip(ratios - 1, 0, 8)), 0)
    return weights / jnp.maximum(weights.sum(axis=1, keepdims=True), 1)


def _accept(
    targets: Int[Array, " link"], waiting: Bool[Array, " link"], n_points: int
) -> tuple[Int[Array, "slot point"], Bool[Array, " link"]]:
    """The first `waiting` links into each point (then a link past the end), and those left over."""
    links = jnp.arange(len(targets), dtype=targets.dtype)

    def fill_slot(waiting: Array, _: None) -> tuple[Array, Array]:
        none = jnp.full(n_points, len(links), links.dtype)
        first = none.at[targets].min(jnp.where(waiting, links, len(links)))
        return waiting & (first[targets] != links), first

    refused, incoming = lax.scan(fill_slot, waiting, length=MOST_INCOMING)
    return incoming, refused
