"""Choose the series that a model is fitted on, whatever their order."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import numpy as np

from jaxts.backend.sharing import shared
from jaxts.backend.streaming import join, run_blocks
from jaxts.series.canonical import Series
from jaxts.series.scaler import Scaler, fit_scaler, host_blocks, standardise

Result = TypeVar("Result")

N_LANDMARKS = 8000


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
    scaler = fit_scaler(series, scaling)
    rng = np.random.default_rng(seed)
    # Two projections: float32 has too few values for one to tell a million series apart.
    directions = rng.standard_normal((2, 1, scaler.n_channels, scaler.length), np.float32)

    def fingerprint(rows: slice) -> np.ndarray:
        values = standardise(scaler, series.take(rows))
        first, second = (np.asarray((values * each).sum(axis=(1, 2))) for each in directions)
        return first + 1j * second

    fingerprints = join(run_blocks(fingerprint, host_blocks(series, scaler), "Reading"))
    _, distinct, kinds, copies = np.unique(fingerprints, True, True, True)
    chosen = rng.permutation(len(distinct))[:most]
    return Landmarks(series, scaler, distinct[chosen], seed, copies[chosen], distinct[kinds])
