"""Time and memory of the defaults as the series grow many, and what landmarks cost in quality.

python -m benchmarks.scale MODEL N times one fit, in a process of its own.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import jaxts
from benchmarks.harness import load_ucr, on_gpu

MODELS = {"SDCTS()": jaxts.SDCTS(), "NPEC(3)": jaxts.NPEC(3)}
SIZES = (10_000, 100_000, 1_000_000)


def run(data: Path | None) -> None:
    print("\n## Many series of 128 steps\n")
    print("| model | series | warm fit | first fit of 10,000 | peak memory of the process | ARI |")
    print("|---|---|---|---|---|---|", flush=True)
    for name in MODELS:
        # A GPU has one owner, and the whole run has a time limit.
        if on_gpu():
            time_fit(name, SIZES[1])
            continue
        for size in SIZES:
            subprocess.run([sys.executable, "-m", "benchmarks.scale", name, str(size)], check=True)
    if data is not None and not on_gpu():
        compare_with_exact(*load_ucr(data / "ucr_large", "Crop"))


def time_fit(name: str, size: int) -> None:
    X, classes = np.empty((size, 128), np.float32), np.empty(size, int)
    for start in range(0, size, SIZES[0]):
        rows = slice(start, start + SIZES[0])
        X[rows], classes[rows] = jaxts.datasets.cylinder_bell_funnel(SIZES[0], random_state=start)
    seconds = []
    for series in (X[: SIZES[0]], X):
        start = time.perf_counter()
        labels = MODELS[name].fit_predict(series)
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )
    cells = f"{seconds[1]:.2f} s | {seconds[0]:.1f} s | {peak:.2f} GB"
    print(
        f"| {name} | {size:,} | {cells} | {adjusted_rand_score(classes, labels):.2f} |", flush=True
    )


def compare_with_exact(X: np.ndarray, classes: np.ndarray) -> None:
    print("\n| ARI on Crop, mean of 3 seeds | landmarks | all series |\n|---|---|---|")
    for model in (jaxts.SDCTS(), jaxts.SDCTS(24), jaxts.NPEC(24)):
        name, cells = repr(model), []
        for n_landmarks in (model.n_landmarks, None):
            model.set_params(n_landmarks=n_landmarks)
            runs = [model.set_params(random_state=seed).fit_predict(X) for seed in range(3)]
            cells.append(f"{np.mean([adjusted_rand_score(classes, run) for run in runs]):.3f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    time_fit(sys.argv[1], int(sys.argv[2]))
