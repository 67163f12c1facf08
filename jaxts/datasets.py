"""Generators of example data. The same seed gives the same data."""

import numpy as np

from jaxts.settings import check_count, check_number


def cylinder_bell_funnel(
    n_series: int = 300, length: int = 128, *, noise: float = 1.0, random_state: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Saito's three shapes: a plateau (0), a rising ramp (1) and a falling ramp (2).

    Each starts, ends and peaks at random. Returns `(series, time)` values and their classes.

    >>> X, y = cylinder_bell_funnel(30)
    >>> X.shape, np.bincount(y).tolist()
    ((30, 128), [10, 10, 10])
    """
    rng, classes = _classes(n_series, 3, random_state)
    time = np.arange(check_count("length", length)) * 128 / length
    onset = rng.uniform(16, 32, (n_series, 1))
    phase = (time - onset) / rng.uniform(32, 96, (n_series, 1))
    shape = np.choose(classes[:, None], [1.0, phase, 1 - phase]) * ((phase >= 0) & (phase <= 1))
    height = rng.normal(6, 1, (n_series, 1))
    return height * shape + rng.normal(0, check_number("noise", noise), shape.shape), classes


def control_charts(
    n_series: int = 600, length: int = 60, *, random_state: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Alcock and Manolopoulos's six control charts, as `(series, time)` values and classes.

    The classes are steady (0), cyclic (1), rising (2), falling (3), shifting up (4) and
    shifting down (5).
    """
    rng, classes = _classes(n_series, 6, random_state)
    time = np.arange(check_count("length", length)) * 60 / length

    def draw(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (n_series, 1))

    cycle = draw(10, 15) * np.sin(2 * np.pi * time / draw(10, 15))
    trend = draw(0.2, 0.5) * time
    shift = draw(7.5, 20) * (time >= draw(20, 40))
    pattern = np.choose(classes[:, None], [0.0, cycle, trend, -trend, shift, -shift])
    return 30 + pattern + rng.uniform(-6, 6, pattern.shape), classes


def drifting_points(
    n_points: int = 1000,
    n_slices: int = 10,
    *,
    n_clusters: int = 4,
    n_features: int = 2,
    drift: float = 0.2,
    turnover: float = 0.02,
    random_state: int = 0,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Slices of points in round clusters of unit spread, and each slice's classes.

    From one slice to the next each cluster moves by `drift`, and about a share `turnover` of
    the points leaves while about as many arrive, so the slices differ in size.
    """
    rng, classes = _classes(n_points, check_count("n_clusters", n_clusters), random_state)
    check_number("turnover", turnover, most=1)
    # Distinct cells of a grid keep the clusters apart at the start.
    side = int(np.ceil(n_clusters ** (1 / check_count("n_features", n_features))))
    cells = np.arange(n_clusters)[:, None] // float(side) ** np.arange(n_features) % side
    centers = 10 * cells + rng.uniform(-1, 1, cells.shape)
    velocity = rng.normal(size=centers.shape)
    velocity *= check_number("drift", drift) / np.linalg.norm(velocity, axis=1, keepdims=True)
    offsets = rng.normal(size=(n_points, n_features))
    slices, labels = [], []
    for step in range(check_count("n_slices", n_slices)):
        slices.append((centers + step * velocity)[classes] + offsets)
        labels.append(classes)
        stays = rng.random(len(classes)) >= turnover
        arrivals = rng.poisson(turnover * n_points)
        classes = np.concatenate([classes[stays], rng.integers(n_clusters, size=arrivals)])
        offsets = np.concatenate([offsets[stays], rng.normal(size=(arrivals, n_features))])
    return slices, labels


def _classes(count: int, n_classes: int, seed: int) -> tuple[np.random.Generator, np.ndarray]:
    """A generator, and balanced classes in random order."""
    rng = np.random.default_rng(seed)
    return rng, rng.permutation(check_count("The number of series or points", count)) % n_classes
