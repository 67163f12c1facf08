"""SDCTS on the shape profile: cluster the landmarks, and place every other series beside them."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxts.core.compression import Compressed
from jaxts.core.neighbors import Neighbors
from jaxts.data.canonical import Series
from jaxts.fitting.diffusion import (
    Index,
    discover,
    fit_diffusion,
    modes_needed,
    own_neighbors,
    split_into,
)
from jaxts.fitting.landmarks import Landmarks, join, rows_per_block, stream
from jaxts.fitting.membership import Extents, largest_first, measure_clusters, typicality
from jaxts.fitting.plain_groups import find_plain_groups
from jaxts.fitting.profile import Encoder, encode, fit_profile, on_device


class ProfileModel(NamedTuple):
    """The clustered landmarks."""

    encoder: Encoder
    points: np.ndarray
    labels: np.ndarray
    extents: Extents


class Placement(NamedTuple):
    """Each series' cluster, and how firmly it belongs there, from 0 to 1."""

    labels: np.ndarray
    membership: np.ndarray


def fit_profile_clusters(
    landmarks: Landmarks, n_clusters: int | None, resolution: float
) -> tuple[ProfileModel, Placement]:
    """The model, and the place of every series of the data set."""
    # Whoever asks for finer clusters wants even plain groups split.
    grouping = find_plain_groups(landmarks, n_clusters) if resolution <= 1 else None
    encoder, encoded = grouping[:2] if grouping else fit_profile(landmarks)
    neighbors = own_neighbors(encoded.points)
    labels = (
        grouping.labels if grouping else _cluster(neighbors, n_clusters, resolution, landmarks.seed)
    )
    labels = largest_first(labels, landmarks.copies)
    model = ProfileModel(
        encoder, encoded.points, labels, measure_clusters(encoded, labels, landmarks.rows)
    )
    placed = Placement(labels, _membership(model, encoded, neighbors, labels))
    return model, landmarks.extend(placed, partial(place, model))


def place(model: ProfileModel, series: Series, rows: np.ndarray | None = None) -> Placement:
    """Give each series, or each of those `rows`, the cluster of its nearest landmark."""
    rows = np.arange(len(series)) if rows is None else rows
    encoder, index = on_device(model.encoder), Index.of(model.points)

    def locate(values: jax.Array) -> tuple[Compressed, Neighbors]:
        encoded = encode(encoder, values)
        return encoded, index.search(encoded.points)

    def decide(encoded: Compressed, neighbors: Neighbors) -> Placement:
        labels = model.labels[neighbors.indices[:, 0]]
        return Placement(labels, _membership(model, encoded, neighbors, labels))

    size = rows_per_block(encoder.scaler, len(rows))
    located = stream(locate, encoder.scaler, series, rows, size, "Placing")
    return join([decide(*block) for block in located])


def _cluster(
    neighbors: Neighbors, n_clusters: int | None, resolution: float, seed: int
) -> np.ndarray:
    n_points = len(neighbors.indices)
    if n_clusters is not None and n_clusters >= n_points:
        return np.arange(n_points)
    diffusion = fit_diffusion(neighbors, modes_needed(n_clusters, resolution), seed, n_clusters)
    if n_clusters is None:
        return discover(diffusion, resolution)
    return split_into(diffusion, n_clusters, seed)


def _membership(
    model: ProfileModel, encoded: Compressed, neighbors: Neighbors, labels: np.ndarray
) -> np.ndarray:
    """How typical each series is, times the share of the landmarks near it that agree with it."""
    distances = neighbors.squared_distances
    weights = np.exp((distances[:, :1] - distances) / model.extents.spreads[labels, None])
    agreeing = model.labels.take(neighbors.indices, mode="clip") == labels[:, None]
    agreement = np.sum(weights * agreeing, axis=1) / weights.sum(axis=1)
    return typicality(model.extents, encoded, labels) * agreement
