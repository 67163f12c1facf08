"""The functions of series and of files, each with its peer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import silhouette_score
from sklearn.metrics.cluster import contingency_matrix

import jaxts
from benchmarks import numba_shapes
from benchmarks.survey import peers
from benchmarks.survey.call import ALL_PAIRS, ARRAY, Call, Prepare, plain, with_classes, with_result
from benchmarks.survey.inputs import days_file
from benchmarks.survey.peers import MAX_ERROR


def shapes() -> Iterator[Call]:
    def against_numba(name: str, setting: float, **others: Any) -> Call:
        ours = partial(
            getattr(jaxts, name), **{"ratio" if name == "compress" else "max_error": setting}
        )
        return Call(
            name,
            plain(ours),
            "Numba",
            plain(getattr(numba_shapes, name), setting),
            listed=True,
            **others,
        )

    yield against_numba("feature_points", MAX_ERROR)
    yield against_numba("compress", 0.8)
    yield against_numba("shape_similarity", MAX_ERROR, sizes=ALL_PAIRS)
    ours, theirs = (
        with_result(f, jaxts.feature_points) for f in (jaxts.reconstruct, peers.reconstruct)
    )
    yield Call("reconstruct", ours, "numpy.interp", theirs)


def metrics() -> Iterator[Call]:
    own = jaxts.metrics
    for ours, name, peer in [
        (own.silhouette, "scikit-learn", silhouette_score),
        (own.validity_index, "Numba", peers.validity_index),
    ]:
        yield Call(ours.__name__, with_classes(ours), name, with_classes(peer), ALL_PAIRS)
    yield Call(
        "purity",
        with_classes(lambda _, y: own.purity(y, y // 2)),
        "scikit-learn",
        with_classes(lambda _, y: contingency_matrix(y, y // 2).max(axis=0).sum() / len(y)),
        forms=ARRAY,
    )
    yield Call(
        "compression_ratio",
        with_result(lambda _, mask: own.compression_ratio(mask), jaxts.feature_points),
        "NumPy",
        with_result(lambda _, mask: 1 - mask.mean(), jaxts.feature_points),
    )

    def redrawn(X: Any) -> Any:
        return jaxts.reconstruct(X, jaxts.feature_points(X))

    baseline = with_result(lambda X, lines: np.nanmean(np.abs(X - lines), axis=1).mean(), redrawn)
    yield Call("fitting_error", with_result(own.fitting_error, redrawn), "NumPy", baseline)


def data() -> Iterator[Call]:
    def of_file(read: Callable) -> Prepare:
        return with_result(lambda _, path: read(path), lambda X: days_file(len(X)))

    def of_recording(cut: Callable) -> Prepare:
        def recording(X: np.ndarray) -> pd.Series:
            return pd.Series(X.ravel(), pd.date_range("1970", periods=X.size, freq="15min"))

        return with_result(lambda _, series: cut(series), recording)

    def by_day(series: pd.Series) -> pd.DataFrame:
        day = series.index.normalize()
        return series.set_axis([day, series.index - day]).unstack()

    yield Call(
        "read", of_file(jaxts.read), "pandas", of_file(pd.read_csv), forms=ARRAY, listed=True
    )
    ours = of_recording(partial(jaxts.cut, window="day"))
    yield Call("cut", ours, "pandas", of_recording(by_day), forms=ARRAY)
    for name in ("cylinder_bell_funnel", "control_charts", "drifting_points"):
        generate = getattr(jaxts.datasets, name)
        yield Call(name, plain(lambda X, generate=generate: generate(len(X))), forms=ARRAY)
