"""NPEC's recipes: embed the series' values as published, or their profile, and vote."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxts.backend.padding import pad_rows
from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.backend.stages import Stages
from jaxts.cluster.choice import Representation
from jaxts.cluster.ensemble import fit_ensemble
from jaxts.cluster.placement import Fit, Model, conclude, for_all_series
from jaxts.cluster.spectral import room_for
from jaxts.represent.encoder import View, directions_of
from jaxts.represent.npe import preserving_axes
from jaxts.represent.pca import components_needed
from jaxts.represent.projection import (
    DEFAULT_COMPONENTS,
    NpeSettings,
    centre,
    npe_axes,
    paa_axes,
    pca_axes,
    project,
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


def vote_on_values(series: Series, settings: VoteSettings, stages: Stages) -> tuple[Fit, int]:
    """The paper's method, on all the series; and the dimension of its embedding."""
    centring, rows = stages.once("centred", None, partial(centre, series))
    axes, most = None, settings.n_components or DEFAULT_COMPONENTS
    if settings.embedding == "npe":
        axes = stages.once("npe", settings.npe, partial(npe_axes, rows, len(series), settings.npe))
    elif settings.embedding == "pca":
        axes = stages.once("pca", None, partial(pca_axes, rows, len(series)))
    elif settings.embedding == "paa":
        axes, most = paa_axes(len(centring.mean), series.n_channels, most), rows.shape[1]
    width = rows.shape[1] if axes is None else min(axes.shape[1], most)
    # The data decides the width, so zero axes keep a few more series from compiling again.
    axes = None if axes is None else np.pad(axes[:, :width], ((0, 0), (0, -width % 8)))
    encoded, weights = (
        project(rows, None, axes),
        pad_rows(np.ones(len(series), rows.dtype), len(rows)),
    )
    points = Representation(
        "values", centring._replace(axes=axes), encoded, None, encoded.points, weights
    )
    judge, placed, medoids = _vote(points, len(series), settings)
    placed = placed._make(leaf[: len(series)] for leaf in placed)
    placed = placed._replace(labels=placed.labels.astype(np.intp))
    return Fit(Model(None, points.encoder, judge), placed, medoids), width


def vote_on_landmarks(
    landmarks: Landmarks, points: Representation, settings: VoteSettings, stages: Stages
) -> tuple[Fit, int]:
    """Fit on the landmarks, and let the members vote on the other series."""
    width = points.directions.shape[1]
    # The outline has few axes already, and an embedding would only raise its noise.
    if points.similarity == "profile" and settings.embedding is not None:
        most = settings.n_components or max(settings.n_clusters, 2)
        n_neighbors, variance, reg = settings.npe
        n_neighbors = (
            min(n_neighbors, len(points.weights) - 1) if settings.embedding == "npe" else 0
        )
        parts = points.encoded.points, points.view, points.weights
        view, directions, used = _embed(*parts, variance, reg, n_neighbors, min(most, width))
        points, width = (
            points._replace(view=view, directions=directions),
            max(int(used), 1),
        )
    judge, placed, medoids = _vote(points, len(landmarks.rows), settings)
    return for_all_series(landmarks, points, judge, placed, medoids, stages), width


def _vote(points: Representation, n_points: int, settings: VoteSettings) -> tuple:
    n_clusters, published = min(settings.n_clusters, n_points), points.similarity == "values"
    ensemble = fit_ensemble(
        points.directions, points.weights, n_clusters, settings.n_members, settings.seed, published
    )
    return conclude(points._replace(neighbors=None), None, room_for(n_clusters), ensemble)


@program(static=("n_neighbors", "width"), whole=True)
def _embed(
    points: Array,
    whitening: View,
    weights: Array,
    variance: float,
    reg: float,
    n_neighbors: int,
    width: int,
) -> tuple[View, Array, Array]:
    """The first axes of NPE or, without neighbours, of PCA; the directions; and the axes in use.

    NPE's are half whitened, so that a faint axis along which neighbours agree still counts.
    """
    axes = jnp.eye(points.shape[1], dtype=points.dtype)
    if n_neighbors:
        rows = directions_of(points, whitening) * weights[:, None]
        kept = jnp.arange(len(axes)) < components_needed(jnp.sum(rows**2, axis=0), variance)
        rows = jnp.where(kept[None], rows, 0)
        axes = preserving_axes(rows, n_neighbors, reg, weights > 0).axes
        spreads = jnp.sqrt(jnp.linalg.norm(matmul(rows, axes), axis=0))
        axes = jnp.where((kept & (spreads > 0))[None], axes / spreads[None], 0)
    view = whitening._replace(view_axes=matmul(whitening.view_axes, axes[:, :width]))
    return view, directions_of(points, view), jnp.sum(view.view_axes.any(axis=0))
