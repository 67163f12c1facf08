"""The estimators' methods and what is done with a model, each with its peer."""

import io
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any

import joblib
import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.pipeline import make_pipeline

import jaxts
from benchmarks import minirocket, npec
from benchmarks.survey import peers
from benchmarks.survey.call import (
    ALL_PAIRS,
    ARRAY,
    EVERY_FORM,
    LINEAR,
    Call,
    Prepare,
    plain,
    with_classes,
    with_result,
)
from benchmarks.survey.inputs import FOLDER, K, days, months

TRAINING = 1000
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
        peers.SampledFeatures(),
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


def fitting(model: Any) -> Prepare:
    return lambda _: lambda X: clone(model).fit(X)


@cache
def trained(model: Any) -> Any:
    return clone(model).fit(days(TRAINING, seed=1))


def using(model: Any, method: str) -> Prepare:
    return lambda _: getattr(trained(model), method)


def estimators() -> Iterator[Call]:
    for name, model, methods, peer_name, peer, sizes in ESTIMATORS:
        forms = ("array", "file") if isinstance(model, jaxts.KMeans) else EVERY_FORM
        rivals = [peer]
        if isinstance(peer, KMeans):
            rivals = [clone(peer).set_params(algorithm=each) for each in peers.ALGORITHMS]
        fits = tuple(map(fitting, rivals))
        yield Call(f"{name}.fit", fitting(model), peer_name, fits, sizes, forms)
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

    def snapshots(blank: jaxts.DKCA, X: np.ndarray) -> Callable:
        model, slices = clone(blank).fit(months(len(X))[0]), stream(len(X))
        return lambda _: model.partial_fit(next(slices))

    def updates(X: np.ndarray) -> Callable:
        model, slices = jaxts.DKCA(K).fit(months(len(X))[0]), stream(len(X))
        return lambda _: model.update(move=(np.arange(5), next(slices)[:5]))

    def warm_starts(n_moved: int | None = None) -> tuple[Prepare, ...]:
        """Follow whole slices, or only the moves of their first points."""

        def prepare(algorithm: str, X: np.ndarray) -> Callable:
            points, slices = months(len(X))[0].copy(), stream(len(X))
            models = [peers.track([points], K, algorithm)]

            def step(_: np.ndarray) -> None:
                points[:n_moved] = next(slices)[:n_moved]
                models.append(peers.follow(models.pop(), points))

            return step

        return tuple(partial(prepare, each) for each in peers.ALGORITHMS)

    def call(name: str, ours: Prepare, peer: Any = (), model: str = "DKCA(k)") -> Call:
        return Call(f"{model}.{name}", ours, "scikit-learn" if peer else "", peer, LINEAR, ARRAY)

    def monthly(function: Callable) -> Prepare:
        return with_result(lambda _, slices: function(slices), lambda X: months(len(X)))

    def of_tracked(function: Callable) -> Prepare:
        return with_result(lambda _, model: function(model), lambda X: tracked(len(X)))

    for name, model in [("DKCA(k)", jaxts.DKCA(K)), ("published DKCA", jaxts.DKCA.as_published(K))]:
        theirs = tuple(monthly(partial(peers.track, k=K, algorithm=a)) for a in peers.ALGORITHMS)
        yield call("fit, 12 slices", monthly(model.fit), theirs, name)
        yield call("partial_fit", partial(snapshots, model), warm_starts(), name)
    yield call("update", updates, warm_starts(5))
    yield call(
        "predict", using(jaxts.DKCA(K), "predict"), using(KMeans(K, random_state=0), "predict")
    )
    for table in ("summary", "assignments", "paths", "changes", "flows", "events", "labels_by_id"):
        yield call(table, of_tracked(getattr(jaxts.DKCA, table)))
    for name in ("paths", "flows"):
        draw = partial(drawn, getattr(jaxts.plot, name))
        yield Call(f"plot.{name}", of_tracked(draw), forms=ARRAY)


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
    draw = plain(lambda X: drawn(jaxts.plot.feature_points, X[0]))
    yield Call("plot.feature_points", draw, sizes=(50,), forms=ARRAY)
    swept = partial(jaxts.sweep, jaxts.KMeans(), grid=grid)
    draw = with_result(lambda _, table: drawn(jaxts.plot.sweep, table), swept)
    yield Call("plot.sweep", draw, forms=ARRAY)


def drawn(plot: Callable, *arguments: Any) -> None:
    figure = np.ravel(plot(*arguments))[0].figure
    figure.savefig(io.BytesIO())
    plt.close(figure)
