"""Score the fits of a sweep, all on one sample and by one distance, so that the scores compare."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score, euclidean_distances

from jaxts.backend.stages import Stages
from jaxts.cluster.sequential import MAX_ERROR, similarities_among
from jaxts.cluster.silhouette import silhouettes
from jaxts.distances.names import METRICS
from jaxts.estimators.centroids import CentroidClusterer
from jaxts.estimators.medoids import KMedoids
from jaxts.estimators.metric_base import MetricClusterer
from jaxts.estimators.sdcts import SDCTS
from jaxts.series.inputs import as_series
from jaxts.series.points import as_points
from jaxts.series.scaling import common_length

SAMPLE = 1024


class Judge(NamedTuple):
    """What every fit is scored against."""

    sample: np.ndarray
    distances: np.ndarray
    classes: np.ndarray | None

    def scores(self, labels: np.ndarray) -> dict[str, float]:
        scores = {
            "n_clusters_found": len(np.unique(labels)),
            "silhouette": self._silhouette(labels),
        }
        if self.classes is not None:
            known = self.classes >= 0
            scores["ari"] = adjusted_rand_score(self.classes[known], labels[known])
        return scores

    def agreement(self, labels: np.ndarray, others: np.ndarray) -> float:
        return adjusted_rand_score(labels[self.sample], others[self.sample])

    def _silhouette(self, labels: np.ndarray) -> float:
        _, labels, sizes = np.unique(labels[self.sample], return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            return np.nan
        ones = np.ones(len(labels), self.distances.dtype)
        membership = csr_array((ones, (labels, np.arange(len(labels)))))
        return float(silhouettes((membership @ self.distances).T, labels, sizes).mean())


def judge_for(estimator: Any, X: Any, classes: np.ndarray | None, stages: Stages) -> Judge:
    """A judge that measures distances among the rows of `X` as `estimator` itself does."""
    rows: Any = as_points(X) if isinstance(estimator, CentroidClusterer) else as_series(X)
    if classes is not None and len(classes) != len(rows):
        raise ValueError(f"y has {len(classes)} labels, but X has {len(rows)} rows. Give one each.")
    sample = np.sort(np.random.default_rng(0).choice(len(rows), min(len(rows), SAMPLE), False))
    settings: dict[str, Any] = estimator.get_params()
    if isinstance(estimator, CentroidClusterer):
        return Judge(sample, _euclidean(rows[sample]), classes)
    similarity = settings.get("similarity", settings.get("representation"))
    if similarity in METRICS:
        estimator = KMedoids(1, similarity, settings["window"], scaling=settings["scaling"])
    if isinstance(estimator, MetricClusterer):
        return Judge(sample, estimator._distances_among(rows, sample), classes)
    series = rows.take(sample)
    if similarity == "aligned":
        max_error = settings["max_error"]
        distances = similarities_among(series, MAX_ERROR if max_error is None else max_error)
    elif similarity in ("auto", "outline", "profile"):
        shared = ("align", "scaling", "n_landmarks", "random_state")
        viewer = SDCTS(1, similarity, **{name: settings[name] for name in shared})
        distances = _euclidean(viewer._fit(rows, stages)._coordinates(series))
    else:
        distances = _euclidean(series.resampled(common_length(series.lengths)))
    return Judge(sample, distances, classes)


def _euclidean(rows: Any) -> np.ndarray:
    rows = np.asarray(rows, np.float64).reshape(len(rows), -1)
    distances = euclidean_distances(rows - rows.mean(axis=0))
    return (distances / (distances.max() or 1)).astype(np.float32)
