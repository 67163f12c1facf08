"""SDCTS's sequential assignment (eq. 13-15): a host loop over rows that the device computes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxts.backend.precision import working_dtype
from jaxts.backend.progress import progress
from jaxts.backend.resident import resident
from jaxts.backend.sharing import planned, shared
from jaxts.backend.streaming import join, run_blocks
from jaxts.cluster.growth import GrowingClusters
from jaxts.distances.tiles import (
    HOST_ROWS,
    Batch,
    compare_rows,
    outline_distance,
    reduce_batches,
    shape_similarity,
    similarity_matrix,
)
from jaxts.series.canonical import Series
from jaxts.series.scaling import common_length, unit_range

# The paper's settings.
MAX_ERROR = 0.075
THRESHOLD = 0.225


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


def similarities_among(series: Series, max_error: float, length: int | None = None) -> np.ndarray:
    """Eq. 12 between all the series, as SDCTS computes it."""
    return similarity_matrix(reduce_members(scaled_members(series, length), max_error))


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
        for rows in _earlier_comparisons(reduce_members(members, max_error)):
            clusters.add(*rows)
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
    members, centres, sizes = _reduced(model)

    def decide(batch: Batch) -> np.ndarray:
        rows = compare_rows(shape_similarity, batch, members)
        sums = np.add.reduceat(rows, sizes.cumsum() - sizes, axis=1, dtype=float)
        labels = sums.argmin(axis=1)
        alike = sums.min(axis=1) <= sizes[labels] * model.threshold
        if alike.all():
            return labels
        return np.where(
            alike, labels, compare_rows(outline_distance, batch, centres).argmin(axis=1)
        )

    return join(run_blocks(decide, _reduce_new(model, series), "Predicting"))


def similarity_to_medoids(model: AlignedModel, series: Series, labels: np.ndarray) -> np.ndarray:
    """Eq. 12 between each series and the medoid of its cluster."""
    centres = reduce_members(model.members[model.medoids], model.max_error)

    def own(batch: Batch) -> np.ndarray:
        rows = compare_rows(shape_similarity, batch, centres)
        return rows[np.arange(len(rows)), labels[batch.rows]]

    return join(run_blocks(own, _reduce_new(model, series)))


@resident
def _reduced(model: AlignedModel) -> tuple[list[Batch], list[Batch], np.ndarray]:
    """The members cluster by cluster, the medoids, and the clusters' sizes."""
    members, medoids = (
        reduce_members(model.members[rows], model.max_error)
        for rows in (np.argsort(model.labels, kind="stable"), model.medoids)
    )
    return members, medoids, np.bincount(model.labels)


def _reduce_new(model: AlignedModel, series: Series) -> list[Batch]:
    values = scaled_members(series, model.members.shape[1])
    return reduce_members(values.astype(working_dtype(model.members), copy=False), model.max_error)
