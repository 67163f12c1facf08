"""An example call of each kernel of the defaults, for the tests of lowering, jit and vmap."""

from functools import partial

import jax.numpy as jnp
import numpy as np

from jaxts.cluster import diffusion, graph
from jaxts.distances.neighbors import Neighbors
from jaxts.represent import compression, histograms, noise, profile, steering

N = 24


def _normal(*shape):
    return jnp.asarray(np.random.default_rng(0).normal(size=shape), jnp.float32)


def _valid():
    return jnp.asarray(np.arange(N) < N - 2)


def _sample():
    return _normal(4, 2, 20), _normal(4, 2, 3, 4, 20)


def _draws():
    return jnp.asarray(np.arange(8), jnp.int32), jnp.asarray(np.arange(8) / 8, jnp.float32)


def _bins():
    return profile.Bins(jnp.asarray(np.sort(_normal(3, 4, 5))), _normal(6, 42))


def _ring():
    """Each point's neighbours are itself and the next three."""
    indices = (np.arange(N)[:, None] + np.arange(4)) % N
    distances = np.sort(np.square(_normal(N, 4)))
    return Neighbors(jnp.asarray(indices, jnp.int32), jnp.asarray(distances))


def _rates(links, valid, start):
    # The signs of the modes are arbitrary.
    return diffusion.slow_modes(links, valid, start).rates


def _classes(count):
    return jnp.asarray(np.arange(count) % 3 - 1, jnp.int32)


KERNELS = {
    "learn_map": lambda: (steering.learn_map, (_normal(N, 3) / 3, _classes(N))),
    "class_scores": lambda: (
        partial(steering.class_scores, n_classes=2),
        (_normal(N, 3), _normal(N, 4) / 2, _draws()[0], _classes(8)),
    ),
    "segment_features": lambda: (histograms.segment_features, (_normal(4, 2, 20),)),
    "choose_bins": lambda: (profile.choose_bins, (*_sample(), *_draws())),
    "describe": lambda: (profile.describe, (*_sample(), _bins())),
    "roughness": lambda: (noise.roughness, (_normal(4, 2, 20),)),
    "fit_compression": lambda: (
        partial(compression.fit_compression, n_components=3),
        (_normal(N, 10), _normal(10), _valid(), _normal(N, 6)),
    ),
    "compress": lambda: (
        compression.compress,
        (_normal(N, 10), compression.Compression(_normal(10), _normal(10), _normal(10, 3))),
    ),
    "neighbor_graph": lambda: (graph.neighbor_graph, (_ring(), _valid())),
    "slow_modes": lambda: (
        _rates,
        (graph.neighbor_graph(_ring(), _valid()), _valid(), _normal(N, 6)),
    ),
    "diffuse": lambda: (
        diffusion.diffuse,
        (diffusion.Modes(_normal(6) / 9, _normal(N, 6)), _normal()),
    ),
}
