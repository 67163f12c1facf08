"""The series estimators keep scikit-learn's conventions."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_clustering, parametrize_with_checks

from jaxts import NPE, NPEC, SDCTS, KMeans, ShapeProfile
from jaxts.datasets import control_charts

CLUSTERERS = [
    SDCTS(),
    NPEC(3, n_members=4),
    SDCTS.as_published(),
    NPEC.as_published(3, n_members=4),
]
TRANSFORMERS = [NPE(), ShapeProfile()]

ANY_LENGTH = "it expects an error for another number of columns, but any length is accepted"
TWO_STEPS = "its blobs differ in level, and as series of two steps they have only two shapes"
SETS_K = "it sets n_clusters, which the published SDCTS refuses"


def inapplicable(estimator):
    checks = dict.fromkeys(
        ["check_n_features_in_after_fitting", "check_transformer_general"], ANY_LENGTH
    )
    if (
        getattr(estimator, "n_landmarks", None)
        and getattr(estimator, "representation", "") != "values"
    ):
        checks["check_clustering"] = TWO_STEPS
    if getattr(estimator, "similarity", None) == "aligned":
        set_k = [
            "check_clustering",
            "check_dont_overwrite_parameters",
            "check_fit2d_1sample",
            "check_fit2d_predict1d",
            "check_methods_sample_order_invariance",
            "check_methods_subset_invariance",
        ]
        checks |= dict.fromkeys(set_k, SETS_K)
    return checks


@parametrize_with_checks(CLUSTERERS + TRANSFORMERS, expected_failed_checks=inapplicable)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "model", [SDCTS(scaling="dataset"), NPEC(3, 4, scaling="dataset")], ids=repr
)
def test_blobs_are_found_where_level_counts(model):
    check_clustering(type(model).__name__, model)


@pytest.mark.parametrize(
    "steps",
    [[StandardScaler(), model] for model in CLUSTERERS]
    + [[step, KMeans(3)] for step in TRANSFORMERS],
    ids=str,
)
def test_pipeline_clone_and_pickle(steps):
    X = control_charts(40, 24)[0]
    pipeline = clone(make_pipeline(*steps))
    np.testing.assert_array_equal(pipeline.fit_predict(X), clone(pipeline).fit_predict(X))
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(pipeline)).predict(X), pipeline.predict(X)
    )
