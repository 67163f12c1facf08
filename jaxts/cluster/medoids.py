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


class Swaps:
    """What it would cost to swap a centre for a candidate. `costs` are (centre, series)."""

    def __init__(self, costs: np.ndarray, weights: np.ndarray) -> None:
        own = costs.argmin(axis=0), np.arange(len(weights))
        self.nearest, others = costs[own], costs.copy()
        others[own] = np.inf
        self.total = float(self.nearest @ weights)
        self._second, self._weights = others.min(axis=0), weights
        self._members = csr_array((weights, own), costs.shape)

    def best(self, candidates: np.ndarray) -> tuple[int, int, float]:
        """The centre to go, the candidate (a row of costs) to come, and the total's change."""
        # With a candidate added each series pays `kept`; if its own centre then goes, `lost`.
        kept, lost = np.minimum(candidates, self.nearest), np.minimum(candidates, self._second)
        changes = self._members @ (lost - kept).T + (kept - self.nearest) @ self._weights
        centre, candidate = np.unravel_index(changes.argmin(), changes.shape)
        return int(centre), int(candidate), changes[centre, candidate]


def swap_medoids(
    matrix: np.ndarray, weights: np.ndarray, rows: np.ndarray, max_iter: int
) -> Medoids:
    """Swap medoids for other series until no swap lowers the sum, or for `max_iter` passes."""
    rows, blocks = rows.copy(), row_blocks(len(matrix), CANDIDATES)
    swaps, visits, idle = Swaps(matrix[rows], weights), 0, 0
    while idle < len(blocks) and visits < max_iter * len(blocks):
        block = blocks[visits % len(blocks)]
        cluster, candidate, change = swaps.best(matrix[block])
        visits, idle = visits + 1, idle + 1
        if change < -1e-7 * swaps.total:
            rows[cluster], idle = block.start + candidate, 0
            swaps = Swaps(matrix[rows], weights)
    return Medoids(rows, swaps.total, -(-visits // len(blocks)))
