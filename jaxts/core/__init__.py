"""Pure JAX kernels: arrays in, arrays or NamedTuples out. All work under `jit` and `vmap`."""

from jaxts.core.aligned import outline_distance, outlines, shape_similarity
from jaxts.core.assignment import nearest_centre
from jaxts.core.ensemble import vote, weigh_members
from jaxts.core.lloyd import lloyd, restarts
from jaxts.core.neighbors import nearest_neighbors
from jaxts.core.npe import preserving_axes
from jaxts.core.pca import principal_axes
from jaxts.core.reduction import feature_points, points_within_budget
from jaxts.core.seeding import seed_centres
from jaxts.core.segments import segments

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
