"""Look for plain groups among the landmarks, before any profile is taken."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxts.core.compression import Compressed, Compression, compress, fit_compression
from jaxts.core.plain_groups import PlainGroups, plain_groups, roughness
from jaxts.fitting.landmarks import Landmarks, join, rows_per_block, stream
from jaxts.fitting.padding import pad_rows, padded_size
from jaxts.fitting.profile import N_COMPONENTS, Encoder, random_start, value_rows


class Grouping(NamedTuple):
    """The landmarks' clusters, and the points at which they lie."""

    encoder: Encoder
    encoded: Compressed
    labels: np.ndarray


def find_plain_groups(landmarks: Landmarks, n_groups: int | None) -> Grouping | None:
    """The finest plain groups, or those that number `n_groups`, if there are any."""
    series, scaler, rows = landmarks.series, landmarks.scaler, landmarks.rows
    block = rows_per_block(scaler, len(rows))
    values, noises = join(stream(_measure, scaler, series, rows, block, "Reading"))
    size = padded_size(len(rows))
    start = random_start(np.random.default_rng(landmarks.seed), size, N_COMPONENTS, values.dtype)
    copies = pad_rows(landmarks.copies.astype(values.dtype), size)
    verdict, compression, encoded = _judge(pad_rows(values, size), copies, np.median(noises), start)
    counts = 1 + np.flatnonzero(np.asarray(verdict.plain))
    if not len(counts) or (n_groups is not None and n_groups not in counts):
        return None
    labels = np.asarray(verdict.labels)[(n_groups or counts[-1]) - 1, : len(rows)]
    encoded = jax.tree.map(lambda leaf: leaf[: len(rows)], jax.device_get(encoded))
    return Grouping(Encoder(scaler, None, jax.device_get(compression)), encoded, labels)


@jax.jit
def _measure(values: jax.Array) -> tuple[jax.Array, jax.Array]:
    rows = value_rows(values)
    return rows, roughness(rows.reshape(len(values), values.shape[2], -1).swapaxes(1, 2))


@jax.jit
def _judge(
    values: jax.Array, copies: jax.Array, noise: float, start: jax.Array
) -> tuple[PlainGroups, Compression, Compressed]:
    n_values = values.shape[1]
    weights = jnp.full(n_values, n_values**-0.5, values.dtype)
    compression = fit_compression(values, weights, copies > 0, start, N_COMPONENTS)
    verdict = plain_groups(compress(values, compression), copies, noise, n_values)
    denoising = compression._replace(axes=jnp.where(verdict.signal[None], compression.axes, 0))
    return verdict, denoising, compress(values, denoising)
