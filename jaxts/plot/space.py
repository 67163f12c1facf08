"""Plots of how the series lie to each other, as the model sees them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import KernelCenterer

from jaxts.estimators.centroids import CentroidClusterer
from jaxts.estimators.metric_base import MetricClusterer
from jaxts.inspection import cluster_numbers, coordinates, is_aligned, members, sample_by_cluster
from jaxts.plot.style import (
    colour,
    literal,
    one_axes,
    shown,
    spelled,
    tag,
)
from jaxts.series.canonical import Series
from jaxts.settings import check_choice, check_count

# More clusters than this seldom lie apart along two principal axes.
MOST_CLUSTERS_FOR_PCA = 10
MOST_TAGS = 100


def similarity(
    model: Any, X: Any, labels: Any = None, *, max_rows: int = 1000, ax: Axes | None = None
) -> Axes:
    """The matrix of distances between series, ordered by cluster. Dark is alike.

    `X` is the fitted data, or any other with `labels=model.predict(X)`. Beyond `max_rows`, each
    cluster is sampled in proportion to its size.
    """
    series, labels = members(model, X, labels)
    rows = sample_by_cluster(labels, check_count("max_rows", max_rows, least=2))
    matrix = _distances(model, series, rows)
    between = matrix[~np.eye(len(rows), dtype=bool)] if len(rows) > 1 else matrix

    ax = one_axes(ax, (6.4, 5.4))
    low, high = np.percentile(between, [0.5, 99])
    image = ax.imshow(matrix, cmap="magma", vmin=low, vmax=high)
    measure = "sim (eq. 12)" if is_aligned(model) else "distance"
    ax.figure.colorbar(image, ax=ax, label=f"{measure}; dark is alike", shrink=0.8, extend="both")
    clusters, starts, sizes = np.unique(labels[rows], return_index=True, return_counts=True)
    for start, size in zip(starts - 0.5, sizes.tolist(), strict=True):
        if size > len(rows) / 200:
            ax.add_patch(Rectangle((start, start), size, size, fill=False, ec="cyan", lw=0.7))
    middles = starts + (sizes - 1) / 2
    roomy = _spaced(middles, len(rows) / 22)
    names = [str(number) for number in cluster_numbers(model, clusters)[roomy]]
    ax.set_xticks(middles[roomy], names, size=8)
    ax.set_yticks(middles[roomy], names, size=8)
    ax.set(xlabel="cluster", ylabel="cluster")
    ax.set_title(shown(len(rows), len(series), _unit(model)), loc="left", size=10)
    return ax


def embedding(
    model: Any,
    X: Any,
    labels: Any = None,
    *,
    method: str = "auto",
    max_rows: int = 2000,
    ax: Axes | None = None,
) -> Axes:
    """The series as points in a plane, coloured by cluster.

    `method` is "pca", which keeps distances as far as a plane can, or "tsne", which keeps only
    neighbours and takes some seconds. "auto" is t-SNE for more than 10 clusters. Points with two
    features are drawn as they are. A transformer has no clusters, so it takes any `labels`.
    """
    check_choice("method", method, ("auto", "pca", "tsne"))
    series, labels = members(model, X, labels)
    rows = sample_by_cluster(labels, check_count("max_rows", max_rows, least=2), least=5)
    rows = np.random.default_rng(0).permutation(rows)  # So that no cluster covers the others.
    labels, points = labels[rows], _points(model, series, rows)
    clusters = np.unique(labels)
    crowded = len(clusters) > MOST_CLUSTERS_FOR_PCA
    if method == "auto" and isinstance(model, CentroidClusterer) and points.shape[1] == 2:
        plane, names = points, getattr(model, "feature_names_in_", ["feature 0", "feature 1"])
    elif len(rows) > 5 and (method == "tsne" or (method == "auto" and crowded)):
        plane, names = _tsne(points), ["t-SNE 1 (only nearness means anything)", "t-SNE 2"]
    else:
        plane, names = _pca(points)

    ax = one_axes(ax, (6.4, 5.4))
    colours = [colour(number) for number in cluster_numbers(model, labels)]
    area = np.clip(8000 / len(rows), 5, 40)
    ax.scatter(plane[:, 0], plane[:, 1], area, c=colours, alpha=0.7, linewidths=0)
    for cluster in clusters[np.argsort(-np.bincount(labels)[clusters])][:MOST_TAGS]:
        own = plane[labels == cluster]
        middle = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
        if len(clusters) > 1:
            tag(ax, middle[0], middle[1], cluster_numbers(model, cluster), crowded, beside=True)
    ax.locator_params(nbins=5)
    ax.set_xlabel(spelled(names[0], 60), **literal())
    ax.set_ylabel(spelled(names[1], 60), **literal())
    ax.set_title(shown(len(rows), len(series), _unit(model)), loc="left", size=10)
    return ax


def _distances(model: Any, series: Series, rows: np.ndarray) -> np.ndarray:
    if isinstance(model, MetricClusterer):
        return model._distances_among(series, rows)
    points = _points(model, series, rows)
    return points if is_aligned(model) else euclidean_distances(points - points.mean(axis=0))


def _points(model: Any, series: Series, rows: np.ndarray) -> np.ndarray:
    if not isinstance(model, MetricClusterer):
        return coordinates(model, series.take(rows)).astype(np.float64)
    # Classical scaling: the points whose distances come closest to the metric's.
    squares = np.square(_distances(model, series, rows), dtype=float)
    variances, axes = np.linalg.eigh(KernelCenterer().fit_transform(-squares / 2))
    return axes * np.sqrt(np.maximum(variances, 0))


def _pca(points: np.ndarray) -> tuple[np.ndarray, list[str]]:
    plane, shares = np.zeros((len(points), 2)), np.zeros(2)
    if np.ptp(points, axis=0).any():
        count = min(2, *points.shape)
        pca = PCA(count, random_state=0)
        plane[:, :count] = pca.fit_transform(points - points.mean(axis=0))
        shares[:count] = pca.explained_variance_ratio_
    return plane, [f"principal axis {at + 1} ({shares[at]:.0%} of the variance)" for at in (0, 1)]


def _tsne(points: np.ndarray) -> np.ndarray:
    perplexity = min(30, (len(points) - 1) / 3)
    start = "pca" if points.shape[1] > 1 else "random"
    tsne = TSNE(perplexity=perplexity, max_iter=500, init=start, random_state=0)
    return tsne.fit_transform(points - points.mean(axis=0))


def _spaced(positions: np.ndarray, gap: float) -> list[int]:
    """Which of the rising `positions` to label, so that labels stay `gap` apart."""
    chosen = [0]
    for at, position in enumerate(positions):
        if position - positions[chosen[-1]] >= gap:
            chosen.append(at)
    return chosen


def _unit(model: Any) -> str:
    return "points" if isinstance(model, CentroidClusterer) else "series"
