"""Cluster the user's way, from a few series whose class is given."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.spatial.distance import cdist

from jaxts.backend.padding import extend_rows, padded_size
from jaxts.backend.precision import matmul
from jaxts.backend.programs import program
from jaxts.cluster.choice import Representation, linked
from jaxts.cluster.spectral import MOST_SPECTRAL, best_labels, partition, spectral_embedding
from jaxts.represent.encoder import View
from jaxts.represent.steering import class_scores, learn_map
from jaxts.series.landmarks import Landmarks

# Learning takes time that grows with the square of the examples, and gains little from more.
MOST_EXAMPLES = 1000


class Examples(NamedTuple):
    """The labelled landmarks."""

    positions: np.ndarray
    classes: np.ndarray
    """From 0 up, with no number left out."""

    @property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1

    def padded(self) -> tuple[np.ndarray, np.ndarray]:
        size = padded_size(len(self.classes))
        return extend_rows(self.positions, size), extend_rows(self.classes, size, -1)  # type: ignore


def among_landmarks(landmarks: Landmarks, classes: np.ndarray) -> tuple[Landmarks, Examples]:
    """Examples from each series' class, -1 if unknown, and landmarks that include them."""
    rows = np.random.default_rng(landmarks.seed).permutation(np.flatnonzero(classes >= 0))
    rows = rows[np.argsort(classes[rows], kind="stable")]
    # The classes take turns, so that a rare one keeps its examples.
    turns = np.arange(len(rows)) - np.searchsorted(classes[rows], classes[rows])
    rows = rows[np.argsort(turns, kind="stable")[: max(MOST_EXAMPLES, classes.max() + 1)]]
    landmarks = landmarks.including(rows)
    positions = np.flatnonzero(np.isin(landmarks.rows, rows)).astype(np.int32)
    return landmarks, Examples(positions, classes[landmarks.rows[positions]].astype(np.int32))


def consistency(points: Representation, examples: Examples) -> float:
    """The share of the examples whose nearest other example is of their class."""
    shown = np.asarray(points.directions)[examples.positions]
    distances = cdist(shown, shown)
    np.fill_diagonal(distances, np.inf)
    return float(np.mean(examples.classes[distances.argmin(axis=1)] == examples.classes))


def steer(points: Representation, examples: Examples) -> Representation:
    """The landmarks under a similarity that is learned from the examples."""
    parts = points.encoded.points, points.view, points.directions
    steering, moved = _learn(*parts, *examples.padded())
    steered = points._replace(encoder=points.encoder._replace(steering=steering))
    return linked(steered, points.encoded._replace(points=moved))


def unaided_labels(points: Representation, n_points: int, *settings: Any) -> np.ndarray:
    """The labels that `partition` gives with these settings, on the host and none left out."""
    labels = np.asarray(best_labels(partition(points, n_points, *settings).labels))
    return np.unique(labels[:n_points], return_inverse=True)[1]


def cluster_by_examples(
    points: Representation,
    n_points: int,
    examples: Examples,
    n_clusters: int | None,
    resolution: float,
    seed: int,
) -> np.ndarray:
    """Labels: the examples' classes, then clusters that the examples say nothing about."""
    n_classes = examples.n_classes
    if n_clusters == n_classes == len(examples.classes):
        # One example a class says less about borders than clusters that agree with them all.
        clusters = unaided_labels(points, n_points, n_clusters, resolution, seed)
        if (named := name_groups(clusters, examples)) is not None:
            return named
    diffused = spectral_embedding(
        points, n_points, min(n_clusters or n_classes, MOST_SPECTRAL), seed
    )
    room = padded_size(n_classes, smallest=16)
    scores = class_scores(points.directions, diffused, *examples.padded(), room)
    labels = np.asarray(scores)[:n_points, :n_classes].argmax(axis=1)
    if n_clusters != n_classes:
        clusters = unaided_labels(points, n_points, n_clusters, resolution, seed)
        sizes = np.bincount(clusters)
        claims = np.bincount(clusters[examples.positions], minlength=len(sizes))
        n_new = np.count_nonzero(claims == 0) if n_clusters is None else n_clusters - n_classes
        for number, cluster in enumerate(np.lexsort((-sizes, claims))[:n_new], n_classes):
            labels[clusters == cluster] = number
    labels[examples.positions] = examples.classes
    return np.unique(labels, return_inverse=True)[1]


def name_groups(groups: np.ndarray, examples: Examples) -> np.ndarray | None:
    """`groups` under their examples' classes, or None if the examples divide a group."""
    names = examples.n_classes + np.arange(groups.max() + 1)
    names[groups[examples.positions]] = examples.classes
    if (names[groups[examples.positions]] != examples.classes).any():
        return None
    return np.unique(names, return_inverse=True)[1][groups]


@program(whole=True)
def _learn(
    points: Array, view: View | None, directions: Array, positions: Array, classes: Array
) -> tuple[Array, Array]:
    """The map of the points that maps their directions as learned, and the points under it."""
    steering = learn_map(directions[positions], classes)
    if view is not None:
        scales = jnp.diag(view.view_axes)
        steering *= scales[:, None] * jnp.where(scales > 0, 1 / scales, 0)[None]
    moved = matmul(points, steering)
    # The points keep their variance, which their residuals are measured beside.
    factor = jnp.linalg.norm(points) / jnp.maximum(jnp.linalg.norm(moved), 1e-12)
    return factor * steering, factor * moved
