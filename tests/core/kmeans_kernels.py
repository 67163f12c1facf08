"""An example call of each k-means kernel, for the tests of lowering, jit and vmap."""

import jax.numpy as jnp
import numpy as np

from jaxts.cluster.kmeans import assignment, bounded, means, seeding
from jaxts.core import lloyd, restarts
from jaxts.tracking import device, splits

N, K = 96, 4


def _points(n_features=2):
    points = jnp.asarray(np.random.default_rng(0).normal(size=(N, n_features)), jnp.float32)
    return points, jnp.ones(N, jnp.float32), points[:K]


def _draws(*shape):
    return jnp.asarray(np.random.default_rng(0).random(shape), jnp.float32)


def _rows(count):
    return jnp.arange(count, dtype=jnp.int32)[::-1]


def _slice(n_features=2):
    """A state in which every point has its nearest centre, made without compiling the driver."""
    points, weights, centres = _points(n_features)
    labels = assignment.nearest_centre(points, centres)
    moments = means.moments_of(points, weights, labels, centres)
    state = bounded.begin(weights, centres)._replace(labels=labels, moments=moments)
    return device.DeviceSlice(points, weights, state)


def _fit_bounded(points, weights, centres):
    state = bounded.advance(bounded.begin(weights, centres), points, weights, 301)
    return bounded.conclude(state, points, weights, 300)


KERNELS = {
    "nearest_centre": lambda: (assignment.nearest_centre, _points(12)[::2]),
    "lloyd": lambda: (lloyd, _points()),
    "seed_centres": lambda: (seeding.seed_centres, (*_points(12)[:2], _draws(K, 3), jnp.int32(K))),
    "restarts": lambda: (restarts, (*_points(12)[:2], _draws(2, K, 3), jnp.int32(K))),
    "bounded": lambda: (_fit_bounded, _points(12)),
    "relocate": lambda: (bounded.relocate, (_slice().state, _points()[0][-K:])),
    "edit": lambda: (
        device.edit.__wrapped__,
        (_slice(), _rows(2 * K).reshape(2, K), _points()[2], _rows(N)),
    ),
    "rounding_variance": lambda: (splits.rounding_variance, (_slice(),)),
    "best_splits": lambda: (
        splits.best_splits,
        (_slice(), splits.Spread(_points()[2][0] ** 2, jnp.float32(9))),
    ),
    "separations": lambda: (
        splits.separations,
        (_slice(), splits.Spread(_points()[2][0] ** 2, jnp.float32(9))),
    ),
}
