"""Generators of the tables that analysts bring. Volume and noise vary inside every group.

Each takes a NumPy generator, and gives `(series, time)` values and their planted groups.
"""

import numpy as np


def _groups(rng, n_series, n_groups):
    """Groups of unequal size."""
    shares = rng.uniform(1, 2.5, n_groups)
    return rng.choice(n_groups, n_series, p=shares / shares.sum())


def _volumes(rng, n_series, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high), (n_series, 1)))


def _measured(rng, curves, most_noise):
    """At any level and volume, with noise from a tenth of `most_noise` up to it."""
    noise = _volumes(rng, len(curves), most_noise / 10, most_noise) * rng.normal(size=curves.shape)
    return _volumes(rng, len(curves), 1, 1000) * (
        rng.uniform(0, 3, (len(curves), 1)) + curves + noise
    )


def _peak(time, at, width):
    return np.exp(-0.5 * ((time - at) / width) ** 2)


def _trend_curves(length):
    time = np.linspace(0, 1, length)
    return np.array([time, 1 - time, np.sin(np.pi * time), 1 - np.sin(np.pi * time)])


def trends(rng, n_series=300, length=36):
    """Rise, fall, hump and dip."""
    groups = _groups(rng, n_series, 4)
    return _measured(rng, _trend_curves(length)[groups], 0.3), groups


def steady_sellers(rng, n_series=300, length=52):
    """Rise, fall and hump, beside a group with nothing but noise."""
    groups = _groups(rng, n_series, 4)
    return _measured(rng, (_trend_curves(length) * [[1], [1], [1], [0]])[groups], 0.3), groups


def growth(rng, n_series=240, length=60):
    """Early, steady and late growth, and decline."""
    groups, time = _groups(rng, n_series, 4), np.linspace(0, 1, length)
    curves = np.array([1 - np.exp(-8 * time), time, np.exp(8 * (time - 1)), 1 - time])
    return _measured(rng, curves[groups], 0.12), groups


def two_peaks(rng, n_series=200, length=48):
    """A day with one peak, at 07:30 or at 19:00. Half the days are ten times as noisy."""
    groups, hours = _groups(rng, n_series, 2), np.arange(length) * 24 / length
    at = np.array([7.5, 19])[groups, None] + rng.uniform(-0.6, 0.6, (n_series, 1))
    noise = rng.choice([0.02, 0.2], (n_series, 1))
    return _peak(hours, at, 1.5) + noise * rng.normal(size=(n_series, length)), groups


def daily_profiles(rng, n_series=500, length=96):
    """Morning, evening, both, office hours, and night."""
    groups = _groups(rng, n_series, 5)
    hours = np.arange(length) * 24 / length + rng.normal(0, 0.4, (n_series, 1))
    morning, evening = _peak(hours, 7.5, 1.3), _peak(hours, 19, 1.8)
    office, night = np.exp(-(((hours - 13) / 4.5) ** 6)), _peak(hours, 2, 2)
    curves = np.choose(groups[:, None], [morning, evening, morning + evening, office, night])
    return _measured(rng, curves, 0.3), groups


def seasons(rng, n_series=300, length=156):
    """Three years of weeks, with a peak in one of four seasons and a slight trend."""
    groups, years = _groups(rng, n_series, 4), np.arange(length) / 52
    phases = groups[:, None] / 4 + rng.normal(0, 0.02, (n_series, 1))
    curves = np.exp(1.5 * (np.cos(2 * np.pi * (years - phases)) - 1))
    return _measured(rng, curves + rng.normal(0, 0.04, (n_series, 1)) * years, 0.5), groups


def launches(rng, n_series=250, length=52):
    """A fad, a slow burner, a late launch and a product that ends, as counts."""
    groups = _groups(rng, n_series, 4)
    time = np.linspace(0, 1, length) + rng.normal(0, 0.02, (n_series, 1))
    late, ended = 1 / (1 + np.exp(-30 * (time - 0.7))), 1 / (1 + np.exp(30 * (time - 0.6)))
    curves = np.choose(
        groups[:, None], [_peak(time, 0.15, 0.08), _peak(time, 0.55, 0.2), late, ended]
    )
    return rng.poisson(_volumes(rng, n_series, 3, 500) * (curves + 0.02)).astype(float), groups


def counts(rng, n_series=400, length=24):
    """The four trends as Poisson counts, with mean volumes from 0.5 to 200."""
    groups, curves = _groups(rng, n_series, 4), _trend_curves(length) + 0.1
    rates = (
        _volumes(rng, n_series, 0.5, 200) * (curves / curves.mean(axis=1, keepdims=True))[groups]
    )
    return rng.poisson(rates).astype(float), groups


def intermittent(rng, n_series=300, length=64):
    """Sales with chance 0.2 in a product's own third of the weeks, and 0.01 otherwise."""
    groups = _groups(rng, n_series, 3)
    chances = np.where(np.arange(length) * 3 // length == groups[:, None], 0.2, 0.01)
    sizes = 1 + rng.poisson(_volumes(rng, n_series, 0.2, 20), chances.shape)
    return sizes * (rng.random(chances.shape) < chances).astype(float), groups


def weekdays(rng, n_series=200, length=112):
    """Sixteen weeks of days, busy on workdays, at weekends or on Fridays."""
    groups = _groups(rng, n_series, 3)
    weeks = np.array(
        [[1, 1, 1, 1, 1, 0.2, 0], [0, 0, 0, 0, 0.2, 1, 0.9], [0.2, 0, 0, 0.3, 1, 0.4, 0]]
    )
    return _measured(rng, weeks[groups][:, np.arange(length) % 7], 0.8), groups


GENERATORS = [
    trends,
    steady_sellers,
    growth,
    two_peaks,
    daily_profiles,
    seasons,
    launches,
    counts,
    intermittent,
    weekdays,
]
