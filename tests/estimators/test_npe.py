import numpy as np
import pytest

from jaxts import NPE
from jaxts.datasets import control_charts
from tests.oracles import npec as oracle


@pytest.mark.parametrize("shape", [(120, 24), (30, 80)], ids=["tall", "wide"])
def test_matches_scipy(x64, shape):
    X, new = control_charts(*shape)[0], control_charts(7, shape[1], random_state=1)[0]
    model = NPE(5).fit(X)
    expected = oracle.components(X, 5)
    expected *= np.sign(np.sum(expected * model.components_, axis=1, keepdims=True))
    np.testing.assert_allclose(model.components_, expected, atol=1e-8)
    np.testing.assert_allclose(model.transform(new), (new - X.mean(axis=0)) @ expected.T, atol=1e-6)


@pytest.mark.parametrize(("scale", "level"), [(1, 0), (1e-12, 0), (1e12, 0), (1, 1e9)])
def test_float32_finds_the_same_axes_in_any_units(scale, level):
    X = control_charts(120, 24)[0]
    cosines = np.sum(NPE(5).fit(X * scale + level).components_ * oracle.components(X, 5), axis=1)
    np.testing.assert_allclose(np.abs(cosines), 1, atol=1e-4)


def test_more_neighbors_than_series_means_all_the_others(x64):
    X = control_charts(8, 24)[0]
    cosines = np.sum(NPE(3).fit(X).components_ * oracle.components(X, 3, n_neighbors=7), axis=1)
    np.testing.assert_allclose(np.abs(cosines), 1)


def test_too_many_components_gives_the_largest_valid_number():
    X = control_charts(120, 24)[0]
    largest = oracle.principal_axes(X, 0.99).shape[1]
    assert NPE().fit(X).n_components_ == largest
    with pytest.raises(ValueError, match=f"largest valid value is {largest}"):
        NPE(25).fit(X)
