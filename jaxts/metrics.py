"""Measures of clusterings and of reductions. ARI and NMI are scikit-learn's own."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from jaxts.cluster.distance_sums import metric_silhouette
from jaxts.cluster.sequential import MAX_ERROR, validity
from jaxts.cluster.silhouette import mean_silhouette
from jaxts.distances.batch import batch_of
from jaxts.distances.names import as_metric
from jaxts.series.inputs import as_series
from jaxts.settings import check_number

__all__ = [
    "adjusted_rand_score",
    "compression_ratio",
    "fitting_error",
    "normalized_mutual_info_score",
    "purity",
    "silhouette",
    "validity_index",
]


def purity(classes: Any, labels: Any) -> float:
    """The share of series in their cluster's commonest class: the papers' accuracy and micro-p.

    It rises with the number of clusters, so compare it only at equal numbers.

    >>> purity(["a", "a", "b", "b"], [0, 0, 0, 1])
    0.75
    """
    classes = _dense("classes", classes)
    counts = contingency_matrix(classes, _dense("labels", labels, len(classes)), sparse=True)
    return float(counts.max(axis=0).sum() / len(classes))


def silhouette(
    X: Any,
    labels: Any,
    metric: str = "euclidean",
    window: float | None = None,
    *,
    gamma: float | None = None,
    c: float | None = None,
    channel_axis: int | None = None,
) -> float:
    """The mean silhouette, from -1 to 1 (best), in bounded memory. NaN for one cluster.

    The metric is as in `pairwise_distances`, but soft-DTW is the root of its divergence.
    """
    measure = as_metric(metric, window, gamma, c).dissimilarity()
    series = as_series(X, channel_axis=channel_axis)
    labels = _dense("labels", labels, len(series))
    if not labels.any():
        return np.nan
    if metric == "euclidean":
        return mean_silhouette(series, labels)
    return metric_silhouette(measure, batch_of(series), labels)


def validity_index(
    X: Any, labels: Any, max_error: float = MAX_ERROR, *, channel_axis: int | None = None
) -> float:
    """SDCTS's V: the mean eq. 12 from series to their medoid, over the least between two medoids.

    Smaller is better; NaN for one cluster. Each series is first scaled to [0, 1], as in SDCTS.
    """
    max_error = check_number("max_error", max_error)
    series = as_series(X, channel_axis=channel_axis)
    labels = _dense("labels", labels, len(series))
    return validity(series, labels, max_error) if labels.any() else np.nan


def compression_ratio(mask: Any, *, channel_axis: int | None = None) -> float:
    """The mean share of a series' samples that a mask of feature points drops.

    A series ends at its last feature point, so padding does not count.

    >>> compression_ratio([[True, False, False, True]])
    0.5
    """
    marks = as_series(mask, channel_axis=channel_axis, name="mask")
    kept, starts = marks.packed() > 0, np.cumsum(marks.lengths) - marks.lengths
    marked = np.flatnonzero(kept) // marks.n_channels
    bounds = np.searchsorted(marked, np.append(starts, len(kept)))
    counts = np.diff(bounds)
    lengths = np.append(marked, 0)[bounds[1:] - 1] + 1 - starts
    return float(np.mean(1 - counts / marks.n_channels / np.where(counts, lengths, 1)))


def fitting_error(X: Any, reconstruction: Any, *, channel_axis: int | None = None) -> float:
    """The mean absolute error of each series' reconstruction, averaged over the series."""
    original, redrawn = (
        np.asarray(as_series(values, channel_axis=channel_axis, name=name).padded())
        for name, values in [("X", X), ("reconstruction", reconstruction)]
    )
    if original.shape != redrawn.shape:
        raise ValueError(
            f"reconstruction has shape {redrawn.shape} but X has {original.shape}. "
            "Pass the result of jaxts.reconstruct(X, mask)."
        )
    return float(np.nanmean(np.abs(original - redrawn), axis=(1, 2), dtype=float).mean())


def _dense(name: str, labels: Any, count: int | None = None) -> np.ndarray:
    """`labels` of any type, numbered from 0."""
    labels = np.asarray(labels)
    if labels.ndim != 1 or not len(labels) or count not in (None, len(labels)):
        expected = "" if count is None else f" ({count})"
        raise ValueError(
            f"{name} must hold one label for each series{expected}; got shape {labels.shape}."
        )
    return pd.factorize(labels, use_na_sentinel=False)[0]
