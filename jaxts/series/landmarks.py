"""Choose the series that a model is fitted on, whatever their order, and load them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxts.backend.padding import extend_rows, padded_size
from jaxts.backend.precision import working_dtype
from jaxts.backend.programs import program
from jaxts.backend.streaming import block_size, join, row_blocks, run_blocks
from jaxts.series.alignment import aligned, choose_alignment
from jaxts.series.canonical import Series
from jaxts.series.scaler import (
    Block,
    Scaler,
    complete,
    fit_scaler,
    joined,
    load_block,
    rows_per_block,
    shrunk,
    z_normalise,
)

N_LANDMARKS = 8000
# Series that lend their steps to those with gaps, and those that they are chosen from.
N_DONORS, N_CANDIDATES = 128, 512


class Landmarks(NamedTuple):
    """Distinct series in random order: any leading part of them is a fair sample."""

    series: Series
    """All of the data set."""

    scaler: Scaler
    seed: int
    rows: np.ndarray
    originals: np.ndarray
    """For each series, the first row that is identical to it."""

    blocks: list[Block] = []  # noqa: RUF012
    """The landmarks on the device. The last block may be repeated, as padding."""

    weights: Any = None
    """On the device: how many series each landmark is identical to, and 0 for padding."""

    donors: Any = None
    """On the device, if series are aligned by time: see `standardise`."""

    @property
    def key(self) -> tuple:
        """What tells these landmarks from others of the same data set."""
        return self.scaler.alignment.align, self.scaler.scaling, self.seed, self.rows.tobytes()

    def including(self, rows: np.ndarray) -> "Landmarks":
        """With those `rows` among the landmarks, and all on the device."""
        missing = rows[~np.isin(rows, self.rows)]
        if self.blocks and not len(missing):
            return self
        rows, series = np.append(self.rows, missing), self.series
        dtype = working_dtype(series.take(slice(1)).padded())
        size = rows_per_block(self.scaler, max(len(rows), 2))

        def load(part: slice) -> Block:
            return jax.device_put(load_block(self.scaler, series.take(rows[part]), size, dtype))

        blocks = list(run_blocks(load, row_blocks(len(rows), size), "Reading"))
        blocks += blocks[-1:] * (-(-padded_size(len(rows)) // size) - len(blocks))
        copies = np.maximum(np.bincount(self.originals, minlength=len(series))[rows], 1)
        weights = jax.device_put(extend_rows(copies.astype(dtype), size * len(blocks)))
        donors = None
        if self.scaler.alignment.calendar is not None:
            donors = choose_donors(blocks[: -(-N_CANDIDATES // size)], weights)
        return self._replace(rows=rows, blocks=blocks, weights=weights, donors=donors)

    def extend[Result](self, results: Result, work: Callable[[np.ndarray], Result]) -> Result:
        """Results for every series: the landmarks' own, and `work(rows)` for the rest."""
        own = np.arange(len(self.series))
        sources = self.originals.copy()
        sources[self.rows] = self.rows
        waiting = sources == own
        waiting[self.rows] = False
        results = jax.tree.map(lambda leaf: leaf[: len(self.rows)], results)
        if len(rest := np.flatnonzero(waiting)):
            results = join([results, work(rest)])
        places = np.empty_like(own)
        places[np.concatenate([self.rows, rest])] = own[: len(self.rows) + len(rest)]
        return jax.tree.map(lambda leaf: leaf[places[sources]], results)


def choose_landmarks(
    series: Series, align: str, scaling: str, most: int | None, seed: int
) -> Landmarks:
    """At `most` that many of the distinct series.

    They are sorted by a fingerprint before they are shuffled, so the rows' order has no effect.
    """
    alignment, rng = choose_alignment(series, align), np.random.default_rng(seed)
    direction = rng.standard_normal((series.n_channels, alignment.length))

    def fingerprint(rows: slice) -> np.ndarray:
        values = aligned(alignment, series.take(rows))
        measure = _measure_on_device if isinstance(values, jax.Array) else _measure
        return np.column_stack(jax.device_get(measure(values, direction))).astype(float)

    size = block_size(len(series), 4 * direction.size, least=1)
    shape, detail, level = join(run_blocks(fingerprint, row_blocks(len(series), size), "Reading")).T
    # Float32 has too few values for one projection to tell a million series apart.
    keys = shape + 1e-6 * detail
    if scaling == "dataset" or (scaling == "auto" and series.n_channels > 1):
        keys = keys + 1j * level
    _, distinct, kinds = np.unique(keys, return_index=True, return_inverse=True)
    rows = distinct[rng.permutation(len(distinct))[:most]]
    scaler = fit_scaler(series, alignment, scaling, rows)
    return Landmarks(series, scaler, seed, rows, distinct[kinds]).including(rows[:0])


@program()
def choose_donors(blocks: list[Block], weights: Array) -> Float[Array, "donor channel width"]:
    """The standardised landmarks that have most steps, their own gaps filled from others."""
    values = joined(blocks).values[:N_CANDIDATES]
    known = ~jnp.isnan(values) & (weights[: len(values), None, None] > 0)
    chosen = jax.lax.top_k(known.sum(axis=(1, 2)) * 1.0, min(N_DONORS, len(values)))[1]
    others = z_normalise(jnp.nan_to_num(values), known)
    donors = others[chosen], known[chosen]
    if blocks[0].has_gaps:
        donors = jax.lax.fori_loop(
            0, 3, lambda _, own: complete(own[0], own[1], others, known), donors
        )
    return z_normalise(*donors)


def _measure(values: Any, direction: Any) -> tuple[Any, Any, Any]:
    """Two projections of each series' shape, and one of its level and size."""
    xp = values.__array_namespace__()
    shapes, level, size = shrunk(values)
    # Float32 drops the rounding errors by which copies in other units differ.
    shapes, direction = xp.fmax(shapes.astype("float32"), -2), direction.astype("float32")
    first, second = (xp.sum(shapes * each[None], axis=(1, 2)) for each in (direction, direction**2))
    return (
        first,
        second,
        xp.sum(xp.nan_to_num(level + np.pi * size) * direction[None, :, :1], (1, 2)),
    )


_measure_on_device = program()(_measure)
