"""SDCTS, NPEC and ShapeProfile with their default settings."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from jaxts import NPEC, SDCTS, ShapeProfile
from jaxts.datasets import control_charts, cylinder_bell_funnel

# One shape for all the tests, since compiling is most of their time.
X, CLASSES = cylinder_bell_funnel(120, 64, noise=0.7)
NEW, NEW_CLASSES = cylinder_bell_funnel(120, 64, noise=0.7, random_state=1)
CHARTS, KINDS = control_charts(120, 64)
clusterers = pytest.mark.parametrize("model", [SDCTS(), SDCTS(3), NPEC(3, 20)], ids=repr)


@clusterers
def test_groups_are_found_and_predicted(model):
    model = clone(model).fit(X)
    assert adjusted_rand_score(CLASSES, model.labels_) > 0.9
    assert adjusted_rand_score(NEW_CLASSES, model.predict(NEW)) > 0.9
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_allclose(model.membership(X), model.membership_, atol=1e-3)


@clusterers
def test_a_lone_series_gets_the_label_that_it_gets_among_others(model):
    model = clone(model).fit(X)
    assert [model.predict(row[None])[0] for row in NEW[:9]] == model.predict(NEW)[:9].tolist()


@clusterers
def test_each_cluster_has_a_member_as_its_centre(model):
    model = clone(model).fit(X)
    assert model.labels_[model.medoid_indices_].tolist() == list(range(model.n_clusters_))
    np.testing.assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])


@clusterers
def test_membership_shows_a_stranger(model):
    model = clone(model).fit(X)
    strangers = np.sin(np.outer(np.linspace(0.8, 2, 120), np.arange(64)))
    assert model.membership(strangers).max() < 0.2
    assert np.median(model.membership(NEW)) > 0.8


@clusterers
@pytest.mark.parametrize("n_landmarks", [None, 80])
def test_the_order_of_the_rows_has_no_effect(model, n_landmarks, rng):
    model, order = clone(model).set_params(n_landmarks=n_landmarks), rng.permutation(120)
    np.testing.assert_array_equal(
        model.fit_predict(CHARTS)[order], model.fit_predict(CHARTS[order])
    )


@clusterers
def test_series_beyond_the_landmarks_are_placed(model):
    model = clone(model).set_params(n_landmarks=80).fit(X)
    assert adjusted_rand_score(CLASSES, model.labels_) > 0.85
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("scaling", ["series", "dataset"])
@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_units_have_no_effect(scaling, factor, offset):
    model = SDCTS(scaling=scaling)
    labels = model.fit_predict(X.astype(float) * factor + offset)
    assert adjusted_rand_score(model.fit_predict(X), labels) == 1


def test_scaling_decides_whether_level_counts():
    high = np.arange(120) % 2
    lifted = X + 30 * high[:, None]
    assert adjusted_rand_score(high, SDCTS(2, scaling="dataset").fit_predict(lifted)) == 1
    assert adjusted_rand_score(CLASSES, SDCTS(3).fit_predict(lifted)) > 0.9


def test_resolution_asks_for_coarser_or_finer_clusters():
    found = SDCTS().fit(CHARTS).n_clusters_
    counts = [SDCTS(resolution=r).fit(CHARTS).n_clusters_ for r in (1e-9, 0.5, 2, 1e9)]
    assert counts == [1, round(found / 2), 2 * found, 120]


@clusterers
def test_copies_and_constants_are_clustered(model):
    series = np.vstack([X[:100], X[:10], np.full((10, 64), 7.0)])
    model = clone(model).fit(series)
    np.testing.assert_array_equal(model.labels_[100:110], model.labels_[:10])
    assert len(set(model.labels_[110:])) == 1
    assert np.isfinite(model.membership_).all()


@pytest.mark.parametrize("estimator", [SDCTS, NPEC])
def test_too_few_distinct_series_get_a_warning(estimator):
    with pytest.warns(ConvergenceWarning, match="2 distinct series, fewer than n_clusters=3"):
        model = estimator(3).fit(X[:2].repeat(60, axis=0))
    assert adjusted_rand_score(np.arange(120) // 60, model.labels_) == 1


def test_ragged_series_with_channels(rng):
    stretched = [np.linspace(0, 63, n) for n in rng.permutation(np.arange(120) % 9 + 60)]
    series = [
        np.column_stack([np.interp(times, np.arange(64), x), np.ones_like(times)])
        for x, times in zip(X, stretched, strict=True)
    ]
    assert adjusted_rand_score(CLASSES, SDCTS(3).fit_predict(series)) > 0.9


def test_profiles_keep_like_shapes_close():
    transformer = ShapeProfile().fit(X)
    old, new = transformer.transform(X), transformer.transform(NEW)
    nearest = np.linalg.norm(new[:, None] - old, axis=2).argmin(axis=1)
    assert np.mean(CLASSES[nearest] == NEW_CLASSES) > 0.95
    np.testing.assert_allclose(old.var(axis=0), transformer.explained_variance_ratio_, rtol=0.05)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SDCTS(threshold=0.2), "threshold has no meaning"),
        (SDCTS(3, resolution=2), "resolution has no meaning"),
        (SDCTS(resolution=0), "resolution must be"),
        (SDCTS(121), "largest valid value is 120"),
        (SDCTS(5, n_landmarks=4), "n_landmarks must be .* at least 5"),
        (SDCTS(align="left"), "align must be one of"),
        (SDCTS(scaling="z"), "scaling must be one of"),
        (SDCTS.as_published(scaling="dataset"), "scaling has no meaning"),
        (NPEC(embedding="paa"), "representation='auto', embedding must be"),
        (NPEC.as_published(3, n_landmarks=50), "n_landmarks has no meaning"),
        (ShapeProfile(5000), "largest valid value"),
    ],
)
def test_settings_that_mean_nothing_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)


def examples_of(classes, count):
    return np.where(np.arange(len(classes)) < count, classes, -1)


def test_examples_teach_a_grouping_that_shape_alone_would_not_give():
    # Rising or falling, against steady or cyclic.
    moving = (KINDS >= 2).astype(int)
    others, other_kinds = control_charts(120, 64, random_state=1)
    model = SDCTS(2).fit(CHARTS, examples=examples_of(10 * moving + 3, 30))
    assert adjusted_rand_score(moving, SDCTS(2).fit_predict(CHARTS)) < 0.5
    assert np.mean(model.labels_ == moving) > 0.97
    assert np.mean(model.predict(others) == (other_kinds >= 2)) > 0.97
    np.testing.assert_array_equal(model.predict(CHARTS), model.labels_)


@pytest.mark.parametrize("model", [SDCTS(), SDCTS(3), SDCTS(3, n_landmarks=80)], ids=repr)
def test_a_group_without_examples_is_still_found(model):
    examples = examples_of(np.where(CLASSES < 2, CLASSES, -1), 30)
    labels = clone(model).fit_predict(X, examples=examples)
    assert np.mean(np.minimum(labels, 2) == CLASSES) > 0.95


def test_examples_can_join_plain_groups(rng):
    groups = np.arange(120) % 3
    series = np.sin(np.outer(groups + 1, np.arange(64) / 8)) + 0.05 * rng.normal(size=X.shape)
    labels = SDCTS().fit_predict(series, examples=examples_of(np.zeros(120, int), 2))
    np.testing.assert_array_equal(labels, groups == 2)


def test_unknown_examples_change_nothing():
    labels = SDCTS().fit_predict(X, examples=np.full(120, -1))
    np.testing.assert_array_equal(labels, SDCTS().fit_predict(X))


@pytest.mark.parametrize(
    ("model", "examples", "message"),
    [
        (SDCTS(), CLASSES[:5], "one label for each of the 120 series"),
        (SDCTS(), CLASSES.astype(str), "whole numbers"),
        (SDCTS(), np.where(CLASSES, CLASSES, np.nan), "whole numbers"),
        (SDCTS(2), CLASSES, "3 classes, more than n_clusters=2"),
        (SDCTS.as_published(), CLASSES, "similarity='profile'"),
    ],
)
def test_bad_examples_are_refused(model, examples, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, examples=examples)
