"""Whether clusters come back when the rows are resampled (Hennig, 2007)."""

import math
import warnings
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from jaxts.backend.progress import progress
from jaxts.backend.stages import Stages
from jaxts.inspection import cluster_numbers, coordinates, is_of_points, members
from jaxts.settings import RandomState, check_count, check_seed
from jaxts.sweeps.problem import Problem, Setting, quick_ones_together, repeatable_clone

KEPT_SHARE = 0.8
# Hennig's bar for a cluster that has been found again.
RECOVERED = 0.75
SWEEP_RESAMPLES = 3


def stability(
    estimator: Any,
    X: Any,
    n_resamples: int = 10,
    *,
    random_state: RandomState = 0,
    **fit_params: Any,
) -> pd.DataFrame:
    """How often each cluster survives when 80% of the rows are clustered again, with a new seed.

    `estimator` is a clusterer that was fitted on `X`, or one to fit. It is not changed.

    Returns
    -------
    A row for each cluster. `overlap` is its mean Jaccard index with the new cluster that is most
    like it, and `survival` the share of the resamples in which that index is 0.75 or more.

    Examples
    --------
    >>> from jaxts import KMeans
    >>> stability(KMeans(2), np.repeat([[0], [1], [8]], 10, axis=0)).survival.tolist()
    [1.0, 1.0]
    """
    n_resamples = check_count("n_resamples", n_resamples)
    rng, unfitted = np.random.default_rng(check_seed(random_state)), repeatable_clone(estimator)
    if hasattr(estimator, "labels_") and hasattr(estimator, "ids_"):
        series, labels = members(estimator, X)
        rows = coordinates(estimator, series) if is_of_points(estimator) else series
        problem = Problem(unfitted, rows, rows, fit_params)
    else:
        problem = Problem.of(unfitted, X, fit_params)
        labels = (estimator := problem.fit({}, Stages())).labels_
    names, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    scores = []
    with progress("Resampling", n_resamples, "fits") as bar:
        for seed in rng.integers(2**31, size=n_resamples).tolist():
            chosen = _resample(np.arange(len(labels)), rng)
            setting = {"random_state": seed} if hasattr(unfitted, "random_state") else {}
            again = problem.among(chosen).fit(setting, Stages()).labels_
            scores.append(overlaps(labels[chosen], pd.factorize(again)[0]))
            bar.update()
    found = pd.DataFrame(scores).reindex(columns=range(len(names)))
    survival = (found >= RECOVERED).sum() / found.count()
    table = pd.DataFrame({"size": sizes, "survival": survival, "overlap": found.mean()})
    return table.set_axis(pd.Index(cluster_numbers(estimator, names), name="cluster"))


def stabilities(problem: Problem, settings: Sequence[Setting], size: int) -> np.ndarray:
    """For each setting, the rows' mean overlap between its fits to resamples of up to that `size`.

    It is 0 for a setting that a resample has too few rows for.
    """
    rng = np.random.default_rng(0)
    pool = np.sort(rng.permutation(len(problem.rows))[: int(size / KEPT_SHARE)])
    resamples = [_resample(np.arange(len(pool)), rng) for _ in range(SWEEP_RESAMPLES)]
    with warnings.catch_warnings(action="ignore"):  # The fits to all the rows have given theirs.
        fits = [_labels_of(problem.among(pool[chosen]), settings) for chosen in resamples]
    scores = np.zeros(len(settings))
    pairs = list(combinations(zip(resamples, fits, strict=True), 2))
    for (a, firsts), (b, seconds) in pairs:
        _, in_a, in_b = np.intersect1d(a, b, return_indices=True)
        for at, (first, second) in enumerate(zip(firsts, seconds, strict=True)):
            if first is not None and second is not None:
                scores[at] += overlaps(first[in_a], second[in_b])[first[in_a]].mean()
    return scores / len(pairs)


def overlaps(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each label up to the highest, the greatest Jaccard index with one of the `others`.

    >>> overlaps(np.array([0, 0, 0, 2]), np.array([5, 5, 7, 7])).round(2).tolist()
    [0.67, nan, 0.5]
    """
    shape = labels.max() + 1, others.max() + 1
    cells, shared = np.unique(np.ravel_multi_index((labels, others), shape), return_counts=True)
    own, other = np.unravel_index(cells, shape)
    either = np.bincount(labels)[own] + np.bincount(others)[other] - shared
    best = np.full(shape[0], np.nan)
    np.fmax.at(best, own, shared / either)
    return best


def _labels_of(problem: Problem, settings: Sequence[Setting]) -> list[np.ndarray | None]:
    stages = Stages(settings)

    def labels(setting: Setting) -> np.ndarray | None:
        try:
            return pd.factorize(problem.fit(setting, stages).labels_)[0]
        except ValueError:
            return None

    return list(quick_ones_together(labels, settings))


def _resample(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(rows, math.ceil(KEPT_SHARE * len(rows)), replace=False))
