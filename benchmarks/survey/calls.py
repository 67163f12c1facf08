"""Every public function and method, each with its peer."""

import io
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.pipeline import make_pipeline

import jaxts
from benchmarks import minirocket, npec, numba_shapes
from benchmarks.survey import peers
from benchmarks.survey.inputs import FOLDER, FORMS, K, classes, days, months, wide_file
from benchmarks.survey.peers import MAX_ERROR

LINEAR = (50, 3000, 30_000)
ALL_PAIRS = (50, 600, 6000)
TRAINING = 1000
ARRAY, EVERY_FORM = ("array",), tuple(FORMS)

Prepare = Callable[[Any], Callable[[Any], object]]
"""From the input to the call that is timed on it. What it does first is not timed."""


class Call(NamedTuple):
    name: str
    ours: Prepare
    peer_name: str = ""
    peer: Prepare | None = None
    sizes: tuple[int, ...] = LINEAR
    forms: tuple[str, ...] = EVERY_FORM


def plain(function: Callable, *arguments: Any) -> Prepare:
    return lambda _: lambda X: function(X, *arguments)


def with_classes(function: Callable) -> Prepare:
    def prepare(X: Any) -> Callable:
        labels = classes(X["id"].nunique() if isinstance(X, pd.DataFrame) else len(X))
        return lambda X: function(X, labels)

    return prepare


def with_result(function: Callable, earlier: Callable) -> Prepare:
    def prepare(X: Any) -> Callable:
        result = earlier(X)
        return lambda X: function(X, result)

    return prepare


def fitting(model: Any) -> Prepare:
    return lambda _: lambda X: clone(model).fit(X)


@cache
def trained(model: Any) -> Any:
    return clone(model).fit(days(TRAINING, seed=1))


def using(model: Any, method: str) -> Prepare:
    return lambda _: getattr(trained(model), method)


def shapes() -> Iterator[Call]:
    def against_numba(name: str, setting: float, **others: Any) -> Call:
        ours = partial(
            getattr(jaxts, name), **{"ratio" if name == "compress" else "max_error": setting}
        )
        return Call(
            name, plain(ours), "Numba", plain(getattr(numba_shapes, name), setting), **others
        )

    yield against_numba("feature_points", MAX_ERROR)
    yield against_numba("compress", 0.8)
    yield against_numba("shape_similarity", MAX_ERROR, sizes=ALL_PAIRS)
    ours, theirs = (
        with_result(f, jaxts.feature_points) for f in (jaxts.reconstruct, peers.reconstruct)
    )
    yield Call("reconstruct", ours, "numpy.interp", theirs)


ROCKET, ROCKET_NAME = minirocket.kmeans(K), "MiniRocket, k-means"
ESTIMATORS = [
    ("SDCTS()", jaxts.SDCTS(), ["predict", "membership"], ROCKET_NAME, ROCKET, LINEAR),
    ("SDCTS(k)", jaxts.SDCTS(K), [], ROCKET_NAME, ROCKET, LINEAR),
    (
        "NPEC(k)",
        jaxts.NPEC(K),
        ["predict", "vote_share", "membership"],
        "MiniRocket, 100 k-means",
        make_pipeline(minirocket.Features(), npec.Vote(K)),
        LINEAR,
    ),
    (
        "ShapeProfile()",
        jaxts.ShapeProfile(),
        ["transform"],
        "MiniRocket",
        minirocket.Features(),
        LINEAR,
    ),
    (
        "published SDCTS",
        jaxts.SDCTS.as_published(),
        ["predict"],
        "Numba, average linkage",
        peers.LinkedShapes(),
        ALL_PAIRS,
    ),
    (
        "published NPEC",
        jaxts.NPEC.as_published(K),
        ["predict"],
        "scikit-learn, SciPy",
        make_pipeline(npec.NPE(), npec.Vote(K)),
        ALL_PAIRS,
    ),
    ("NPE()", jaxts.NPE(), ["transform"], "scikit-learn, SciPy", npec.NPE(), ALL_PAIRS),
    (
        "KMeans(k)",
        jaxts.KMeans(K),
        ["predict", "transform", "score"],
        "scikit-learn",
        KMeans(K, random_state=0),
        LINEAR,
    ),
]


def estimators() -> Iterator[Call]:
    for name, model, methods, peer_name, peer, sizes in ESTIMATORS:
        forms = ("array", "file") if isinstance(model, jaxts.KMeans) else EVERY_FORM
        yield Call(f"{name}.fit", fitting(model), peer_name, fitting(peer), sizes, forms)
        for method in methods:
            theirs = using(peer, method if hasattr(peer, method) else "predict")
            yield Call(f"{name}.{method}", using(model, method), peer_name, theirs, LINEAR, forms)

    def steered(X: Any, labels: np.ndarray) -> None:
        jaxts.SDCTS(K).fit(X, examples=np.where(np.arange(len(labels)) < 3 * K, labels, -1))

    yield Call("SDCTS(k).fit, examples", with_classes(steered), ROCKET_NAME, fitting(ROCKET))


def single_series() -> Iterator[Call]:
    """Beside the quickest `predict` that scikit-learn has, whatever the model's own peer."""
    peer = using(KMeans(K, random_state=0), "predict")
    models = [(name, model) for name, model, methods, *_ in ESTIMATORS if "predict" in methods]
    for name, model in [*models, ("DKCA(k)", jaxts.DKCA(K))]:
        yield Call(
            f"{name}.predict, one", using(model, "predict"), "KMeans.predict", peer, (1,), ARRAY
        )


