"""DKCA's steps are exact, whichever way the changes come in, and fail without harm."""

import copy
import pickle

import jax
import numpy as np
import pandas as pd
import pyarrow
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from jaxts import DKCA, Dataset
from jaxts.tracking import device, steps
from tests.oracles import kmeans as oracle
from tests.transfers import transfers

# Slices stay near this size, so that all of DKCA's tests share one compilation.
N, K = 560, 6


@pytest.fixture
def X(rng):
    return rng.normal(size=(N, 2)) + 4 * rng.normal(size=(K, 2))[rng.integers(K, size=N)]


def fitted(X, **settings):
    return DKCA.as_published(K, init=X[:K], **settings).fit(X)


def named_clusters(model):
    return dict(zip(model.ids_.tolist(), model.cluster_ids_[model.labels_].tolist(), strict=True))


def wander(model, X, rng, n_slices, far=0.0):
    """Add, remove and move points at random, in all the ways there are to tell the model."""
    points, next_id = dict(enumerate(X)), N
    for _ in range(n_slices):
        before = named_clusters(model)
        ids = rng.permutation(list(points))
        n_removed, n_moved = rng.integers(8), rng.choice([0, 3, 30, 300], p=[0.3, 0.4, 0.28, 0.02])
        removed = set(ids[:n_removed].tolist())
        moved = {id: points[id] + rng.normal(size=2) for id in ids[n_removed:][:n_moved]}
        n_added = rng.integers(6 if len(points) > N else 10)
        spread = np.where(rng.random((n_added, 1)) < far, 1e4, 5)
        added = dict(enumerate(X[0] + spread * rng.normal(size=(n_added, 2)), next_id))
        next_id += n_added
        points = {id: x for id, x in (points | moved | added).items() if id not in removed}
        way = rng.integers(4)
        if way == 0:
            points = {id: points[id] for id in rng.permutation(list(points))}
        snapshot = np.array(list(points.values()))
        if way < 2:
            model.partial_fit(snapshot, ids=list(points))
        else:
            model.update(add=added, remove=removed, move=moved)
        assert model.ids_.tolist() == list(points)
        yield snapshot, before


@pytest.mark.optimised
def test_two_thousand_slices_stay_exact(X, rng):
    X = 2e6 + X
    model = DKCA(K, history=1).fit(X)
    for points, _ in wander(model, X, rng, 2000):
        oracle.check_fixed_point(points, model.cluster_centers_, model.labels_)
        errors = points - model.cluster_centers_[model.labels_]
        assert model.inertia_ == pytest.approx(np.sum(errors**2), rel=1e-4)
    assert [step.step for step in model.history_] == [2000]


def test_outliers_that_come_and_go_leave_no_rounding_behind(X, rng):
    model = fitted(X)
    for _ in range(20):
        model.update(add=(["far"], 1e6 * rng.normal(size=(1, 2)))).update(remove="far")
        oracle.check_fixed_point(X, model.cluster_centers_, model.labels_)


def test_data_that_drifts_far_away_stays_exact(X):
    model = fitted(X)
    for distance in 10.0 ** np.arange(1, 8):
        for rows in np.array_split(np.arange(N), 5):
            model.update(move=(rows, X[rows] + distance))
        oracle.check_fixed_point(X + distance, model.cluster_centers_, model.labels_)


@given(seed=st.integers(0, 2**32 - 1))
def test_changes_and_flows_account_for_every_point(seed):
    rng = np.random.default_rng(seed)
    X = 5 * rng.normal(size=(N, 2))
    model = DKCA(K, init=X[:K]).fit(X)
    for _, before in wander(model, X, rng, 5, far=0.02):
        after, step = named_clusters(model), model.history_[-1]
        ways = pd.Series([(before.get(id, -1), after.get(id, -1)) for id in before | after])
        flows = {(source, target): count for source, target, count in zip(*step.flows, strict=True)}
        assert flows == ways.value_counts().to_dict()
        assert set(zip(*step.changes, strict=True)) == {
            (id, before[id], after[id]) for id in before if after.get(id, before[id]) != before[id]
        }


@pytest.mark.every_jax
def test_as_published_is_scikit_learn_from_the_previous_centres(X, rng):
    slices = [X]
    for size in (N - 7, N + 9, N + 9, N):
        slices.append(np.resize(slices[-1], (size, 2)))
        slices[-1][rng.choice(size, 5, replace=False)] = rng.uniform(-8, 8, (5, 2))
    centres = X[:K]
    for points, step in zip(
        slices, DKCA.as_published(K, init=centres).fit(slices).history_, strict=True
    ):
        reference = sklearn.cluster.KMeans(K, init=centres, n_init=1, tol=0).fit(points)
        np.testing.assert_array_equal(step.labels, reference.labels_)
        np.testing.assert_allclose(step.centers, reference.cluster_centers_, atol=1e-5)
        assert (step.inertia, step.n_iter) == (
            pytest.approx(reference.inertia_, rel=1e-5),
            reference.n_iter_,
        )
        centres = reference.cluster_centers_


