"""Linear embeddings of series: NPE, and the PCA and PAA that its paper compares it with."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxts.backend.padding import extend_rows, padded_size, row_mask
from jaxts.backend.precision import matmul, working_dtype
from jaxts.backend.programs import program
from jaxts.backend.streaming import block_size, row_blocks
from jaxts.represent.encoder import Encoded
from jaxts.represent.npe import preserving_axes
from jaxts.represent.pca import components_needed, principal_axes
from jaxts.series.canonical import Series
from jaxts.series.coordinates import Frame, shifted
from jaxts.series.scaling import common_length

DEFAULT_COMPONENTS = 30


class Projection(NamedTuple):
    """`(series - mean) / scale @ axes`, with each series flattened to one row."""

    mean: np.ndarray
    """(time, channel), in float64: it is subtracted before values are narrowed."""

    scale: float
    axes: np.ndarray | None
    """(time * channel, component), or None to keep every value."""

    @property
    def frame(self) -> Frame:
        return Frame(self.mean.ravel(), self.scale)


class NpeSettings(NamedTuple):
    n_neighbors: int
    variance: float
    reg: float


def centre(series: Series) -> tuple[Projection, jax.Array]:
    """The projection that only centres and scales, and the padded rows that it gives."""
    values = series.resampled(common_length(series.lengths))
    # Offsets from one series are exact for constant steps, and small whatever the level.
    offsets = values - values[:1]
    mean = np.asarray(values[0], np.float64) + np.asarray(offsets.mean(axis=0))
    centring = Projection(mean, float(max(offsets.max(), -offsets.min())) or 1.0, None)
    return centring, centring.frame.place(values.reshape(len(values), -1), working_dtype(values))


def projected_blocks(projection: Projection, series: Series) -> list[tuple[slice, Callable]]:
    """For each block of the series, a function that embeds it, in units of `scale`."""
    frame, size = projection.frame, block_size(len(series), projection.mean.size)
    shift = frame.shift_for(series.take(slice(1)).padded())

    def run(part: slice) -> Encoded:
        values = series.take(part).resampled(len(projection.mean))
        rows = extend_rows(frame.for_device(values.reshape(len(values), -1)), size)
        return project(rows, shift, projection.axes)

    return [(part, partial(run, part)) for part in row_blocks(len(series), size)]


def pca_axes(points: jax.Array, n_points: int, variance: float = 1.0) -> np.ndarray:
    """The principal axes that hold that share of the variance of the first `n_points` rows."""
    axes, count = jax.device_get(_pca(points, row_mask(n_points, len(points)), variance))
    return axes[:, : max(count, 1)]


def npe_axes(points: jax.Array, n_points: int, settings: NpeSettings) -> np.ndarray:
    """All NPE axes of the first `n_points` centred rows, best first."""
    principal = pca_axes(points, n_points, settings.variance)
    count = principal.shape[1]
    padded = np.pad(principal, ((0, 0), (0, padded_size(count, smallest=16) - count)))
    n_neighbors = min(settings.n_neighbors, len(points) - 1)
    axes = _npe(points, padded, row_mask(n_points, len(points)), settings.reg, n_neighbors)
    return jax.device_get(axes)[:, :count]


def paa_axes(length: int, n_channels: int, n_pieces: int) -> np.ndarray:
    """Means over `n_pieces` equal stretches of each channel. A step may be shared by two."""
    edges = np.linspace(0, length, min(n_pieces, length) + 1)
    overlaps = np.diff(np.clip(edges - np.arange(length)[:, None], 0, 1))
    return np.kron(overlaps / overlaps.sum(axis=0), np.eye(n_channels))


@program()
def project(rows: jax.Array, shift: jax.Array | None, axes: jax.Array | None) -> Encoded:
    """The coordinates along `axes`. What they leave out does not count."""
    points = shifted(rows, shift)
    points = points if axes is None else matmul(points, axes.astype(points.dtype))
    return Encoded(points, jnp.zeros_like(points[:, 0]), jnp.ones_like(points[:, 0]))


@program()
def _pca(points: jax.Array, valid: jax.Array, variance: float) -> tuple[jax.Array, jax.Array]:
    principal = principal_axes(points, valid)
    return principal.axes, components_needed(principal.variances, variance)


@program(static=("n_neighbors",))
def _npe(
    points: jax.Array, principal: jax.Array, valid: jax.Array, reg: float, n_neighbors: int
) -> jax.Array:
    preserving = preserving_axes(matmul(points, principal), n_neighbors, reg, valid)
    return matmul(principal, preserving.axes)
