"""Summed distances to each cluster's members, under any metric: medoids and silhouettes."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.sparse import csr_array

from jaxts.backend.progress import progress
from jaxts.backend.streaming import row_blocks
from jaxts.cluster.silhouette import silhouettes
from jaxts.distances.batch import Batch
from jaxts.distances.metric import Metric
from jaxts.distances.pairwise import distance_matrix

# Series along each side of the block of distances that is held at a time.
BLOCK = 2048


def cluster_sums(matrix: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """(cluster, column): the sum of each cluster's rows."""
    members = np.ones(len(labels), matrix.dtype), (labels, np.arange(len(labels)))
    return csr_array(members, (n_clusters, len(labels))) @ matrix


def central_members(matrix: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each cluster's medoid: the member with the least summed distance to the others."""
    sums = cluster_sums(matrix, labels, labels.max() + 1)
    return np.where(labels == np.arange(len(sums))[:, None], sums, np.inf).argmin(axis=1)


def matrix_silhouette(matrix: np.ndarray, labels: np.ndarray) -> float:
    """The mean silhouette of dense `labels`, from all the distances."""
    sizes = np.bincount(labels)
    return float(silhouettes(cluster_sums(matrix, labels, len(sizes)).T, labels, sizes).mean())


def metric_silhouette(metric: Metric, series: Batch, labels: np.ndarray) -> float:
    """The same from one block of distances at a time. Each pair is measured once."""
    sizes = np.bincount(labels)
    sums = np.zeros((len(sizes), series.size))
    blocks = list(combinations_with_replacement(row_blocks(series.size, BLOCK), 2))
    with progress("Scoring", len(blocks), "blocks") as bar:
        for rows, columns in blocks:
            others = None if rows == columns else series.take(columns)
            matrix = distance_matrix(metric, series.take(rows), others)
            sums[:, columns] += cluster_sums(matrix, labels[rows], len(sizes))
            if others is not None:
                sums[:, rows] += cluster_sums(matrix.T, labels[columns], len(sizes))
            bar.update()
    return float(silhouettes(sums.T, labels, sizes).mean())
