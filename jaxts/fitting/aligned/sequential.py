"""SDCTS's sequential assignment (eq. 13-15): a host loop over rows that the device computes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxts.core.aligned import outline_distance, shape_similarity
from jaxts.data.canonical import Series
from jaxts.fitting.aligned.growth import GrowingClusters
from jaxts.fitting.aligned.tiles import HOST_ROWS, Batch, compare_rows, reduce_batches
from jaxts.fitting.progress import progress
from jaxts.fitting.scaling import common_length, unit_range
from jaxts.fitting.sharing import planned, shared


class AlignedModel(NamedTuple):
    """The clusters of SDCTS as published. A new series is compared with all their members."""

    members: np.ndarray
    """(series, time, channel), scaled to [0, 1]."""

    labels: np.ndarray
    medoids: np.ndarray
    max_error: float
    threshold: float


def scaled_members(series: Series, length: int | None = None) -> np.ndarray:
    """The series as SDCTS compares them: of one length, and each scaled to [0, 1]."""
    return unit_range(series.resampled(length or common_length(series.lengths)))  # type: ignore


def reduce_members(members: np.ndarray, max_error: float) -> list[Batch]:
    """`members` in batches that the host can hold the rows of."""
    return reduce_batches(members.__getitem__, len(members), max_error, HOST_ROWS)


def fit_aligned(series: Series, max_error: float, threshold: float) -> AlignedModel:
    """Cluster the series in their given order. Memory holds one block of rows at a time."""
    thresholds = planned("threshold", threshold)
    members, clusters = _grow(series, max_error, thresholds)
    labels, medoids = clusters.result(thresholds.index(threshold))
    return AlignedModel(members, labels, medoids, max_error, threshold)


@shared
def _grow(
    series: Series, max_error: float, thresholds: tuple[float, ...]
) -> tuple[np.ndarray, GrowingClusters]:
    members = scaled_members(series)
    clusters = GrowingClusters(len(series), np.array(thresholds), members.dtype)
    with progress("Assigning", len(series)) as bar:
        for similarities, distances in _earlier_comparisons(reduce_members(members, max_error)):
            clusters.add(similarities, distances)
            bar.update()
    return members, clusters


def _earlier_comparisons(batches: list[Batch]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for index, batch in enumerate(batches):
        similarities = compare_rows(shape_similarity, batch, batches[: index + 1])
        distances = compare_rows(outline_distance, batch, batches[: index + 1])
        for row, series in enumerate(range(batch.rows.start, batch.rows.stop)):
            yield similarities[row, : series + 1], distances[row, : series + 1]


def predict_aligned(model: AlignedModel, series: Series) -> np.ndarray:
    """Each series' most alike cluster or, where none is alike enough, its nearest centre."""
    by_cluster = np.argsort(model.labels, kind="stable")
    sizes = np.bincount(model.labels)
    members = reduce_members(model.members[by_cluster], model.max_error)
    centres = reduce_members(model.members[model.medoids], model.max_error)
    new = scaled_members(series, model.members.shape[1]).astype(members[0].outlines.kept.dtype)
    labels = np.empty(len(series), np.intp)
    with progress("Predicting", len(series)) as bar:
        for batch in reduce_members(new, model.max_error):
            similarities = compare_rows(shape_similarity, batch, members)
            sums = np.add.reduceat(similarities, sizes.cumsum() - sizes, axis=1, dtype=float)
            cluster = sums.argmin(axis=1)
            alike = sums.min(axis=1) <= sizes[cluster] * model.threshold
            nearest = compare_rows(outline_distance, batch, centres).argmin(axis=1)
            labels[batch.rows] = np.where(alike, cluster, nearest)
            bar.update(len(cluster))
    return labels
