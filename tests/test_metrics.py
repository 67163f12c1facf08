import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from jaxts import datasets, metrics
from tests.oracles import sdcts as oracle


def test_purity_counts_each_clusters_commonest_class():
    assert metrics.purity(list("aabbbc"), [7, 7, 7, -1, -1, -1]) == pytest.approx(4 / 6)


@pytest.mark.parametrize("n_series", [30, 1300])
def test_silhouette_matches_scikit_learn(x64, tuning, n_series):
    X, labels = datasets.control_charts(n_series, 8)
    labels[0] = 9
    assert metrics.silhouette(X + 1e6, labels) == pytest.approx(silhouette_score(X, labels))


@pytest.mark.optimised
def test_silhouette_of_70000_series():
    # Equal halves at 0 and 1, and a third cluster at 3 and 4: the scores are known in closed form.
    X = np.repeat([[0, 0], [1, 0], [3, 0], [4, 0]], 17_500, axis=0)
    expected = np.mean([1 - 0.5 / 3.5, 1 - 0.5 / 2.5])
    assert metrics.silhouette(X, X[:, 0] > 2) == pytest.approx(expected, abs=1e-3)


def test_validity_index_matches_its_definition(x64):
    X, labels = datasets.control_charts(30, 24)
    scaled = oracle.unit_range(X)
    sim = oracle.pairwise_matrix(oracle.similarity, scaled, scaled, 0.075)
    groups = [np.flatnonzero(labels == label) for label in range(6)]
    medoids = np.array([group[sim[np.ix_(group, group)].sum(axis=1).argmin()] for group in groups])
    between = sim[np.ix_(medoids, medoids)][~np.eye(6, dtype=bool)].min()
    expected = sim[np.arange(30), medoids[labels]].mean() / between
    assert metrics.validity_index(X, labels) == pytest.approx(expected)


@pytest.mark.parametrize("score", [metrics.silhouette, metrics.validity_index])
def test_one_cluster_has_no_score_and_labels_must_match(score):
    assert np.isnan(score(np.eye(4), [1, 1, 1, 1]))
    with pytest.raises(ValueError, match=r"labels must hold one label for each series \(4\)"):
        score(np.eye(4), [0, 1])


def test_fitting_error_skips_gaps():
    assert metrics.fitting_error([[0, np.nan, 2], [1, 1, 1]], [[1, 1, 1], [1, 1, 1]]) == 0.5
