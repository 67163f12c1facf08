"""Silhouettes (Rousseeuw, 1987), from one block of distances at a time."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxts.backend.blocks import fold_blocks
from jaxts.backend.padding import pad_rows, padded_size
from jaxts.backend.precision import matmul, squared_distances
from jaxts.backend.programs import program
from jaxts.backend.streaming import row_blocks, run_blocks
from jaxts.backend.tuning import block_rows
from jaxts.represent.projection import centre
from jaxts.series.canonical import Series


def mean_silhouette(series: Series, labels: np.ndarray) -> float:
    """The mean silhouette under Euclidean distance, for dense `labels`."""
    _, points = centre(series)
    sizes = np.bincount(labels)
    clusters = np.arange(padded_size(len(sizes), smallest=8))
    padded_labels = pad_rows(labels, len(points), fill=-1)
    size = min(len(points), max(block_rows(len(points)), 512))

    def total(rows: slice) -> float:
        queries = pad_rows(np.arange(rows.start, rows.stop), size)
        sums = np.asarray(distance_sums(points, padded_labels, clusters, queries))
        return silhouettes(sums[: rows.stop - rows.start, : len(sizes)], labels[rows], sizes).sum()

    return float(sum(run_blocks(total, row_blocks(len(series), size), "Scoring"))) / len(series)


def silhouettes(sums: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each point's silhouette, from its summed distances to the members of each cluster."""
    own = np.arange(len(labels)), labels
    means = sums / sizes.astype(sums.dtype)
    means[own] = np.inf
    between = means.min(axis=1)
    # A point alone in its cluster, or at no distance from any other, scores zero.
    with np.errstate(invalid="ignore"):
        within = sums[own] / (sizes[labels] - 1)
        return np.nan_to_num((between - within) / np.maximum(within, between))


@program()
def distance_sums(
    points: Float[Array, "point feature"],
    labels: Int[Array, " point"],
    clusters: Int[Array, " cluster"],
    queries: Int[Array, " query"],
) -> Float[Array, "query cluster"]:
    """The summed distances from the centred `points` at `queries` to each cluster's members."""
    chosen = points[queries]

    def add_block(sums: Array, block: tuple[Array, Array], start: Array, fresh: Array) -> Array:
        others, their_labels = block
        itself = queries[:, None] == start + jnp.arange(len(others))[None]
        distances = jnp.where(itself, 0, jnp.sqrt(squared_distances(chosen, others)))
        membership = fresh[:, None] & (their_labels[:, None] == clusters[None])
        return sums + matmul(distances, membership.astype(points.dtype))

    zeros = jnp.zeros((len(queries), len(clusters)), points.dtype)
    return fold_blocks(add_block, zeros, (points, labels), block_rows(len(queries)))
