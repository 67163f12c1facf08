"""Recognise series that are just noisy copies of a few shapes, before any profile is taken.

A neighbour graph has no sense of scale: it cannot see a group of two, and it finds structure in a
large group's noise. Distances between values settle such cases, and show when they do not.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

from jaxts.backend.programs import program
from jaxts.backend.sharing import shared
from jaxts.cluster.membership import cluster_means, cluster_variances
from jaxts.represent.compression import Compressed, Compression
from jaxts.represent.encoder import N_COMPONENTS, Encoder, compress_sample, value_rows
from jaxts.represent.noise import noise_edge, roughness
from jaxts.represent.separation import separate_groups
from jaxts.series.landmarks import Landmarks
from jaxts.series.scaler import stream

# Variances of a standardised value. Roughness above the first may be the shape's own; with noise
# above the second there is no shape to speak of; the third is rounding error.
LIGHT_NOISE = 0.25
HEAVY_NOISE = 0.8
ROUNDING = 1e-8
# Noise aside, the variance within plain groups is at most this share of that between them, and
# in the widest group at most this share of the squared distance between the closest two.
MOST_WITHIN = 0.15
MOST_WIDTH = 0.15
# Shapes nearer than this, squared, are one if a shift by this share of their length explains it.
NEAR_SHAPES = 0.5
SLIGHT_SHIFT = 0.03


class Grouping(NamedTuple):
    """The landmarks' groups, and the points at which they lie."""

    encoder: Encoder
    encoded: Compressed
    labels: np.ndarray


def find_plain_groups(landmarks: Landmarks, n_groups: int | None) -> Grouping | None:
    """The finest plain groups, or those that number `n_groups`, if there are any."""
    groupings = _plain_groupings(landmarks)
    return next((each for each in groupings if n_groups in (None, each.labels.max() + 1)), None)


@shared
def _plain_groupings(landmarks: Landmarks) -> list[Grouping]:
    series, scaler, rows, seed, copies, _ = landmarks
    values, noises = stream(_measure, scaler, series, rows, "Reading")
    # Squared distances become means over the values, and so compare with the noise.
    weights = np.full(values.shape[1], values.shape[1] ** -0.5, values.dtype)
    compression, encoded = compress_sample(values, weights, N_COMPONENTS, seed)
    edge, light = noise_edge(*values.shape), np.minimum(noises, LIGHT_NOISE)
    compression, encoded = _denoise(compression, encoded, 1.5 * edge * light.mean() + ROUNDING)
    noises = np.where(copies > 1, light, noises)
    apart = separate_groups(encoded, copies, noises)
    levels = list(_plain_coarsenings(encoded, apart, copies, noises, values.shape[1]))
    if levels:
        shapes = cluster_means(values, levels[0])
        matched = _match_shifted(shapes.reshape(len(shapes), scaler.n_channels, -1))
        levels.insert(0, matched[levels[0]])
    if _is_one_shape(encoded, noises, values.shape[1]):
        levels.append(np.zeros(len(rows), np.intp))
    return [Grouping(Encoder(scaler, None, compression), encoded, labels) for labels in levels]


@program()
def _measure(values: jax.Array) -> tuple[jax.Array, jax.Array]:
    rows = value_rows(values)
    return rows, roughness(rows.reshape(len(values), values.shape[1], -1))


def _denoise(
    compression: Compression, encoded: Compressed, least_variance: float
) -> tuple[Compression, Compressed]:
    """The components that rise above the noise, and as many again for what is faint."""
    points = encoded.points
    variances = np.sum(points**2, axis=0) / max(len(points) - 1, 1)
    kept = np.arange(points.shape[1]) <= 2 * np.count_nonzero(variances > least_variance)
    residuals = encoded.residuals + np.sum(points**2, axis=1, where=~kept)
    return compression._replace(axes=compression.axes * kept), Compressed(points * kept, residuals)


def _plain_coarsenings(
    encoded: Compressed, labels: np.ndarray, copies: np.ndarray, noises: np.ndarray, n_values: int
) -> Iterator[np.ndarray]:
    """Join the closest two groups again and again, and give the labels whenever they are plain."""
    while labels.max() > 0:
        sizes, centres = np.bincount(labels), cluster_means(encoded.points, labels)
        noise = _most_noise(np.bincount(labels, noises) / sizes, (sizes - 1) * n_values)
        widths = np.maximum(cluster_variances(encoded, labels, centres) - noise, 0)
        if sizes @ widths > MOST_WITHIN * sizes @ np.sum(centres**2, axis=1):
            return
        distances = squareform(pdist(centres, "sqeuclidean"))
        np.fill_diagonal(distances, np.inf)
        few_alone = 3 * np.count_nonzero(np.bincount(labels, copies) == 1) <= len(sizes)
        room = MOST_WIDTH * distances.min()
        # Any scatter of points has small clumps by chance, so small groups must be tighter.
        tight = widths.max() <= room and widths.mean() <= room * np.median(sizes) / 40
        if few_alone and tight:
            yield labels
        first, second = divmod(distances.argmin(), len(sizes))
        labels = np.where(labels == second, first, labels - (labels > second))


def _match_shifted(shapes: np.ndarray) -> np.ndarray:
    """A label for each (channel, time) shape, shared with those that are it slightly shifted."""
    span = 2 * max(round(SLIGHT_SHIFT * shapes.shape[2]), 1) + 1
    low, high = (
        minimum_filter1d(shapes, span, mode="wrap"),
        maximum_filter1d(shapes, span, mode="wrap"),
    )
    outside = np.array([np.mean((shape - shape.clip(low, high)) ** 2, (1, 2)) for shape in shapes])
    distances = squareform(pdist(shapes.reshape(len(shapes), -1), "sqeuclidean")) / shapes[0].size
    explained = np.maximum(outside, outside.T) <= distances / 10
    return connected_components(explained & (distances < NEAR_SHAPES))[1].astype(np.intp)


def _is_one_shape(encoded: Compressed, noises: np.ndarray, n_values: int) -> bool:
    """Whether the series differ by white noise alone."""
    squares = np.sum(encoded.points**2, axis=0)
    freedom = max(len(noises) - 1, 1)
    total = (squares.sum() + encoded.residuals.sum()) / freedom
    white = squares[0] / freedom <= 1.5 * noise_edge(len(noises), n_values) * total
    noise = min(_most_noise(noises.mean(), freedom * n_values), HEAVY_NOISE)
    return bool(total <= ROUNDING or (white and total <= noise))


def _most_noise(roughness: Any, n_values: Any) -> Any:
    """The most noise that there may be, where that many values show this roughness."""
    return roughness * (1.1 + 4 / np.sqrt(np.maximum(n_values, 1)))
