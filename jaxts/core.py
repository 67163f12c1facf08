"""Pure JAX kernels: arrays in, arrays or NamedTuples out. All work under `jit` and `vmap`."""

from jaxts.cluster.ensemble import vote, weigh_members
from jaxts.cluster.kmeans.assignment import nearest_centre
from jaxts.cluster.kmeans.lloyd import lloyd, restarts
from jaxts.cluster.kmeans.seeding import seed_centres
from jaxts.distances.aligned import outline_distance, outlines, shape_similarity
from jaxts.distances.dtw import dtw
from jaxts.distances.msm import msm
from jaxts.distances.neighbors import nearest_neighbors
from jaxts.distances.sbd import sbd
from jaxts.distances.soft_dtw import soft_dtw
from jaxts.represent.feature_points import feature_points, points_within_budget
from jaxts.represent.npe import preserving_axes
from jaxts.represent.pca import principal_axes
from jaxts.represent.segments import segments

__all__ = [
    "dtw",
    "feature_points",
    "lloyd",
    "msm",
    "nearest_centre",
    "nearest_neighbors",
    "outline_distance",
    "outlines",
    "points_within_budget",
    "preserving_axes",
    "principal_axes",
    "restarts",
    "sbd",
    "seed_centres",
    "segments",
    "shape_similarity",
    "soft_dtw",
    "vote",
    "weigh_members",
]
