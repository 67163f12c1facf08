import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from jaxts import NPEC
from jaxts.datasets import control_charts
from jaxts.represent.projection import paa_axes
from tests.oracles import npec as oracle


@pytest.fixture
def X():
    return control_charts(120, 24)[0]


def test_vote_matches_oracle(X, x64):
    model = NPEC.as_published(4, n_components=6, n_members=9).fit(X)
    projection, ensemble = model._model.encoder, model._model.judge.rule
    axes, all_centres = projection.axes[:, :6], np.asarray(ensemble.member_centres)[:, :, :6]
    cosines = np.sum(axes.T * oracle.components(X, 6), axis=1)
    np.testing.assert_allclose(np.abs(cosines), 1)
    points = (X - X.mean(axis=0)) / projection.scale @ axes
    members = np.linalg.norm(points[None, :, None] - all_centres[:, None], axis=3).argmin(2)
    for labels, centres in zip(members, all_centres, strict=True):
        np.testing.assert_allclose(centres, [points[labels == k].mean(axis=0) for k in range(4)])
    shares = oracle.vote(members, 4)
    assert adjusted_rand_score(model.labels_, shares.argmax(axis=1)) == 1
    np.testing.assert_allclose(model.vote_share_, shares.max(axis=1))


@pytest.mark.parametrize("embedding", ["npe", "pca", "paa", None])
def test_predict_repeats_fit(X, embedding):
    model = NPEC.as_published(4, n_components=6, n_members=9, embedding=embedding).fit(X)
    assert set(model.labels_) == set(range(model.n_clusters_))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_allclose(model.vote_share(X), model.vote_share_, atol=1e-6)


def test_pca_embedding_matches_scikit_learn(X):
    model = NPEC.as_published(4, n_components=6, n_members=9, embedding="pca").fit(X)
    cosines = np.sum(model._model.encoder.axes[:, :6].T * PCA(6).fit(X).components_, axis=1)
    np.testing.assert_allclose(np.abs(cosines), 1, atol=1e-4)


def test_paa_takes_means_over_equal_stretches(rng):
    x = rng.normal(size=(10, 2))
    expected = x.repeat(4, axis=0).reshape(4, 10, 2).mean(axis=1)
    np.testing.assert_allclose(x.ravel() @ paa_axes(10, 2, 4), expected.ravel())


@pytest.mark.parametrize(("n_clusters", "n_members"), [(1, 3), (3, 1)])
def test_one_cluster_or_one_member_is_unanimous(X, n_clusters, n_members):
    model = NPEC.as_published(n_clusters, n_components=6, n_members=n_members).fit(X)
    assert model.n_clusters_ == n_clusters
    np.testing.assert_allclose(model.vote_share_, 1, atol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {"n_clusters": 121},
        {"n_members": 0},
        {"embedding": "svd"},
        {"n_components": 2.5},
        {"n_neighbors": 0},
        {"variance": 99},
        {"reg": 0},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(X, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        NPEC.as_published(4).set_params(**settings).fit(X)
