"""Elastic distances and the clusterers on them, beside dtaidistance, tsdistances, aeon and tslearn.

The peers compute in float64, with every core and with pruning where they have it.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import jax
import joblib
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import jaxts
from benchmarks.harness import duration, installed, load_ucr, measure, on_gpu, timed, watch_memory
from jaxts.datasets import cylinder_bell_funnel

CORES = joblib.cpu_count()
# The series for all pairs at each length.
SIZES = {48: 2000, 256: 600, 1024: 200}
CASES = {
    "DTW": ("dtw", None),
    "DTW, 5% window": ("dtw", 0.05),
    "MSM": ("msm", None),
    "soft-DTW": ("soft-dtw", None),
}
# The most cells and pairs that a peer is timed on. Its time is then scaled to all the pairs.
PEER_CELLS = {"dtw": 2e8, "msm": 2e8, "soft-dtw": 2e7}
PEER_PAIRS = 20_000
# Cells a second that DTW should reach on a data-centre GPU.
GPU_TARGET = 500e9


def run(data: Path | None) -> None:
    all_pairs()
    single_series()
    if on_gpu():
        card()
    if data:
        fits(data)
    scale()


def series(n_series: int, length: int) -> np.ndarray:
    return standardised(cylinder_bell_funnel(n_series, length)[0])


def standardised(X: np.ndarray) -> np.ndarray:
    X = X.astype(float)
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)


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


def distance_heading(title: str) -> None:
    print(f"\n## {title}\n")
    print("| case | jaxts | first call | fastest peer | speed-up | in float64 | other peers |")
    print("|---|---|---|---|---|---|---|")


def compare(case: str, X: np.ndarray, Y: np.ndarray | None, metric: str, window: float | None):
    """Print a row. Each peer gets the leading series, after a small call that compiles it."""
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
    seconds, notes = {}, {}
    for name, call in peers(metric, radius).items():
        call(*(part if part is None else part[:3, :20].copy() for part in parts))
        times, results = zip(*(timed(partial(call, *parts)) for _ in range(2)), strict=True)
        seconds[name] = min(times) / share
        expected = own.result[:n, :n]
        pairs = np.triu_indices(n, 1) if Y is None else ...
        # aeon drops the sign of soft-DTW.
        found, expected = np.abs(results[0]).reshape(expected.shape)[pairs], np.abs(expected[pairs])
        error = np.abs(found - expected).max() / expected.mean()
        notes[name] = f"{name} {duration(seconds[name])} (differs by {error:.0e})"
    first, *others = sorted(seconds, key=seconds.get) or [None]
    ratios = [f" ({seconds[first] / t.warm:.0f}x)" if first else "" for t in (own, double)]
    cells = [case, duration(own.warm), duration(own.first), notes.get(first, ""), ratios[0][2:-1]]
    cells += [duration(double.warm) + ratios[1], "; ".join(notes[name] for name in others)]
    print("| " + " | ".join(cells) + " |", flush=True)


def all_pairs(lengths: tuple[int, ...] = tuple(SIZES)) -> None:
    distance_heading("All pairs")
    for length in lengths:
        for name, (metric, window) in CASES.items():
            n_series = SIZES[length] // (3 if metric == "soft-dtw" else 1)
            compare(
                f"{name}, {n_series:,} x {length:,}", series(n_series, length), None, metric, window
            )


def single_series() -> None:
    distance_heading("DTW from one series")
    for n_series, length in [(50_000, 48), (10_000, 256), (1000, 1024), (1, 10_000)]:
        X = series(n_series + 1, length)
        compare(f"to {n_series:,} x {length:,}", X[:1], X[1:], "dtw", None)


def card() -> None:
    print("\n## Cells a second on the card, from host to host\n")
    print("| case | jaxts | first call | billion cells a second | of the target |")
    print("|---|---|---|---|---|")
    X = series(4096, 256).astype(np.float32)
    for metric in ("dtw", "msm", "soft-dtw"):
        (own,) = measure(
            {metric: partial(jaxts.pairwise_distances, *np.split(X, 2), metric)}
        ).values()
        rate = own.result.size * X.shape[1] ** 2 / own.warm
        share = f"{rate / GPU_TARGET:.0%} of {GPU_TARGET / 1e9:.0f}" if metric == "dtw" else ""
        print(
            f"| {metric}, 2,048 x 2,048 pairs of 256 steps | {duration(own.warm)} | "
            f"{duration(own.first)} | {rate / 1e9:,.0f} | {share} |"
        )


def fits(data: Path, metrics: tuple[str, ...] = ("dtw", "sbd", "msm")) -> None:
    """Each library with its own defaults. jaxts measures the inertia of both sets of centres."""
    X, classes = load_ucr(data / "ucr", "FaceAll")
    X, k = standardised(X), len(np.unique(classes))
    print(f"\n## Whole fits on FaceAll, {len(X):,} x {X.shape[1]}, k = {k}\n")
    print("| metric | library | time | first call | iterations | inertia | ARI |")
    print("|---|---|---|---|---|---|---|")

    def report(metric: str, name: str, model, seconds: float, first: str = "") -> None:
        distances = jaxts.pairwise_distances(X, model.cluster_centers_.reshape(k, -1), metric)
        inertia = np.square(distances.min(axis=1), dtype=float).sum()
        ari = adjusted_rand_score(classes, model.labels_)
        cells = f"{duration(seconds)} | {first} | {model.n_iter_} | {inertia:,.1f} | {ari:.3f}"
        print(f"| {metric} | {name} | {cells} |", flush=True)

    for metric in metrics:
        model = jaxts.KShape(k) if metric == "sbd" else jaxts.TimeSeriesKMeans(k, metric)
        (own,) = measure({metric: partial(model.fit, X)}).values()
        report(metric, "jaxts", model, own.warm, duration(own.first))
        if installed(name := "aeon" if metric == "msm" else "tslearn"):
            _peer_model(metric, 2).fit(X[:20, :20].copy())
            seconds, peer = timed(partial(_peer_model(metric, k).fit, X))
            report(metric, name, peer, seconds)


def _peer_model(metric: str, k: int):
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
    print("\n## ARI, told k\n\n| set | MSM k-means | KShape | KASBA | k-Shape |")
    print("|---|---|---|---|---|")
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
        print(f"| {name} | " + " | ".join(f"{ari:.3f}" for ari in rows[-1]) + " |", flush=True)
    print("| mean | " + " | ".join(f"{ari:.3f}" for ari in np.mean(rows, axis=0)) + " |")


def scale() -> None:
    print("\n## DTW k-means on 48 steps, k = 10\n")
    print("| series | fit | iterations | each | rise in memory |\n|---|---|---|---|---|")
    for n_series in (30_000, 300_000):
        X, model = series(n_series, 48), jaxts.TimeSeriesKMeans(10)
        jaxts.TimeSeriesKMeans(10, max_iter=1).fit(X[:30_000])
        with watch_memory() as rise:
            seconds = timed(partial(model.fit, X))[0]
        cells = f"{duration(seconds)} | {model.n_iter_} | {duration(seconds / model.n_iter_)}"
        print(f"| {n_series:,} | {cells} | {max(rise) / 1e6:,.0f} MB |", flush=True)
