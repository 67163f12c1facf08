"""Feature points and eq. 12, beside Numba loops."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import jaxts
from benchmarks.harness import installed, race, result_header, size
from benchmarks.points import walks
from jaxts.datasets import cylinder_bell_funnel
from tests.oracles import sdcts as oracle

MAX_ERROR = 0.075


def scaled(X: np.ndarray) -> np.ndarray:
    return oracle.unit_range(X).astype(np.float32)


# From few feature points, as in SDCTS's own scaling, to nearly all.
CASES = {
    "walks": lambda *shape: scaled(walks(*shape)),
    "cylinder-bell-funnel": lambda *shape: scaled(cylinder_bell_funnel(*shape)[0]),
    "unscaled walks": lambda *shape: walks(*shape).astype(np.float32),
}


def run(data: Path | None) -> Iterator[str]:
    yield result_header("error")
    for name, make in CASES.items():
        yield similarity(name, make(2048, 256))
    for shape in [(2048, 512), (16, 10_000), (16, 100_000)]:
        X = CASES["walks"](*shape)
        ours = partial(jaxts.feature_points, X, MAX_ERROR)
        yield race(f"`feature_points`, {size(X)}", ours, _numba("feature_points", X))


def similarity(name: str, X: np.ndarray) -> str:
    return race(
        f"`shape_similarity`, {name}",
        partial(jaxts.shape_similarity, X, max_error=MAX_ERROR),
        _numba("shape_similarity", X),
        lambda ours, _: f"{similarity_error(X[::100], ours[::100, ::100]):.0e}",
    )


def similarity_error(X: np.ndarray, matrix: np.ndarray) -> float:
    """The relative error against the float64 oracle."""
    X = X.astype(float)
    exact = oracle.pairwise_matrix(oracle.similarity, X, X, MAX_ERROR)
    return np.linalg.norm(matrix - exact) / np.linalg.norm(exact)


def _numba(function: str, X: np.ndarray) -> dict:
    if not installed("numba"):
        return {}
    from benchmarks import numba_shapes

    return {"Numba": partial(getattr(numba_shapes, function), X, MAX_ERROR)}
