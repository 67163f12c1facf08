"""Scores that compare all pairs of series, a block of rows at a time."""

import numpy as np

from jaxts.backend.padding import pad_rows, padded_size
from jaxts.backend.progress import progress
from jaxts.backend.streaming import row_blocks, run_blocks
from jaxts.backend.tuning import block_rows
from jaxts.cluster.sequential import reduce_members, scaled_members
from jaxts.cluster.silhouette import distance_sums
from jaxts.distances.tiles import compare_rows, shape_similarity
from jaxts.represent.projection import centre
from jaxts.series.canonical import Series


def mean_silhouette(series: Series, labels: np.ndarray) -> float:
    """The mean silhouette under Euclidean distance, for dense `labels`."""
    _, points = centre(series)
    sizes = np.bincount(labels)
    clusters = np.arange(padded_size(len(sizes), smallest=8))
    padded_labels = pad_rows(labels, len(points), fill=-1)
    size = min(len(points), max(block_rows(len(points)), 512))

    def total(rows: slice) -> float:
        queries = pad_rows(np.arange(rows.start, rows.stop), size)
        sums = np.asarray(distance_sums(points, padded_labels, clusters, queries))
        return silhouettes(sums[: rows.stop - rows.start, : len(sizes)], labels[rows], sizes).sum()

    return float(sum(run_blocks(total, row_blocks(len(series), size), "Scoring"))) / len(series)


def silhouettes(sums: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each point's silhouette, from its summed distances to the members of each cluster."""
    own = np.arange(len(labels)), labels
    means = sums / sizes.astype(sums.dtype)
    means[own] = np.inf
    between = means.min(axis=1)
    # A point alone in its cluster, or at no distance from any other, scores zero.
    with np.errstate(invalid="ignore"):
        within = sums[own] / (sizes[labels] - 1)
        return np.nan_to_num((between - within) / np.maximum(within, between))


def validity(series: Series, labels: np.ndarray, max_error: float) -> float:
    """SDCTS's index V, for dense `labels` of at least two clusters."""
    members = scaled_members(series)
    batches = reduce_members(members, max_error)
    sums = np.empty(len(series))
    with progress("Scoring", len(batches), "blocks") as bar:
        for batch in batches:
            fellows = labels[batch.rows, None] == labels
            similarities = compare_rows(shape_similarity, batch, batches)
            sums[batch.rows] = (similarities * fellows).sum(axis=1, dtype=float)
            bar.update()
    order = np.lexsort((sums, labels))
    medoids = order[np.flatnonzero(np.diff(labels[order], prepend=-1))]
    centres = reduce_members(members[medoids], max_error)
    closest = np.inf
    for batch in centres:
        similarities = compare_rows(shape_similarity, batch, centres)
        np.fill_diagonal(similarities[:, batch.rows], np.inf)
        closest = min(closest, float(similarities.min()))
    return float(sums[medoids].sum()) / len(series) / closest if closest else np.inf
