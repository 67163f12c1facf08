"""The survey's data in each form, and how a peer's user brings that form to an array."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import jaxts
from benchmarks.points import SUITED_TO

STEPS, K = 96, 8
FOLDER = tempfile.TemporaryDirectory()


@cache
def days(count: int, seed: int = 0) -> np.ndarray:
    """Days of electric load: K habits of three peaks each, which vary in time and height."""
    habits, rng = np.random.default_rng(0).random((3, K, 3)), np.random.default_rng([seed, count])
    time, width, height = habits[:, classes(count), :, None]
    time = time + rng.normal(0, 0.03, time.shape)
    peaks = np.exp(-(((np.linspace(0, 1, STEPS) - time) / (0.03 + width / 10)) ** 2))
    load = (peaks * (0.3 + height) * rng.lognormal(0, 0.2, time.shape)).sum(axis=1)
    return (0.2 + load + rng.gamma(2, 0.04, load.shape)).astype(np.float32)


@cache
def plain_days(count: int, seed: int = 0) -> np.ndarray:
    """Days in five clear groups. The default fit takes their outline, and the profile of `days`."""
    return SUITED_TO["outline"](count, STEPS, seed + 1)[0].astype(np.float32)


def classes(count: int) -> np.ndarray:
    return np.arange(count) % K


@cache
def months(count: int) -> list[np.ndarray]:
    """Twelve slices of the same points. Each month one point in twenty moves."""
    rng, slices = np.random.default_rng(0), [days(count)[:, ::16].copy()]
    for _ in range(11):
        moves = rng.normal(0, 0.1, slices[0].shape) * (rng.random((count, 1)) < 0.05)
        slices.append((slices[-1] + moves).astype(np.float32))
    return slices


@cache
def ragged(series: Callable, count: int) -> list[np.ndarray]:
    lengths = np.random.default_rng(0).integers(STEPS - 24, STEPS + 25, count)
    return [stretched(day, length) for day, length in zip(series(count), lengths, strict=True)]


def stretched(series: np.ndarray, length: int = STEPS) -> np.ndarray:
    wanted = np.arange(length) * ((len(series) - 1) / (length - 1))
    return np.interp(wanted, np.arange(len(series)), series).astype(np.float32)


@cache
def long_frame(series: Callable, count: int) -> pd.DataFrame:
    times = pd.date_range("2026-01-01", periods=STEPS, freq="15min")
    index = pd.MultiIndex.from_product([meters(count), times], names=["id", "time"])
    return pd.DataFrame({"value": series(count).ravel()}, index).reset_index()


def meters(count: int) -> pd.Index:
    return pd.Index([f"meter-{number:05}" for number in range(count)], name="id")


@cache
def wide_file(series: Callable, count: int) -> Path:
    path = Path(FOLDER.name, f"{series.__name__}-{count}.csv")
    pd.DataFrame(series(count).round(4), meters(count)).add_prefix("t").to_csv(path)
    return path


def days_file(count: int) -> Path:
    return wide_file(days, count)


@cache
def months_file(count: int) -> Path:
    path = Path(FOLDER.name, f"months-{count}.csv")
    frames = [pd.DataFrame(month.round(4), meters(count)) for month in months(count)]
    pd.concat(frames, keys=range(12), names=["month"]).add_prefix("x").to_csv(path)
    return path


class Form(NamedTuple):
    make: Callable[[Callable, int], Any]
    for_peer: Callable[[Any], np.ndarray] | None = None
    for_jaxts: Callable[[Any], Any] = lambda X: X


FORMS = {
    "array": Form(lambda series, count: series(count)),
    "ragged list": Form(ragged, lambda X: np.array([stretched(series) for series in X])),
    "long DataFrame": Form(
        long_frame, lambda X: X.pivot(index="id", columns="time", values="value").to_numpy()
    ),
    "file": Form(wide_file, lambda X: pd.read_csv(X, index_col=0).to_numpy(np.float32), jaxts.read),
}
