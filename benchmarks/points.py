"""The data that the suites share: real where a folder has it, and otherwise generated."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from joblib import cpu_count
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.everyday_data import daily_profiles
from benchmarks.harness import load_ucr
from jaxts.datasets import control_charts, cylinder_bell_funnel

BLOCK = 10_000
Labelled = tuple[np.ndarray, np.ndarray]
# Series that the default fit compares by each representation, from their number, length and seed.
SUITED_TO: dict[str, Callable[[int, int, int], Labelled]] = {
    "outline": lambda n, length, seed: daily_profiles(np.random.default_rng(seed), n, length),
    "profile": lambda n, length, seed: cylinder_bell_funnel(n, length, random_state=seed),
}


def many_series(representation: str, count: int, length: int) -> Labelled:
    """Float32 series and their classes, generated in blocks to save time and memory."""
    X, classes = np.empty((count, length), np.float32), np.empty(count, int)

    def fill(start: int) -> None:
        rows = slice(start, start + BLOCK)
        X[rows], classes[rows] = SUITED_TO[representation](len(X[rows]), length, start)

    with ThreadPoolExecutor(cpu_count()) as pool:
        list(pool.map(fill, range(0, count, BLOCK)))
    return X, classes


def face_all(data: Path | None) -> tuple[str, np.ndarray, np.ndarray]:
    """A name, standardised series and their classes."""
    if data is None:
        name, (X, classes) = "control charts", control_charts(2250, 131)
    else:
        name, (X, classes) = "FaceAll", load_ucr(data / "ucr", "FaceAll")
    return name, standardised(X.astype(float)), classes


def blobs(n_points: int, n_features: int, n_blobs: int) -> np.ndarray:
    """Overlapping Gaussian blobs of different widths."""
    rng = np.random.default_rng(0)
    centres = rng.uniform(-10, 10, (n_blobs, n_features)) / np.sqrt(n_features / 2)
    widths, blob = rng.uniform(0.3, 1, (n_blobs, 1)), rng.integers(n_blobs, size=n_points)
    return centres[blob] + widths[blob] * rng.standard_normal((n_points, n_features))


def sequoia(data: Path | None) -> tuple[str, np.ndarray]:
    if data is None or not (path := data / "sequoia" / "points.csv").exists():
        return "62,556 x 2, generated", blobs(62_556, 2, 200)
    return "SEQUOIA", np.loadtxt(path, delimiter=",", skiprows=1)


def crop(data: Path | None) -> tuple[str, np.ndarray]:
    if data is None or not (data / "ucr_large" / "Crop").exists():
        return "24,000 x 46, generated", standardised(walks(24_000, 46))
    return "Crop", load_ucr(data / "ucr_large", "Crop")[0]


def windows(data: Path | None, count: int = 200_000, length: int = 128) -> tuple[str, np.ndarray]:
    """Windows cut at random from the z-normalised series of every UCR set that is long enough."""
    if data is None or not (data / "ucr").exists():
        return f"{count:,} x {length}, generated", standardised(walks(count, length))
    rng = np.random.default_rng(0)
    sets = [load_ucr(data / "ucr", folder.name)[0] for folder in sorted((data / "ucr").iterdir())]
    sets = [series for series in sets if series.shape[1] >= length]
    parts = []
    for series in sets:
        views = sliding_window_view(standardised(series), length, axis=1)
        parts.append(
            views[tuple(rng.integers(views.shape[:2], size=(count // len(sets) + 1, 2)).T)]
        )
    return f"UCR windows, {count:,} x {length}", rng.permutation(np.vstack(parts))[:count]


def walks(count: int, length: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(count, length)).cumsum(axis=1)


def centred(X: np.ndarray) -> np.ndarray:
    """The float32 points that every contender gets."""
    return np.ascontiguousarray(X - X.mean(axis=0), np.float32)


def standardised(series: np.ndarray) -> np.ndarray:
    return (series - series.mean(axis=1, keepdims=True)) / series.std(axis=1, keepdims=True)
