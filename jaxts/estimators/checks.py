"""Checks that SDCTS and NPEC share."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from jaxts.backend.stages import Stages
from jaxts.series.alignment import ALIGNMENTS
from jaxts.series.canonical import Series
from jaxts.series.landmarks import N_LANDMARKS, Landmarks, choose_landmarks
from jaxts.series.scaler import SCALINGS
from jaxts.settings import check_choice, check_count, check_seed

PROFILE_DEFAULTS = {"align": "auto", "scaling": "auto", "n_landmarks": N_LANDMARKS}


def refuse_unused(estimator: Any, defaults: dict[str, Any], context: str, remedy: str) -> None:
    """Refuse a setting that has no effect in this `context`, unless it is at its default."""
    for name, default in defaults.items():
        if getattr(estimator, name) != default:
            raise ValueError(
                f"{name} has no meaning with {context}. Leave it as {default!r}, or {remedy}."
            )


def check_enough_series(n_clusters: int, series: Series) -> None:
    """Refuse more clusters than there are series."""
    if n_clusters > len(series):
        raise ValueError(
            f"n_clusters={n_clusters} is more than the series in X (n_samples={len(series)}). "
            f"The largest valid value is {len(series)}."
        )


def check_examples(examples: Any, series: Series, n_clusters: int | None) -> np.ndarray | None:
    """Each series' class, numbered from 0 in order, or -1. None if no class is given."""
    if examples is None:
        return None
    given = np.asarray(examples)
    if given.shape != (len(series),):
        raise ValueError(
            f"examples must hold one label for each of the {len(series)} series, with -1 for "
            f"unknown; got shape {given.shape}."
        )
    if given.dtype.kind not in "iuf" or not np.all((given >= -1) & (given == np.round(given))):
        raise ValueError(
            "examples must be whole numbers from 0 up, with -1 for unknown. "
            "pandas.factorize turns names and missing values into those."
        )
    names = np.unique(given[given >= 0])
    if n_clusters is not None and n_clusters < len(names):
        raise ValueError(
            f"examples name {len(names)} classes, more than n_clusters={n_clusters}. "
            "Raise n_clusters, or leave it out."
        )
    return np.where(given >= 0, np.searchsorted(names, given), -1) if len(names) else None


def warn_if_too_few(n_distinct: int, n_clusters: int) -> None:
    """Say why there will be fewer clusters than were asked for."""
    if n_distinct < n_clusters:
        message = f"X has {n_distinct} distinct series, fewer than n_clusters={n_clusters}."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)


def checked_landmarks(
    estimator: Any, series: Series, n_clusters: int | None, stages: Stages, align: str = ""
) -> Landmarks:
    """The landmarks that the estimator's settings ask for, unless `align` is given."""
    check_choice("align", estimator.align, ALIGNMENTS)
    check_choice("scaling", estimator.scaling, SCALINGS)
    most = estimator.n_landmarks
    if most is not None:
        most = check_count("n_landmarks", most, least=n_clusters or 1)
    settings = align or estimator.align, estimator.scaling, most, check_seed(estimator.random_state)
    landmarks = stages.once("landmarks", settings, lambda: choose_landmarks(series, *settings))
    warn_if_too_few(len(landmarks.rows), n_clusters or 1)
    return landmarks
