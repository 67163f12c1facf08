"""The estimators' methods and what is done with a model, each with its peer."""

import io
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

import jaxts
from benchmarks import minirocket, npec
from benchmarks.defaults import scaled_kmeans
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
from benchmarks.survey.inputs import FOLDER, K, days, months, plain_days
from benchmarks.sweep_peer import loop, rocket_loop

TRAINING = 1000
ROCKET = minirocket.kmeans(K)


class Pair(NamedTuple):
    """An estimator, its methods besides `fit`, and its peer."""

    name: str
    model: Any
    methods: list[str]
    peer_name: str
    peer: Any
    sizes: tuple[int, ...] = LINEAR
    representation: str | None = None
    """What the estimator must choose for the peer to do the same work."""

    @property
    def series(self) -> Callable:
        return plain_days if self.representation == "outline" else days

    def chosen_by(self, model: Any) -> bool:
        return self.representation is None or model.similarity_ == self.representation


PAIRS = [
    Pair(
        "outline SDCTS", jaxts.SDCTS(), ["predict"], "k-means", scaled_kmeans(5), LINEAR, "outline"
    ),
    Pair(
        "profile SDCTS",
        jaxts.SDCTS(),
        ["predict", "membership"],
        "MiniRocket",
        ROCKET,
        LINEAR,
        "profile",
    ),
    Pair("profile SDCTS(k)", jaxts.SDCTS(K), [], "MiniRocket", ROCKET, LINEAR, "profile"),
    Pair(
        "NPEC",
        jaxts.NPEC(K),
        ["predict", "vote_share", "membership"],
        "MiniRocket, vote",
        make_pipeline(minirocket.Features(), npec.Vote(K)),
        LINEAR,
        "profile",
    ),
    Pair(
        "ShapeProfile", jaxts.ShapeProfile(), ["transform"], "MiniRocket", peers.SampledFeatures()
    ),
    Pair(
        "published SDCTS",
        jaxts.SDCTS.as_published(),
        ["predict"],
        "Numba",
        peers.LinkedShapes(),
        ALL_PAIRS,
    ),
    Pair(
        "published NPEC",
        jaxts.NPEC.as_published(K),
        ["predict"],
        "scikit-learn",
        make_pipeline(npec.NPE(), npec.Vote(K)),
        ALL_PAIRS,
    ),
    Pair("NPE", jaxts.NPE(), ["transform"], "scikit-learn", npec.NPE(), ALL_PAIRS),
    Pair(
        "KMeans",
        jaxts.KMeans(K),
        ["predict", "transform", "score"],
        "scikit-learn",
        KMeans(K, random_state=0),
    ),
]


@cache
def fitting(model: Any) -> Prepare:
    return lambda _: lambda X: clone(model).fit(X)


@cache
def trained(model: Any, series: Callable) -> Any:
    return clone(model).fit(series(TRAINING, seed=1))


@cache
def using(model: Any, method: str, series: Callable = days) -> Prepare:
    return lambda _: getattr(trained(model, series), method)


def estimators() -> Iterator[Call]:
    for pair in PAIRS:
        yield from calls_of(pair)

    def steered(X: Any, labels: np.ndarray) -> Any:
        return jaxts.SDCTS(K).fit(X, examples=np.where(np.arange(len(labels)) < 3 * K, labels, -1))

    yield Call(
        "SDCTS.fit, examples",
        with_classes(steered),
        "MiniRocket",
        fitting(ROCKET),
        same_work=lambda model: model.similarity_ == "profile",
    )


def calls_of(pair: Pair) -> Iterator[Call]:
    name, model, methods, peer_name, peer, sizes, representation = pair
    rivals, forms = [peer], EVERY_FORM
    if isinstance(peer, KMeans):
        rivals = [clone(peer).set_params(algorithm=each) for each in peers.ALGORITHMS]
        forms = ("array", "file")
    call = partial(Call, peer_name=peer_name, forms=forms, series=pair.series)
    yield call(
        f"{name}.fit",
        fitting(model),
        peer=tuple(map(fitting, rivals)),
        sizes=sizes,
        same_work=pair.chosen_by,
        listed=True,
        headline=representation == "outline",
    )
    for method in methods:
        yield call(
            f"{name}.{method}",
            using(model, method, pair.series),
            peer=using(peer, method if hasattr(peer, method) else "predict", pair.series),
            same_work=lambda _: pair.chosen_by(trained(model, pair.series)),
            listed=method == "predict" and isinstance(model, jaxts.SDCTS | jaxts.KMeans),
        )


def single_series() -> Iterator[Call]:
    """Beside the quickest `predict` that scikit-learn has, whatever the model's own peer."""
    peer = using(KMeans(K, random_state=0), "predict")
    models = [(pair.name, pair.model, pair.series) for pair in PAIRS if "predict" in pair.methods]
    for name, model, series in [*models, ("DKCA", jaxts.DKCA(K), days)]:
        ours = using(model, "predict", series)
        yield Call(f"{name}.predict, one", ours, "KMeans.predict", peer, (1,), ARRAY, series)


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

    def call(name: str, ours: Prepare, peer: Any = (), model: str = "DKCA") -> Call:
        listed = model == "DKCA" and name in ("fit", "partial_fit", "update")
        return Call(
            f"{model}.{name}",
            ours,
            "scikit-learn" if peer else "",
            peer,
            LINEAR,
            ARRAY,
            listed=listed,
        )

    def monthly(function: Callable) -> Prepare:
        return with_result(lambda _, slices: function(slices), lambda X: months(len(X)))

    def of_tracked(function: Callable) -> Prepare:
        return with_result(lambda _, model: function(model), lambda X: tracked(len(X)))

    for name, model in [("DKCA", jaxts.DKCA(K)), ("published DKCA", jaxts.DKCA.as_published(K))]:
        theirs = tuple(monthly(partial(peers.track, k=K, algorithm=a)) for a in peers.ALGORITHMS)
        yield call("fit", monthly(model.fit), theirs, name)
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
        "MiniRocket",
        plain(rocket_loop, grid["n_clusters"]),
    )
    ours = plain(partial(jaxts.sweep, jaxts.KMeans()), grid)
    yield Call(
        "sweep, KMeans",
        ours,
        "scikit-learn",
        plain(loop, grid["n_clusters"], 1),
        forms=("array", "file"),
    )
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
