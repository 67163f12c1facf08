"""Default SDCTS beside the peers that users would otherwise run."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler, scale

import jaxts
from benchmarks import minirocket
from benchmarks.everyday_data import daily_profiles
from benchmarks.harness import duration, heading, installed, load_ucr, on_gpu, race

FRESH_KSHAPE = """
import sys, numpy as np
from tslearn.clustering import KShape
from tslearn.preprocessing import TimeSeriesScalerMeanVariance
rows = np.loadtxt(sys.argv[1])
values = TimeSeriesScalerMeanVariance().fit_transform(rows[:, 1:])
print(KShape(6, random_state=0).fit_predict(values))
"""


def run(data: Path | None) -> None:
    heading("Default SDCTS")
    cases = load_cases(data)
    for name, case in cases.items():
        race_minirocket(name, *case)
    race_outline()
    # These peers take minutes, and run on the CPU whatever else there is.
    if not on_gpu() and installed("aeon", "tslearn"):
        for name, case in cases.items():
            race_elastic(name, *case)
        race_fresh_processes(data)


def load_cases(data: Path | None) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    if data is None:
        return {"control charts": jaxts.datasets.control_charts(1200)}
    return {name: load_ucr(data / "ucr", name) for name in ("FaceAll", "SwedishLeaf")}


def race_minirocket(name: str, X: np.ndarray, classes: np.ndarray) -> None:
    k, X = len(np.unique(classes)), scale(X.astype(float), axis=1)
    peers = {}
    if installed("aeon"):
        peers["MiniRocket and k-means"] = partial(minirocket.kmeans(k).fit_predict, X)
    for model in (jaxts.SDCTS(), jaxts.SDCTS(k)):
        race(f"{model}, {name}", partial(model.fit_predict, X), peers, partial(scores, classes))


def race_outline() -> None:
    X, groups = daily_profiles(np.random.default_rng(0), 200_000, 96)
    peer = {"k-means": lambda: KMeans(5, n_init=10, random_state=0).fit_predict(scale(X, axis=1))}
    for model in (jaxts.SDCTS(), jaxts.SDCTS(5)):
        race(f"{model}, 200,000 days", partial(model.fit_predict, X), peer, partial(scores, groups))


def clues_weasel(values: np.ndarray, k: int) -> np.ndarray:
    """WEASEL 2.0's counts, standardised; the components that hold 20% of the variance; k-means."""
    from aeon.classification.dictionary_based._weasel_v2 import WEASELTransformerV2

    words = WEASELTransformerV2(feature_selection="none", random_state=0, n_jobs=-1)
    counts = words.fit_transform(values[:, None], np.zeros(len(values)))
    return KMeans(k, random_state=0).fit_predict(
        PCA(0.2).fit_transform(StandardScaler().fit_transform(counts))
    )


def race_elastic(name: str, X: np.ndarray, classes: np.ndarray) -> None:
    """One warm run of each slow peer. A few of the series compile it first."""
    from aeon.clustering import KASBA
    from tslearn.clustering import KShape

    k, values = len(np.unique(classes)), scale(X.astype(float), axis=1)
    peers = {
        "CLUES-WEASEL": lambda values: clues_weasel(values, k),
        "KASBA": lambda values: KASBA(k, random_state=0).fit_predict(values[:, None]),
        "k-Shape": lambda values: KShape(k, random_state=0).fit_predict(values[:, :, None]),
    }
    for peer in peers.values():
        peer(values[: 5 * k])
    seconds = {name: seconds_for(partial(peer, values)) for name, peer in peers.items()}
    own = np.median([seconds_for(partial(jaxts.SDCTS().fit, X)) for _ in range(6)][1:])
    print_row(f"SDCTS(), {name}", own, seconds)


def race_fresh_processes(data: Path | None) -> None:
    X, classes = (
        load_ucr(data / "ucr", "SyntheticControl") if data else jaxts.datasets.control_charts(600)
    )
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "charts_TRAIN.tsv")
        np.savetxt(file, np.column_stack([classes, X]), "%.7g", "\t")

        def python(*arguments: str) -> float:
            settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
            command = [sys.executable, *arguments, file]
            return seconds_for(
                partial(subprocess.run, command, env=settings, check=True, capture_output=True)
            )

        peer = {"k-Shape": python("-c", FRESH_KSHAPE)}
        for cache in ("empty", "filled"):
            print_row(
                f"`jaxts cluster`, new process, cache {cache}",
                python("-m", "jaxts", "cluster"),
                peer,
            )


def scores(classes: np.ndarray, timings: dict) -> str:
    values = (adjusted_rand_score(classes, timing.result) for timing in timings.values())
    return "ARI " + " against ".join(f"{value:.2f}" for value in values)


def seconds_for(call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def print_row(case: str, own: float, peers: dict[str, float]) -> None:
    fastest, *others = (f"{name} {duration(peers[name])}" for name in sorted(peers, key=peers.get))
    speed_up = f"{min(peers.values()) / own:.1f}x"
    print(
        f"| {case} | {duration(own)} | | | {fastest} | {speed_up} | {'; '.join(others)} |",
        flush=True,
    )
