"""Agglomerative trees, in SciPy's form, and their cuts."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from jaxts.cluster.distance_sums import matrix_silhouette

# Those whose merges never come lower than an earlier one, so that every height is a cut.
LINKAGES = ("ward", "average", "complete", "single", "weighted")
# The most clusters that `best_cut` considers.
MOST_CLUSTERS = 30


def grow_tree(matrix: np.ndarray, linkage: str) -> np.ndarray:
    """A row for each merge: the two branches, the height, and the number of leaves."""
    if len(matrix) == 1:
        return np.empty((0, 4))
    return hierarchy.linkage(squareform(matrix, checks=False), linkage)


def cut_tree(tree: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each leaf's cluster, the largest first. There are `n_clusters`, even where heights tie."""
    n_leaves = len(tree) + 1
    children = tree[: n_leaves - n_clusters, :2].astype(int).ravel()
    parents = n_leaves + np.arange(len(children)) // 2
    n_nodes = 2 * n_leaves - n_clusters
    merges = coo_array((np.ones(len(children)), (children, parents)), (n_nodes, n_nodes))
    labels = connected_components(merges, directed=False)[1][:n_leaves]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def count_branches(tree: np.ndarray, height: float) -> int:
    """The clusters that are left once all merges up to `height` are made."""
    return 1 + int(np.count_nonzero(tree[:, 2] > height))


def best_cut(tree: np.ndarray, matrix: np.ndarray) -> int:
    """The number of clusters with the highest mean silhouette, or 1 if none is above 0."""
    counts = range(2, min(MOST_CLUSTERS, count_branches(tree, 0)) + 1)
    scores = [matrix_silhouette(matrix, cut_tree(tree, n_clusters)) for n_clusters in counts]
    return 1 + int(np.argmax([0, *scores]))
