import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pyarrow
import pytest
import sklearn.cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import jaxts
from jaxts import DKCA, Dataset, KMeans
from jaxts.backend.tuning import current_tuning, use_tuning
from jaxts.cluster.kmeans import bounded
from jaxts.cluster.kmeans import runs as driver
from tests.oracles import kmeans as oracle
from tests.transfers import transfers


@pytest.fixture
def X(rng):
    """Five groups, in a size that most tests share so that they share a compilation."""
    return rng.normal(size=(610, 2)) + 6 * rng.normal(size=(5, 2))[rng.integers(5, size=610)]


@pytest.fixture
def large(rng):
    """Enough points for the bounded driver on a CPU, far from the origin."""
    return 2e6 + 1e4 * rng.random((62_556, 2))


def reference(X, start, **settings):
    return sklearn.cluster.KMeans(len(start), init=start, n_init=1, **settings).fit(X)


@pytest.mark.parametrize("tol", [0, 1e-2])
def test_matches_scikit_learn_in_float64(X, x64, tol):
    ours, theirs = KMeans(7, init=X[:7], tol=tol).fit(X), reference(X, X[:7], tol=tol)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(X) == pytest.approx(theirs.score(X))
    assert ours.n_iter_ == theirs.n_iter_


def test_matches_scikit_learn_on_sequoias_raw_coordinates(data_folder):
    X = np.loadtxt(data_folder / "sequoia" / "points.csv", delimiter=",", skiprows=1)
    ours = KMeans(16, init=X[::4000], tol=0).fit(X)
    assert ours.inertia_ == pytest.approx(reference(X, X[::4000], tol=0).inertia_, rel=1e-3)
    oracle.check_fixed_point(X, ours.cluster_centers_, ours.labels_)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.every_jax
def test_large_data_reaches_a_fixed_point(large, dtype):
    large = large.astype(dtype)
    model = KMeans(16, tol=0, max_iter=2000).fit(large)
    oracle.check_fixed_point(large, model.cluster_centers_, model.labels_)
    np.testing.assert_array_equal(model.labels_, model.predict(large))


def test_the_host_does_not_take_part_in_each_iteration(X, large, monkeypatch):
    calls = []

    def counted(kernel):
        return lambda *args, **kwargs: calls.append(kernel) or kernel(*args, **kwargs)

    for module, name in ((bounded, "advance"), (driver, "lloyd"), (driver, "restarts")):
        monkeypatch.setattr(module, name, counted(getattr(module, name)))
    assert KMeans(7, init=X[:7], tol=0).fit(X).n_iter_ > 5
    assert len(calls) == 1
    assert KMeans(16, init=large[:16], tol=0, max_iter=2000).fit(large).n_iter_ > 60
    assert len(calls) <= 6


def test_a_long_fit_returns_to_the_host_without_changing_the_result(large):
    whole = KMeans(16, tol=0).fit(large)
    with use_tuning(current_tuning()._replace(dense_work=1)), transfers() as seen:
        halting = KMeans(16, tol=0).fit(large)
    np.testing.assert_array_equal(halting.cluster_centers_, whole.cluster_centers_)
    assert len(seen.waits) > whole.n_iter_


def test_other_sizes_and_settings_do_not_compile_again(X, caplog):
    KMeans(5).fit(X).predict(X)
    with jax.log_compiles():
        KMeans(7, tol=0.1, max_iter=50, random_state=3).fit(X[:-9]).predict(X[:-20])
    assert "Compiling" not in caplog.text


@pytest.mark.parametrize(("factor", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e9), (1e-30, 0)])
def test_units_do_not_matter(X, factor, shift):
    model, scaled = KMeans(5).fit(X), KMeans(5).fit(X * factor + shift)
    np.testing.assert_array_equal(scaled.labels_, model.labels_)
    assert scaled.inertia_ == pytest.approx(model.inertia_ * factor**2, rel=1e-4, abs=0)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.int16),
        lambda X: X.astype(np.float16),
        lambda X: np.broadcast_to(X, X.shape),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.reshape(-1, 1, 2),
        np.ndarray.tolist,
        jnp.asarray,
        pd.DataFrame,
        lambda X: Dataset(X, np.arange(len(X))),
    ],
)
def test_input_forms_agree_and_stay_unchanged(X, convert):
    X = np.round(8 * X)
    given = convert(X.copy())
    assert adjusted_rand_score(KMeans(5).fit_predict(given), KMeans(5).fit_predict(X)) == 1
    np.testing.assert_array_equal(np.asarray(given).reshape(X.shape), X)


