"""k-medoids on a matrix of distances, by eager swaps (FasterPAM; Schubert and Rousseeuw 2021)."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from jaxts.backend.streaming import row_blocks

# Candidates whose swaps are priced at once. The best of them is made.
CANDIDATES = 64


class Medoids(NamedTuple):
    """The chosen rows, and the weighted sum of the distances to the nearest of them."""

    rows: np.ndarray
    inertia: float
    n_iter: int


def swap_medoids(
    matrix: np.ndarray, weights: np.ndarray, rows: np.ndarray, max_iter: int
) -> Medoids:
    """Swap medoids for other series until no swap lowers the sum, or for `max_iter` passes."""
    rows, blocks = rows.copy(), row_blocks(len(matrix), CANDIDATES)
    first, second, members = _two_nearest(matrix[rows], weights)
    visits = idle = 0
    while idle < len(blocks) and visits < max_iter * len(blocks):
        block = blocks[visits % len(blocks)]
        # With a candidate added each series pays `kept`; if its own medoid then goes, `lost`.
        kept, lost = np.minimum(matrix[block], first), np.minimum(matrix[block], second)
        changes = members @ (lost - kept).T + (kept - first) @ weights
        changes[:, weights[block] == 0] = np.inf
        cluster, candidate = np.unravel_index(changes.argmin(), changes.shape)
        visits, idle = visits + 1, idle + 1
        if changes[cluster, candidate] < -1e-7 * (first @ weights):
            rows[cluster], idle = block.start + candidate, 0
            first, second, members = _two_nearest(matrix[rows], weights)
    return Medoids(rows, float(first @ weights), -(-visits // len(blocks)))


def _two_nearest(
    distances: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, csr_array]:
    """Each series' distance to its nearest medoid and to the next, and each medoid's members."""
    own = distances.argmin(axis=0), np.arange(len(weights))
    first = distances[own]
    distances[own] = np.inf
    return first, distances.min(axis=0), csr_array((weights, own), distances.shape)
