import pickle

import numpy as np
import pytest

from jaxts import SDCTS
from jaxts.cluster import sequential
from jaxts.datasets import cylinder_bell_funnel
from tests.oracles import sdcts as oracle


@pytest.mark.parametrize(("channels", "threshold"), [(1, 0.15), (1, 0.225), (2, 0.2)])
def test_fit_and_predict_match_oracle(x64, monkeypatch, channels, threshold):
    monkeypatch.setattr(sequential, "HOST_ROWS", 16)
    X = cylinder_bell_funnel(56 * channels, 32, noise=0.3)[0].reshape(56, channels, 32)
    X, new = np.split(X.swapaxes(1, 2), [40])
    model = SDCTS.as_published(threshold=threshold).fit(X)
    labels, medoids = oracle.cluster(X, 0.075, threshold)
    assert 1 < len(medoids) < len(X)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.medoid_indices_, medoids)
    np.testing.assert_array_equal(model.cluster_centers_, X[medoids])
    expected = oracle.predict(new, X, labels, medoids, 0.075, threshold)
    np.testing.assert_array_equal(model.predict(new), expected)


@pytest.mark.parametrize(
    "settings", [{"max_error": -1}, {"threshold": np.nan}, {"n_clusters": 3}], ids=str
)
def test_a_bad_setting_is_named_and_changes_nothing(settings):
    X = cylinder_bell_funnel(12, 32)[0]
    model = SDCTS.as_published().fit(X)
    before = model.predict(X)
    with pytest.raises(ValueError, match=next(iter(settings))):
        model.set_params(**settings).fit(X[:5])
    np.testing.assert_array_equal(model.predict(X), before)


def test_the_members_are_reduced_once_and_not_pickled():
    X = cylinder_bell_funnel(55, 32)[0]
    model = SDCTS.as_published().fit(X)
    size, labels = len(pickle.dumps(model)), model.predict(X)
    assert model._model.reduced() is model._model.reduced()
    assert len(pickle.dumps(model)) == size
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), labels)


def test_a_lone_series_gets_the_label_that_it_gets_among_others():
    X = cylinder_bell_funnel(55, 32)[0]
    model = SDCTS.as_published().fit(X)
    assert [model.predict(row[None])[0] for row in X[:9]] == model.predict(X)[:9].tolist()
