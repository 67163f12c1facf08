import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from jaxts.distances.neighbors import nearest_neighbors
from jaxts.represent.npe import preserving_axes
from jaxts.represent.pca import components_needed, principal_axes
from tests.oracles import npec as oracle

pytestmark = pytest.mark.optimised


def assert_same_axes(actual, expected, atol):
    signs = np.sign(np.sum(actual * expected, axis=0))
    np.testing.assert_allclose(np.asarray(actual) * signs, expected, atol=atol)


@pytest.mark.parametrize("n_points", [40, 1100])
def test_neighbors_match_oracle(rng, x64, tuning, n_points):
    points = rng.normal(size=(n_points, 5))
    real = points[: n_points - 7]
    found = nearest_neighbors(points, 6, np.arange(n_points) < len(real))
    np.testing.assert_array_equal(found.indices[: len(real)], oracle.neighbors(real, 6))
    queries = rng.normal(size=(9, 5))
    found = nearest_neighbors(points, 6, queries=queries)
    expected = np.sort(cdist(queries, points, "sqeuclidean"), axis=1)[:, :6]
    np.testing.assert_allclose(found.squared_distances, expected, atol=1e-12)


@given(arrays(np.float32, (600, 2), elements=st.integers(0, 1)))
def test_duplicates_are_neighbors_once_and_never_their_own(points):
    indices = np.sort(nearest_neighbors(points, 4).indices, axis=1)
    assert (indices != np.arange(600)[:, None]).all()
    assert (np.diff(indices) > 0).all()


@pytest.mark.parametrize("shape", [(50, 8), (8, 50)])
def test_principal_axes_match_svd(rng, x64, shape):
    X = rng.normal(size=shape).cumsum(axis=1) + 3
    padded = np.concatenate([X, np.ones((3, shape[1]))])
    result = principal_axes(padded, np.arange(len(padded)) < len(X))
    expected = oracle.principal_axes(X, 0.95)
    assert components_needed(result.variances, 0.95) == expected.shape[1]
    assert components_needed(result.variances, 1.0) == np.linalg.matrix_rank(X - X.mean(axis=0))
    assert_same_axes(result.axes[:, : expected.shape[1]], expected, 1e-10)


def test_padded_npe_matches_generalized_eigensolver(rng, x64, tuning):
    points = rng.normal(size=(80, 9)).cumsum(axis=1)
    points -= points.mean(axis=0)
    axes, eigenvalues = oracle.preserving_axes(points, 6, 1e-3)
    padded = np.pad(np.pad(points, ((0, 5), (0, 0)), constant_values=1), ((0, 0), (0, 3)))
    result = preserving_axes(padded, 6, 1e-3, np.arange(85) < 80)
    np.testing.assert_allclose(result.eigenvalues, [*eigenvalues, *[np.inf] * 3], rtol=1e-9)
    assert_same_axes(result.axes[:9, :9], axes, 1e-8)
    np.testing.assert_array_equal(result.axes[:, 9:], 0)
