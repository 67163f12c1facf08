"""The sweep itself: ordinary fits, in an order that lets them share stages."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from jaxts.backend.devices import Devices, of_every_host, on_devices
from jaxts.backend.progress import progress
from jaxts.backend.stages import Stages
from jaxts.estimators.kmeans import KMeans
from jaxts.estimators.sdcts import SDCTS
from jaxts.series.dataset import Dataset
from jaxts.settings import check_count
from jaxts.sweeps.ledger import Ledger
from jaxts.sweeps.problem import Problem, Setting, quick_ones_together, repeatable_clone
from jaxts.sweeps.resampling import stabilities
from jaxts.sweeps.scoring import SAMPLE, judge_for

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]

MOST_SETTINGS = 1_000_000
# Parameters that only a fit's last stage reads.
LATE = {"n_clusters", "resolution", "threshold", "n_members", "n_components", "n_init", "tol"}
# With these, SDCTS finds the number of clusters by itself.
COUNTING = {"n_clusters": None, "resolution": 1.0}
CHANCE = 0.01
FINALISTS = 5
# Resamples grow with the number of clusters, so that each has about this many rows.
ROWS_PER_CLUSTER = 8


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
    finalists: int | None = FINALISTS,
    devices: Devices = None,
    **fit_params: Any,
) -> Sweep:
    """Fit a clusterer with every setting of `grid`. Stages that settings share run once.

    Parameters
    ----------
    estimator : a clusterer
        It gives the parameters that `grid` leaves alone, and is not changed.
    X
        What its `fit` takes, along with `fit_params`.
    grid : dict from parameter names to their values, or a list of such dicts
    y : a label for each row, or None for a `Dataset`'s own
        Used only for the `ari` column.
    out : path or None
        A CSV file for the finished rows. Rows that it already holds are not fitted again.
    finalists : int or None
        How many of the leading settings are resampled for their `stability`. None takes all,
        and 1 resamples nothing.
    devices
        If given, the estimator's `devices`.

    Returns
    -------
    A DataFrame of the parameters, `n_clusters_found`, `silhouette`, `agreement` (SDCTS, if told a
    number of clusters), `stability`, `inertia` (k-means), `ari` (with labels) and `seconds`. Its
    `best_estimator_` is the fitted model with the highest product of silhouette, agreement and
    stability, and `best_params_` is that setting.

    Examples
    --------
    >>> table = sweep(KMeans(), [[0], [1], [8], [9], [20], [21]], {"n_clusters": [2, 3, 4]})
    >>> table.best_params_
    {'n_clusters': 3}
    """
    base = repeatable_clone(estimator, devices)
    settings = _settings(base, grid)
    finalists = MOST_SETTINGS if finalists is None else check_count("finalists", finalists)
    if y is None and isinstance(X, Dataset) and not X.labels_guessed:
        y = X.labels
    classes = None if y is None else pd.factorize(np.ravel(y))[0]
    problem = Problem.of(base, X, fit_params)
    data_hash = "" if out is None else _hash(problem.data, classes, fit_params)
    ledger = Ledger(None if out is None else Path(out), data_hash)
    fixed = base.get_params() | {"devices": None}
    keys = [_hash(type(base).__name__, fixed | setting) for setting in settings]
    by_key = dict(zip(keys, settings, strict=True))
    waiting = {key: setting for key, setting in by_key.items() if key not in ledger}
    stages = Stages(list(waiting.values()))

    def score(key: str) -> dict[str, float]:
        start = time.perf_counter()
        model = problem.fit(waiting[key], stages)
        seconds = time.perf_counter() - start
        scores = judge.scores(model.labels_)
        if hasattr(model, "inertia_"):
            scores["inertia"] = model.inertia_
        if unprompted := _unprompted(model, waiting[key]):
            own = stages.once("own", repr(unprompted), lambda: problem.fit(unprompted, stages))
            scores["agreement"] = judge.agreement(model.labels_, own.labels_)
        return scores | {"seconds": seconds}

    order = _sharing_order(waiting)
    with on_devices(base.get_params().get("devices")):
        if waiting:
            judge = judge_for(base, problem.rows, classes, stages)
        try:
            with progress("Sweeping", len(order), "settings") as bar:
                for key, scores in zip(order, quick_ones_together(score, order), strict=True):
                    ledger.record(key, waiting[key], scores)
                    bar.update()
            best = _best(problem, by_key, ledger, finalists)
        finally:
            ledger.save()
        table = _table(settings, ledger.scores(keys))
        table.best_params_ = by_key[best]
        # KMeans takes ids and column names from X itself.
        problem = problem._replace(data=X) if isinstance(base, KMeans) else problem
        table.best_estimator_ = problem.fit(by_key[best], stages)
    return table


def _unprompted(model: Any, setting: Setting) -> Setting | None:
    """If a setting tells SDCTS how many clusters to find, the same one without that."""
    if isinstance(model, SDCTS) and model.similarity != "aligned" and setting.keys() & COUNTING:
        return setting | COUNTING
    return None


def _best(problem: Problem, settings: dict[str, Setting], ledger: Ledger, finalists: int) -> str:
    """The key with the highest product of silhouette, agreement and stability."""
    scores = ledger.scores(list(settings))
    # Scores at the level of chance leave the choice to the other factors.
    factors = scores.filter(["silhouette", "agreement"]).clip(lower=CHANCE)
    merits = factors.fillna({"silhouette": 0}).prod(axis=1)
    # Hosts that hold other rows must still fit the same settings.
    merits = pd.Series(of_every_host(merits).mean(axis=0), merits.index).nlargest(finalists)
    if finalists == 1:
        return str(merits.index[0])
    leading = scores.loc[merits.index].reindex(columns=["n_clusters_found", "stability"])
    missing = _sharing_order({key: settings[key] for key in merits.index[leading.stability.isna()]})
    if missing:
        size = max(SAMPLE, ROWS_PER_CLUSTER * leading.n_clusters_found.max())
        found = stabilities(problem, [settings[key] for key in missing], size)
        found = of_every_host(found).mean(axis=0)
        leading.loc[missing, "stability"] = found
        for key, value in zip(missing, found, strict=True):
            ledger.record(key, settings[key], {"stability": value})
    return str((merits * leading.stability.clip(lower=CHANCE)).idxmax())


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


def _table(settings: list[Setting], scores: pd.DataFrame) -> Sweep:
    # As objects, None and whole numbers survive in one column.
    parameters = pd.DataFrame(settings, dtype=object).apply(
        lambda column: column if any(value is None for value in column) else column.infer_objects()
    )
    return Sweep(pd.concat([parameters, scores.reset_index(drop=True)], axis=1))
