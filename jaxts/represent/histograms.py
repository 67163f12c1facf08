"""How much of a series' time goes to segments of each slope, length, rise and level.

These are the features of the SDCTS paper. Comparing their distributions instead of their values
at equal times forgives a shift or a warp, and keeping their signs tells a rise from a fall.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxts.backend.blocks import map_blocks
from jaxts.backend.precision import matmul
from jaxts.backend.tuning import block_rows
from jaxts.represent.feature_points import feature_points
from jaxts.represent.segments import segments

# In standard deviations. The finest sees texture, the coarsest only the outline.
TOLERANCES = (0.02, 0.1, 0.3)
N_BINS = 5
N_CELLS = 2 * N_BINS**2
N_WINDOWS = 4
# Knots closer than this differ by rounding, or not at all.
NARROWEST_BIN = 1e-3


def spaced_steps(length: int, most: int) -> np.ndarray:
    """All time steps and then -1, or `most` evenly spaced ones."""
    steps = np.linspace(0, length - 1, min(length, most)).round().astype(np.int32)
    return np.pad(steps, (0, most - len(steps)), constant_values=-1)


def histogram_steps(length: int, width: int) -> np.ndarray:
    """The steps at which segments are counted."""
    return spaced_steps(length, min(width, max(64, min(width // 3, 128), width // 8)))


def segment_features(
    values: Float[Array, "series width"], length: Int[Array, ""], steps: Int[Array, " step"]
) -> Float[Array, "series tolerance 4 step"]:
    """The slope, rise and length of the segment, and the level, at those steps."""
    copies = jnp.repeat(values, len(TOLERANCES), axis=0)
    tolerances = jnp.asarray(np.tile(TOLERANCES, len(values)), values.dtype)
    kept = feature_points(copies, tolerances, jnp.full(len(copies), length))
    lines = segments(copies, kept | (jnp.arange(values.shape[1]) >= length - 1)[None])
    # The last step belongs to the last segment, and not to the padding.
    leaving = jnp.clip(steps, 0, length - 2)
    slope, rise, span = (part[:, leaving] for part in (lines.slope, lines.rise, lines.length))
    features = jnp.stack([slope * length.astype(values.dtype), rise, span, copies[:, steps]], 1)
    return features.reshape(len(values), len(TOLERANCES), 4, len(steps))


def bin_knots(sample: Float[Array, "tolerance 4 draw"]) -> Float[Array, "tolerance 4 bin"]:
    """Quantiles of a sample of each feature, so that all bins are about equally full."""
    ranks = (np.arange(N_BINS) + 0.5) / N_BINS * sample.shape[-1]
    return jnp.sort(sample)[..., ranks.astype(np.int32)]


def soft_bins(
    feature: Float[Array, "series tolerance step"], knots: Float[Array, "tolerance bin"]
) -> Float[Array, "series tolerance bin step"]:
    """Share each value between the two knots around it."""
    slopes = 1 / jnp.maximum(jnp.diff(knots), NARROWEST_BIN)

    def past(starts: Array, slopes: Array) -> Array:
        offsets = feature[:, :, None] - starts[None, :, :, None]
        return jnp.clip(offsets * slopes[None, :, :, None], 0, 1)

    # Every value is past a knot at minus infinity, and none is past one at infinity.
    starts = jnp.pad(knots[:, :-1], ((0, 0), (1, 1)), constant_values=(-jnp.inf, jnp.inf))
    slopes = jnp.pad(slopes, ((0, 0), (1, 1)), constant_values=1)
    return past(starts[:, :-1], slopes[:, :-1]) - past(starts[:, 1:], slopes[:, 1:])


def window_weights(steps: np.ndarray) -> np.ndarray:
    """(step, window): the whole series, then overlapping triangles. Each column sums to 1."""
    places = (np.arange(len(steps)) + 0.5) / np.sum(steps >= 0) * (N_WINDOWS - 1)
    triangles = np.maximum(1 - np.abs(places[:, None] - np.arange(N_WINDOWS)), 0)
    weights = np.column_stack([np.ones(len(steps)), triangles]) * (steps >= 0)[:, None]
    return weights / np.maximum(weights.sum(axis=0), 1e-9)


def joint_histograms(
    features: Float[Array, "series tolerance 4 step"],
    knots: Float[Array, "tolerance 4 bin"],
    windows: Float[Array, "step window"],
) -> Float[Array, "series tolerance cell window"]:
    """Square roots of the time shares of (slope, length) and of (rise, level), in each window.

    Euclidean distance between square roots is Hellinger's, which lets rare segments count.
    """
    _, n_tolerances, _, n_steps = features.shape

    def shares(first: Array, second: Array) -> Array:
        cells = (first[:, :, :, None] * second[:, :, None]).reshape(-1, n_steps)
        return matmul(cells, windows).reshape(len(first), n_tolerances, N_BINS**2, -1)

    def count(block: Array) -> Array:
        # Without the barrier, XLA bins each value again for every cell.
        binned = [soft_bins(block[:, :, i], knots[:, i]) for i in range(4)]
        slope, rise, length, level = lax.optimization_barrier(binned)
        return jnp.concatenate([shares(slope, length), shares(rise, level)], axis=2)

    counts = map_blocks(count, features, block_rows(n_tolerances * N_CELLS * n_steps))
    return jnp.sqrt(jnp.maximum(counts, 0))
