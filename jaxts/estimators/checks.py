"""Checks that SDCTS and NPEC share."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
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
    if _goes_by_id(examples, series):
        ids = np.arange(len(series)) if series.ids is None else series.ids
        examples = examples_by_id(examples, ids)[0]
    given = np.asarray(examples)
    if given.shape != (len(series),):
        raise ValueError(
            f"examples must hold one label for each of the {len(series)} series, with -1 for "
            f"unknown; got shape {given.shape}."
        )
    if given.dtype.kind not in "iuf" or not np.all((given >= -1) & (given == np.round(given))):
        raise ValueError(
            "examples must be whole numbers from 0 up, with -1 for unknown. "
            "For other labels, pass a dict from ids to labels."
        )
    names = np.unique(given[given >= 0])
    if n_clusters is not None and n_clusters < len(names):
        raise ValueError(
            f"examples name {len(names)} classes, more than n_clusters={n_clusters}. "
            "Raise n_clusters, or leave it out."
        )
    return np.where(given >= 0, np.searchsorted(names, given), -1) if len(names) else None


def examples_by_id(examples: Mapping | pd.Series, ids: np.ndarray) -> tuple[np.ndarray, pd.Index]:
    """A class number for each of the `ids`, or -1; and the classes' labels, in rising order.

    Ids are matched by their text, so that "2024-05-01" finds that day, and "7" the number.
    """
    pairs = list(examples.items())
    given = pd.Series([label for _, label in pairs], _as_text([id for id, _ in pairs]), object)
    given, known = given[given.notna() & (given != -1)], _as_text(ids)
    if len(strangers := given.index.difference(known)):
        raise ValueError(
            f"The examples have the id {strangers[0]!r}, but no series has. Use the series' own "
            f"ids, which look like {known[0]!r}."
        )
    labels = given.groupby(level=0)
    if (counts := labels.nunique()).max() > 1:
        raise ValueError(f"The id {counts.idxmax()!r} has two labels. Keep one.")
    return pd.factorize(labels.first().reindex(known), sort=True)


def _as_text(ids: Any) -> pd.Index:
    """A date is spelled alike whether or not other ids have a time of day."""
    texts = (str(id).removesuffix(" 00:00:00") for id in pd.Index(ids, tupleize_cols=False))
    return pd.Index(list(texts), dtype=object)


def _goes_by_id(examples: Any, series: Series) -> bool:
    """A pandas Series with a number for each series goes by position, unless it has their ids."""
    if not isinstance(examples, pd.Series):
        return isinstance(examples, Mapping)
    if len(examples) != len(series) or examples.dtype.kind not in "iuf" or examples.hasnans:
        return True
    return series.ids is not None and set(_as_text(examples.index)) == set(_as_text(series.ids))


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
