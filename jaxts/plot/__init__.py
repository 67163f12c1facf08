"""Pictures of clusters, on matplotlib. Each draws on `ax` if it is given, and returns its axes."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("Plots need matplotlib: pip install matplotlib")

from jaxts.plot.panels import clusters
from jaxts.plot.periods import shapes, timelines
from jaxts.plot.series import feature_points
from jaxts.plot.space import embedding, similarity
from jaxts.plot.sweeps import sweep
from jaxts.plot.tracking import flows, paths
from jaxts.plot.tree import dendrogram
from jaxts.plot.warping import alignment

__all__ = [
    "alignment",
    "clusters",
    "dendrogram",
    "embedding",
    "feature_points",
    "flows",
    "paths",
    "shapes",
    "similarity",
    "sweep",
    "timelines",
]
