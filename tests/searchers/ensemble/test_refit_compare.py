import numpy as np
import pytest
from scipy import stats
from search_tasks import PLAIN, SMALL, estimator, flat
from sklearn.metrics import r2_score

from covey.features import InputError
from covey.features.tables.frames import to_frame
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec
from covey.searchers.ensemble.refitting import refit_model
from covey.searchers.model.assessment import compare
from covey.searchers.runtime.budget import Budget
from covey.searchers.runtime.workers import Workers


def refit(fitted, X, y):
    training = load_training(DataSpec(train=X), labels=y)
    return refit_model(fitted.model_, training, Budget(12), Workers(1))[1], training


def recipes(model):
    return sorted((member.learner, member.features) for member in model.members)


@pytest.fixture(scope="module")
def fitted():
    return estimator("regression", SMALL, members=6, **PLAIN).fit(*flat("regression"))


def test_a_refit_keeps_the_subsets_and_learns_the_new_labels(fitted):
    X, y = flat("regression", 200, seed=1)
    model, training = refit(fitted, X, 50 - y)
    assert recipes(model) == recipes(fitted.model_)
    new_X, new_y = flat("regression", seed=2)
    assert r2_score(50 - new_y, model.predict(training.layout.load(new_X).data)) > 0.8
    assert not any(notice.prominent for notice in model.notices)


def test_old_rows_return_to_the_folds_that_never_saw_them(fitted):
    (X, y), (more_X, more_y) = flat("regression"), flat("regression", 30, seed=1)
    model, _ = refit(fitted, np.r_[more_X, X[::-1]], np.r_[more_y, y[::-1]])
    old, new = (one.assessment.folds.blocks.numbers for one in (fitted.model_, model))
    np.testing.assert_array_equal(new[30:], old[::-1])


def test_rows_whose_values_changed_are_known_by_their_ids():
    X, y = flat("regression")
    table = to_frame(X).with_row_index("id")
    fitted = estimator("regression", data={"id": "id"}, **PLAIN).fit(table, y)
    changed = load_training(DataSpec(train=table.with_columns(x7=0.5)[::-1], id="id"), labels=-y)
    model = refit_model(fitted.model_, changed, Budget(12), Workers(1))[1]
    old, new = (one.assessment.folds.blocks.numbers for one in (fitted.model_, model))
    np.testing.assert_array_equal(new, old[::-1])


def test_a_feature_that_is_gone_is_left_out_with_a_notice(fitted):
    X, y = flat("regression")
    model, _ = refit(fitted, to_frame(X).drop("x1"), y)
    assert len(model.members) >= 5
    assert not any("x1" in member.features for member in model.members)
    assert any("x1" in notice.text for notice in model.notices)


@pytest.mark.parametrize("members", [1, 2])
def test_fewer_members_than_folds_can_be_refitted_and_say_what_that_costs(members):
    X, y = flat()
    fitted = estimator(members=members, cv=3).fit(X, y)
    model, _ = refit(fitted, X, y)
    assert recipes(model) == recipes(fitted.model_)
    assert any("optimistic" in notice.text for notice in model.notices)


def test_a_refit_to_another_kind_of_data_is_refused(fitted):
    X, y = flat("regression")
    with pytest.raises(InputError, match="not that of a regression"):
        refit(fitted, X, y > 0)
    with pytest.raises(InputError, match="none of the model's features"):
        refit(fitted, to_frame(X).rename(str.upper), y)


def test_a_comparison_is_a_paired_t_interval():
    X, y = flat("regression", 400)
    first, second = (estimator("regression", scoring="mae").fit(X[:, :n], y) for n in (1, 2))
    found = compare(first.model_.assessment, second.model_.assessment)
    paired = stats.ttest_rel(np.abs(second.held_out_ - y), np.abs(first.held_out_ - y))
    low, high = paired.confidence_interval()
    assert (found.first, found.second) == (first.estimate_, second.estimate_)
    assert found.difference == pytest.approx((low + high) / 2)
    assert np.ptp(found.interval) == pytest.approx(high - low, rel=0.2)


@pytest.mark.parametrize("scoring", ["f1", "logloss"])
def test_a_study_does_not_differ_from_itself(scoring):
    model = estimator(scoring=scoring, class_weight={0: 1, 1: 3}).fit(*flat())
    found = compare(model.model_.assessment, model.model_.assessment)
    assert (found.first, found.difference, found.interval) == (model.estimate_, 0, (0, 0))


def test_studies_of_other_rows_are_not_compared(fitted):
    other = estimator("regression").fit(*flat("regression", seed=1))
    with pytest.raises(InputError, match="same rows"):
        compare(fitted.model_.assessment, other.model_.assessment)
