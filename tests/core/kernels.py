"""An example call of every core kernel: `name: lambda: (function, arguments)`."""

import numpy as np

from jaxts.cluster import ensemble, silhouette
from jaxts.core import segments
from jaxts.distances import aligned, neighbors
from jaxts.represent import feature_points as reduction
from jaxts.represent import npe, pca
from tests.core import kmeans_kernels, profile_kernels


def floats(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def labels(*shape):
    return np.random.default_rng(0).integers(3, size=shape, dtype=np.int32)


def compare(measure):
    return lambda a, b: measure(aligned.outlines(a, 0.5), aligned.outlines(b, 0.5))


KERNELS = {
    "feature_points": lambda: (reduction.feature_points, (floats(4, 20), np.float32(0.5))),
    "long_feature_points": lambda: (
        reduction.feature_points,
        (floats(2, reduction.LONG_SERIES + 1), np.float32(0.5)),
    ),
    "points_within_budget": lambda: (reduction.points_within_budget, (floats(4, 20), np.int32(5))),
    "segments": lambda: (segments, (floats(4, 20), np.ones((4, 20), bool))),
    "shape_similarity": lambda: (
        compare(aligned.shape_similarity),
        (floats(4, 12, 2), floats(3, 12, 2)),
    ),
    "outline_distance": lambda: (
        compare(aligned.outline_distance),
        (floats(4, 12, 1), floats(3, 12, 1)),
    ),
    "nearest_neighbors": lambda: (lambda x: neighbors.nearest_neighbors(x, 3), (floats(20, 4),)),
    "principal_axes": lambda: (pca.principal_axes, (floats(20, 4),)),
    "wide_principal_axes": lambda: (pca.principal_axes, (floats(4, 20),)),
    "preserving_axes": lambda: (lambda x: npe.preserving_axes(x, 3, 0.1), (floats(20, 4),)),
    "weigh_members": lambda: (lambda x: ensemble.weigh_members(x, 3), (labels(4, 20),)),
    "vote": lambda: (lambda *args: ensemble.vote(*args, 3), (labels(4, 20), floats(4))),
    "distance_sums": lambda: (
        silhouette.distance_sums,
        (floats(20, 4), labels(20), np.arange(3, dtype=np.int32), labels(5)),
    ),
    **kmeans_kernels.KERNELS,
    **profile_kernels.KERNELS,
}