def test_runs_on_all_of_sequoia(data_folder, rng):
    X = np.loadtxt(data_folder / "sequoia" / "points.csv", delimiter=",", skiprows=1)
    model = DKCA.as_published(16, n_init=1).fit(X)
    for count in (5, 625):
        X[rng.choice(len(X), count, replace=False)] = rng.uniform(X.min(0), X.max(0), (count, 2))
        oracle.check_fixed_point(X, model.partial_fit(X).cluster_centers_, model.labels_)


def test_a_slightly_different_size_does_not_compile_again(X, caplog):
    model = fitted(X).partial_fit(X[3:]).update(remove=0)
    with jax.log_compiles():
        model.partial_fit(X[20:]).partial_fit(np.vstack([X, X[:15] + 1])).update(add=X[:4] - 1)
    assert "Compiling" not in caplog.text


@pytest.mark.parametrize("k", [K, "auto"])
def test_a_step_waits_once_and_a_check_for_repair_once_more(rng, k):
    X = rng.normal(size=(N, 2)) + 20 * np.column_stack(np.divmod(np.arange(N) % K, 3))
    model, waits = DKCA(k, max_clusters=8).fit(X), []
    for step in (
        lambda: model.partial_fit(X[1:], ids=range(1, N)),
        lambda: model.update(remove=[1]),
        lambda: model.partial_fit(X + 1, ids=range(N, 2 * N)),
    ):
        with transfers() as seen:
            step()
        waits.append(len(seen.waits))
    assert (waits[0], max(waits), waits[-1]) == (1, 2, 2)


def test_any_number_of_edits_is_one_launch(rng, monkeypatch):
    X, edit, calls = rng.normal(size=(2000, 2)), device.edit, []
    model = fitted(X)
    monkeypatch.setattr(device, "edit", lambda *args: calls.append(1) or edit(*args))
    X[:300] += 0.1
    ids = rng.permutation(len(X))[5:]
    model.partial_fit(X[ids], ids=ids)
    oracle.check_fixed_point(X[ids], model.cluster_centers_, model.labels_)
    assert len(calls) == 1


def test_without_ids_rows_are_known_by_value_or_place(X, rng):
    model = fitted(X)
    other = np.flatnonzero(model.labels_ != model.labels_[3])[0]
    X[3] = X[other] + 1e-3
    assert 3 in model.partial_fit(X).history_[-1].changes.id
    step = model.partial_fit(rng.permutation(X)).history_[-1]
    assert (step.flows.source == step.flows.target).all()
    step = model.partial_fit(X[5:]).history_[-1]
    assert step.flows.points[step.flows.target == -1].sum() == 5


def test_every_form_of_input_gives_the_same_history(X, rng):
    stack = X + 0.3 * rng.normal(size=(3, N, 2)).cumsum(axis=0)
    times = np.datetime64("2024-01-01", "ns") + np.arange(3).astype("timedelta64[ns]")
    ids = np.array([f"{number:03}" for number in range(N)], object)
    table = pd.DataFrame(stack.reshape(-1, 2), columns=["a", "b"])
    table = table.assign(when=times.repeat(N), who=np.tile(ids, 3)).sample(frac=1, random_state=0)
    expected = DKCA(K).fit(list(stack))
    models = [
        DKCA(K).fit(iter(stack)),
        DKCA(K).fit(stack.tolist()),
        DKCA(K).fit(dict(zip(times, stack, strict=True))),
        DKCA(K).fit(stack, time_axis=0),
        DKCA(K).fit(Dataset(stack.swapaxes(0, 1), ids, times=times), time_axis=1),
        DKCA(K).fit(pyarrow.Table.from_pandas(table, preserve_index=False), time="when", id="who"),
        DKCA(K).fit(table, time="when", id="who"),
    ]
    for model in models:
        np.testing.assert_array_equal(model.assignments().cluster, expected.assignments().cluster)
        assert len(model.changes()) == len(expected.changes()) > 0
    for model in models[-2:]:
        np.testing.assert_array_equal(model.summary().time, times)
        assert model.labels_by_id()["007"] == expected.labels_[7]
    assert list(models[-1].paths()) == ["step", "time", "cluster", "size", "a", "b"]
    with pytest.raises(ValueError, match="id '007' comes twice at the time 2024-01-01"):
        DKCA(K).fit(pd.concat([table, table[table.who == "007"]]), time="when", id="who")
    with pytest.raises(ValueError, match="Pass time='when'"):
        DKCA(K).fit(table)


def test_large_ids_are_kept_and_new_ones_count_on(X):
    ids = 2**62 + np.arange(N)
    model = DKCA(K).partial_fit(X, ids=ids).update(add=X[:2] + 1, remove=ids[-1:])
    assert model.ids_[-3:].tolist() == [2**62 + N - 2, 2**62 + N, 2**62 + N + 1]


