"""Pure JAX kernels: arrays in, arrays or NamedTuples out. All work under `jit` and `vmap`."""

from jaxts.cluster.ensemble import vote, weigh_members
from jaxts.cluster.kmeans.assignment import nearest_centre
from jaxts.cluster.kmeans.lloyd import lloyd, restarts
from jaxts.cluster.kmeans.seeding import seed_centres
from jaxts.distances.aligned import outline_distance, outlines, shape_similarity
from jaxts.distances.neighbors import nearest_neighbors
from jaxts.represent.feature_points import feature_points, points_within_budget
from jaxts.represent.npe import preserving_axes
from jaxts.represent.pca import principal_axes
from jaxts.represent.segments import segments

__all__ = [
    "feature_points",
    "lloyd",
    "nearest_centre",
    "nearest_neighbors",
    "outline_distance",
    "outlines",
    "points_within_budget",
    "preserving_axes",
    "principal_axes",
    "restarts",
    "seed_centres",
    "segments",
    "shape_similarity",
    "vote",
    "weigh_members",
]
