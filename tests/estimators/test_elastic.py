"""The clusterers that take a metric."""

import itertools

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from typer.testing import CliRunner

import jaxts
from jaxts import Hierarchical, KMedoids, KShape, TimeSeriesKMeans, pairwise_distances
from jaxts.cli import app
from jaxts.cluster import distance_sums
from jaxts.distances.msm import MSM
from jaxts.series.dataset import pad_series
from tests.workers import run_workers

MODELS = [
    TimeSeriesKMeans(3),
    TimeSeriesKMeans(3, "msm", c=0.1),
    TimeSeriesKMeans(3, "soft-dtw", gamma=0.1, max_iter=1),
    KShape(3),
    KMedoids(3),
    KMedoids(3, "soft-dtw", gamma=0.1, max_samples=20),
    Hierarchical(),
    Hierarchical(3, "sbd", "average", max_samples=20),
]


def events(n_series=30, lengths=(22, 32)):
    """A bump, a dip or a zigzag, anywhere in series of unequal length."""
    rng, classes = np.random.default_rng(0), np.arange(n_series) % 3
    shapes = [[1, 2, 3, 3, 2, 1], [-1, -2, -3, -3, -2, -1], [3, -3, 3, -3, 3, -3]]
    X = [rng.normal(0, 0.1, rng.integers(*lengths, endpoint=True)) for _ in classes]
    for x, kind in zip(X, classes, strict=True):
        start = rng.integers(6, len(x) - 12)
        x[start : start + 6] += shapes[kind]
    return X, classes


X, CLASSES = events()
WALKS = np.random.default_rng(0).normal(size=(60, 24)).cumsum(axis=1)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_events_are_found_predicted_and_saved(model, tmp_path):
    model = clone(model).fit(X)
    assert adjusted_rand_score(CLASSES, model.labels_) == 1
    jaxts.save(model, tmp_path / "model.jaxts")
    loaded = jaxts.load(tmp_path / "model.jaxts")
    assert_array_equal(loaded.predict(X), model.labels_)
    assert_allclose(loaded.outlier_score(X), model.outlier_score_, atol=1e-2)
    assert_array_equal(loaded.transform(X), model.transform(X))
    assert model.outlier_score([np.sin(np.arange(30))])[0] > model.outlier_score_.max()


@pytest.mark.parametrize("metric", ["msm", "euclidean"])
def test_inertia_and_labels_belong_to_the_centres(metric):
    weights = np.arange(60) % 3
    model = TimeSeriesKMeans(5, metric, scaling=None).fit(WALKS + 1e7, sample_weight=weights)
    distances = pairwise_distances(WALKS + 1e7, model.cluster_centers_, metric)
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert model.inertia_ == pytest.approx(distances.min(axis=1) ** 2 @ weights, rel=1e-5)


def test_the_triangle_inequality_changes_nothing(monkeypatch):
    pruned = TimeSeriesKMeans(8, "msm").fit(WALKS)
    monkeypatch.setattr(MSM, "triangular", lambda self: False)
    assert_array_equal(
        TimeSeriesKMeans(8, "msm").fit(WALKS).cluster_centers_, pruned.cluster_centers_
    )


def test_euclidean_k_means_is_scikit_learns():
    from sklearn.cluster import KMeans

    ours = TimeSeriesKMeans(4, "euclidean", scaling=None, init=WALKS[:4], tol=0).fit(WALKS)
    theirs = KMeans(4, init=WALKS[:4], n_init=1, tol=0).fit(WALKS)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-4)


def test_a_weight_counts_as_repeats():
    weights, model = np.arange(60) % 3, TimeSeriesKMeans(3, init=WALKS[:3], max_iter=2)
    weighted = model.fit(WALKS, sample_weight=weights).cluster_centers_
    assert_allclose(model.fit(WALKS.repeat(weights, axis=0)).cluster_centers_, weighted, atol=1e-4)


@pytest.mark.parametrize("metric", ["dtw", "sbd"])
def test_empty_clusters_are_refilled(metric):
    model = TimeSeriesKMeans(4, metric, init=[WALKS[0]] * 4).fit(WALKS)
    assert len(set(model.labels_)) == 4


def test_restarts_keep_the_best():
    model = TimeSeriesKMeans(4, init="random", n_swaps=0, random_state=3)
    inertias = [model.set_params(n_init=n).fit(WALKS).inertia_ for n in (1, 2, 4)]
    assert inertias == sorted(inertias, reverse=True)
    assert inertias[-1] < inertias[0]


