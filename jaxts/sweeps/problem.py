"""An estimator with its data, to be fitted many times: with other settings, or on fewer rows."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from jaxts.backend.devices import Devices
from jaxts.backend.stages import Stages
from jaxts.backend.streaming import run_blocks
from jaxts.estimators.checks import check_examples
from jaxts.estimators.dkca import DKCA
from jaxts.estimators.kmeans import KMeans
from jaxts.estimators.state import Estimator
from jaxts.series.canonical import Series
from jaxts.series.points import as_points
from jaxts.series.slices import as_slices
from jaxts.settings import check_seed
from jaxts.tracking.features import last_points

Setting = dict[str, Any]

# Fits that take less than this run on several threads, where Ctrl-C has to wait for them.
QUICK_SECONDS = 0.5


class Problem(NamedTuple):
    """The input is converted and checked only once."""

    estimator: Any
    data: Any
    """What to fit on."""
    rows: Any
    """What `labels_` will belong to."""
    fit_params: dict[str, Any]

    @classmethod
    def of(cls, estimator: Any, X: Any, fit_params: dict[str, Any]) -> Self:
        X = list(X) if isinstance(X, Iterator) else X
        if isinstance(estimator, DKCA):
            slices = list(as_slices(X, *map(fit_params.get, ["time_axis", "time", "id", "value"])))
            if not slices:
                raise ValueError("X holds no slices. Give at least one.")
            return cls(estimator, X, last_points(slices, estimator.scaling), fit_params)
        if isinstance(estimator, KMeans):
            X = as_points(X)
        elif hasattr(estimator, "channel_axis"):
            X = estimator._training_series(X)
        return cls(estimator, X, X, fit_params)

    def fit(self, setting: Setting, stages: Stages) -> Any:
        model = clone(self.estimator).set_params(**setting)
        if isinstance(model, Estimator) and hasattr(model, "_fit"):
            return model._fit(self.data, stages, **self.fit_params)
        return model.fit(self.data, **self.fit_params)

    def among(self, chosen: np.ndarray) -> "Problem":
        """The same for some of the rows."""
        estimator, rows, per_row = self.estimator, self.rows, dict(self.fit_params)
        if isinstance(estimator, DKCA):  # The rows are its last slice, already scaled.
            return Problem.of(clone(estimator).set_params(scaling=None), [rows[chosen]], {})
        if "examples" in per_row:
            per_row["examples"] = check_examples(per_row["examples"], rows, None)
        per_row = {name: np.take(of, chosen) for name, of in per_row.items() if of is not None}
        if getattr(estimator, "metric", None) == "precomputed":
            matrix = rows.as_given() if isinstance(rows, Series) else np.asarray(rows)
            return Problem.of(estimator, matrix[np.ix_(chosen, chosen)], per_row)
        rows = rows.take(chosen) if isinstance(rows, Series) else _safe_indexing(rows, chosen)
        return Problem(estimator, rows, rows, per_row)


def repeatable_clone(estimator: Any, devices: Devices = None) -> Any:
    """An unfitted copy with a fixed seed, so that any of its fits can be made again."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit_predict"):
        raise TypeError(f"estimator must be a clusterer, such as jaxts.SDCTS(); got {estimator!r}.")
    copy = clone(estimator)
    if "random_state" in copy.get_params():
        copy.set_params(random_state=check_seed(copy.random_state))
    return copy if devices is None else copy.set_params(devices=devices)


def quick_ones_together(fit: Callable, jobs: Sequence) -> Iterator:
    """`fit(job)` for each in order: alone until one is quick, and then on several threads."""
    for done, job in enumerate(jobs, start=1):
        start = time.perf_counter()
        result = fit(job)
        is_quick = time.perf_counter() - start < QUICK_SECONDS
        yield result
        if is_quick:
            yield from run_blocks(fit, jobs[done:])
            return