def tracking() -> Iterator[Call]:
    @cache
    def tracked(count: int) -> jaxts.DKCA:
        return jaxts.DKCA(K).fit(months(count))

    def stream(count: int) -> Iterator[np.ndarray]:
        return cycle(months(count)[1:] + months(count)[-2::-1])

    def snapshots(X: np.ndarray) -> Callable:
        model, slices = jaxts.DKCA(K).fit(months(len(X))[0]), stream(len(X))
        return lambda _: model.partial_fit(next(slices))

    def updates(X: np.ndarray) -> Callable:
        model, slices = jaxts.DKCA(K).fit(months(len(X))[0]), stream(len(X))
        return lambda _: model.update(move=(np.arange(5), next(slices)[:5]))

    def warm_starts(X: np.ndarray) -> Callable:
        models, slices = [peers.track(months(len(X))[:1], K)], stream(len(X))
        return lambda _: models.append(peers.follow(models.pop(), next(slices)))

    def call(name: str, ours: Prepare, peer: Prepare | None = None) -> Call:
        return Call(f"DKCA(k).{name}", ours, "scikit-learn" if peer else "", peer, LINEAR, ARRAY)

    def monthly(function: Callable) -> Prepare:
        return with_result(lambda _, slices: function(slices), lambda X: months(len(X)))

    def of_tracked(function: Callable) -> Prepare:
        return with_result(lambda _, model: function(model), lambda X: tracked(len(X)))

    yield call("fit, 12 slices", monthly(jaxts.DKCA(K).fit), monthly(partial(peers.track, k=K)))
    yield call("partial_fit", snapshots, warm_starts)
    yield call("update", updates, warm_starts)
    yield call(
        "predict", using(jaxts.DKCA(K), "predict"), using(KMeans(K, random_state=0), "predict")
    )
    for table in ("summary", "assignments", "paths", "changes", "flows", "events", "labels_by_id"):
        yield call(table, of_tracked(getattr(jaxts.DKCA, table)))
    for name in ("paths", "flows"):
        draw = partial(drawn, getattr(jaxts.plot, name))
        yield Call(f"plot.{name}", of_tracked(draw), forms=ARRAY)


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
        return with_result(lambda _, path: read(path), lambda X: wide_file(len(X)))

    def of_recording(cut: Callable) -> Prepare:
        def recording(X: np.ndarray) -> pd.Series:
            return pd.Series(X.ravel(), pd.date_range("1970", periods=X.size, freq="15min"))

        return with_result(lambda _, series: cut(series), recording)

    def by_day(series: pd.Series) -> pd.DataFrame:
        day = series.index.normalize()
        return series.set_axis([day, series.index - day]).unstack()

    yield Call("read", of_file(jaxts.read), "pandas", of_file(pd.read_csv), forms=ARRAY)
    ours = of_recording(partial(jaxts.cut, window="day"))
    yield Call("cut", ours, "pandas", of_recording(by_day), forms=ARRAY)
    for name in ("cylinder_bell_funnel", "control_charts", "drifting_points"):
        generate = getattr(jaxts.datasets, name)
        yield Call(name, plain(lambda X, generate=generate: generate(len(X))), forms=ARRAY)


def models() -> Iterator[Call]:
    path, grid = Path(FOLDER.name, "model"), {"n_clusters": range(4, 12)}

    def of_model(function: Callable) -> Prepare:
        return with_result(lambda X, model: function(model, X), lambda X: jaxts.SDCTS(K).fit(X))

    def saved(save: Callable, load: Callable) -> Prepare:
        return with_result(lambda *_: load(path), lambda X: save(jaxts.SDCTS(K).fit(X), path))

    def loop(points: np.ndarray, n_init: int) -> None:
        for k in grid["n_clusters"]:
            labels = KMeans(k, n_init=n_init, random_state=0).fit_predict(points)
            silhouette_score(points, labels, sample_size=1024, random_state=0)

    ours, theirs = (
        of_model(lambda m, _, save=save: save(m, path)) for save in (jaxts.save, joblib.dump)
    )
    yield Call("save", ours, "joblib", theirs, forms=ARRAY)
    yield Call(
        "load",
        saved(jaxts.save, jaxts.load),
        "joblib",
        saved(joblib.dump, joblib.load),
        forms=ARRAY,
    )
    yield Call("summarize", of_model(jaxts.summarize), forms=ARRAY)
    yield Call("labels_by_id", of_model(lambda model, _: model.labels_by_id()), forms=ARRAY)
    yield Call(
        "sweep, SDCTS",
        plain(partial(jaxts.sweep, jaxts.SDCTS()), grid),
        ROCKET_NAME,
        plain(lambda X: loop(minirocket.Features().fit_transform(X), 10)),
    )
    ours = plain(partial(jaxts.sweep, jaxts.KMeans()), grid)
    yield Call("sweep, KMeans", ours, "scikit-learn", plain(loop, 1), forms=("array", "file"))
    for name in ("clusters", "similarity", "embedding"):
        yield Call(f"plot.{name}", of_model(partial(drawn, getattr(jaxts.plot, name))), forms=ARRAY)
    draw = plain(lambda X: drawn(jaxts.plot.feature_points, X.ravel()[: len(X)]))
    yield Call("plot.feature_points", draw, forms=ARRAY)
    swept = partial(jaxts.sweep, jaxts.KMeans(), grid=grid)
    draw = with_result(lambda _, table: drawn(jaxts.plot.sweep, table), swept)
    yield Call("plot.sweep", draw, forms=ARRAY)


def drawn(plot: Callable, *arguments: Any) -> None:
    figure = np.ravel(plot(*arguments))[0].figure
    figure.savefig(io.BytesIO())
    plt.close(figure)


def every_call() -> Iterator[Call]:
    for group in (shapes, estimators, single_series, tracking, metrics, data, models):
        yield from group()
