"""The sweep itself: ordinary fits, in an order that lets them share stages."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from jaxts.backend.devices import Devices, on_devices
from jaxts.backend.progress import progress
from jaxts.backend.stages import Stages
from jaxts.backend.streaming import run_blocks
from jaxts.estimators.dkca import DKCA
from jaxts.estimators.kmeans import KMeans
from jaxts.estimators.state import Estimator
from jaxts.series.dataset import Dataset
from jaxts.series.points import as_points
from jaxts.series.slices import as_slices
from jaxts.settings import check_seed
from jaxts.sweeps.ledger import Ledger
from jaxts.sweeps.scoring import judge_for
from jaxts.tracking.features import last_points

Setting = dict[str, Any]
Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]

MOST_SETTINGS = 1_000_000
# Parameters that only a fit's last stage reads.
LATE = {"n_clusters", "resolution", "threshold", "n_members", "n_components", "n_init", "tol"}
# Fits that take less than this run on several threads, where Ctrl-C has to wait for them.
QUICK_SECONDS = 0.5


class Sweep(pd.DataFrame):
    """A DataFrame with a row for each setting, that also holds the best fitted model."""

    _metadata: ClassVar[list[str]] = ["best_estimator_", "best_params_"]


def sweep(
    estimator: Any,
    X: Any,
    grid: Grid,
    y: Any = None,
    *,
    out: str | os.PathLike | None = None,
    devices: Devices = None,
    **fit_params: Any,
) -> Sweep:
    """Fit a clusterer with every setting of `grid`. Stages that settings share run once.

    Parameters
    ----------
    estimator : SDCTS, NPEC, KMeans or DKCA
        It gives the parameters that `grid` leaves alone, and is not changed.
    X
        What its `fit` takes, along with `fit_params`.
    grid : dict from parameter names to their values, or a list of such dicts
    y : a label for each row, or None for a `Dataset`'s own
        Used only for the `ari` column.
    out : path or None
        A CSV file for the finished rows. Rows that it already holds are not fitted again.
    devices
        If given, the estimator's `devices`.

    Returns
    -------
    A DataFrame of the parameters, `n_clusters_found`, `silhouette`, `inertia` (KMeans and DKCA),
    `ari` (with labels) and `seconds`. Its `best_estimator_` is the fitted model with the highest
    silhouette, and `best_params_` is that setting.

    Examples
    --------
    >>> table = sweep(KMeans(), [[0], [1], [8], [9], [20], [21]], {"n_clusters": [2, 3, 4]})
    >>> table.best_params_
    {'n_clusters': 3}
    """
    base = _base(estimator, devices)
    settings = _settings(base, grid)
    if y is None and isinstance(X, Dataset) and not X.labels_guessed:
        y = X.labels
    classes = None if y is None else pd.factorize(np.ravel(y))[0]
    X = list(X) if isinstance(X, Iterator) else X
    data, rows = _converted(base, X, fit_params)
    data_hash = "" if out is None else _hash(data, classes, fit_params)
    ledger = Ledger(None if out is None else Path(out), data_hash)
    fixed = base.get_params() | {"devices": None}
    keys = [_hash(type(base).__name__, fixed | setting) for setting in settings]
    waiting = {
        key: setting for key, setting in zip(keys, settings, strict=True) if key not in ledger
    }
    judge = judge_for(base, rows, classes) if waiting else None

    stages = Stages(list(waiting.values()))

    def fit(setting: Setting, data: Any) -> Any:
        model = clone(base).set_params(**setting)
        if isinstance(model, Estimator) and hasattr(model, "_fit"):
            return model._fit(data, stages, **fit_params)
        return model.fit(data, **fit_params)

    def score(key: str) -> dict[str, float]:
        assert judge is not None
        start = time.perf_counter()
        model = fit(waiting[key], data)
        seconds = time.perf_counter() - start
        inertia = {"inertia": model.inertia_} if hasattr(model, "inertia_") else {}
        return {**judge.scores(model.labels_), **inertia, "seconds": seconds}

    order = _sharing_order(waiting)
    with on_devices(base.get_params().get("devices")):
        try:
            with progress("Sweeping", len(order), "settings") as bar:
                for key, scores in zip(order, _quick_ones_together(score, order), strict=True):
                    ledger.record(key, waiting[key], scores)
                    bar.update()
        finally:
            ledger.save()
        table = _table(settings, [ledger.scores(key) for key in keys])
        table.best_params_ = settings[table["silhouette"].fillna(-np.inf).argmax()]
        # KMeans takes ids and column names from X itself.
        table.best_estimator_ = fit(table.best_params_, X if isinstance(base, KMeans) else data)
    return table


def _base(estimator: Any, devices: Devices) -> Any:
    if isinstance(estimator, type) or not hasattr(estimator, "fit_predict"):
        raise TypeError(f"estimator must be a clusterer, such as jaxts.SDCTS(); got {estimator!r}.")
    base = clone(estimator)
    if "random_state" in base.get_params():
        # One seed for all settings, so that the best one can be fitted again.
        base.set_params(random_state=check_seed(base.random_state))
    return base if devices is None else base.set_params(devices=devices)


def _settings(base: Any, grid: Grid) -> list[Setting]:
    parts = [grid] if isinstance(grid, Mapping) else grid
    if (
        not isinstance(parts, Sequence)
        or not parts
        or not all(isinstance(p, Mapping) for p in parts)
    ):
        raise ValueError(f"grid must be a dict such as {{'n_clusters': [2, 3]}}; got {grid!r}.")
    names = sorted(set(base.get_params()) - {"channel_axis", "devices"})
    for name in {name for part in parts for name in part}.difference(names):
        raise ValueError(f"grid has {name!r}, which is none of {', '.join(names)}.")
    combinations = ParameterGrid([dict(part) for part in parts])
    if len(combinations) > MOST_SETTINGS:
        raise ValueError(f"grid has {len(combinations):,} settings; use {MOST_SETTINGS:,} at most.")
    return [
        {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in s.items()
        }
        for s in combinations
    ]


def _converted(base: Any, X: Any, fit_params: dict[str, Any]) -> tuple[Any, Any]:
    """What to fit on, checked only once, and the rows that `labels_` will belong to."""
    if isinstance(base, DKCA):
        slices = list(as_slices(X, *map(fit_params.get, ["time_axis", "time", "id", "value"])))
        if not slices:
            raise ValueError("X holds no slices. Give at least one.")
        return X, last_points(slices, base.scaling)
    if isinstance(base, KMeans):
        X = as_points(X)
    elif hasattr(base, "channel_axis"):
        X = base._training_series(X)
    return X, X


def _hash(*things: Any) -> str:
    # The prefix keeps spreadsheets from reading a hash as a number.
    return "h" + joblib.hash(things, coerce_mmap=True)[:16]


def _sharing_order(settings: dict[str, Setting]) -> list[str]:
    """The keys, with settings that differ only in late parameters next to each other."""
    groups: dict[str, list[str]] = {}
    for key, setting in settings.items():
        early = repr({name: value for name, value in setting.items() if name not in LATE})
        groups.setdefault(early, []).append(key)
    return [key for group in groups.values() for key in group]


def _quick_ones_together(
    score: Callable[[str], dict[str, float]], keys: list[str]
) -> Iterator[dict[str, float]]:
    for done, key in enumerate(keys, start=1):
        yield (scores := score(key))
        if scores["seconds"] < QUICK_SECONDS:
            yield from run_blocks(score, keys[done:])
            return


def _table(settings: list[Setting], scores: list[dict[str, float]]) -> Sweep:
    # As objects, None and whole numbers survive in one column.
    parameters = pd.DataFrame(settings, dtype=object).apply(
        lambda column: column if any(value is None for value in column) else column.infer_objects()
    )
    return Sweep(pd.concat([parameters, pd.DataFrame(scores)], axis=1))
