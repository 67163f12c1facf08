"""The default SDCTS, beside the peers that do the work of the representation that it chooses."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from joblib import cpu_count
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import jaxts
from benchmarks import minirocket
from benchmarks.harness import Calls, agreement, installed, race, result_header
from benchmarks.points import face_all, many_series, standardised


def run(data: Path | None) -> Iterator[str]:
    yield result_header("ARI")
    X, groups = many_series("outline", 200_000, 96)
    peers = {"k-means": partial(scaled_kmeans(5).fit_predict, X)}
    for model in (jaxts.SDCTS(), jaxts.SDCTS(5)):
        yield compare("200,000 days", model, X, groups, peers)
    if installed("aeon"):
        name, X, classes = face_all(data)
        k = len(set(classes))
        peers = {"MiniRocket": partial(minirocket.kmeans(k).fit_predict, X)}
        for model in (jaxts.SDCTS(), jaxts.SDCTS(k)):
            yield compare(name, model, X, classes, peers)
        clues_weasel(X[: 5 * k], k)
        peers = {"CLUES-WEASEL": partial(clues_weasel, X, k)}
        yield compare(name, jaxts.SDCTS(k), X, classes, peers, slow=True)


def compare(
    name: str, model: jaxts.SDCTS, X: np.ndarray, y: np.ndarray, peers: Calls, slow: bool = False
) -> str:
    case = f"`SDCTS({model.n_clusters or ''})`, {name}"
    return race(case, partial(model.fit_predict, X), peers, partial(agreement, y), slow)


def scaled_kmeans(k: int) -> Pipeline:
    """The peer of the outline: standardise each series, and take the best of ten k-means runs."""
    return make_pipeline(FunctionTransformer(standardised), KMeans(k, n_init=10, random_state=0))


def clues_weasel(values: np.ndarray, k: int) -> np.ndarray:
    """WEASEL 2.0's counts, standardised; the components that hold 20% of the variance; k-means."""
    from aeon.classification.dictionary_based._weasel_v2 import WEASELTransformerV2

    words = WEASELTransformerV2(feature_selection="none", random_state=0, n_jobs=cpu_count())
    counts = words.fit_transform(values[:, None], np.zeros(len(values)))
    return KMeans(k, random_state=0).fit_predict(
        PCA(0.2).fit_transform(StandardScaler().fit_transform(counts))
    )
