from functools import partial

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxts.represent import histograms, patterns, profile, words
from jaxts.represent.outline import noise_edge
from jaxts.represent.pca import leading_axes
from tests.oracles import profile as oracle

pytestmark = pytest.mark.optimised

seeds = st.integers(0, 2**32 - 1)
WINDOWS = histograms.window_weights(np.arange(11))
joint_histograms = jax.jit(partial(histograms.joint_histograms, windows=WINDOWS))
segment_features = jax.jit(histograms.segment_features)


def walks(seed, shape=(4, 33)):
    return np.random.default_rng(seed).normal(size=shape).cumsum(axis=-1) / 4


def padded(values):
    return np.pad(values, ((0, 0), (0, 48 - values.shape[1])))


@given(seeds)
def test_segment_features_match_the_oracle(seed):
    values = walks(seed)
    with jax.enable_x64():
        steps = histograms.histogram_steps(33, 48)
        features = np.asarray(segment_features(padded(values), np.int32(33), steps))[..., :33]
    expected = [[oracle.segment_features(x, e) for e in histograms.TOLERANCES] for x in values]
    np.testing.assert_allclose(features, expected, atol=1e-9)


@given(seeds)
def test_histograms_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(2, 3, 4, 11))
    knots = rng.uniform(0.1, 1, (3, 4, 5)).cumsum(axis=2) - 1.5
    expected = [list(map(oracle.joint_histograms, series, knots)) for series in features]
    shares = np.asarray(joint_histograms(features, knots)) ** 2
    np.testing.assert_allclose(shares, np.square(expected), atol=1e-5)


def test_tied_knots_lose_no_time():
    features = np.random.default_rng(0).integers(0, 3, (2, 3, 4, 11)).astype(float)
    knots = np.tile([0.0, 1, 1, 1, 2], (3, 4, 1))
    roots = np.asarray(joint_histograms(features, knots))
    np.testing.assert_allclose(np.sum(roots**2, axis=2), 2, rtol=1e-5)


def all_responses(series):
    dilations = [1, 1, 1, 2, 3, 4]
    return np.array([oracle.responses(series, d, scale % 2) for scale, d in enumerate(dilations)])


def test_pattern_shares_match_the_oracle(rng, tuning, x64):
    values, thresholds = walks(0), rng.normal(size=(6, 42))
    expected = [np.mean(all_responses(x) > thresholds[..., None], axis=2).ravel() for x in values]
    shares = jax.jit(patterns.pattern_shares)(
        padded(values), patterns.tap_offsets(33), patterns.pattern_steps(33, 48), thresholds
    )
    np.testing.assert_allclose(shares, expected, atol=1e-12)


def test_thresholds_spread_over_the_quantiles_of_the_responses():
    values = walks(0)
    rows, times = np.indices(values.shape).reshape(2, -1)
    thresholds = np.asarray(
        jax.jit(patterns.pattern_thresholds)(values, patterns.tap_offsets(33), rows, times)
    )
    responses = np.concatenate(list(map(all_responses, values)), axis=2)
    levels = np.sort(np.mean(responses < thresholds[..., None], axis=2), axis=None)
    np.testing.assert_allclose(levels, np.linspace(0.05, 0.95, len(levels)), atol=0.03)


@pytest.mark.parametrize(("n_steps", "n_values", "n_amplitudes"), [(33, 33, 17), (1500, 500, 376)])
def test_each_part_gets_its_share_of_the_variance(rng, n_steps, n_values, n_amplitudes):
    variances = rng.uniform(1, 9, (2, 750 + 252 + n_values + n_amplitudes))
    weighted = np.sum(
        variances
        * np.reshape(jax.jit(profile.balance, static_argnums=1)(variances, n_steps), (2, -1)) ** 2,
        axis=0,
    )
    counts, *others = np.split(weighted, np.cumsum([750, 252, n_values]))
    shares = [counts[::5].sum(), counts.sum() - counts[::5].sum(), *map(np.sum, others)]
    np.testing.assert_allclose(shares, list(profile.SHARES.values()), rtol=0.01)


def test_leading_axes_match_the_singular_value_decomposition(rng):
    rows = rng.normal(size=(40, 30)) * 0.7 ** np.arange(30)
    axes = jax.jit(leading_axes, static_argnums=3)(rows, np.ones(40), rng.normal(size=(40, 12)), 4)
    np.testing.assert_allclose(np.abs(axes), np.abs(np.linalg.svd(rows)[2][:4].T), atol=1e-3)


@pytest.mark.parametrize("length", [5, 33, 400])
def test_words_match_the_oracle(rng, tuning, x64, length):
    values = np.zeros((4, 2, 448))
    values[:, :, :length] = walks(0, (4, 2, length))
    unfitted = words.unfitted_dictionaries(length, 448, float)
    draws = rng.integers(4, size=64), rng.random(64)
    fitted = jax.device_get(jax.jit(words.fit_dictionaries)(unfitted, values, *draws))
    shares = np.reshape(
        jax.jit(words.word_shares)(values, fitted), (4, *fitted.word_sizes.shape, -1)
    )
    for (window, number), size in np.ndenumerate(fitted.word_sizes):
        taps, starts = fitted.word_taps[window], fitted.word_starts[window]
        filters, thresholds = (part[window, number] for part in fitted[3:])
        terms = oracle.fourier_filters(size, differences=number % 2)
        assert np.abs(filters[:, None] - terms).max(axis=2).min(axis=1).max() < 1e-9
        own = values[:, window % 2, :length]
        expected = [
            oracle.word_shares(x, starts[starts >= 0], taps, filters, thresholds) for x in own
        ]
        np.testing.assert_allclose(shares[:, window, number] ** 2, expected, atol=1e-12)


def test_white_noise_reaches_the_edge(rng):
    variances = np.linalg.eigvalsh(np.cov(rng.normal(size=(100, 300))))
    assert variances[-1] / variances.sum() == pytest.approx(float(noise_edge(300, 100)), rel=0.1)
