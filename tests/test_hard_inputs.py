"""Kinds of input that users of other libraries report as failures, given to the series estimators.

The rows for points are in the tests of KMeans and DKCA; those for saving, in test_persistence.py.
"""

import _thread
import io
import re
import signal
import sys
import warnings
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score
from tqdm import tqdm

import jaxts

CLUSTERERS = {
    "sdcts": lambda k=None, **others: jaxts.SDCTS(**others),
    "sdcts-k": lambda k=3, **others: jaxts.SDCTS(k, **others),
    "sdcts-published": lambda k=None, **others: jaxts.SDCTS.as_published(**others),
    "npec": lambda k=3, **others: jaxts.NPEC(k, n_members=8, **others),
    "npec-published": lambda k=3, **others: jaxts.NPEC.as_published(k, n_members=8, **others),
}
TRANSFORMERS = {"npe": partial(jaxts.NPE, 2), "profile": partial(jaxts.ShapeProfile, 2)}


def each(makers):
    return pytest.mark.parametrize("make", makers.values(), ids=makers)


each_clusterer, each_estimator = each(CLUSTERERS), each(CLUSTERERS | TRANSFORMERS)


def shapes(classes, length=32, noise=0.02):
    steps = np.linspace(0, 1, length)
    means = np.array([steps, np.sin(9 * steps), abs(steps - 0.5)])
    return means[classes] + np.random.default_rng(0).normal(0, noise, (len(classes), length))


X = shapes(np.arange(18) % 3)


def outcome(make, data):
    model = make()
    return model.fit_predict(data) if hasattr(model, "predict") else model.fit_transform(data)


@each_clusterer
@pytest.mark.parametrize("last", [[9, 1], [9, 1, np.nan]], ids=["ragged", "padded"])
def test_lengths_3_3_and_2(make, last):
    model = make(2).fit([[1, 2, 5], [1, 2, 5.1], last])
    assert model.labels_[0] == model.labels_[1]
    assert not np.isnan(model.cluster_centers_[model.labels_[0]]).any()
    assert model.cluster_centers_.shape[1] == 3


@each_clusterer
@pytest.mark.parametrize("length", [16, 63])
def test_predict_on_another_length(make, length):
    model = make().fit(X)
    stretched = [np.interp(np.linspace(0, 31, length), range(32), row) for row in X]
    labels = model.predict(stretched)
    assert set(labels) <= set(model.labels_)
    if length > 32:  # Every second step is the original's.
        assert_array_equal(labels, model.labels_)


@each_estimator
def test_gaps_are_bridged(make):
    gappy = X.copy()
    gappy[0, :2] = gappy[1, 5:8] = np.nan
    bridged = pd.DataFrame(gappy.T).interpolate(limit_direction="both").to_numpy().T
    results = [outcome(make, each) for each in (gappy, bridged)]
    # Clusters of equal size may be numbered either way.
    results = [pd.factorize(each)[0] if each.ndim == 1 else each for each in results]
    np.testing.assert_allclose(*results, atol=1e-3)


@each_estimator
@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_a_blank_or_infinite_series_is_named(make, fault):
    faulty = X.copy()
    faulty[7] = fault
    with pytest.raises(ValueError, match="Series 7 "):
        make().fit(faulty)
    with pytest.raises(ValueError, match="Series 's7'"):
        make().fit(pd.DataFrame(faulty).rename(index="s{}".format))


@each_estimator
def test_a_constant_series_among_others(make):
    model = make().fit(np.vstack([X, np.full(32, 5.0)]))
    shown = [np.asarray(value) for name, value in vars(model).items() if name.endswith("_")]
    numbers = [value for value in shown if value.dtype.kind == "f"]
    assert numbers
    assert all(np.isfinite(value).all() for value in numbers)


@each_clusterer
@pytest.mark.parametrize("row", [X[1], np.zeros(32)], ids=["wave", "flat"])
def test_identical_series_are_one_cluster(make, row):
    with warnings.catch_warnings(action="ignore"):
        model = make().fit(np.tile(row, (18, 1)))
    assert set(model.labels_) == {0}
    assert_array_equal(model.cluster_centers_, [row])


@each_clusterer
@pytest.mark.parametrize("changed", [X * 1e-12, X * 1e12, X + 1e9], ids=["tiny", "huge", "far"])
def test_units_do_not_matter(make, changed):
    assert_array_equal(outcome(make, changed), outcome(make, X))


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


FORMS = {
    "integer": lambda values: (values * 100).astype(np.int16),
    "boolean": lambda values: values > 0.3,
    "float16": lambda values: values.astype(np.float16),
    "read-only": read_only,
    "strided": lambda values: np.asfortranarray(values.repeat(2, axis=1))[:, ::2],
    "list": np.ndarray.tolist,
    "jax": jnp.asarray,
}


@each_estimator
@pytest.mark.parametrize("form", FORMS)
def test_any_array_is_as_its_floats_and_is_not_changed(make, form):
    given = FORMS[form](X)
    floats = np.array(given, np.float64)
    np.testing.assert_allclose(outcome(make, given), outcome(make, floats), atol=1e-2)
    assert_array_equal(given, floats)


@pytest.mark.parametrize("name", ["sdcts-k", "npec", "npec-published"])
def test_fewer_distinct_series_than_clusters(name):
    with pytest.warns(Warning, match=r"(?=.*\b2\b)(?=.*\b3\b)"):
        labels = CLUSTERERS[name](3).fit_predict(np.tile(X[:2], (9, 1)))
    assert adjusted_rand_score(np.arange(18) % 2, labels) == 1


