"""The members of clusters on common steps, and each cluster's median curve and band."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxts.inspection import (
    channels_of,
    cluster_numbers,
    drawn_members,
    ignores_level,
    is_of_points,
)
from jaxts.series.alignment import Alignment, aligned, choose_alignment
from jaxts.series.canonical import Series
from jaxts.settings import check_number
from jaxts.summary.timeline import CYCLES, Timeline, cycle_timeline, timeline_of

# A cluster's curve comes from at most so many members, and from fewer if they are long.
MOST_MEMBERS, LEAST_MEMBERS, MOST_VALUES = 1000, 30, 2**20
BAND = 0.8
# Points with fewer features than this are no curves.
LEAST_STEPS = 8


class Curves(NamedTuple):
    """Labelled series, and how to bring any of them to common steps."""

    series: Series
    labels: np.ndarray
    alignment: Alignment
    timeline: Timeline
    channels: list[str]
    standardize: bool
    """Whether only the shape of a series counts."""

    are_points: bool
    """Whether the steps are features, in no order."""

    def values(self, rows: np.ndarray) -> np.ndarray:
        """(series, step, channel) in the user's units, with NaN where a series has no value."""
        return np.asarray(aligned(self.alignment, self.series.take(rows)), np.float64)

    def shown(self, rows: np.ndarray) -> np.ndarray:
        """The same, standardised if only shape counts."""
        return standardised(self.values(rows)) if self.standardize else self.values(rows)

    def recorded(self, rows: np.ndarray) -> np.ndarray:
        """Their values step by step, with nothing interpolated. Very long series are left out."""
        lengths = self.series.lengths[rows]
        kept = lengths <= 4 * np.median(lengths)
        values = np.asarray(self.series.take(rows[kept]).padded(), np.float64)
        return values[:, : lengths[kept].max()]

    def room(self, most: int) -> int:
        """How many series to take at a time: `most`, unless they are long."""
        size = self.alignment.length * len(self.channels)
        return min(most, max(MOST_VALUES // size, LEAST_MEMBERS))

    def samples(
        self, most: int = MOST_MEMBERS, n_largest: int | None = None
    ) -> dict[int, np.ndarray]:
        """Some rows of each cluster, or of the `n_largest`, in random order."""
        order = np.random.default_rng(0).permutation(len(self.labels))
        groups = pd.Series(order).groupby(self.labels[order]).indices
        largest = sorted(groups, key=lambda label: (-len(groups[label]), label))[:n_largest]
        return {int(label): order[groups[label][: self.room(most)]] for label in sorted(largest)}


def cluster_curves(
    model: Any, X: Any, labels: Any = None, *, standardize: bool | None = None, band: float = BAND
) -> pd.DataFrame:
    """A row for each cluster, channel and step: the members' `median`, `low` and `high`.

    `X` is the fitted data, or any other with `labels=model.predict(X)`. The middle share `band` of
    the members lies from `low` to `high`. `standardize` gives each series mean 0 and spread 1; by
    default it does if the model ignores level and amplitude. Up to 1,000 members of each count.
    """
    band = check_number("band", band, most=1)
    curves = curves_of(model, X, labels, standardize)
    times, channels = curves.timeline.names or curves.timeline.times, curves.channels
    samples = curves.samples()
    bands = np.stack([median_and_band(curves.shown(rows), band) for rows in samples.values()], 1)
    index = pd.MultiIndex.from_product(
        [cluster_numbers(model, list(samples)), channels, times],
        names=["cluster", "channel", "time"],
    )
    columns = bands.swapaxes(2, 3).reshape(3, -1).T
    return pd.DataFrame(columns, index, ["median", "low", "high"]).reset_index()


def curves_of(model: Any, X: Any, labels: Any = None, standardize: bool | None = None) -> Curves:
    """The series of `X` with the `labels` given, or else with those of the fit."""
    series, labels = drawn_members(model, X, labels)
    alignment, series = _line_up(series, getattr(model, "align", "auto"))
    timeline = _timeline(series, alignment)
    has_times = getattr(series, "times", None) is not None
    has_no_order = not has_times and (alignment.length < LEAST_STEPS or bool(timeline.names))
    are_points = is_of_points(model) and series.n_channels == 1 and has_no_order
    return Curves(
        series,
        labels,
        alignment,
        timeline._replace(unit="feature") if are_points else timeline,
        channels_of(series),
        ignores_level(model) if standardize is None else standardize,
        are_points,
    )


def median_and_band(values: np.ndarray, band: float = BAND) -> np.ndarray:
    """The median, and the two edges of the band, over the first axis. Gaps do not count."""
    ordered, counts = np.sort(values, axis=0), np.sum(~np.isnan(values), axis=0)
    # `np.nanquantile` loops over the steps in Python.
    ranks = np.multiply.outer([1 / 2, (1 - band) / 2, (1 + band) / 2], np.maximum(counts - 1, 0))
    below, above = (
        np.take_along_axis(ordered, side(ranks).astype(int), axis=0) for side in (np.floor, np.ceil)
    )
    return below + (above - below) * (ranks % 1)


def standardised(values: np.ndarray) -> np.ndarray:
    """Each series and channel with mean 0 and spread 1. A constant is zero."""
    with gaps_allowed():
        lifted = values - np.nanmin(values, axis=1, keepdims=True)
        top = np.nanmax(lifted, axis=1, keepdims=True)
        lifted /= np.where(top > 0, top, 1)  # Its squares cannot overflow.
        lifted -= np.nanmean(lifted, axis=1, keepdims=True)
        return lifted / np.where(top > 0, np.nanstd(lifted, axis=1, keepdims=True), 1)


@contextmanager
def gaps_allowed() -> Iterator[None]:
    """A statistic of nothing but gaps is NaN, without a warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def _line_up(series: Series, align: str) -> tuple[Alignment, Series]:
    """As SDCTS aligns series, but all of each is kept, and so are the times of equal steps."""
    sample = series.take(slice(None, None, -(-len(series) // (2 * MOST_MEMBERS))))
    alignment = choose_alignment(sample, align)
    if alignment.align == "keep":
        series, sample = (replace(each, times=None) for each in (series, sample))  # type: ignore[call-arg]
        return choose_alignment(sample, "time"), series
    return alignment, series


def _timeline(series: Series, alignment: Alignment) -> Timeline:
    options, names = (series.source.options, series.source.columns) if series.source else ({}, ())
    window, times, length = options.get("window"), alignment.calendar, alignment.length
    is_even = series.lengths.min() == series.lengths.max()
    if times is None and is_even:
        times = series.step_times(slice(1))
        if not np.array_equal(times, series.step_times(slice(-1, None))):
            times = np.arange(length)
    is_dated = times is not None and times.dtype.kind == "M"
    if window in CYCLES and options.get("step") in (None, window) and not is_dated:
        return cycle_timeline(window, length)
    if times is None:
        return Timeline(np.linspace(0, 100, length), "%")
    timeline = timeline_of(times, names)
    # The times of other windows count from their start, which need not be midnight.
    return timeline if window is None else timeline._replace(cycle="")
