import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jaxts
from tests.models.write import fit, plain, slices


def test_a_model_with_membership_needs_no_data():
    model = fit("sdcts")
    table = jaxts.summarize(model, n_unusual=2)
    assert list(table["size"]) == [6, 6, 6]
    assert list(table.representative) == list(model.ids_[model.medoid_indices_])
    for cluster, row in table.iterrows():
        own = np.flatnonzero(model.labels_ == cluster)
        assert row.cohesion == pytest.approx(model.membership_[own].mean())
        assert row.least_typical == list(model.ids_[own[np.argsort(model.membership_[own])[:2]]])


def test_points_are_scored_by_their_two_nearest_centres():
    X = [[0], [1], [5], [20]]
    model = jaxts.KMeans(2, init=[[2], [20]]).fit(X)
    table = jaxts.summarize(model, X)
    assert list(table.representative) == [1, 3]
    assert list(table.least_typical) == [[2, 0], []]
    assert_allclose(table.cohesion, [1 - np.mean([2 / 20, 1 / 19, 3 / 15]), 1], atol=1e-5)
    assert_allclose(table.share, [0.75, 0.25])
    with pytest.raises(ValueError, match=r"summarize\(model, X\)"):
        jaxts.summarize(model)
    with pytest.raises(ValueError, match="fitted on"):
        jaxts.summarize(model, X[:2])


def test_rows_in_another_order_are_matched_by_id_or_refused():
    table = pd.DataFrame(slices()[0]).rename(index="p{}".format)
    model, shuffled = jaxts.KMeans(3).fit(table), table.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(jaxts.summarize(model, shuffled), jaxts.summarize(model, table))
    with pytest.raises(ValueError, match="in that order"):
        jaxts.summarize(model, shuffled.to_numpy())


def test_the_published_sdcts_is_scored_by_its_similarity():
    model, X = fit("sdcts-published"), plain()[0]
    scaled = (X - X.min(axis=1, keepdims=True)) / np.ptp(X, axis=1, keepdims=True)
    first = jaxts.shape_similarity(scaled, scaled[model.medoid_indices_])[model.labels_ == 0, 0]
    assert jaxts.summarize(model, X).cohesion[0] == pytest.approx(1 - 1.5 * first.mean(), abs=1e-4)


def test_dkca_is_summed_up_by_its_lasting_ids():
    model = fit("dkca")
    assert list(jaxts.summarize(model, slices()[1]).index) == list(model.cluster_ids_)


def test_a_transformer_has_no_clusters():
    with pytest.raises(TypeError, match="no clusters"):
        jaxts.summarize(fit("npe"))


def test_curves_are_each_clusters_median_and_band():
    model, X = fit("sdcts"), plain()[0]
    table = pd.DataFrame(X.T, pd.date_range("2024", periods=32), model.ids_)
    curves = jaxts.cluster_curves(model, table, standardize=False, band=0.5).query("cluster == 1")
    expected = np.quantile(X[model.labels_ == 1], [0.5, 0.25, 0.75], axis=0)
    assert_allclose(curves[["median", "low", "high"]].T, expected, atol=1e-6)
    assert list(curves.time) == list(table.index)


def test_examples_may_go_by_id():
    table = pd.DataFrame(plain()[0].T, pd.date_range("2024", periods=32)).add_prefix("s")
    examples = {"s0": "up", "s1": "dip", "s2": "wave", "s3": "up", "s4": None}
    for given in examples, pd.Series(examples):
        assert list(jaxts.SDCTS(3).fit(table, examples=given).labels_) == [1, 0, 2] * 6
    with pytest.raises(ValueError, match="id 's99'"):
        jaxts.SDCTS(3).fit(table, examples={"s0": "up", "s99": "dip"})