@pytest.mark.parametrize("name", ["sdcts", "sdcts-k", "npec"])
def test_groups_of_500_100_and_10(name):
    classes = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [500, 100, 10]))
    assert adjusted_rand_score(classes, CLUSTERERS[name]().fit_predict(shapes(classes))) == 1


@pytest.mark.parametrize("name", ["sdcts", "sdcts-k", "npec"])
def test_20_well_separated_groups(name, rng):
    classes = np.arange(600) % 20
    data = rng.normal(size=(20, 32))[classes] + rng.normal(0, 0.02, (600, 32))
    assert adjusted_rand_score(classes, CLUSTERERS[name](20).fit_predict(data)) == 1


@each_estimator
def test_the_same_seed_twice(make, rng):
    noise = rng.normal(size=(18, 32))
    assert_array_equal(outcome(make, noise), outcome(make, noise))


def test_npe_with_more_duplicates_than_neighbours():
    data = np.vstack([X[:6], np.tile(X[6], (12, 1))])
    assert np.isfinite(jaxts.NPE(2, n_neighbors=5).fit_transform(data)).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda: jaxts.NPE(2, n_neighbors=50),
        lambda: jaxts.NPE(50),
        lambda: jaxts.ShapeProfile(500),
        lambda: jaxts.NPEC(3, n_members=8, n_neighbors=50),
        lambda: jaxts.NPEC.as_published(3, n_members=8, n_components=50),
        lambda: jaxts.SDCTS(50),
    ],
)
def test_asking_for_more_than_the_data_has(make):
    try:
        result, message = outcome(make, X), None
    except ValueError as error:
        message = str(error)
    if message is None:
        assert np.isfinite(result).all()
    else:
        assert {str(size) for size in range(1, 19)} & set(re.findall(r"\d+", message))


@each_estimator
def test_channels_before_time_need_the_axis_option(make):
    aeon_order = np.stack([X, -X, X * X], axis=1)
    with pytest.raises(ValueError, match="channel_axis=1"):
        make().fit(aeon_order)


def test_the_axis_option_gives_the_same_result():
    aeon_order = np.stack([X, -X, X * X], axis=1)
    expected = jaxts.NPE(2).fit_transform(aeon_order.swapaxes(1, 2))
    assert_array_equal(jaxts.NPE(2, channel_axis=1).fit_transform(aeon_order), expected)


def long_table(ids, times):
    index = pd.MultiIndex.from_product([ids, times], names=["id", "time"])
    return pd.DataFrame({"value": X.ravel()}, index).reset_index()


@each_clusterer
def test_a_long_table_in_any_order(make):
    table = long_table(range(18), range(32)).sample(frac=1, random_state=0)
    assert_array_equal(outcome(make, table), outcome(make, X))
    with pytest.raises(ValueError, match="time 5 is repeated for id '2'"):
        make().fit(pd.concat([table, table.loc[[69]]]))


@pytest.mark.parametrize(
    "ids", [[2**53 + n for n in range(18)], [f"{n:03}" for n in range(18)]], ids=["large", "padded"]
)
@pytest.mark.parametrize("unit", ["datetime64[ns]", "int64"])
def test_nanoseconds_and_ids_are_kept_exactly(tmp_path, ids, unit):
    times = (1_700_000_000_123_456_789 + np.arange(32)).astype(unit)
    table = long_table(ids, times).sample(frac=1, random_state=0)
    table.to_csv(tmp_path / "long.csv", index=False)
    for data in (jaxts.read(table), jaxts.read(tmp_path / "long.csv")):
        assert_array_equal(data.times, times, strict=True)
        labels = jaxts.SDCTS(3).fit(data).labels_by_id()
        assert labels.to_dict() == dict(zip(ids, jaxts.SDCTS(3).fit_predict(X), strict=True))


def test_new_lengths_compile_nothing(rng, caplog):
    def ragged():
        return [row[: rng.integers(16, 33)] for row in X]

    model = jaxts.SDCTS(3).fit([X[0], *ragged()])
    model.predict(ragged())
    with jax.log_compiles():
        model.predict(ragged())
    assert "Compiling" not in caplog.text


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def ctrl_c():
    """A process that was started in the background ignores Ctrl-C unless it is told not to."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c")
@pytest.mark.parametrize("name", ["sdcts", "sdcts-published", "npec"])
def test_a_long_fit_shows_progress_and_stops_at_ctrl_c(name, rng, monkeypatch):
    """Ctrl-C arrives while a bar shows that work is left, and that work is not done."""
    bars = []

    class Bar(tqdm):
        def __init__(self, **settings):
            super().__init__(**settings | {"delay": 0})

        def update(self, n=1):
            super().update(n)
            if self.n < self.total and not bars:
                bars.append(self)
                _thread.interrupt_main()

    monkeypatch.setattr("jaxts.backend.progress.tqdm", Bar)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    model = CLUSTERERS[name](**({} if "published" in name else {"n_landmarks": 18}))
    with pytest.raises(KeyboardInterrupt):
        model.fit(rng.normal(size=(40_000, 32)))
    assert bars[0].n < bars[0].total
    assert "%|" in terminal.getvalue()
    assert not hasattr(model, "labels_")
