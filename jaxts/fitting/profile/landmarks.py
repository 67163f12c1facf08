"""Standardise series, and choose those that a model is fitted on, whatever their order."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import jax
import numpy as np

from jaxts.data.canonical import Series
from jaxts.fitting.blocks import block_size, join, row_blocks, run_blocks
from jaxts.fitting.padding import HostOrDevice, pad_rows, working_dtype
from jaxts.fitting.scaling import unit_range
from jaxts.fitting.sharing import shared

Result = TypeVar("Result")

N_LANDMARKS = 8000
SCALINGS = ("auto", "series", "dataset")
# Scratch values that the profile needs for each value of a series.
SCRATCH = 64


class Scaler(NamedTuple):
    """How series get one length and a variance near 1."""

    length: int
    n_channels: int
    mean: np.ndarray | None = None
    """Of each channel over the data set, or None to standardise each series on its own."""

    deviation: np.ndarray | None = None


class Landmarks(NamedTuple):
    """Distinct series in random order: any leading part of them is a fair sample."""

    series: Series
    """All of the data set."""

    scaler: Scaler
    rows: np.ndarray
    seed: int
    copies: np.ndarray
    """How many series each landmark is identical to, itself included."""

    originals: np.ndarray
    """For each series, the first row that is identical to it."""

    def extend(self, results: Result, work: Callable[[Series, np.ndarray], Result]) -> Result:
        """Results for every series: the landmarks' own, and `work(series, rows)` for the rest."""
        own = np.arange(len(self.series))
        sources = self.originals.copy()
        sources[self.rows] = self.rows
        rest = np.setdiff1d(own[sources == own], self.rows, assume_unique=True)
        if len(rest):
            results = join([results, work(self.series, rest)])
        places = np.empty_like(own)
        places[np.concatenate([self.rows, rest])] = own[: len(self.rows) + len(rest)]
        return jax.tree.map(lambda leaf: leaf[places[sources]], results)


@shared
def choose_landmarks(series: Series, scaling: str, most: int | None, seed: int) -> Landmarks:
    """At `most` that many of the distinct series.

    They are sorted by a fingerprint before they are shuffled, so the rows' order has no effect.
    """
    scaler = _fit_scaler(series, scaling)
    rng = np.random.default_rng(seed)
    # Two projections: float32 has too few values for one to tell a million series apart.
    directions = rng.standard_normal((2, 1, scaler.n_channels, scaler.length), np.float32)

    def fingerprint(rows: slice) -> np.ndarray:
        values = standardise(scaler, series.take(rows))
        first, second = (np.asarray((values * each).sum(axis=(1, 2))) for each in directions)
        return first + 1j * second

    fingerprints = join(run_blocks(fingerprint, _slices(series, scaler), "Reading"))
    _, distinct, kinds, copies = np.unique(fingerprints, True, True, True)
    chosen = rng.permutation(len(distinct))[:most]
    return Landmarks(series, scaler, distinct[chosen], seed, copies[chosen], distinct[kinds])


def standardise(scaler: Scaler, series: Series) -> HostOrDevice:
    """(series, channel, time) at the working precision. A constant series is zero."""
    values = series.resampled(scaler.length)
    if scaler.mean is not None and scaler.deviation is not None:
        return (
            ((values - scaler.mean) / scaler.deviation).astype(working_dtype(values)).swapaxes(1, 2)
        )
    values = unit_range(values).swapaxes(1, 2)
    values -= values.mean(axis=2, keepdims=True)
    deviations = (values * values).mean(axis=2, keepdims=True) ** 0.5
    return values / (deviations + (deviations == 0))


def rows_per_block(scaler: Scaler, n_rows: int) -> int:
    """A block's padded size."""
    n_values = scaler.length * scaler.n_channels
    return block_size(n_rows, SCRATCH * n_values, least=2 * fewest_rows(scaler))


def fewest_rows(scaler: Scaler) -> int:
    """A number of series that any block has room for, if the data set has as many."""
    fitting = max(2**18 // (scaler.length * scaler.n_channels), 1)
    return min(1 << (fitting.bit_length() - 1), 128)


def stream(
    work: Callable[[jax.Array], Result],
    scaler: Scaler,
    series: Series,
    rows: np.ndarray,
    description: str,
) -> Iterator[Result]:
    """`work` on each block of those `rows`, standardised and padded. Results come back unpadded.

    The blocks' size follows from the whole data set, so all its stages share their compilations.
    """
    size = rows_per_block(scaler, len(series))

    def run(block: slice) -> Result:
        values = standardise(scaler, series.take(rows[block]))
        result = jax.device_get(work(pad_rows(values, size)))
        return jax.tree.map(lambda leaf: leaf[: len(values)], result)

    return run_blocks(run, row_blocks(len(rows), size), description)


def _fit_scaler(series: Series, scaling: str) -> Scaler:
    scaler = Scaler(int(np.ceil(np.median(series.lengths))), series.n_channels)
    # Standardising each channel on its own would erase how the channels stand to one another.
    if scaling == "series" or (scaling == "auto" and series.n_channels == 1):
        return scaler

    def moments(rows: slice) -> np.ndarray:
        values = np.asarray(series.take(rows).resampled(scaler.length), np.float64)
        offsets = values - values[:, :1]
        return np.stack([values[:, 0] + offsets.mean(axis=1), offsets.std(axis=1)], axis=1)

    means, deviations = join(run_blocks(moments, _slices(series, scaler), "Scaling")).swapaxes(0, 1)
    offsets = means - means[:1]
    deviation = np.sqrt(offsets.var(axis=0) + np.mean(deviations**2, axis=0))
    return scaler._replace(
        mean=(means[0] + offsets.mean(axis=0))[None, None],
        deviation=np.where(deviation > 0, deviation, 1)[None, None],
    )


def _slices(series: Series, scaler: Scaler) -> list[slice]:
    size = block_size(len(series), scaler.length * scaler.n_channels, least=1)
    return row_blocks(len(series), size)
