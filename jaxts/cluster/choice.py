"""Choose between the outline and the profile, and give the landmarks as points of that kind.

In sales, meter and country tables, trend and timing are the point, and noise and volume are not.
In recordings of motion or sound it is texture and local pattern, while shifts are a nuisance.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.backend.stages import Stages
from jaxts.cluster.ward import Tree, ward_tree
from jaxts.distances.neighbors import Neighbors, nearest_neighbors
from jaxts.represent.encoder import (
    N_COMPONENTS,
    OVERSAMPLING,
    Encoded,
    Encoder,
    View,
    directions_of,
    fit_profile,
)
from jaxts.represent.outline import fit_outline
from jaxts.represent.pca import random_start
from jaxts.series.landmarks import Landmarks
from jaxts.series.scaler import Block, joined, standardise

# The most that the graph links a point to.
N_NEIGHBORS = 24


class Representation(NamedTuple):
    """The landmarks as padded points on the device, and the way there for other series."""

    similarity: str
    encoder: Any
    encoded: Encoded
    view: View | None
    directions: Float[Array, "landmark component"]
    weights: Float[Array, " landmark"]
    """0 for padding."""

    neighbors: Neighbors | None = None
    """Among the directions, each point itself first."""

    tree: Tree | None = None
    n_suggested: int = 0
    """The clusters that the `tree` suggests."""

    has_gaps: bool = False
    """Whether they are clear groups."""


class _Survey(NamedTuple):
    n_suggested: Any
    finest_clear: Any
    rank: Any
    trending: Any


def represent(
    landmarks: Landmarks, similarity: str, n_clusters: int | None, stages: Stages
) -> tuple[Representation, str]:
    """The representation of that name or, for "auto", the one that suits; and why it is used."""
    reason = "it was asked for"
    if similarity != "profile":
        outline, survey = stages.once("outline", landmarks.key, lambda: _outline(landmarks))
        if similarity == "outline":
            return outline, reason
        if found := _reason_for_outline(landmarks, survey, n_clusters):
            return outline, found
        reason = "their curves alone do not set them apart"
    return stages.once("profile", landmarks.key, lambda: _profile(landmarks)), reason


def linked(points: Representation, encoded: Encoded) -> Representation:
    """The landmarks at other coordinates, to be clustered by their neighbours."""
    encoded, *rest = _link([encoded], points.view, points.weights)
    return Representation(points.similarity, points.encoder, encoded, points.view, *rest)


@program(whole=True)
def _link(blocks: list[Encoded], view: View | None, copies: Array) -> tuple:
    """The blocks as one, their directions, a weight of 1 for each, and their neighbours."""
    encoded = jax.tree.map(lambda *each: jnp.concatenate(each), *blocks)
    directions = directions_of(encoded.points, view)
    neighbors = nearest_neighbors(directions, N_NEIGHBORS + 1, copies > 0, directions)
    return encoded, directions, (copies > 0).astype(copies.dtype), neighbors


def _reason_for_outline(landmarks: Landmarks, survey: _Survey, n_clusters: int | None) -> str:
    if landmarks.scaler.alignment.is_dated:
        return "they share a calendar or a clock"
    if survey.finest_clear >= (n_clusters or 2):
        return "their curves fall into clear groups"
    if landmarks.scaler.scaling == "both":
        # Only the profile sees how the channels stand to one another.
        return ""
    if 0 < survey.rank <= max(survey.finest_clear, 1):
        return "they are noisy copies of very few curves"
    if survey.trending > 1 / 2:
        return "most of them are mainly a trend"
    return (
        "they are too few to compare in finer ways"
        if 2 * len(landmarks.rows) <= N_NEIGHBORS
        else ""
    )


def _outline(landmarks: Landmarks) -> tuple[Representation, _Survey]:
    copies = landmarks.weights
    start = random_start(landmarks.seed, len(copies), N_COMPONENTS + OVERSAMPLING, copies.dtype)
    outline, survey = _survey_outline(landmarks.blocks, landmarks.donors, copies, start)
    survey = _Survey(*(value.item() for value in jax.device_get(survey)))
    compression, encoded, view, directions, weights, tree = outline
    encoder = Encoder(compression, donors=landmarks.donors)
    found = Representation("outline", encoder, encoded, view, directions, weights, None, tree)
    return found._replace(n_suggested=survey.n_suggested, has_gaps=survey.finest_clear > 0), survey


def _profile(landmarks: Landmarks) -> Representation:
    encoder, blocks, view = fit_profile(landmarks)
    encoded, *rest = _link(blocks, view, landmarks.weights)
    return Representation("profile", encoder, encoded, view, *rest)


@program(whole=True)
def _survey_outline(
    blocks: list[Block], donors: Array | None, copies: Array, start: Array
) -> tuple[tuple, _Survey]:
    block = joined(blocks)
    compression, encoded, rank, clear, trending = fit_outline(
        standardise(block, donors), block.length, copies, start
    )
    # Where level and amplitude count, so does a point's length.
    view = None if block.scaling == "dataset" else clear
    denoised = (
        directions_of(encoded.points, view) if view else matmul(encoded.points, clear.view_axes)
    )
    weights = copies * jnp.maximum(encoded.evidence, 0.01)
    tree, counts = ward_tree(denoised, weights, copies)
    if view:
        # Without clear groups, the faint axes may hold what differences there are.
        whole = View(jnp.eye(N_COMPONENTS, dtype=copies.dtype), jnp.zeros_like(view.view_floor))
        view = jax.tree.map(partial(jnp.where, counts.finest_clear > 0), view, whole)
    directions = directions_of(encoded.points, view)
    return (compression, encoded, view, directions, weights, tree), _Survey(*counts, rank, trending)
