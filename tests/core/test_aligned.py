import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jaxts.distances.aligned import outline_distance, outlines, shape_similarity
from tests.oracles import sdcts as oracle

pytestmark = pytest.mark.optimised


@pytest.mark.parametrize(
    ("kernel", "measure"),
    [(shape_similarity, oracle.similarity), (outline_distance, oracle.distance)],
)
def test_matches_oracle(rng, x64, tuning, kernel, measure):
    X, Y = (rng.normal(size=(n, 37, 2)).cumsum(axis=1) for n in (18, 3))
    X[1], Y[0, 10:30] = 1.0, 2.0
    # Few feature points take the sparse way, and many the dense one.
    for max_error in (0.8, 0.01):
        a, b = outlines(X, max_error), outlines(Y, max_error)
        expected = oracle.pairwise_matrix(measure, X, Y, max_error)
        np.testing.assert_allclose(kernel(a, b), expected, atol=1e-12)
        expected = oracle.pairwise_matrix(measure, Y, Y, max_error)
        np.testing.assert_allclose(kernel(b), expected, atol=1e-12)


def test_long_series_match_oracle(rng, x64):
    X = rng.normal(size=(3, 1100, 1)).cumsum(axis=1)
    expected = oracle.pairwise_matrix(oracle.similarity, X, X, 1.0)
    np.testing.assert_allclose(shape_similarity(outlines(X, 1.0)), expected, atol=1e-12)


@pytest.mark.every_jax
@given(arrays(np.float32, (4, 12, 1), elements=st.integers(-3, 3)))
def test_similarity_is_symmetric_bounded_and_blind_to_sign(X):
    matrix = np.asarray(shape_similarity(outlines(X, 0.21)))
    np.testing.assert_array_equal(matrix, matrix.T)
    np.testing.assert_array_equal(np.diag(matrix), 0)
    assert 0 <= matrix.min() <= matrix.max() <= 2 / 3 + 1e-6
    mirrored = shape_similarity(outlines(X, 0.21), outlines(-X, 0.21))
    np.testing.assert_allclose(mirrored, matrix, atol=1e-6)
