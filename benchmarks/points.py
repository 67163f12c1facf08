"""The point sets that k-means and DKCA are timed on: real where a folder has them."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.harness import load_ucr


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
        return "24,000 x 46, generated", _walks(24_000, 46)
    return "Crop", load_ucr(data / "ucr_large", "Crop")[0]


def windows(data: Path | None, count: int = 200_000, length: int = 128) -> tuple[str, np.ndarray]:
    """Windows cut at random from the z-normalised series of every UCR set that is long enough."""
    if data is None or not (data / "ucr").exists():
        return f"{count:,} x {length}, generated", _walks(count, length)
    rng = np.random.default_rng(0)
    sets = [load_ucr(data / "ucr", folder.name)[0] for folder in sorted((data / "ucr").iterdir())]
    sets = [series for series in sets if series.shape[1] >= length]
    parts = []
    for series in sets:
        views = sliding_window_view(_standardised(series), length, axis=1)
        parts.append(
            views[tuple(rng.integers(views.shape[:2], size=(count // len(sets) + 1, 2)).T)]
        )
    return f"{count:,} UCR windows x {length}", rng.permutation(np.vstack(parts))[:count]


def _walks(count: int, length: int) -> np.ndarray:
    steps = np.random.default_rng(0).standard_normal((count, length), np.float32)
    return _standardised(steps.cumsum(axis=1))


def _standardised(series: np.ndarray) -> np.ndarray:
    return (series - series.mean(axis=1, keepdims=True)) / series.std(axis=1, keepdims=True)
