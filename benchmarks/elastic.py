"""Elastic distances and the clusterers on them, beside dtaidistance, tsdistances, aeon and tslearn.

The peers compute in float64, with every core and with pruning where they have it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import jax
import joblib
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import jaxts
from benchmarks.harness import (
    header,
    installed,
    load_ucr,
    measure,
    once,
    race,
    result_header,
    result_row,
    row,
    size,
    speed_up,
)
from benchmarks.points import face_all, standardised
from jaxts.datasets import cylinder_bell_funnel

CORES = joblib.cpu_count()
# The series for all pairs at each length.
SIZES = {48: 2000, 256: 600, 1024: 200}
CASES = {
    "DTW": ("dtw", None),
    "DTW 5%": ("dtw", 0.05),
    "MSM": ("msm", None),
    "soft-DTW": ("soft-dtw", None),
}
# The most cells and pairs that a peer is timed on. Its time is then scaled to all the pairs.
PEER_CELLS = {"dtw": 2e8, "msm": 2e8, "soft-dtw": 2e7}
PEER_PAIRS = 20_000
TOLERANCE = 1e-4
FITS = {
    "dtw": ("DTW k-means", "tslearn"),
    "sbd": ("k-Shape", "tslearn"),
    "msm": ("MSM k-means", "aeon"),
}


def run(data: Path | None) -> Iterator[str]:
    yield result_header("in float64")
    for name, (metric, window) in CASES.items():
        for length, n_series in SIZES.items():
            X = series(n_series // (3 if metric == "soft-dtw" else 1), length)
            yield compare(f"{name}, {size(X)}", X, None, metric, window)
    for n_series, length in [(50_000, 48), (1, 10_000)]:
        X = series(n_series + 1, length)
        yield compare(f"DTW, one to {size(X[1:])}", X[:1], X[1:], "dtw", None)
    name, X, classes = face_all(data)
    yield result_header("inertia")
    for metric in FITS:
        yield compare_fits(name, X, len(set(classes)), metric)


def series(n_series: int, length: int) -> np.ndarray:
    return standardised(cylinder_bell_funnel(n_series, length)[0])


def peers(metric: str, radius: int | None) -> dict[str, Callable]:
    """Each installed library's call from `(X, Y or None)` to a matrix like ours."""
    calls = {"dtaidistance": _dtaidistance} if metric == "dtw" else {}
    calls |= {"tsdistances": _tsdistances} if metric != "soft-dtw" else {}
    calls |= {"tslearn": _tslearn} if metric != "msm" else {}
    calls |= {"aeon": _aeon}
    return {name: partial(call, metric, radius) for name, call in calls.items() if installed(name)}


def _dtaidistance(metric: str, radius: int | None, X: np.ndarray, Y: np.ndarray | None):
    from dtaidistance import dtw

    options = {"window": None if radius is None else radius + 1, "use_pruning": True}
    if Y is None:
        return dtw.distance_matrix_fast(X, **options)
    block = (0, len(X)), (len(X), len(X) + len(Y))
    found = dtw.distance_matrix_fast(np.vstack([X, Y]), block=block, compact=True, **options)
    return np.reshape(found, (len(X), len(Y)))


def _tsdistances(metric: str, radius: int | None, X: np.ndarray, Y: np.ndarray | None):
    import tsdistances

    band = 1.0 if radius is None else min(radius / X.shape[1], 1)
    found = np.asarray(getattr(tsdistances, f"{metric}_distance")(X, Y, band=band, par=True))
    return np.sqrt(found) if metric == "dtw" else found


def _tslearn(metric: str, radius: int | None, X: np.ndarray, Y: np.ndarray | None):
    from tslearn.metrics import cdist_dtw, cdist_soft_dtw

    if metric == "soft-dtw":
        return cdist_soft_dtw(X, Y, n_jobs=CORES)
    return cdist_dtw(X, Y, sakoe_chiba_radius=radius, n_jobs=CORES)


def _aeon(metric: str, radius: int | None, X: np.ndarray, Y: np.ndarray | None):
    from aeon.distances import pairwise_distance

    window = None if radius is None else min((radius + 0.5) / X.shape[1], 1)
    found = pairwise_distance(
        X[:, None],
        None if Y is None else Y[:, None],
        method=metric.replace("-", "_"),
        window=window,
        n_jobs=CORES,
    )
    return np.sqrt(found) if metric == "dtw" else found


