import pytest
from search_tasks import estimator
from sklearn.utils.estimator_checks import parametrize_with_checks

REPEATED = "Copies of a row share a fold and a bag, so a weight of two is not the same as a copy."
EXEMPT = {
    "check_sample_weight_equivalence_on_dense_data": REPEATED,
    "check_sample_weight_equivalence_on_sparse_data": REPEATED,
}


# Several checks make the label from one column, which is reported as a leak.
@pytest.mark.filterwarnings("ignore:Possible leak")
@parametrize_with_checks(
    [estimator("binary"), estimator("regression")],
    expected_failed_checks=lambda _: EXEMPT,
    xfail_strict=True,
)
def test_scikit_learn_check(estimator, check):
    check(estimator)
