import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score, euclidean_distances, silhouette_score

from jaxts import DKCA, NPEC, SDCTS, KMeans, KMedoids
from jaxts.cluster import choice, sequential
from jaxts.datasets import control_charts, drifting_points
from jaxts.sweeps import stability, sweep
from jaxts.sweeps.resampling import SWEEP_RESAMPLES

X, y = control_charts(60, 24)
K = {"n_clusters": [2, 3, 4]}


@pytest.fixture
def fits(monkeypatch):
    """The `n_clusters` of every KMeans fit to all the rows."""
    seen, fit = [], KMeans._fit

    def counted(self, rows, *args):
        seen.extend([self.n_clusters] * (len(rows) == len(X)))
        return fit(self, rows, *args)

    monkeypatch.setattr(KMeans, "_fit", counted)
    return seen


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (KMeans(), {"n_clusters": range(2, 11, 4), "random_state": [0, 1]}),
        (SDCTS(), [{"resolution": [0.5, 2]}, {"n_clusters": [2, 6]}]),
        (SDCTS.as_published(), {"threshold": np.linspace(0.1, 0.3, 6), "max_error": [0.05, 0.1]}),
        (NPEC.as_published(3, n_members=4), {"n_components": [6, 8], "n_clusters": [3, 4]}),
    ],
    ids=["kmeans", "sdcts", "aligned", "npec"],
)
def test_each_row_is_its_single_fit(estimator, grid):
    table = sweep(estimator, X, grid, y)
    for row in table.to_dict("records"):
        setting = {name: row[name] for name in estimator.get_params() if pd.notna(row.get(name))}
        if "n_clusters" in setting:
            setting["n_clusters"] = int(setting["n_clusters"])
        model = clone(estimator).set_params(**setting).fit(X)
        assert row["ari"] == adjusted_rand_score(y, model.labels_)
        assert row["n_clusters_found"] == len(set(model.labels_))
        assert row.get("inertia", 0) == pytest.approx(getattr(model, "inertia_", 0), rel=1e-5)
    merits = table.filter(["silhouette", "agreement", "stability"]).prod(axis=1, skipna=False)
    best = table.loc[merits.idxmax()]
    assert adjusted_rand_score(y, table.best_estimator_.labels_) == best["ari"]
    assert not hasattr(estimator, "labels_")


def test_silhouette_is_scikit_learns_and_labels_choose_nothing():
    table = sweep(KMeans(), X, K)
    expected = [silhouette_score(X, KMeans(k).fit_predict(X)) for k in K["n_clusters"]]
    np.testing.assert_allclose(table["silhouette"], expected, atol=1e-5)
    assert "ari" not in table
    assert sweep(KMeans(), X, K, y).best_params_ == table.best_params_


def test_none_and_whole_numbers_keep_their_type_in_the_table():
    table = sweep(KMeans(2), [[0], [1], [8], [9]], {"random_state": [None, 3]})
    assert repr(table.random_state.tolist()) == "[None, 3]"


def test_dkca_is_scored_on_its_last_slice():
    slices, classes = drifting_points(200, 3)
    table = sweep(DKCA.as_published(2), iter(slices), K, classes[-1])
    assert table.best_params_ == {"n_clusters": 4}
    assert table["ari"].iloc[-1] == 1


def test_thresholds_share_one_pass_over_the_series(monkeypatch):
    passes, assign = [], sequential._assign
    monkeypatch.setattr(sequential, "_assign", lambda *args: passes.append(1) or assign(*args))
    sweep(SDCTS.as_published(), X, {"threshold": [0.1, 0.2, 0.3]})
    assert len(passes) == 1 + SWEEP_RESAMPLES


def test_numbers_of_clusters_share_one_profile(monkeypatch):
    fits, fit = [], choice.fit_profile
    monkeypatch.setattr(choice, "fit_profile", lambda landmarks: fits.append(1) or fit(landmarks))
    sweep(SDCTS(similarity="profile"), X, K)
    assert len(fits) == 1 + SWEEP_RESAMPLES


def test_an_interrupted_sweep_resumes(tmp_path, fits):
    out = tmp_path / "sweep.csv"
    with pytest.raises(ValueError, match="n_clusters"):
        sweep(KMeans(), X, {"n_clusters": [2, 3, 1000]}, y, out=out)
    fits.clear()
    resumed = sweep(KMeans(), X, K, y, out=out)
    assert fits == [4, resumed.best_params_["n_clusters"]]
    whole = sweep(KMeans(), X, K, y)
    pd.testing.assert_frame_equal(resumed.drop(columns="seconds"), whole.drop(columns="seconds"))
    assert pd.read_csv(out)["n_clusters"].tolist() == [2, 3, 4]


