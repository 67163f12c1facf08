"""An example call of each kernel of the defaults, for the tests of lowering, jit and vmap."""

from functools import partial

import jax.numpy as jnp
import numpy as np

from jaxts.cluster import graph, ward
from jaxts.distances.neighbors import Neighbors
from jaxts.represent import outline, pca, profile, steering
from jaxts.series import scaler

N = 24


def _normal(*shape):
    return jnp.asarray(np.random.default_rng(0).normal(size=shape), jnp.float32)


def _valid():
    return jnp.asarray(np.arange(N) < N - 2)


def _bins():
    return profile.unfitted_bins(18, 20, np.float32)


def _profiles(values, bins):
    features = profile.reduce_series(values, jnp.int32(18), bins)
    return profile.describe(values, features, profile.fit_bins(values, features, bins, 4))


def _outline(values, start):
    series = scaler.Standardised(values, values, values[:, 0, 0] ** 0)
    return outline.fit_outline(series, jnp.int32(20), series.evidence, start).encoded.points[:, :3]


def _completed(values, donors):
    return scaler.complete(values, values > -1, donors, donors > -2)


def _ring():
    """Each point's neighbours are itself and the next three."""
    indices = (np.arange(N)[:, None] + np.arange(4)) % N
    distances = np.sort(np.square(_normal(N, 4)))
    return Neighbors(jnp.asarray(indices, jnp.int32), jnp.asarray(distances))


def _rates(links, valid, start):
    # The signs of the modes are arbitrary.
    return graph.slow_modes(links, valid, start).rates


def _classes(count):
    return jnp.asarray(np.arange(count) % 3 - 1, jnp.int32)


KERNELS = {
    "learn_map": lambda: (steering.learn_map, (_normal(N, 3) / 3, _classes(N))),
    "class_scores": lambda: (
        partial(steering.class_scores, n_classes=2),
        (_normal(N, 3), _normal(N, 4) / 2, jnp.arange(8, dtype=jnp.int32), _classes(8)),
    ),
    "profile": lambda: (_profiles, (_normal(4, 2, 20), _bins())),
    "outline": lambda: (_outline, (_normal(N, 1, 20), _normal(N, 64))),
    "complete": lambda: (_completed, (_normal(4, 2, 20), _normal(3, 2, 20))),
    "ward_tree": lambda: (ward.ward_tree, (_normal(N, 3), _normal(N) ** 2, _normal(N) ** 0)),
    "leading_axes": lambda: (
        partial(pca.leading_axes, count=3),
        (_normal(N, 10), _normal(N) ** 0, _normal(N, 6)),
    ),
    "neighbor_graph": lambda: (graph.neighbor_graph, (_ring(), _valid())),
    "slow_modes": lambda: (
        _rates,
        (graph.neighbor_graph(_ring(), _valid()), _valid(), _normal(N, 6)),
    ),
    "diffuse": lambda: (
        graph.diffuse,
        (graph.Modes(_normal(6) / 9, _normal(N, 6)), _normal()),
    ),
}
