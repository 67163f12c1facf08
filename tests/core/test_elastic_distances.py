"""Elastic distances, paths and barycentres, against plain float64."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxts
from jaxts import barycenter, pairwise_distances, warping_path
from tests.oracles import elastic as oracle

SETTINGS = [
    ("dtw", {}),
    ("dtw", {"window": 0.2}),
    ("soft-dtw", {"gamma": 0.3, "window": 3}),
    ("msm", {"c": 0.5}),
    ("sbd", {}),
]


def ragged(rng, lengths, *channels):
    return [rng.normal(size=(length, *channels)) for length in lengths]


def standardised(X):
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)


@pytest.mark.every_jax
@pytest.mark.parametrize(("metric", "settings"), SETTINGS)
def test_unequal_lengths_and_channels(rng, tuning, metric, settings):
    X = ragged(rng, [3, 32, 17, 30, 9], 2)
    expected = oracle.matrix(metric, X, X, **settings)
    found = pairwise_distances(X, metric=metric, **settings)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
    assert (found == found.T).all()


@pytest.mark.parametrize("window", [0, 3])
def test_a_narrow_band_on_series_of_two_widths(rng, tuning, window):
    X, Y = ragged(rng, [70, 70]), ragged(rng, [70] if window == 0 else [50, 61])
    expected = oracle.matrix("msm", X, Y, window=window)
    np.testing.assert_allclose(pairwise_distances(X, Y, "msm", window), expected, rtol=1e-5)


@pytest.mark.optimised
@pytest.mark.parametrize("metric", ["dtw", "sbd"])
def test_tiles_fill_the_matrix(rng, metric):
    X = ragged(rng, rng.integers(5, 20, 600))
    matrix = pairwise_distances(X, metric=metric)
    assert (matrix == matrix.T).all()
    assert not matrix.diagonal().any()
    np.testing.assert_allclose(pairwise_distances(X, X[40:75], metric), matrix[:, 40:75], atol=1e-5)
    expected = oracle.matrix(metric, X[::97], X[5::83])
    np.testing.assert_allclose(matrix[::97, 5::83], expected, atol=1e-5)


@pytest.mark.parametrize("metric", ["dtw", "sbd"])
def test_one_long_series_among_short_ones(rng, metric):
    X = ragged(rng, [9, 140, 20, 12])
    expected = oracle.matrix(metric, X, X)
    np.testing.assert_allclose(pairwise_distances(X, metric=metric), expected, atol=1e-5)
    np.testing.assert_allclose(pairwise_distances(X, X[:2], metric), expected[:, :2], atol=1e-5)


def test_a_long_pair_goes_by_diagonals(rng):
    x = rng.normal(size=1500)
    slowed = np.repeat(x, 1 + (np.arange(1500) % 100 == 0))
    slowed[-1] += 2
    path, distance = warping_path(x, slowed)
    assert distance == pytest.approx(2)
    np.testing.assert_array_equal(x[path[:-1, 0]], slowed[path[:-1, 1]])


@pytest.mark.parametrize("metric", ["dtw", "msm", "euclidean"])
def test_levels_far_from_zero_and_from_each_other(rng, metric):
    X = rng.normal(size=(6, 20)) + np.repeat([0, 1e6, 1e12 + 1e4], 2)[:, None]
    np.testing.assert_allclose(
        pairwise_distances(X, metric=metric), oracle.matrix(metric, X, X), rtol=1e-5
    )


def test_float64(rng, x64):
    X = rng.normal(size=(3, 20))
    np.testing.assert_allclose(pairwise_distances(X), oracle.matrix("dtw", X, X), rtol=1e-13)


def test_gaps_are_bridged_and_padding_is_dropped():
    X = [[0, np.nan, 2, 7, np.nan], [0, 1, 2, 7, 7], [5, 5, 5, 5, 5]]
    matrix = pairwise_distances(X)
    assert matrix[0, 1] == 0
    assert matrix[0, 2] == pytest.approx(oracle.dtw([0, 1, 2, 7], X[2]))


def test_flat_series_have_a_shape_based_distance():
    found = pairwise_distances([[0, 0, 0], [1, 2, 3]], [[0, 0, 0]], "sbd")
    np.testing.assert_allclose(found, [[0], [1]])


@given(st.lists(st.lists(st.integers(-9, 9), min_size=2, max_size=12), min_size=3, max_size=3))
def test_msm_is_a_metric_and_a_window_only_raises_dtw(X):
    msm = pairwise_distances(X, metric="msm")
    np.testing.assert_allclose(msm, oracle.matrix("msm", X, X), atol=1e-4)
    assert (msm[:, None] <= msm[:, :, None] + msm[None] + 1e-4).all()
    assert (pairwise_distances(X) <= pairwise_distances(X, window=1) + 1e-5).all()


@pytest.mark.every_jax
@pytest.mark.parametrize("name", ["dtw", "soft_dtw", "msm", "sbd"])
def test_pure_kernels_under_jit_and_vmap(rng, name):
    X, y = rng.normal(size=(3, 11, 2)), rng.normal(size=(7, 2))
    settings = {} if name == "sbd" else {"window": 1}
    found = jax.jit(jax.vmap(lambda x: getattr(jaxts.core, name)(x, y, **settings)))(X)
    expected = [getattr(oracle, name)(x, y, **settings) for x in X]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.every_jax
def test_the_gradient_of_soft_dtw(rng):
    x, y = rng.normal(size=9), rng.normal(size=7)
    differences = [
        oracle.soft_dtw(x + step, y, 2, 0.5) - oracle.soft_dtw(x - step, y, 2, 0.5)
        for step in 1e-6 * np.eye(9)
    ]
    found = jax.grad(jaxts.core.soft_dtw)(x, y, 2, 0.5)
    np.testing.assert_allclose(found, np.divide(differences, 2e-6), atol=1e-4)


@pytest.mark.parametrize("window", [None, 2])
def test_the_warping_path(rng, tuning, window):
    x, y = ragged(rng, [30, 23])
    path, distance = warping_path(x, y, window=window)
    np.testing.assert_array_equal(path, oracle.dtw_path(x, y, window))
    assert distance == pytest.approx(oracle.dtw(x, y, window), rel=1e-5)


@pytest.mark.every_jax
def test_a_step_of_dba(rng, tuning):
    X, start, weights = ragged(rng, [20, 31, 25]), rng.normal(size=24), [1, 0.5, 3]
    found = barycenter(X, init=start, sample_weight=weights, max_iter=1)
    np.testing.assert_allclose(found, oracle.dba_step(start, X, weights), atol=1e-5)


@pytest.mark.parametrize("metric", ["dtw", "msm"])
def test_a_barycenter_beats_the_mean_and_every_member_at_any_level(rng, metric):
    steps = np.arange(30)
    X = np.array([4 * np.exp(-((steps - peak) ** 2) / 6) for peak in range(8, 23, 2)])
    X += rng.normal(0, 0.2, X.shape)
    centre = barycenter(X, metric)
    distances = pairwise_distances([centre, X.mean(axis=0), *X], X, metric)
    costs = np.square(distances).sum(axis=1)
    assert costs.argmin() == 0
    np.testing.assert_allclose(barycenter(X + 1e9, metric) - 1e9, centre, atol=0.05)


def test_the_soft_barycenter_is_stationary(rng):
    X = rng.normal(size=(4, 30))
    centre = barycenter(X, "soft-dtw", tol=0)
    gradients = jax.vmap(jax.grad(jaxts.core.soft_dtw), (None, 0))(centre, X)
    assert np.abs(gradients.sum(axis=0)).max() < 0.02


def test_shape_extraction(rng):
    wave = np.pad(np.sin(np.linspace(0, 2 * np.pi, 12)), 9)
    X = standardised(
        np.array([np.roll(wave, s) for s in range(-5, 6)]) + rng.normal(0, 0.1, (11, 30))
    )
    centre = barycenter(X, "sbd")
    np.testing.assert_allclose(centre, oracle.extract_shape(centre, X), atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": -1}, "admits no path.*None"),
        ({"window": 1.0}, "Write 1, or None"),
        ({"window": 2.5}, "whole number of steps"),
        ({"window": np.nan}, "whole number of steps"),
        ({"metric": "sbd", "window": 2}, "no meaning with 'sbd'.*'dtw'"),
        ({"gamma": 1}, "use 'soft-dtw'"),
        ({"metric": "soft-dtw", "gamma": 0}, "gamma must be"),
        ({"metric": "lcss"}, "one of 'euclidean', 'dtw'"),
        ({"metric": "euclidean"}, "one length. Use 'dtw'"),
        ({"Y": np.ones((2, 5, 2))}, "1 and 2 channels"),
        ({"Y": [[1e30, 0]]}, "Rescale"),
    ],
)
def test_refusals_name_the_remedy(settings, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances([[1, 2, 3], [1, 2]], **settings)


def test_what_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"2,000,000 x 2,000,000.*TimeSeriesKMeans"):
        pairwise_distances(np.ones((2_000_000, 2), np.float32))
    with pytest.raises(MemoryError, match="shorten the longest"):
        pairwise_distances([np.ones(2)] * 10_000 + [np.ones(10_000_000)])
    with pytest.raises(MemoryError, match="narrower window"):
        warping_path(np.ones(3_000_000), np.ones(3_000_000))
