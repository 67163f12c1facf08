"""Series as points and nearest neighbours under any metric, for what clusters a graph."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxts.backend.padding import extend_rows
from jaxts.backend.streaming import even_size, row_blocks
from jaxts.distances.neighbors import Neighbors
from jaxts.distances.space import References
from jaxts.represent.encoder import Encoded
from jaxts.series.canonical import Series

# The leading references that span the axes, and the most axes.
N_PIVOTS, N_AXES = 512, 32
# Series that are compared with the landmarks at a time.
BLOCK = 512


class Located(NamedTuple):
    """Series as points, with their nearest landmarks."""

    encoded: Encoded
    neighbors: Neighbors

    @property
    def points(self) -> jax.Array:
        return self.encoded.points


class Embedding(NamedTuple):
    """Classical scaling from the distances to some pivots (de Silva and Tenenbaum 2004)."""

    landmarks: References
    unit: float
    """The mean squared distance between pivots, in which all else is measured."""

    pivot_means: np.ndarray
    """Each pivot's mean squared distance to the pivots."""

    pivot_axes: np.ndarray
    """(pivot, axis)"""

    def locate(self, distances: np.ndarray, n_neighbors: int, size: int) -> Located:
        """From (series, landmark) distances, padded to `size` series."""
        located = Located(self._encode(distances), self._neighbors(distances, n_neighbors))
        return jax.tree.map(partial(extend_rows, size=size), located)

    def jobs(self, series: Series, n_neighbors: int) -> list[tuple[slice, Callable[[], Located]]]:
        """For each block of the series, a function that locates it."""
        size = even_size(len(series), BLOCK, 64)

        def run(rows: slice) -> Located:
            return self.locate(self.landmarks.distances(series.take(rows)), n_neighbors, size)

        return [(rows, partial(run, rows)) for rows in row_blocks(len(series), size)]

    def _encode(self, distances: np.ndarray) -> Encoded:
        squares = np.square(distances[:, : len(self.pivot_means)], dtype=float) / self.unit
        points = (self.pivot_means - squares) / 2 @ self.pivot_axes
        from_centre = squares.mean(axis=1) - self.pivot_means.mean() / 2
        residuals = np.maximum(from_centre - np.square(points).sum(axis=1), 0)
        parts = points, residuals, np.ones(len(points))
        return Encoded._make(part.astype(distances.dtype) for part in parts)

    def _neighbors(self, distances: np.ndarray, count: int) -> Neighbors:
        """The nearest landmarks, by the metric itself. Missing ones come after the last."""
        n_landmarks = distances.shape[1]
        found = min(count, n_landmarks)
        # A copy lets go of the row's whole order.
        nearest = np.array([np.argpartition(row, found - 1)[:found].copy() for row in distances])
        order = np.take_along_axis(distances, nearest, 1).argsort(axis=1, kind="stable")
        nearest = np.take_along_axis(nearest, order, 1)
        squares = np.square(np.take_along_axis(distances, nearest, 1), dtype=float) / self.unit
        missing = (0, 0), (0, count - found)
        parts = (
            np.pad(nearest.astype(np.int32), missing, constant_values=n_landmarks),
            np.pad(squares.astype(distances.dtype), missing, constant_values=np.inf),
        )
        return Neighbors._make(parts)


def fit_embedding(landmarks: References, matrix: np.ndarray) -> Embedding:
    """`matrix` holds the distances among the `landmarks`, whose leading part is a fair sample."""
    squares = np.square(matrix[:N_PIVOTS, :N_PIVOTS], dtype=float)
    unit = float(squares.mean()) or 1.0
    means = squares.mean(axis=0) / unit
    products = (np.add.outer(means, means) - means.mean() - squares / unit) / 2
    variances, vectors = (part[..., ::-1][..., :N_AXES] for part in np.linalg.eigh(products))
    # A metric that is not Euclidean also has axes of negative variance.
    axes = vectors / np.sqrt(np.where(variances > 1e-6, variances, np.inf))
    return Embedding(landmarks, unit, means, np.pad(axes, ((0, 0), (0, N_AXES - axes.shape[1]))))
