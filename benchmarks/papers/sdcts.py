"""Wang, Meng, Xu and Peng (2017): reduction beside PAA, and clustering."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import jaxts
from benchmarks.harness import load_ucr
from benchmarks.papers import show
from jaxts.metrics import adjusted_rand_score, fitting_error, purity, validity_index

RATIOS = (0.75, 0.8, 0.85, 0.9, 0.95)
# The ranges that the paper recommends.
GRID = list(product([0.05, 0.075, 0.1], [0.2, 0.225, 0.25]))


def run(data: Path) -> None:
    show("Fitting error: feature points / PAA", [_reduce(*case) for case in _recordings(data)])
    sets = {
        name: load_ucr(data / "ucr", name)
        for name in ("SyntheticControl", "OliveOil", "Trace", "Beef")
    }
    isolet = np.random.default_rng(0).permutation(
        np.loadtxt(data / "uci/isolet5.csv", delimiter=",")
    )
    sets["Isolet5"] = isolet[:, :-1], isolet[:, -1]
    show("Clusters, purity, ARI, V", [_cluster(name, *labelled) for name, labelled in sets.items()])


def _recordings(data: Path) -> list[tuple[str, np.ndarray]]:
    # Single utterances are too short to lose 95%, so each channel runs through all of them.
    vowels = jaxts.read(data / "uea/JapaneseVowels/JapaneseVowels_TRAIN.ts").values
    return [
        ("Air Quality", jaxts.read(data / "uci/AirQualityUCI.csv", missing=-200).values),
        ("Istanbul Stock Exchange", jaxts.read(data / "uci/data_akbilgic.xlsx").values),
        ("Dow Jones Index", jaxts.read(data / "uci/dow_jones_index.data", value="close").values),
        ("Japanese Vowels", np.concatenate(vowels).T),
    ]


def _reduce(name: str, X: np.ndarray) -> dict:
    X = pd.DataFrame(X.T).interpolate(limit_direction="both").to_numpy().T
    X = (X - X.min(axis=1, keepdims=True)) / np.ptp(X, axis=1, keepdims=True)
    row = {"data": name}
    for ratio in RATIOS:
        row[f"{ratio:.0%}"] = "out of reach"
        if X.shape[1] * (1 - ratio) >= 2:
            mask = jaxts.compress(X, ratio).mask
            steps = [_paa(x, kept.sum()) for x, kept in zip(X, mask, strict=True)]
            errors = fitting_error(X, jaxts.reconstruct(X, mask)), fitting_error(X, steps)
            row[f"{ratio:.0%}"] = "{:.3f} / {:.3f}".format(*errors)
    return row


def _paa(x: np.ndarray, n_pieces: int) -> np.ndarray:
    return np.concatenate([np.full(len(part), part.mean()) for part in np.array_split(x, n_pieces)])


def _cluster(name: str, X: np.ndarray, y: np.ndarray) -> dict:
    def describe(labels: np.ndarray) -> str:
        scores = purity(y, labels), adjusted_rand_score(y, labels), validity_index(X, labels)
        return "{}, {:.2f}, {:.2f}, {:.2f}".format(len(set(labels)), *scores)

    fits = {setting: jaxts.SDCTS.as_published(*setting).fit_predict(X) for setting in GRID}
    return {
        "data": f"{name} ({len(set(y))} classes)",
        "as published": describe(fits[0.075, 0.225]),
        "as published, best purity of 9 settings": describe(
            max(fits.values(), key=lambda labels: purity(y, labels))
        ),
        "SDCTS()": describe(jaxts.SDCTS().fit_predict(X)),
        "SDCTS(k)": describe(jaxts.SDCTS(len(set(y))).fit_predict(X)),
    }