def test_booleans_are_points(X):
    np.testing.assert_array_equal(
        KMeans(2).fit_predict(X > 0), KMeans(2).fit_predict(1.0 * (X > 0))
    )


@pytest.mark.parametrize("distinct", [1, 3])
def test_too_few_distinct_points_end_with_a_warning(X, distinct):
    with pytest.warns(ConvergenceWarning, match=f"{distinct} distinct points for n_clusters=5"):
        model = KMeans(5, tol=0).fit(np.resize(X[:distinct], X.shape))
    assert len(set(model.labels_)) == distinct
    assert model.n_iter_ < 5
    assert model.inertia_ == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("far", [1e3, 1e300])
def test_a_far_start_is_refilled(X, far):
    model = KMeans(3, init=[X[0], X[1], [far, far]], tol=0).fit(X)
    oracle.check_fixed_point(X, model.cluster_centers_, model.labels_)


def test_a_start_far_from_large_data_leaves_no_rounding_behind(large):
    model = KMeans(16, init=large[:16] + 1e9, tol=0, max_iter=2000).fit(large)
    oracle.check_fixed_point(large, model.cluster_centers_, model.labels_)


@pytest.mark.parametrize("sizes", [[500, 100, 10], [30] * 20], ids=["uneven", "twenty"])
@pytest.mark.parametrize("seed", range(5))
def test_plain_groups_are_all_found(rng, sizes, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(groups), 2)) + 20 * np.column_stack(np.divmod(groups, 5))
    assert adjusted_rand_score(groups, KMeans(len(sizes), random_state=seed).fit_predict(X)) == 1


def test_not_converging_is_reported_and_labels_match_the_centres(X):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = KMeans(7, init=X[:7], max_iter=2, tol=0).fit(X)
    assert (model.n_iter_, model.converged_) == (2, False)
    np.testing.assert_array_equal(model.labels_, model.predict(X))


def test_a_seed_repeats_and_restarts_help(X):
    first, again = (KMeans(8, n_init=6, random_state=1).fit(X) for _ in range(2))
    np.testing.assert_array_equal(first.labels_, again.labels_)
    placed = jnp.asarray(np.resize(X, (640, 2))), jnp.ones(640)
    inertias = [run.inertia for run in driver.kmeans_runs(*placed, 8, n_init=6, seed=1)]
    assert len(inertias) == 6
    assert driver.best_kmeans(*placed, 8, n_init=6, seed=1).inertia == min(inertias) < max(inertias)


def test_a_weight_counts_like_repeating_the_row(X, rng):
    weights = 1 + (rng.random(len(X)) < 0.04) - (np.arange(len(X)) == 5) * 1.0
    before = weights.copy()
    weighted = KMeans(5, tol=0).fit(X, sample_weight=weights)
    repeated = KMeans(5, tol=0).fit(np.repeat(X, weights.astype(int), axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-4)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_, rel=1e-5)
    np.testing.assert_array_equal(weighted.labels_, weighted.predict(X))
    np.testing.assert_array_equal(weights, before)


def test_pipeline_pickle_and_ids(X):
    table = pd.DataFrame(X, [f"{row:03}" for row in range(len(X))], ["a", "b"])
    pipeline = pickle.loads(pickle.dumps(make_pipeline(StandardScaler(), KMeans(5)).fit(table)))
    np.testing.assert_array_equal(pipeline.predict(table), pipeline[-1].labels_)
    model = KMeans(5).fit(table)
    assert model.labels_by_id()["007"] == model.labels_[7]


