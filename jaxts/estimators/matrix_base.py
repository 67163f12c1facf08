"""What the clusterers share that work on all the distances within a sample of the series."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxts.backend.memory import check_memory
from jaxts.backend.stages import Stages
from jaxts.cluster.described import DESCRIPTIONS, describe
from jaxts.distances.names import WITHOUT_BARYCENTRE, refuse_settings
from jaxts.distances.space import Columns
from jaxts.estimators.checks import refuse_unused
from jaxts.estimators.metric_base import Members, MetricClusterer
from jaxts.series.canonical import Series
from jaxts.series.dataset import Dataset
from jaxts.series.inputs import as_series
from jaxts.series.scaler import SCALINGS
from jaxts.settings import check_choice, check_count, check_seed

MAX_SAMPLES = 5000


class Sample(NamedTuple):
    """Some of the series, and the distances among them."""

    rows: np.ndarray
    """Rising."""

    members: Members
    matrix: np.ndarray
    key: tuple
    """All that the matrix follows from, besides the data."""


class MatrixClusterer(MetricClusterer):
    """Its centres are members, so it also takes a matrix of distances."""

    def _training_series(self, X: Any) -> Series:
        return _as_matrix(X) if self.metric == "precomputed" else super()._training_series(X)

    def _new_series(self, X: Any) -> Series:
        if isinstance(getattr(self, "_model", None), Columns):
            return _as_matrix(X, self.n_features_in_)
        return super()._new_series(X)

    def _sample_rows(self, candidates: np.ndarray, least: int) -> np.ndarray:
        """All the `candidates`, or `max_samples` of them."""
        rng = np.random.default_rng(check_seed(self.random_state))
        if self.max_samples is None:
            return candidates
        most = check_count("max_samples", self.max_samples, least)
        return np.sort(rng.permutation(candidates)[:most])

    def _sample(self, series: Series, rows: np.ndarray, stages: Stages) -> Sample:
        # SciPy's linkage holds half the matrix twice more, in float64.
        check_memory(16 * len(rows) ** 2, f"Comparing {len(rows):,} series", "Lower max_samples.")
        key: tuple = self.metric, self.window, self.gamma, self.c, self.scaling, self.random_state
        key += (rows.tobytes(),)
        members = stages.once("sample", key, lambda: self._references(series, rows))
        matrix = stages.once("distance matrix", key, lambda: members.among(series))
        return Sample(rows, members, matrix, key)

    def _references(self, series: Series, rows: np.ndarray) -> Members:
        if self.metric not in WITHOUT_BARYCENTRE:
            return super()._references(series, rows)
        refuse_settings(self.metric, {"window": self.window, "gamma": self.gamma, "c": self.c})
        if self.metric in DESCRIPTIONS:
            check_choice("scaling", self.scaling, SCALINGS)
            return describe(series, rows, self.metric, self.scaling, check_seed(self.random_state))
        refuse_unused(self, {"scaling": "auto"}, "metric='precomputed'", "pass the series")
        return Columns(rows)

    def _remember_medoids(self, series: Series, rows: np.ndarray) -> None:
        self.medoid_indices_, self.n_clusters_ = rows, len(rows)
        self.__dict__.pop("cluster_centers_", None)
        if self.metric != "precomputed":
            self.cluster_centers_ = series.take(rows).as_given()
        self._remember_input(series)


def _as_matrix(X: Any, n_columns: int | None = None) -> Series:
    """Distances to the `n_columns` fitted series; or else among the series, so symmetric."""
    matrix = np.asarray(X.as_given() if isinstance(X, Series) else X)
    remedy = "Pass the result of jaxts.pairwise_distances, or name a metric."
    if matrix.ndim != 2 or matrix.shape[1] != (n_columns or len(matrix)):
        wanted = f"a column for each of the {n_columns} fitted series" if n_columns else "a square"
        raise ValueError(
            f"metric='precomputed' needs {wanted}; X has the shape {matrix.shape}. {remedy}"
        )
    ids = (
        X.ids if isinstance(X, Series) else X.index.values if isinstance(X, pd.DataFrame) else None
    )
    # In a Dataset, a large value that recurs is not taken for a gap.
    series = replace(as_series(Dataset(matrix, np.arange(len(matrix))), n_channels=1), ids=ids)
    matrix = np.asarray(series.padded())[:, :, 0]
    if not matrix.min() >= 0:
        raise ValueError(f"Precomputed distances cannot be negative or NaN. {remedy}")
    if n_columns is None and not _is_symmetric(matrix):
        raise ValueError(f"Precomputed distances must be symmetric, with a diagonal of 0. {remedy}")
    return series


def _is_symmetric(matrix: np.ndarray) -> bool:
    error = max(np.abs(matrix - matrix.T).max(), matrix.diagonal().max())
    return bool(error <= 1e-4 * matrix.max())
