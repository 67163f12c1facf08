"""How firmly each series belongs to its cluster and how strange it is, whichever the model."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxts.backend.streaming import row_blocks
from jaxts.cluster.sequential import similarity_to_medoids
from jaxts.inspection import is_aligned, is_of_points, is_precomputed
from jaxts.series.canonical import Series

# Rows whose distances to the centres are held at a time.
BLOCK = 2**16
# Eq. 12 of two series that have nothing in common.
LARGEST_DISSIMILARITY = 2 / 3


class Scores(NamedTuple):
    """The model's own where it has them. `summarize` says what stands in for the others."""

    membership: np.ndarray
    outlier_score: np.ndarray
    """Or else the distance to the centre."""


def scores_of(model: Any, series: Series, labels: np.ndarray, are_fitted: bool) -> Scores:
    """The scores of the `series`, which have those `labels`. They may be the fitted ones."""
    if hasattr(model, "membership_"):
        if are_fitted:
            return Scores(model.membership_, model.outlier_score_)
        placed = model._place(series)
        return Scores(placed.membership, placed.outlier_score)
    if is_aligned(model):
        own = similarity_to_medoids(model._model, series, labels)
        return Scores(1 - own / LARGEST_DISSIMILARITY, own)
    if not is_of_points(model):
        return Scores(*model._member_scores(series, labels))
    blocks = row_blocks(len(series), BLOCK)
    own, other = np.concatenate([_two_nearest(model, series.take(rows)) for rows in blocks]).T
    return Scores(1 - own / np.where(other > 0, other, np.inf), own)


def outliers_of(
    model: Any, series: Series, labels: np.ndarray, are_fitted: bool, most: int
) -> dict[int, np.ndarray]:
    """The rows of up to `most` outliers for each cluster that has any, the strangest first.

    An outlier's score lies beyond Tukey's outer fence for its cluster, and is thrice the median.
    """
    if are_fitted and hasattr(model, "outlier_score_"):
        scores = pd.Series(model.outlier_score_)
    elif most and hasattr(model, "labels_") and not is_precomputed(model):
        scores = pd.Series(scores_of(model, series, labels, are_fitted).outlier_score)
    else:
        return {}
    low, median, high = (scores.groupby(labels).transform("quantile", q) for q in (0.25, 0.5, 0.75))
    odd = scores[scores > np.maximum(high + 3 * (high - low), 3 * median)]
    return {
        label: own.nlargest(most).index.to_numpy()
        for label, own in odd.groupby(labels[odd.index])
        if most
    }


def _two_nearest(model: Any, series: Series) -> np.ndarray:
    distances = model._distances(model._coordinates(series))
    # A lone cluster has no rival.
    return np.sort(np.column_stack([distances, np.full(len(series), np.inf)]), axis=1)[:, :2]
