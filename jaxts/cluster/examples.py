"""Cluster the user's way, from a few series whose class is given."""

from typing import NamedTuple

import numpy as np

from jaxts.backend.padding import pad_rows, padded_size
from jaxts.cluster.spectral import cluster_by_diffusion, fit_diffusion, points_for
from jaxts.distances.neighbors import Neighbors
from jaxts.represent.compression import Compressed
from jaxts.represent.encoder import Encoder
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


def among_landmarks(landmarks: Landmarks, classes: np.ndarray) -> tuple[Landmarks, Examples]:
    """Examples from each series' class, -1 if unknown, and landmarks that include them."""
    rows = np.random.default_rng(landmarks.seed).permutation(np.flatnonzero(classes >= 0))
    rows = rows[np.argsort(classes[rows], kind="stable")]
    # The classes take turns, so that a rare one keeps its examples.
    turns = np.arange(len(rows)) - np.searchsorted(classes[rows], classes[rows])
    rows = rows[np.argsort(turns, kind="stable")[: max(MOST_EXAMPLES, classes.max() + 1)]]
    if len(missing := np.setdiff1d(rows, landmarks.rows)):
        landmarks = landmarks._replace(
            rows=np.append(landmarks.rows, missing),
            copies=np.append(landmarks.copies, np.ones_like(missing)),
        )
    positions = np.flatnonzero(np.isin(landmarks.rows, rows)).astype(np.int32)
    return landmarks, Examples(positions, classes[landmarks.rows[positions]].astype(np.int32))


def steer(encoder: Encoder, encoded: Compressed, examples: Examples) -> tuple[Encoder, Compressed]:
    """The encoder and the points under the learned similarity, at the variance that they had."""
    size = padded_size(len(examples.classes))
    labelled = pad_rows(encoded.points[examples.positions], size)
    steering = np.array(learn_map(labelled, pad_rows(examples.classes, size, fill=-1)))
    if moved := np.linalg.norm(encoded.points @ steering):
        steering *= np.linalg.norm(encoded.points) / moved
    return encoder._replace(steering=steering), encoded._replace(points=encoded.points @ steering)


def cluster_by_examples(
    points: np.ndarray,
    neighbors: Neighbors,
    examples: Examples,
    n_clusters: int | None,
    resolution: float,
    seed: int,
) -> np.ndarray:
    """Labels: the examples' classes, then clusters that the examples say nothing about."""
    n_classes, size = examples.n_classes, padded_size(len(examples.classes))
    if n_clusters == n_classes == len(examples.classes):
        # One example a class says less about borders than clusters that agree with them all.
        clusters = cluster_by_diffusion(points, neighbors, n_clusters, resolution, seed)
        if (named := name_groups(clusters, examples)) is not None:
            return named
    expected = n_clusters or n_classes
    diffused = points_for(fit_diffusion(neighbors, expected, seed), expected)
    labelled = pad_rows(examples.positions, size), pad_rows(examples.classes, size, fill=-1)
    room = padded_size(n_classes, smallest=16)
    scores = class_scores(pad_rows(points, len(diffused)), diffused, *labelled, room)
    labels = np.asarray(scores)[: len(points), :n_classes].argmax(axis=1)
    if n_clusters != n_classes:
        clusters = cluster_by_diffusion(points, neighbors, n_clusters, resolution, seed)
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
