import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxts.represent import histograms, patterns, profile
from jaxts.represent.compression import compress, fit_compression
from jaxts.represent.noise import noise_edge, roughness
from tests.oracles import profile as oracle

pytestmark = pytest.mark.optimised

seeds = st.integers(0, 2**32 - 1)
joint_histograms = jax.jit(histograms.joint_histograms)


def walks(seed, shape=(4, 33)):
    return np.random.default_rng(seed).normal(size=shape).cumsum(axis=-1) / 4


@given(seeds)
def test_segment_features_match_the_oracle(seed):
    values = walks(seed)
    with jax.enable_x64():
        features = np.asarray(histograms.segment_features(values[:, None]))[:, 0]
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
    shares = jax.jit(patterns.pattern_shares)(values, thresholds)
    np.testing.assert_allclose(shares, expected, atol=1e-12)


def test_thresholds_spread_over_the_quantiles_of_the_responses():
    values = walks(0)
    rows, times = np.indices(values.shape).reshape(2, -1)
    thresholds = np.asarray(jax.jit(patterns.pattern_thresholds)(values, rows, times))
    responses = np.concatenate(list(map(all_responses, values)), axis=2)
    levels = np.sort(np.mean(responses < thresholds[..., None], axis=2), axis=None)
    np.testing.assert_allclose(levels, np.linspace(0.05, 0.95, len(levels)), atol=0.03)


@pytest.mark.parametrize(("n_steps", "n_values", "n_amplitudes"), [(33, 33, 17), (1500, 500, 376)])
def test_each_part_gets_its_share_of_the_variance(rng, n_steps, n_values, n_amplitudes):
    variances = rng.uniform(1, 9, (2, 750 + 252 + n_values + n_amplitudes))
    weighted = np.sum(variances * profile.balance(variances, n_steps) ** 2, axis=0)
    counts, *others = np.split(weighted, np.cumsum([750, 252, n_values]))
    shares = [counts[::5].sum(), counts.sum() - counts[::5].sum(), *map(np.sum, others)]
    np.testing.assert_allclose(shares, list(profile.SHARES.values()), rtol=0.01)


def test_compression_matches_the_singular_value_decomposition(rng):
    rows = 3 + rng.normal(size=(40, 30)) * 0.7 ** np.arange(30)
    weights, valid = rng.uniform(0.5, 1, 30), np.arange(40) < 35
    compression = fit_compression(rows, weights, valid, rng.normal(size=(40, 12)), 4)
    points, residuals = jax.device_get(compress(rows[:35], compression))
    left, singular, _ = np.linalg.svd((rows[:35] - rows[:35].mean(axis=0)) * weights, False)
    np.testing.assert_allclose(np.abs(points), np.abs(left * singular)[:, :4], atol=1e-3)
    np.testing.assert_allclose(residuals, np.sum((left * singular)[:, 4:] ** 2, axis=1), atol=1e-3)


def test_roughness_sees_the_noise_and_not_the_jumps(rng):
    square_wave = np.sign(np.sin(np.linspace(0.1, 20, 400)))
    values = square_wave + 0.1 * rng.normal(size=(20, 1, 400))
    assert np.mean(jax.jit(roughness)(values)) == pytest.approx(0.01, rel=0.15)


def test_white_noise_reaches_the_edge(rng):
    variances = np.linalg.eigvalsh(np.cov(rng.normal(size=(100, 300))))
    assert variances[-1] / variances.sum() == pytest.approx(noise_edge(300, 100), rel=0.1)
