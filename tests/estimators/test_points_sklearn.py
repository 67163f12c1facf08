"""KMeans and DKCA keep scikit-learn's conventions."""

import jax
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from jaxts import DKCA, KMeans

NOT_APPLICABLE = {
    "check_sample_weight_equivalence_on_dense_data": (
        "the check shuffles the rows, which changes the random start; scikit-learn's own KMeans "
        "is excused for the same reason"
    ),
}


@pytest.fixture(autouse=True)
def quick_compilation():
    """The checks use many small shapes, each of which compiles."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


@parametrize_with_checks([KMeans(3), DKCA()], expected_failed_checks=lambda _: NOT_APPLICABLE)
def test_estimator_checks(estimator, check):
    check(estimator)
