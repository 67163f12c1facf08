"""What sets each cluster apart: its own course, and how it compares with the other series."""

from typing import NamedTuple

import numpy as np

from jaxts.inspection import sample_by_cluster
from jaxts.summary.course import Course, course_of, mean_curve, run_around, smoothed
from jaxts.summary.curves import Curves, gaps_allowed, standardised
from jaxts.summary.tendency import Tendency, tendency_of_points, tendency_of_series

# The series that stand for all, and for one cluster.
SAMPLE, MOST_MEMBERS = 512, 200
# A measure sets a cluster apart if Cliff's delta is this large: 9 in 10 pairs are in one order.
LEAST_DELTA = 0.8
# A stretch of time does if the mean shapes differ there by this many deviations.
LEAST_DIFFERENCE = 0.5


class Contrast(NamedTuple):
    """A measure's median in a cluster and among the rest."""

    own: float
    rest: float
    delta: float
    """Cliff's delta: 1 if every member is above all the rest, -1 if below."""

    @property
    def stands_out(self) -> bool:
        return abs(self.delta) >= LEAST_DELTA


class Traits(NamedTuple):
    """Unless it says otherwise, a trait is that of the first of the `channels`."""

    channels: list[int]
    """Those that differ most from the rest, in that order. A point's features are its channels."""

    levels: list[Contrast]
    """For each of those channels."""

    courses: list[Course]
    """For the first two of them."""

    zeros: Contrast
    roughness: Contrast
    """About 1 for white noise, and near 0 for a smooth curve."""

    spread: Contrast
    stretch: tuple[int, int] | None
    """The steps over which the cluster's shape differs most."""


class _Measures(NamedTuple):
    """A row for each series, and a last axis for the channels."""

    shapes: np.ndarray
    levels: np.ndarray
    spreads: np.ndarray
    zeros: np.ndarray
    roughness: np.ndarray


def traits_of(curves: Curves, most: int | None = None) -> tuple[dict[int, Traits], Tendency]:
    """The traits of the `most` largest clusters by label, and whether they are by chance."""
    rows = sample_by_cluster(curves.labels, curves.room(SAMPLE), least=5)
    values = curves.values(rows)
    if curves.are_points:
        tendency = tendency_of_points(values[:, :, 0])
    else:
        tendency = tendency_of_series(curves.recorded(rows), level_counts=not curves.standardize)
    everyone = _measured(values, curves.are_points)
    traits = {}
    for label, members in curves.samples(MOST_MEMBERS, most).items():
        own = _measured(curves.values(members), curves.are_points)
        others = curves.labels[rows] != label
        rest = _Measures(*(each[others] for each in everyone)) if others.any() else own
        traits[label] = _compared(own, rest, level_counts=not curves.standardize)
    return traits, tendency


def _measured(values: np.ndarray, are_points: bool) -> _Measures:
    values = values.swapaxes(1, 2) if are_points else values
    shapes = standardised(values)
    with gaps_allowed():
        return _Measures(
            shapes,
            np.nanmean(values, axis=1),
            np.nanstd(values, axis=1),
            np.sum(values == 0, axis=1) / np.sum(~np.isnan(values), axis=1),
            np.sqrt(np.nanmean(np.diff(shapes, axis=1) ** 2, axis=1) / 2),
        )


def _compared(own: _Measures, rest: _Measures, level_counts: bool) -> Traits:
    every = range(own.shapes.shape[2])
    levels = [_contrast(own.levels[:, at], rest.levels[:, at]) for at in every]
    differences = np.array(
        [mean_curve(own.shapes[:, :, at]) - mean_curve(rest.shapes[:, :, at]) for at in every]
    )
    scores = np.mean(differences**2, axis=1)
    scores += level_counts * np.square([level.delta for level in levels])
    order = np.argsort(-scores, kind="stable")
    first, *others = order[scores[order] >= scores.max() / 2].tolist()
    return Traits(
        [first, *others],
        [levels[at] for at in (first, *others)],
        [course_of(own.shapes[:, :, at]) for at in (first, *others[:1])],
        _contrast(own.zeros[:, first], rest.zeros[:, first]),
        _contrast(own.roughness[:, first], rest.roughness[:, first]),
        _contrast(own.spreads[:, first], rest.spreads[:, first]),
        _stretch(differences[first]),
    )


def _contrast(own: np.ndarray, rest: np.ndarray) -> Contrast:
    own, rest = own[~np.isnan(own)], np.sort(rest[~np.isnan(rest)])
    if not len(own) or not len(rest):
        return Contrast(np.nan, np.nan, 0)
    ranks = rest.searchsorted(own, "left") + rest.searchsorted(own, "right")
    return Contrast(float(np.median(own)), float(np.median(rest)), ranks.mean() / len(rest) - 1)


def _stretch(difference: np.ndarray) -> tuple[int, int] | None:
    difference = smoothed(difference, len(difference) // 40)
    step = int(np.abs(difference).argmax())
    if abs(difference[step]) < LEAST_DIFFERENCE:
        return None
    return run_around(step, difference / difference[step] > 1 / 2)
