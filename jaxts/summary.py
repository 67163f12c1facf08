"""`jaxts.summarize`: a fitted model's clusters in one table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from jaxts.backend.streaming import row_blocks
from jaxts.cluster.sequential import similarity_to_medoids
from jaxts.estimators.centroids import CentroidClusterer
from jaxts.estimators.metric_base import MetricClusterer
from jaxts.inspection import is_aligned, members
from jaxts.series.canonical import Series
from jaxts.settings import check_count

# Rows whose distances to the centres are held at a time.
BLOCK = 2**16
# Eq. 12 of two series that have nothing in common.
LARGEST_DISSIMILARITY = 2 / 3


def summarize(model: Any, X: Any = None, *, n_unusual: int = 3) -> pd.DataFrame:
    """A row for each cluster: size, share, representative, cohesion and least typical members.

    `X` is the data that the model was fitted on; for DKCA, the latest slice. Models that have
    `membership_` do not need it. Members are named by their ids, or else by their rows.

    Cohesion, from 0 to 1, is the mean of a score for each member: its `membership_`; for SDCTS
    as published, `1 - 1.5 * sim` to the medoid; for the others, `1 - a / b`, where `a` and
    `b` are the distances to its centre and to the next.
    """
    n_unusual = check_count("n_unusual", n_unusual, least=0)
    check_is_fitted(model)
    if not hasattr(model, "labels_"):
        raise TypeError(f"{type(model).__name__} has no clusters to sum up. Pass a clusterer.")
    labels = model.labels_
    ids = pd.Index(
        np.arange(len(labels)) if model.ids_ is None else model.ids_, tupleize_cols=False
    )
    scores, remoteness = _scores(model, X)
    rows = pd.DataFrame({"score": scores, "remoteness": remoteness}).groupby(labels)
    central = getattr(model, "medoid_indices_", rows["remoteness"].idxmin())
    table = pd.DataFrame(
        {
            "size": rows.size(),
            "share": rows.size() / len(labels),
            "representative": ids[np.asarray(central)],
            "cohesion": rows["score"].mean().astype(float),
            "least_typical": [
                ids[group.nlargest(min(n_unusual, len(group) - 1)).index].tolist()
                for _, group in rows["remoteness"]
            ],
        }
    )
    if hasattr(model, "cluster_ids_"):
        table.index = model.cluster_ids_[table.index]
    return table.rename_axis("cluster")


def _scores(model: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """How firmly each member belongs, and a number that is least at its cluster's centre."""
    if hasattr(model, "membership_"):
        return model.membership_, -model.membership_
    if X is None:
        raise ValueError(
            "This model keeps no score for each member. Pass the data that it was fitted on: "
            "summarize(model, X)."
        )
    series, labels = members(model, X)
    if isinstance(model, MetricClusterer):
        return model._member_scores(series, labels)
    if is_aligned(model):
        own = similarity_to_medoids(model._model, series, labels)
        return 1 - own / LARGEST_DISSIMILARITY, own
    blocks = row_blocks(len(series), BLOCK)
    own, other = np.concatenate([_two_nearest(model, series.take(rows)) for rows in blocks]).T
    return 1 - own / np.where(other > 0, other, np.inf), own


def _two_nearest(model: CentroidClusterer, series: Series) -> np.ndarray:
    distances = model._distances(model._coordinates(series))
    # A lone cluster has no rival.
    return np.sort(np.column_stack([distances, np.full(len(series), np.inf)]), axis=1)[:, :2]