@pytest.mark.parametrize("duplicate", [copy.copy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_alike_and_on_its_own(X, duplicate):
    model = fitted(X).update(remove=[1, 2])
    twin = duplicate(model)
    for each in (model, twin):
        each.update(add=X[:9] + 2, remove=[3], move={4: [0, 0]})
    np.testing.assert_allclose(twin.cluster_centers_, model.cluster_centers_, atol=1e-5)
    pd.testing.assert_frame_equal(twin.flows(), model.flows())


def spoiled(X):
    X = X.copy()
    X[17, 1] = np.nan
    return X


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, X: model.partial_fit(X[:0]), "empty slice"),
        (lambda model, X: model.partial_fit([]), "empty slice"),
        (lambda model, X: model.partial_fit(X[:5]), "n_samples=5 for n_clusters=6"),
        (lambda model, X: model.partial_fit(X[:, :1]), "1 features, but DKCA is expecting 2"),
        (lambda model, X: model.partial_fit(spoiled(X)), "NaN in row 17"),
        (lambda model, X: model.partial_fit(spoiled(X + 1)), "NaN in row 17"),
        (lambda model, X: model.partial_fit(X, ids=[9, *range(1, N)]), "repeats the id 9"),
        (lambda model, X: model.partial_fit(X, ids=[1, 2]), "2 ids for 560 points"),
        (lambda model, X: model.update(remove=[N]), "remove names the unknown id 560"),
        (lambda model, X: model.update(move={"a": [0, 0]}), "move names the unknown id 'a'"),
        (lambda model, X: model.update(remove=[1, 1]), "repeats the id 1"),
        (lambda model, X: model.update(remove=[1], move={1: [0, 0]}), "repeats the id 1"),
        (lambda model, X: model.update(add={3: [0, 0]}), "add repeats the id 3"),
        (lambda model, X: model.update(add=[[0, 0, 0]]), "add has 3 features"),
        (lambda model, X: model.update(add=[[0, np.inf]], remove=[0]), "add contains infinity"),
        (lambda model, X: model.update(move=X[:2]), "move needs the ids"),
        (lambda model, X: model.update(remove=X[:, 0] > 0), "not a mask"),
        (lambda model, X: model.update(remove=range(N - 2)), "n_samples=2 for n_clusters=6"),
        (lambda model, X: model.fit([X, X[:, :1]]), "In slice 1: X has 1 features"),
        (lambda model, X: model.fit(iter([])), "no slices"),
        (lambda model, X: model.fit(X[None]), "time_axis=0"),
        (lambda model, X: model.fit(X[None], time_axis=3), "time_axis=3 does not fit"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(X, call, message):
    model, untouched = fitted(X), fitted(X)
    with pytest.raises(ValueError, match=message):
        call(model, X)
    for each in (model, untouched):
        each.update(add=X[:3] + 1, remove=[0])
    np.testing.assert_array_equal(model.cluster_centers_, untouched.cluster_centers_)
    pd.testing.assert_frame_equal(model.flows(), untouched.flows())


def test_bad_settings_are_named(X):
    for name, value in (("n_clusters", "many"), ("repair", "no"), ("history", 0), ("n_init", 0)):
        with pytest.raises(ValueError, match=f"{name} must be"):
            DKCA().set_params(**{name: value}).fit(X)
    with pytest.raises(ValueError, match="has 6 clusters, but n_clusters is 4"):
        fitted(X).set_params(n_clusters=4).partial_fit(X)
    with pytest.raises(NotFittedError):
        DKCA().update(add=X)


@pytest.mark.parametrize("whole", [True, False])
def test_an_interrupted_step_is_as_if_it_had_not_begun(X, whole, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model, moved = fitted(X), np.vstack([X[:9] + 5, X[9:]])
    labels = model.labels_
    with monkeypatch.context() as patch:
        patch.setattr(steps, "trace_flows", interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.partial_fit(moved) if whole else model.update(X[:2], [5])
    np.testing.assert_array_equal(model.labels_, labels)
    for each in (pickle.loads(pickle.dumps(model)), model):
        each.update(remove=[0])
        oracle.check_fixed_point(X[1:], each.cluster_centers_, each.labels_)
        assert len(each.history_) == 2


def test_not_converging_is_reported_and_labels_match_the_centres(X):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = fitted(X, max_iter=2)
    np.testing.assert_array_equal(model.labels_, model.predict(X))


def test_too_few_distinct_points_end_with_a_warning(X):
    with pytest.warns(ConvergenceWarning, match="3 distinct points for n_clusters=6"):
        model = fitted(X).partial_fit(np.resize(X[:3], X.shape))
    assert model.inertia_ == pytest.approx(0, abs=1e-6)
