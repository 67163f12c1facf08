"""Fit NPEC to series: on their own values as published, or on their shape profile."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxts.backend.blas import serial_blas
from jaxts.backend.padding import pad_rows, padded_size, row_mask
from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.cluster.members import Ballot, Ensemble, fit_ensemble
from jaxts.cluster.membership import LEAST_SPREAD, measure_clusters
from jaxts.cluster.voters import (
    Outcome,
    ProfileProjection,
    Voters,
    directions,
    outcome_of,
    uncompressed,
    vote_on,
)
from jaxts.represent.encoder import (
    fit_profile,
)
from jaxts.represent.npe import preserving_axes
from jaxts.represent.outline import Grouping, find_plain_groups
from jaxts.represent.pca import components_needed
from jaxts.represent.projection import (
    DEFAULT_COMPONENTS,
    NpeSettings,
    along,
    centre,
    npe_axes,
    paa_axes,
    pca_axes,
)
from jaxts.series.canonical import Series
from jaxts.series.landmarks import Landmarks


class VoteSettings(NamedTuple):
    n_clusters: int
    n_members: int
    embedding: str | None
    n_components: int | None
    npe: NpeSettings
    seed: int


def fit_on_values(series: Series, settings: VoteSettings) -> tuple[Voters, Outcome]:
    """The paper's method, on all the series."""
    centring, points = centre(series)
    axes, most = None, settings.n_components or DEFAULT_COMPONENTS
    if settings.embedding == "npe":
        axes = npe_axes(points, len(series), settings.npe)[:, :most].copy()
    elif settings.embedding == "pca":
        axes = pca_axes(points, len(series))[:, :most].copy()
    elif settings.embedding == "paa":
        axes = paa_axes(len(centring.mean), series.n_channels, most)
    width = points.shape[1] if axes is None else axes.shape[1]
    # The data decides the width, so zero axes keep a few more series from compiling again.
    points = along(points, None if axes is None else np.pad(axes, ((0, 0), (0, -width % 8))))
    ensemble, ballot = _fit_ensemble(points, len(series), settings)
    ensemble = ensemble._replace(centres=ensemble.centres[:, :, :width].copy())
    encoded = uncompressed(np.asarray(points)[: len(series), :width])
    variance = float(encoded.points.var(axis=0).sum()) or 1.0
    extents = measure_clusters(
        encoded, ballot.labels, np.arange(len(series)), LEAST_SPREAD * variance
    )
    return Voters(centring._replace(axes=axes), ensemble, extents), outcome_of(
        extents, encoded, ballot
    )


@serial_blas()
def fit_on_profile(landmarks: Landmarks, settings: VoteSettings) -> tuple[Voters, Outcome]:
    """Fit on the landmarks, and let the members vote on the other series."""
    if grouping := find_plain_groups(landmarks, settings.n_clusters):
        voters, outcome = _unanimous(grouping, landmarks.rows, settings.n_members)
    else:
        encoder, encoded = fit_profile(landmarks)
        projection = ProfileProjection(encoder, _profile_axes(encoded.points, settings))
        points = directions(
            pad_rows(encoded.points, padded_size(len(encoded.points))), projection.axes
        )
        ensemble, ballot = _fit_ensemble(points, len(encoded.points), settings)
        extents = measure_clusters(encoded, ballot.labels, landmarks.rows)
        voters, outcome = (
            Voters(projection, ensemble, extents),
            outcome_of(extents, encoded, ballot),
        )
    return voters, landmarks.extend(outcome, partial(vote_on, voters))


def _fit_ensemble(
    points: jax.Array, n_points: int, settings: VoteSettings
) -> tuple[Ensemble, Ballot]:
    n_clusters = min(settings.n_clusters, n_points)
    return fit_ensemble(points, n_points, n_clusters, settings.n_members, settings.seed)


def _unanimous(grouping: Grouping, rows: np.ndarray, n_members: int) -> tuple[Voters, Outcome]:
    """Plain groups leave nothing to vote on: every member is given their centres."""
    extents = measure_clusters(grouping.encoded, grouping.labels, rows)
    clusters = np.arange(len(extents.centres), dtype=np.int32)
    weights = np.full(n_members, 1 / n_members, extents.centres.dtype)
    centres = np.tile(extents.centres, (n_members, 1, 1))
    ensemble = Ensemble(centres, np.tile(clusters, (n_members, 1)), weights, clusters)
    ballot = Ballot(grouping.labels.astype(np.intp), np.ones(len(grouping.labels), weights.dtype))
    voters = Voters(ProfileProjection(grouping.encoder, None), ensemble, extents)
    return voters, outcome_of(extents, grouping.encoded, ballot)


def _profile_axes(points: np.ndarray, settings: VoteSettings) -> np.ndarray:
    """The axes of the embedding, among the principal components that `points` already are."""
    axes = np.eye(points.shape[1], dtype=points.dtype)
    if settings.embedding is None:
        return axes
    if settings.embedding == "npe":
        size = padded_size(len(points))
        n_neighbors, variance, reg = settings.npe
        rows = pad_rows(points, size), row_mask(len(points), size)
        axes = np.asarray(_scaled_npe(*rows, variance, reg, min(n_neighbors, size - 1)))
    most = settings.n_components or 2 * settings.n_clusters
    return axes[:, : max(min(most, np.count_nonzero(axes.any(axis=0))), 1)].copy()


@program(static=("n_neighbors",))
def _scaled_npe(
    points: jax.Array, valid: jax.Array, variance: float, reg: float, n_neighbors: int
) -> jax.Array:
    """NPE axes, scaled so that those along which neighbours agree best count most."""
    kept = jnp.arange(points.shape[1]) < components_needed(jnp.sum(points**2, axis=0), variance)
    points = jnp.where(kept[None], points, 0)
    axes, errors = preserving_axes(points, n_neighbors, reg, valid)
    spreads = jnp.linalg.norm(matmul(points, axes), axis=0) * jnp.maximum(errors, 1e-4) ** 0.25
    return jnp.where((kept & (spreads > 0))[None], axes / spreads[None], 0)