def test_a_swap_leaves_a_local_minimum(rng):
    groups = np.repeat(10 * rng.normal(size=(6, 24)), 10, axis=0) + rng.normal(size=(60, 24))

    def worst(n_swaps):
        model = TimeSeriesKMeans(6, "euclidean", init="random", n_swaps=n_swaps)
        labels = (model.set_params(random_state=seed).fit_predict(groups) for seed in range(4))
        return min(adjusted_rand_score(np.arange(60) // 10, found) for found in labels)

    assert worst(0) < worst(3) == 1


def test_centres_of_channels_come_in_the_users_units():
    channels = np.stack([WALKS, 1000 + 50 * WALKS[::-1]], axis=1)
    model = TimeSeriesKMeans(1, "euclidean", channel_axis=1).fit(channels)
    assert_allclose(model.cluster_centers_[0], channels.mean(axis=0).T, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("kind", [TimeSeriesKMeans, KShape, KMedoids, Hierarchical])
def test_too_few_distinct_series(kind):
    with pytest.warns(ConvergenceWarning, match="2 distinct"):
        model = kind(4).fit([WALKS[0], np.ones(24)] * 4)
    assert adjusted_rand_score([0, 1] * 4, model.labels_) == 1
    assert model.n_clusters_ == len(model.cluster_centers_) == 2


def test_no_swap_improves_the_medoids(rng):
    points, weights = rng.normal(size=(90, 2)), rng.random(90)
    matrix = np.linalg.norm(points[:, None] - points[None], axis=2)
    model = KMedoids(4, "precomputed").fit(matrix, sample_weight=weights)
    assert model.inertia_ == pytest.approx(matrix[model.medoid_indices_].min(axis=0) @ weights)
    for leaving, joining in itertools.product(range(4), range(90)):
        rows = np.append(np.delete(model.medoid_indices_, leaving), joining)
        assert matrix[rows].min(axis=0) @ weights > model.inertia_ * (1 - 1e-6)
    assert_array_equal(model.predict(matrix[:5]), model.labels_[:5])


@pytest.mark.parametrize("linkage", ["ward", "single"])
def test_every_cut_is_scipys(linkage):
    matrix = pairwise_distances(WALKS)
    tree = hierarchy.linkage(squareform(matrix), linkage)
    model = Hierarchical(linkage=linkage, distance_threshold=tree[-4:-2, 2].mean(), scaling=None)
    assert_allclose(model.fit(WALKS).linkage_, tree)
    assert model.n_clusters_ == 4
    for k in (1, 2, 7, 60):
        assert adjusted_rand_score(hierarchy.fcluster(tree, k, "maxclust"), model.cut(k)) == 1
    assert_array_equal(model.cut(7, WALKS[::-1]), model.cut(7)[::-1])
    assert_array_equal(Hierarchical(4, "precomputed", linkage).fit_predict(matrix), model.labels_)


@pytest.mark.parametrize("n_landmarks", [None, 24])
def test_sdcts_finds_k_under_a_metric(tmp_path, n_landmarks):
    model = jaxts.SDCTS(similarity="dtw", n_landmarks=n_landmarks).fit(X)
    assert adjusted_rand_score(CLASSES, model.labels_) == 1
    assert (model.similarity_, model.align_) == ("dtw", "keep")
    jaxts.save(model, tmp_path / "model.jaxts")
    loaded = jaxts.load(tmp_path / "model.jaxts")
    assert_array_equal(loaded.predict(X), model.labels_)
    assert_allclose(loaded.membership(X), model.membership_, atol=1e-3)
    assert np.median(model.membership_) > 0.5
    assert loaded.membership([np.sin(np.arange(30))])[0] < 0.1


@pytest.mark.parametrize("metric", ["outline", "profile"])
def test_a_tree_of_outlines_or_profiles(tmp_path, metric):
    classes = np.arange(30) % 3
    peaks = np.exp(-((np.arange(24) - 4 - 8 * classes[:, None]) ** 2) / 8) + WALKS[:30] / 100
    data, model = peaks if metric == "outline" else X, Hierarchical(3, metric)
    assert adjusted_rand_score(classes, model.fit_predict(data)) == 1
    jaxts.save(model, tmp_path / "model.jaxts")
    assert_array_equal(jaxts.load(tmp_path / "model.jaxts").predict(data[:7]), model.labels_[:7])


@pytest.mark.parametrize(
    "model",
    [TimeSeriesKMeans(), KMedoids(metric="precomputed"), Hierarchical(), jaxts.SDCTS(3, "dtw")],
    ids=str,
)
def test_sweeps_and_summaries_go_by_the_metric(model):
    matrix = pairwise_distances([(x - x.mean()) / x.std() for x in X])
    data = matrix if getattr(model, "metric", "") == "precomputed" else X
    table = jaxts.sweep(model, data, {"n_clusters": [2, 3, 4]})
    assert table.best_params_ == {"n_clusters": 3}
    expected = silhouette_score(matrix, CLASSES, metric="precomputed")
    assert table.silhouette.max() == pytest.approx(expected, abs=1e-4)
    summary = jaxts.summarize(table.best_estimator_, data)
    assert_array_equal(table.best_estimator_.labels_[summary.representative], [0, 1, 2])
    assert summary.cohesion.between(0.5, 1).all()


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ("--method kmeans --metric dtw -k 3", TimeSeriesKMeans),
        ("--method hierarchical --set linkage=average", Hierarchical),
        ("--metric dtw", jaxts.SDCTS),
    ],
)
def test_the_command(tmp_path, flags, kind):
    file, saved, out = (str(tmp_path / name) for name in ("x.npy", "m.jaxts", "out.csv"))
    np.save(file, pad_series(X))
    arguments = ["cluster", file, *flags.split(), "--save", saved, "--out", out]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    assert type(jaxts.load(saved)) is kind
    assert adjusted_rand_score(CLASSES, pd.read_csv(out).cluster) == 1


@pytest.mark.parametrize("metric", ["dtw", "soft-dtw"])
def test_silhouette_in_blocks(monkeypatch, metric):
    monkeypatch.setattr(distance_sums, "BLOCK", 13)
    settings = {"gamma": 0.1} if metric == "soft-dtw" else {}
    matrix = pairwise_distances(X, metric=metric, **settings)
    if metric == "soft-dtw":
        matrix = np.sqrt(matrix - np.add.outer(matrix.diagonal(), matrix.diagonal()) / 2)
    expected = silhouette_score(matrix, CLASSES, metric="precomputed")
    assert jaxts.metrics.silhouette(X, CLASSES, metric, **settings) == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TimeSeriesKMeans(metric="precomputed"), "KMedoids or Hierarchical"),
        (TimeSeriesKMeans(init=WALKS[:2]), "one for each of 3"),
        (TimeSeriesKMeans(61), "largest valid value is 60"),
        (KMedoids(init=[0, 0, 1]), "3 different positions"),
        (KMedoids(metric="precomputed"), "needs a square"),
        (KMedoids(5, max_samples=4), "at least 5"),
        (Hierarchical(2, distance_threshold=1), "leave n_clusters out"),
        (jaxts.SDCTS(window=3), "use 'dtw'"),
        (jaxts.SDCTS(similarity="msm", align="time"), "similarity='auto'"),
        (Hierarchical(linkage="centroid"), "one of 'ward'"),
        (Hierarchical(metric="euclidean", window=2), "use 'dtw'"),
    ],
    ids=str,
)
def test_a_refusal_names_the_remedy_and_leaves_no_state(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(WALKS)
    assert not model._state()


def test_matrices_that_are_no_distances_or_too_large():
    for matrix, message in [([[0, 1], [2, 0]], "symmetric"), ([[0, -1], [-1, 0]], "negative")]:
        with pytest.raises(ValueError, match=message):
            Hierarchical(metric="precomputed").fit(matrix)
    with pytest.raises(MemoryError, match="Lower max_samples"):
        Hierarchical(max_samples=None).fit(np.ones((1_000_000, 2), np.float32))


def results(devices="all"):
    # Enough for more than one device's share of a call.
    many = np.random.default_rng(0).normal(size=(2100, 6))
    centre = jaxts.barycenter(many, init=many[0], max_iter=1, devices=devices)
    return pairwise_distances(many, many[:2], devices=devices), centre


def test_several_devices_give_the_results_of_one(tmp_path):
    (found,) = run_workers("tests.estimators.test_elastic:results", tmp_path, n_devices=2)
    jax.tree.map(lambda *both: assert_allclose(*both, atol=1e-4), found, results(None))


ANY_LENGTH = "it expects an error for another number of columns, but any length is accepted"
INAPPLICABLE = {
    "check_n_features_in_after_fitting": ANY_LENGTH,
    "check_transformer_general": ANY_LENGTH,
    "check_sample_weight_equivalence_on_dense_data": "the seeds depend on the rows, as in KMeans",
}


@parametrize_with_checks(
    [kind(3, scaling=None) for kind in (TimeSeriesKMeans, KShape, KMedoids, Hierarchical)],
    expected_failed_checks=lambda _: INAPPLICABLE,
)
def test_estimator_checks(estimator, check):
    check(estimator)
