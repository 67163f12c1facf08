"""KMeans and DKCA keep scikit-learn's conventions."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from jaxts import DKCA, KMeans

NOT_APPLICABLE = {
    "check_sample_weight_equivalence_on_dense_data": (
        "the check shuffles the rows, which changes the random start; scikit-learn's own KMeans "
        "is excused for the same reason"
    ),
}


@parametrize_with_checks(
    [KMeans(3), DKCA.as_published(3, n_init=1)], expected_failed_checks=lambda _: NOT_APPLICABLE
)
def test_estimator_checks(estimator, check):
    check(estimator)
