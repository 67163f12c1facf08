import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from jaxts.cluster.ward import ward_tree
from jaxts.series.scaler import complete

pytestmark = pytest.mark.optimised

seeds = st.integers(0, 2**32 - 1)
tree_of = jax.jit(ward_tree)


@given(seeds, st.integers(1, 30))
def test_cuts_match_scipy(seed, n_clusters):
    points, weights = np.random.default_rng(seed).normal(size=(40, 3)), 1.0 * (np.arange(40) < 35)
    with jax.enable_x64():
        labels = np.asarray(tree_of(points, weights, weights)[0].cut(n_clusters))[:35]
    expected = fcluster(linkage(points[:35], "ward"), n_clusters, "maxclust")
    assert adjusted_rand_score(expected, labels) == 1
    assert labels.max() == n_clusters - 1


@given(seeds, st.integers(2, 3))
def test_groups_are_counted(seed, n_groups):
    rng = np.random.default_rng(seed)
    points = np.eye(3)[np.arange(40) % n_groups] + rng.normal(0, 0.05, (40, 3))
    with jax.enable_x64():
        counts = tree_of(points, np.ones(40), np.ones(40))[1]
    assert int(counts.suggested) == n_groups <= int(counts.finest_clear)


@given(seeds)
def test_a_series_is_completed_from_the_donor_that_it_follows(seed):
    rng = np.random.default_rng(seed)
    donors, known = rng.normal(size=(5, 1, 40)), rng.random((5, 1, 40)) < 0.7
    whole = 0.3 * donors[::-1] + 0.1
    filled, _ = jax.jit(complete)(whole * known, known, donors, np.ones_like(known))
    np.testing.assert_allclose(filled, whole, atol=0.05)