def test_other_fixed_settings_are_fitted_anew(tmp_path, fits):
    sweep(KMeans(), X, K, out=tmp_path / "sweep.csv")
    sweep(KMeans(random_state=1), X, K, out=tmp_path / "sweep.csv")
    assert len(fits) == 8


def test_another_file_is_refused_and_kept(tmp_path):
    out, foreign = tmp_path / "sweep.csv", tmp_path / "notes.csv"
    sweep(KMeans(), X, K, out=out)
    foreign.write_text("a,b\n1,2\n")
    for path, message in [(out, "other data"), (foreign, "not a table that a sweep wrote")]:
        before = path.read_bytes()
        with pytest.raises(ValueError, match=message):
            sweep(KMeans(), X[::-1], K, out=path)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": {"k": [2]}}, "grid has 'k'"),
        ({"grid": [2, 3]}, "grid must be a dict"),
        ({"grid": {"n_clusters": range(2000), "max_iter": range(2000)}}, "4,000,000 settings"),
        ({"grid": K, "finalists": 0}, "finalists"),
        ({"grid": K, "y": y[:5]}, "y has 5 labels"),
        ({"grid": K, "out": "no/such/folder.csv"}, "folder that exists"),
    ],
)
def test_errors_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        sweep(KMeans(), X, **arguments)


def test_only_the_finalists_are_resampled():
    table = sweep(KMeans(), X, K, finalists=2)
    assert table.stability.isna().tolist() == list(table.silhouette == table.silhouette.min())
    assert "stability" not in sweep(KMeans(), X, K, finalists=1)
    assert sweep(KMeans(), X, K, finalists=None).stability.between(0.3, 1).all()


def test_a_setting_that_needs_every_row_has_no_stability():
    table = sweep(KMeans(), [[0], [1], [8], [9], [20]], {"n_clusters": [2, 5]})
    assert table.stability[1] == 0 < table.stability[0]


def test_a_sweep_of_k_keeps_fine_groups_that_lie_within_coarse_ones(rng):
    time, groups = np.linspace(0, 2 * np.pi, 24), np.arange(60) % 4
    sign, ripple = np.array([[1, 1, -1, -1], [1, -1, 1, -1]])[:, groups, None]
    curves = sign * np.sin(time) + 0.4 * ripple * np.sin(3 * time) + rng.normal(0, 0.15, (60, 24))
    table = sweep(SDCTS(), curves, K, groups)
    assert table.n_clusters[table.silhouette.idxmax()] == 2
    assert table.best_params_ == {"n_clusters": 4}
    assert table.loc[2, ["ari", "agreement", "stability"]].tolist() == [1, 1, 1]


def clump_and_cloud():
    """A tight group, and a round one that any cut divides at random."""
    points = np.random.default_rng(0).normal(size=(60, 24))
    points[:20] = 0.1 * points[:20] + 3
    return points


@pytest.mark.parametrize(
    ("estimator", "given", "fit_params"),
    [
        (KMeans(3), clump_and_cloud(), {"sample_weight": np.ones(60)}),
        (DKCA(3), clump_and_cloud(), {}),
        (KMedoids(3, "precomputed"), euclidean_distances(clump_and_cloud()), {}),
        (AgglomerativeClustering(3), pd.DataFrame(clump_and_cloud()), {}),
    ],
    ids=["kmeans", "dkca", "matrix", "scikit-learn"],
)
def test_a_real_group_survives_and_the_halves_of_a_cloud_do_not(estimator, given, fit_params):
    table = stability(estimator, given, 5, **fit_params)
    assert not hasattr(estimator, "labels_")
    model = clone(estimator).fit(given)
    pd.testing.assert_frame_equal(stability(model, given, 5, **fit_params), table)
    assert table.loc[model.labels_[0]].tolist() == [20, 1, 1]
    assert table.drop(model.labels_[0]).survival.min() < 0.7


def test_examples_go_with_their_series_into_each_resample():
    examples = np.where(np.arange(60) < 54, y, -1)
    assert stability(SDCTS(), X, 2, examples=examples).overlap.min() > 0.7