def spoiled(X, value):
    X = X.copy()
    X[17, 1] = value
    return X


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, X: model.fit(spoiled(X, np.nan)), "NaN in row 17"),
        (lambda model, X: model.fit(spoiled(X, -np.inf)), "infinity in row 17"),
        (lambda model, X: model.predict(spoiled(X, 1e30)), "1e\\+30 in row 17"),
        (lambda model, X: model.fit([[1, 2, 3], [1, 2, 3], [1, 2]]), "Row 2 of X has 2 values"),
        (lambda model, X: model.fit(X[:, 0]), "Reshape your data"),
        (lambda model, X: model.fit(X.reshape(-1, 1, 1, 2)), "must be \\(points, features\\)"),
        (lambda model, X: model.fit(X[:0]), "0 sample"),
        (lambda model, X: model.fit(X[:4]), "n_samples=4 for n_clusters=5"),
        (lambda model, X: model.fit(pd.DataFrame(X).assign(name="a")), "Column 'name'"),
        (lambda model, X: model.predict(X[:, :1]), "1 features, but KMeans is expecting 2"),
        (lambda model, X: model.fit(X, sample_weight=X[:, 0]), "sample_weight must be finite"),
        (lambda model, X: model.fit(X, sample_weight=[1, 2]), "one weight for each"),
        (lambda model, X: model.set_params(n_clusters=0).fit(X), "n_clusters must be"),
        (lambda model, X: model.set_params(init="best").fit(X), "init must be one of"),
        (lambda model, X: model.set_params(init=X[:3]).fit(X), "init has the shape \\(3, 2\\)"),
        (lambda model, X: model.set_params(tol=-1).fit(X), "tol must be"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(X, call, message):
    model = KMeans(5).fit(X)
    labels = model.labels_
    with pytest.raises(ValueError, match=message):
        call(model, X)
    assert model.labels_ is labels
    np.testing.assert_array_equal(model.predict(X), labels)


def test_many_duplicates_end_with_a_warning(large):
    with pytest.warns(ConvergenceWarning, match="3 distinct points for n_clusters=16"):
        KMeans(16, tol=0).fit(np.resize(large[:3], large.shape))


def tight_pairs(rng, far):
    """Three pairs of groups that lie 12 apart, while the pairs lie `far` apart."""
    centres = np.repeat(rng.normal(0, far / 5, (3, 16)), 2, axis=0) + rng.normal(0, 2.1, (6, 16))
    groups = np.arange(610) % 6
    return centres[groups] + rng.normal(0, 0.1, (610, 16)), groups, centres


@pytest.mark.parametrize("far", [1e4, 1e7])
def test_groups_that_float32_cannot_tell_apart(rng, tmp_path, far):
    X, groups, centres = tight_pairs(rng, far)
    for model in (KMeans(6), KMeans(6, init=centres), DKCA(6, scaling=None, n_init=1)):
        assert adjusted_rand_score(groups, model.fit_predict(X)) == 1
        jaxts.save(model, tmp_path / "model.jaxts")
        np.testing.assert_array_equal(
            jaxts.load(tmp_path / "model.jaxts").predict(X), model.labels_
        )
    assert model.update(move={0: X[1]}).changes().id.tolist() == [0]
    assert not jax.enable_x64.value


def test_ordinary_data_stays_in_float32(X):
    assert not KMeans(8).fit(1e9 + X)._frame.float64


@pytest.mark.parametrize("estimator", [KMeans, DKCA])
def test_masked_values_are_gaps(X, estimator):
    masked = np.ma.masked_equal(spoiled(X, -999), -999)
    model = estimator(5).fit(np.ma.masked_equal(X, -999))
    for call, given in ((model.fit, masked), (model.fit, list(masked)), (model.predict, masked)):
        with pytest.raises(ValueError, match="row 17, or a masked value"):
            call(given)


@pytest.mark.parametrize("estimator", [KMeans, DKCA])
def test_columns_are_matched_by_name_in_any_kind_of_table(X, estimator):
    table = pd.DataFrame(X, columns=["a", "b"])
    model, swapped = estimator(5).fit(pyarrow.table(table)), table[["b", "a"]]
    for given in (swapped, pyarrow.table(swapped)):
        np.testing.assert_array_equal(model.predict(given), model.labels_)
    with pytest.raises(ValueError, match="columns a, c, but the model was fitted on a, b"):
        model.predict(table.rename(columns={"b": "c"}))
