"""SDCTS's recipe: represent the landmarks, partition them, and place every other series."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from jaxts.backend.padding import extend_rows
from jaxts.backend.stages import Stages
from jaxts.cluster.choice import Representation, linked, represent
from jaxts.cluster.examples import (
    among_landmarks,
    cluster_by_examples,
    consistency,
    name_groups,
    steer,
    unaided_labels,
)
from jaxts.cluster.placement import Fit, conclude, for_all_series
from jaxts.cluster.spectral import partition, room_for
from jaxts.series.alignment import aligned
from jaxts.series.landmarks import Landmarks
from jaxts.series.scaler import shrunk

# A rare group lies among the strangest series. Most pairs of its members correlate this well.
MOST_STRANGERS, LEAST_SCORE, LEAST_GROUP, LEAST_CORRELATION = 1024, 2.0, 5, 0.7


class Search(NamedTuple):
    """SDCTS's settings, checked."""

    similarity: str
    n_clusters: int | None
    resolution: float


def cluster_shapes(landmarks: Landmarks, search: Search, stages: Stages) -> tuple[Fit, str, str]:
    """The clusters, the similarity that was used, and why."""
    points, reason = represent(landmarks, search.similarity, search.n_clusters, stages)
    settings = search.n_clusters, search.resolution, landmarks.seed
    of_points = stages.once("partitions", (landmarks.key, points.similarity), Stages)
    labels, bound = partition(points, len(landmarks.rows), *settings, of_points)
    fit = for_all_series(landmarks, points, *conclude(points, labels, room_for(bound)), stages)
    if search.n_clusters is None and search.resolution >= 1:
        fit = _with_rare_groups(fit, landmarks, points.similarity, stages)
    return fit, points.similarity, reason


def cluster_as_shown(
    landmarks: Landmarks, search: Search, classes: np.ndarray
) -> tuple[Fit, str, str]:
    """The same, given the `classes` of some series. -1 is unknown."""
    landmarks, examples = among_landmarks(landmarks, classes)
    stages, n_points, labels = Stages(), len(landmarks.rows), None
    points, reason = represent(landmarks, search.similarity, search.n_clusters, stages)
    settings = search.n_clusters, search.resolution, landmarks.seed
    if points.has_gaps and search.resolution == 1:
        labels = name_groups(unaided_labels(points, n_points, None, *settings[1:]), examples)
    if labels is not None and search.n_clusters in (None, labels.max() + 1):
        # A class may be several groups, whose common centre would lie between them.
        points = linked(points, points.encoded)
    else:
        if search.similarity == "auto" and points.similarity == "outline":
            profile, _ = represent(landmarks, "profile", search.n_clusters, stages)
            if consistency(profile, examples) > consistency(points, examples):
                points, reason = profile, "it tells the examples apart better than the outline"
        points = steer(points, examples)
        labels = cluster_by_examples(points, n_points, examples, *settings)
    fit = _fit_with(labels, landmarks, points, renumber=False)
    # Examples that are too many to be landmarks keep their class too.
    np.copyto(fit.placement.labels, classes, where=classes >= 0)
    return fit, points.similarity, reason


def _fit_with(
    labels: np.ndarray, landmarks: Landmarks, points: Representation, renumber: bool
) -> Fit:
    padded = extend_rows(labels.astype(np.int32), len(points.weights))
    judged = conclude(points, padded, room_for(int(labels.max()) + 1), renumber=renumber)
    return for_all_series(landmarks, points, *judged, Stages())


def _with_rare_groups(fit: Fit, landmarks: Landmarks, similarity: str, stages: Stages) -> Fit:
    """Give a cluster to each group of like series that fit none, and that a sample would miss."""
    scores = fit.placement.outlier_score
    strangers = np.flatnonzero(scores > LEAST_SCORE)
    if len(strangers) < LEAST_GROUP:
        return fit
    strangers = strangers[np.argsort(-scores[strangers], kind="stable")[:MOST_STRANGERS]]
    shapes, medoids = (_unit_shapes(landmarks, rows) for rows in (strangers, fit.medoids))
    alike = shapes @ shapes.T > LEAST_CORRELATION
    n_groups, groups = connected_components(csr_array(alike))
    # The far end of a cluster is still like the cluster.
    familiar = (shapes @ medoids.T).max(axis=1) > LEAST_CORRELATION
    rare = [
        strangers[own]
        for own in (np.flatnonzero(groups == group) for group in range(n_groups))
        if len(own) >= LEAST_GROUP
        and alike[np.ix_(own, own)].mean() > 0.8 > 4 * familiar[own].mean()
    ]
    if not rare:
        return fit
    labels = fit.placement.labels.copy()
    for number, rows in enumerate(rare, len(fit.medoids)):
        labels[rows] = number
    landmarks = landmarks.including(np.concatenate(rare))
    points, _ = represent(landmarks, similarity, None, stages)
    return _fit_with(labels[landmarks.rows], landmarks, points, renumber=True)


def _unit_shapes(landmarks: Landmarks, rows: np.ndarray) -> np.ndarray:
    """Rows whose inner products are the correlations of those series."""
    shapes = shrunk(np.asarray(aligned(landmarks.scaler.alignment, landmarks.series.take(rows))))[0]
    centred = np.nan_to_num(shapes - np.nanmean(shapes, axis=2, keepdims=True)).reshape(
        len(rows), -1
    )
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