def compare(
    case: str, X: np.ndarray, Y: np.ndarray | None, metric: str, window: float | None
) -> str:
    """Each peer gets the leading series, after a small call that compiles it."""
    length, many = X.shape[1], X if Y is None else Y
    radius = None if window is None else int(window * length)
    ours = partial(jaxts.pairwise_distances, X, Y, metric, window)

    def in_float64() -> np.ndarray:
        with jax.enable_x64():
            return ours()

    own, double = measure({"float32": ours, "float64": in_float64}).values()
    n_pairs = PEER_CELLS[metric] / length / (length if radius is None else 2 * radius + 1)
    n_pairs = min(n_pairs, PEER_PAIRS)
    n = min(len(many), max(int((2 * n_pairs) ** 0.5 if Y is None else n_pairs), 8))
    share = n * (n - 1) / (len(X) * (len(X) - 1)) if Y is None else n / len(Y)
    parts = (X[:n], None) if Y is None else (X, Y[:n])
    pairs = np.triu_indices(n, 1) if Y is None else ...
    # aeon drops the sign of soft-DTW.
    expected, seconds, calls = np.abs(own.result[:n, :n]), {}, peers(metric, radius)
    for name, call in calls.items():
        call(*(part if part is None else part[:3, :20].copy() for part in parts))
        peer = once(partial(call, *parts))
        seconds[name] = peer.warm / share
        errors = np.abs(np.abs(peer.result).reshape(expected.shape) - expected)[pairs]
        if errors.max() > TOLERANCE * expected[pairs].mean():
            case += f", **unlike {name}'s**"
    if not seconds:
        return result_row(case, own, {})
    fastest = min(seconds, key=seconds.get)
    seconds[fastest] = min(seconds[fastest], once(partial(calls[fastest], *parts)).warm / share)
    return result_row(case, own, seconds, speed_up(seconds[fastest] / double.warm))


def compare_fits(name: str, X: np.ndarray, k: int, metric: str) -> str:
    """Each library with its own defaults. jaxts measures the inertia of both sets of centres."""
    method, library = FITS[metric]

    def inertia(model) -> float:
        distances = jaxts.pairwise_distances(X, model.cluster_centers_.reshape(k, -1), metric)
        return np.square(distances.min(axis=1), dtype=float).sum()

    rivals = {}
    if installed(library):
        peer_model(metric, 2).fit(X[:20, :20].copy())
        rivals[library] = partial(peer_model(metric, k).fit, X)
    return race(
        f"{method}, {name}",
        partial(own_model(metric, k).fit, X),
        rivals,
        lambda ours, theirs: f"{inertia(ours) / inertia(theirs):.3f}",
        slow=True,
    )


def own_model(metric: str, k: int):
    return jaxts.KShape(k) if metric == "sbd" else jaxts.TimeSeriesKMeans(k, metric)


def peer_model(metric: str, k: int):
    if metric == "msm":
        from aeon.clustering import KASBA

        return KASBA(k, random_state=0)
    from tslearn.clustering import KShape, TimeSeriesKMeans

    if metric == "sbd":
        return KShape(k, random_state=0)
    return TimeSeriesKMeans(k, metric="dtw", n_jobs=CORES, random_state=0)


def quality(data: Path, n_seeds: int = 3) -> None:
    """Mean ARI on the sets that have published scores. It takes minutes, so `run` leaves it out."""
    published = pd.read_csv(data / "ucr_published_ari.csv", index_col=0)[["KASBA", "k-Shape"]]
    models = {"msm": partial(jaxts.TimeSeriesKMeans, metric="msm"), "KShape": jaxts.KShape}
    print(header("set", "MSM k-means", "KShape", "KASBA", "k-Shape"))
    rows = []
    for name, theirs in published.iterrows():
        X, classes = load_ucr(data / "ucr", name)
        k = len(np.unique(classes))
        ours = [
            [
                adjusted_rand_score(classes, model(k, random_state=seed).fit_predict(X))
                for seed in range(n_seeds)
            ]
            for model in models.values()
        ]
        rows.append([*np.mean(ours, axis=1), *theirs])
        print(row(name, *np.round(rows[-1], 3)), flush=True)
    print(row("mean", *np.mean(rows, axis=0).round(3)))
