"""Search the landmarks' points for the neighbours of other points."""

from typing import NamedTuple

import jax
import numpy as np

from jaxts.backend.padding import pad_rows, padded_size, row_mask
from jaxts.backend.resident import resident
from jaxts.backend.sharing import shared
from jaxts.backend.streaming import block_size, map_rows
from jaxts.distances.neighbors import Neighbors, nearest_neighbors

N_NEIGHBORS = 12


class Index(NamedTuple):
    """Points on the device, among which to search."""

    points: jax.Array
    valid: jax.Array

    def search(self, queries: jax.Array, count: int = N_NEIGHBORS + 1) -> Neighbors:
        """By default one more neighbour than the graph links: a point finds itself first."""
        return nearest_neighbors(self.points, count, self.valid, queries)


@resident
def index_of(points: np.ndarray) -> Index:
    size = padded_size(len(points))
    return Index(pad_rows(points, size), row_mask(len(points), size))


@shared
def neighbors_among(points: np.ndarray, queries: np.ndarray) -> Neighbors:
    """The neighbours of each query."""
    index = index_of(points)
    size = block_size(len(queries), len(index.points), least=256)
    return map_rows(index.search, queries.__getitem__, len(queries), size, "Linking")


def own_neighbors(points: np.ndarray) -> Neighbors:
    """The neighbours of the points among themselves."""
    return neighbors_among(points, points)
