"""SDCTS's outline and profile as distances, for the clusterers that take a matrix."""

from typing import NamedTuple

import jax
import numpy as np

from jaxts.backend.padding import extend_rows, padded_size
from jaxts.backend.programs import program
from jaxts.backend.stages import Stages
from jaxts.cluster.choice import represent
from jaxts.cluster.placement import points_of
from jaxts.distances.batch import Batch, as_batch
from jaxts.distances.euclidean import Euclidean
from jaxts.distances.pairwise import distance_matrix, nearest_series
from jaxts.represent.encoder import Encoder, View, directions_of
from jaxts.series.canonical import Series
from jaxts.series.landmarks import N_LANDMARKS, choose_landmarks
from jaxts.series.scaler import Scaler

DESCRIPTIONS = ("outline", "profile")

_directions = program()(directions_of)


class Description(NamedTuple):
    """The way from series to the points that SDCTS would cluster."""

    scaler: Scaler
    encoder: Encoder
    view: View | None

    def batch(self, series: Series) -> Batch:
        points = points_of(self.scaler, self.encoder, series)
        size = padded_size(len(points))
        points = np.asarray(_directions(extend_rows(points, size), self.view))[: len(series)]
        return as_batch(points[:, :, None], np.full(len(points), points.shape[1]))


class Described(NamedTuple):
    """As `References`, with the Euclidean distance between those points."""

    description: Description
    references: Batch

    def take(self, rows: np.ndarray) -> "Described":
        return Described(self.description, self.references.take(rows))

    def among(self, fitted: Series) -> np.ndarray:
        return distance_matrix(Euclidean(), self.references)

    def distances(self, series: Series) -> np.ndarray:
        return distance_matrix(Euclidean(), self.description.batch(series), self.references)

    def nearest(self, series: Series) -> tuple[np.ndarray, np.ndarray]:
        return nearest_series(Euclidean(), self.description.batch(series), self.references)


def describe(series: Series, rows: np.ndarray, name: str, scaling: str, seed: int) -> Described:
    """Fit the description of that `name` to the series, and apply it to those `rows`."""
    landmarks = choose_landmarks(series, "auto", scaling, N_LANDMARKS, seed)
    points, _ = represent(landmarks, name, None, Stages())
    description = Description(landmarks.scaler, *jax.device_get((points.encoder, points.view)))
    return Described(description, description.batch(series.take(rows)))
