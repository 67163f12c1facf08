import jax.numpy as jnp
import numpy as np
import pytest

import jaxts
from jaxts.backend.tuning import CPU, use_tuning
from jaxts.metrics import compression_ratio, fitting_error
from tests.oracles import sdcts as oracle


@pytest.fixture
def X(rng):
    return rng.normal(size=(40, 30)).cumsum(axis=1)


def test_worked_example():
    pair = [[0, 1, 2, 3, 2, 1, 1, 1, 1], [0, 2, 4, 4, 4, 4, 3, 2, 1]]
    assert jaxts.shape_similarity(pair, max_error=0.05)[0, 1] == pytest.approx(14 / 27)


def test_tiles_join_up(X, x64):
    expected = oracle.pairwise_matrix(oracle.similarity, X, X, 0.5)
    with use_tuning(CPU._replace(tile_series=16)):
        np.testing.assert_allclose(jaxts.shape_similarity(X, max_error=0.5), expected, atol=1e-12)
        np.testing.assert_allclose(
            jaxts.shape_similarity(X[:20], X, 0.5), expected[:20], atol=1e-12
        )


@pytest.mark.parametrize(("scale", "level"), [(1, 0), (1e-12, 0), (1e12, 0), (1, 1e9)])
def test_units_and_level_do_not_matter(X, scale, level):
    mask = jaxts.feature_points(X * scale + level, 0.5 * scale)
    np.testing.assert_array_equal(mask, oracle.feature_mask(X, 0.5))
    similarity = jaxts.shape_similarity(X[:5] * scale + level, max_error=0.5 * scale)
    expected = oracle.pairwise_matrix(oracle.similarity, X[:5], X[:5], 0.5)
    np.testing.assert_allclose(similarity, expected, atol=1e-4)


def test_masks_are_shaped_like_the_input(X):
    expected = oracle.feature_mask(X, 0.5)
    np.testing.assert_array_equal(jaxts.feature_points(jnp.asarray(X), 0.5), expected)
    channels_first = jaxts.feature_points(X.reshape(20, 2, 30), 0.5, channel_axis=1)
    np.testing.assert_array_equal(channels_first.reshape(40, 30), expected)


def test_unequal_series_are_reduced_at_their_own_length(X):
    ragged = [X[0], X[1, :9], X[2:14].ravel(), X[3, :9]]
    masks = jaxts.feature_points(ragged, 0.5)
    for mask, x, line in zip(masks, ragged, jaxts.reconstruct(ragged, masks), strict=True):
        times = oracle.feature_times(x, 0.5)
        np.testing.assert_array_equal(np.flatnonzero(mask), times)
        np.testing.assert_allclose(line, np.interp(np.arange(len(x)), times, x[times]))
    padded = X[:2].copy()
    padded[1, 9:] = np.nan
    mask = jaxts.feature_points(padded, 0.5)
    np.testing.assert_array_equal(mask, [masks[0], np.pad(masks[1], (0, 21))])
    assert compression_ratio(mask) == pytest.approx(1 - (masks[0].mean() + masks[1].mean()) / 2)
    np.testing.assert_array_equal(np.isnan(jaxts.reconstruct(padded, mask)), np.isnan(padded))


def test_compression_reaches_the_ratio_and_costs_accuracy(X):
    errors = []
    for ratio in (0.5, 0.7, 0.9):
        mask, reached = jaxts.compress(X, ratio)
        np.testing.assert_allclose(reached, 1 - mask.mean(axis=1))
        assert reached.min() >= ratio - 1e-12
        assert compression_ratio(mask) == pytest.approx(ratio, abs=0.03)
        errors.append(fitting_error(X, jaxts.reconstruct(X, mask)))
    assert errors == sorted(errors)


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"shape_similarity\(X\[start:stop\], X\)"):
        jaxts.shape_similarity(np.zeros((2_000_000, 2), np.int8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: jaxts.feature_points(X, -1), "max_error must be"),
        (lambda X: jaxts.feature_points(X[0]), "Reshape"),
        (lambda X: jaxts.feature_points(X[:0]), "X is empty"),
        (lambda X: jaxts.feature_points(X * 1e40), "Rescale"),
        (lambda X: jaxts.shape_similarity(X, X + np.inf), "Series 0 of Y contains infinity"),
        (lambda X: jaxts.shape_similarity(X, np.dstack([X, X])), "Y has 2"),
        (lambda X: jaxts.compress(X, 0.99), "largest valid value is 0.9333"),
        (lambda X: jaxts.reconstruct(X, X[:3] > 0), "mask must be shaped like X"),
        (lambda X: jaxts.reconstruct(X, X > 1e9), "no sample of series 0"),
    ],
)
def test_errors_name_the_cause(X, call, message):
    with pytest.raises(ValueError, match=message):
        call(X)
