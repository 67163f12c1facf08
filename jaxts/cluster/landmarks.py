"""SDCTS on the shape profile: cluster the landmarks, and place every other series beside them."""

import operator
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import jax
import numpy as np

from jaxts.backend.blas import serial_blas
from jaxts.backend.padding import padded_size
from jaxts.backend.precision import working_dtype
from jaxts.backend.resident import joined_for_one
from jaxts.backend.streaming import run_blocks
from jaxts.cluster.examples import (
    Examples,
    among_landmarks,
    cluster_by_examples,
    name_groups,
    steer,
)
from jaxts.cluster.kmeans.runs import capacity
from jaxts.cluster.membership import Extents, largest_first, measure_clusters, typicality
from jaxts.cluster.spectral import cluster_by_diffusion, count_at
from jaxts.distances.index import Index, index_of, neighbors_among, own_neighbors
from jaxts.distances.neighbors import Neighbors
from jaxts.represent.compression import Compressed
from jaxts.represent.encoder import (
    N_COMPONENTS,
    Encoder,
    encode,
    encode_series,
    fit_profile,
    in_chunks,
    on_device,
    random_start,
)
from jaxts.represent.outline import find_plain_groups
from jaxts.series.canonical import Series
from jaxts.series.landmarks import N_LANDMARKS, Landmarks
from jaxts.series.scaler import stream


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


class Clustered(NamedTuple):
    """The landmarks' points, their neighbours and their clusters."""

    encoder: Encoder
    encoded: Compressed
    neighbors: Neighbors
    labels: np.ndarray


@serial_blas()
def fit_profile_clusters(
    landmarks: Landmarks,
    n_clusters: int | None,
    resolution: float,
    classes: np.ndarray | None = None,
) -> tuple[ProfileModel, Placement]:
    """The model, and the place of every series. `classes` are examples: -1 is unknown."""
    if classes is None:
        encoder, encoded, neighbors, labels = _unaided(landmarks, n_clusters, resolution)
    else:
        landmarks, examples = among_landmarks(landmarks, classes)
        encoder, encoded, neighbors, labels = _steered(landmarks, n_clusters, resolution, examples)
    extents = measure_clusters(encoded, labels, landmarks.rows)
    model = ProfileModel(encoder, encoded.points, labels, extents)
    placed = Placement(labels, _membership(model, encoded, neighbors, labels))
    placed = landmarks.extend(placed, partial(place, model))
    if classes is not None:
        # Examples that are too many to be landmarks keep their class too.
        np.copyto(placed.labels, classes, where=classes >= 0)
    return model, placed


def place(model: ProfileModel, series: Series, rows: np.ndarray | None = None) -> Placement:
    """Give each series, or each of those `rows`, the cluster of its nearest landmark."""

    def decide(rows: np.ndarray) -> Placement:
        encoded = encode_series(model.encoder, series, rows)
        neighbors = neighbors_among(model.points, encoded.points)
        labels = model.labels[neighbors.indices[:, 0]]
        return Placement(labels, _membership(model, encoded, neighbors, labels))

    return in_chunks(decide, np.arange(len(series)) if rows is None else rows)


def predict_labels(model: ProfileModel, series: Series) -> np.ndarray:
    """The labels of `place`, without the work that only membership needs."""
    nearest = partial(_nearest, (on_device(model.encoder), index_of(model.points)))
    return model.labels[stream(nearest, model.encoder.scaler, series, None, "Placing")[:, 0]]


@joined_for_one
def _nearest(ready: tuple[Encoder, Index], values: jax.Array) -> jax.Array:
    encoder, index = ready
    return index.search(encode(encoder, values).points, 1).indices


def _unaided(landmarks: Landmarks, n_clusters: int | None, resolution: float) -> Clustered:
    plain = find_plain_groups(landmarks, n_clusters)
    if plain and resolution != 1:
        return _unaided(landmarks, count_at(resolution, int(plain.labels.max()) + 1), 1.0)
    if plain:
        encoder, encoded, labels = plain
        neighbors = own_neighbors(encoded.points)
    else:
        encoder, encoded = _profile(landmarks, n_clusters)
        neighbors = own_neighbors(encoded.points)
        labels = cluster_by_diffusion(
            encoded.points, neighbors, n_clusters, resolution, landmarks.seed
        )
    return Clustered(encoder, encoded, neighbors, largest_first(labels, landmarks.copies))


def _steered(
    landmarks: Landmarks, n_clusters: int | None, resolution: float, examples: Examples
) -> Clustered:
    if resolution == 1 and (plain := find_plain_groups(landmarks, None)):
        labels = name_groups(plain.labels, examples)
        if labels is not None and n_clusters in (None, labels.max() + 1):
            return Clustered(
                plain.encoder, plain.encoded, own_neighbors(plain.encoded.points), labels
            )
    encoder, encoded = steer(*fit_profile(landmarks), examples)
    neighbors = own_neighbors(encoded.points)
    settings = n_clusters, resolution, landmarks.seed
    labels = cluster_by_examples(encoded.points, neighbors, examples, *settings)
    return Clustered(encoder, encoded, neighbors, labels)


def _profile(landmarks: Landmarks, n_clusters: int | None) -> tuple[Encoder, Compressed]:
    """`fit_profile`. Compiling takes one core, so another compiles the later stages meanwhile."""
    jobs: list[Callable] = [partial(fit_profile, landmarks)]
    if len(landmarks.rows) <= N_LANDMARKS:
        dtype = working_dtype(landmarks.series.take(slice(1)).padded())
        jobs.append(
            partial(
                _rehearse,
                padded_size(len(landmarks.rows)),
                dtype,
                n_clusters and capacity(n_clusters),
            )
        )
    profile, *_ = run_blocks(operator.call, jobs)
    return profile


@cache
def _rehearse(size: int, dtype: np.dtype, n_clusters: int | None) -> None:
    points = random_start(0, size - 1, N_COMPONENTS, dtype)
    cluster_by_diffusion(points, own_neighbors(points), n_clusters, 1.0, 0)


def _membership(
    model: ProfileModel, encoded: Compressed, neighbors: Neighbors, labels: np.ndarray
) -> np.ndarray:
    """How typical each series is, times the share of the landmarks near it that agree with it."""
    distances = neighbors.squared_distances
    weights = np.exp((distances[:, :1] - distances) / model.extents.spreads[labels, None])
    agreeing = model.labels.take(neighbors.indices, mode="clip") == labels[:, None]
    agreement = np.sum(weights * agreeing, axis=1) / weights.sum(axis=1)
    return typicality(model.extents, encoded, labels) * agreement
