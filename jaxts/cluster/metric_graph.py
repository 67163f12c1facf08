"""SDCTS under a metric: the same graph and partition, on the metric's own nearest neighbours."""

import jax
import numpy as np

from jaxts.backend.memory import check_memory
from jaxts.backend.stages import Stages
from jaxts.cluster.choice import N_NEIGHBORS, Representation
from jaxts.cluster.placement import Fit, conclude, for_all_series
from jaxts.cluster.shapes import Search
from jaxts.cluster.spectral import partition, room_for
from jaxts.distances.embedding import fit_embedding
from jaxts.distances.space import References, Space
from jaxts.series.landmarks import Landmarks


def cluster_by_metric(landmarks: Landmarks, space: Space, search: Search, stages: Stages) -> Fit:
    """The clusters of the `landmarks` in that `space`, and the place of every other series."""
    key = landmarks.key, space.metric, space.scaling
    points = stages.once("metric graph", key, lambda: _represent(landmarks, space))
    settings = search.n_clusters, search.resolution, landmarks.seed
    labels, bound = partition(points, len(landmarks.rows), *settings)
    fit = for_all_series(landmarks, points, *conclude(points, labels, room_for(bound)), stages)
    # The space scales the series itself.
    return fit._replace(model=fit.model._replace(scaler=None))


def _represent(landmarks: Landmarks, space: Space) -> Representation:
    n_points, size = len(landmarks.rows), len(landmarks.weights)
    check_memory(12 * n_points**2, f"Comparing {n_points:,} series", "Lower n_landmarks.")
    references = References(space, space.batch(landmarks.series.take(landmarks.rows)))
    matrix = references.among(landmarks.series)
    embedding = fit_embedding(references, matrix)
    # Each series must come first among its neighbours, even where another is at no distance.
    np.fill_diagonal(matrix, -np.finfo(matrix.dtype).tiny)
    encoded, neighbors = jax.device_put(embedding.locate(matrix, N_NEIGHBORS + 1, size))
    weights = jax.device_put((np.arange(size) < n_points).astype(matrix.dtype))
    name = space.metric_name
    return Representation(name, embedding, encoded, None, encoded.points, weights, neighbors)
