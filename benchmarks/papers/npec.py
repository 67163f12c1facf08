"""Liu and Weng (2015): micro-p of NPEC beside single k-means runs on four representations."""

from pathlib import Path

import jax
import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

import jaxts
from benchmarks.harness import load_ucr
from benchmarks.papers import show
from jaxts.metrics import purity

# The paper's text names the first three of its ten sets.
SETS = ["Coffee", "SyntheticControl", "FaceFour"]
SETS += ["Beef", "CBF", "ECG200", "ItalyPowerDemand", "OliveOil", "OSULeaf", "Trace"]
DIMENSIONS, MEMBERS, REPEATS = (2, 5, 10, 30), (5, 25, 100), 10
RIVALS = {"raw": None, "PCA": "pca", "PAA": "paa", "NPE": "npe"}


def run(data: Path) -> None:
    sets = {name: load_ucr(data / "ucr", name) for name in SETS}
    scores = [_score(*labelled) for labelled in sets.values()]
    for title, rows in zip(
        ["Tuned on the labels", "Label-free"], zip(*scores, strict=True), strict=True
    ):
        table = pd.DataFrame(rows, index=SETS)
        summary = {"mean": table.mean()}
        for ours in [column for column in table if "NPEC" in column]:
            tests = {rival: ttest_rel(table[ours], table[rival]).pvalue for rival in RIVALS}
            summary[f"p against {ours}"] = pd.Series(tests)
        table = pd.concat([table, pd.DataFrame(summary).T]).astype(object).fillna("")
        show(title, table.reset_index(names="data"))
    _curve(sets, "Coffee", "n_components", (1, 2, 5, 10, 15, 20, 30))
    _curve(sets, "SyntheticControl", "n_neighbors", (5, 10, 15, 20, 30), n_components=43)
    _curve(sets, "FaceFour", "n_members", (5, 25, 50, 100, 200))


def _micro_p(X: np.ndarray, y: np.ndarray, make=jaxts.NPEC.as_published, **settings) -> float:
    fits = (make(len(set(y)), **settings, random_state=seed).fit(X) for seed in range(REPEATS))
    return float(np.mean([purity(y, model.labels_) for model in fits]))


def _score(X: np.ndarray, y: np.ndarray) -> tuple[dict, dict]:
    """The best over d (and H for NPEC), and the score at d = 30 and H = 100."""
    # Each set has sizes of its own, so its compiled kernels serve no other.
    jax.clear_caches()
    single = {
        name: {
            d: _micro_p(X, y, embedding=embedding, n_components=d, n_members=1)
            for d in (DIMENSIONS if embedding else DIMENSIONS[-1:])
        }
        for name, embedding in RIVALS.items()
    }
    voted = {
        (d, h): _micro_p(X, y, n_components=d, n_members=h) for d in DIMENSIONS for h in MEMBERS
    }
    tuned = {name: max(scores.values()) for name, scores in (single | {"NPEC": voted}).items()}
    fixed = {name: scores[30] for name, scores in single.items()}
    return tuned, fixed | {"NPEC": voted[30, 100], "default NPEC": _micro_p(X, y, jaxts.NPEC)}


def _curve(sets: dict, name: str, parameter: str, values: tuple[int, ...], **settings) -> None:
    scores = {value: _micro_p(*sets[name], **settings, **{parameter: value}) for value in values}
    show(f"{name}: micro-p over {parameter}", [scores])
