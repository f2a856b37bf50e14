import numpy as np
import pytest
from scipy import stats
from search_tasks import PLAIN, SMALL, estimator, flat
from sklearn.metrics import r2_score

from covey.features import InputError
from covey.features.cv.crossfit import Blocks
from covey.features.cv.folds import Folds
from covey.features.tables.frames import to_frame
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec
from covey.features.target import Target
from covey.searchers.ensemble.refitting import refit_model
from covey.searchers.model.assessment import compare, margins_of_error
from covey.searchers.pipeline import fit_ensemble
from covey.searchers.runtime.budget import Budget
from covey.searchers.runtime.workers import Workers
from covey.searchers.search.storage import SearchStorage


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
    assert any("picked afresh" in notice.text for notice in model.notices)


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


def test_tables_that_share_only_sorted_labels_are_not_compared():
    y, (X, _), (other_X, _) = np.arange(120) // 60, flat(), flat(seed=1)
    whole, part, other = (
        estimator().fit(one, y).model_.assessment for one in (X, X[:, :3], other_X)
    )
    assert compare(whole, part).first == whole.estimate
    with pytest.raises(InputError, match="same rows"):
        compare(whole, other)


def test_old_rows_that_cannot_be_traced_are_scored_without_the_old_subsets():
    rng = np.random.default_rng(0)
    X, y, order = rng.normal(size=(60, 150)), np.arange(60) % 2, rng.permutation(60)
    given = {"evaluations": 300, "members": 10, "sizes": [6], **PLAIN}
    first, second = (estimator(**given).fit(X, labels) for labels in (y, rng.permutation(y)))
    # Subsets that were chosen for these labels get the estimate of those that were not.
    one, other = (refit(old, X[order].round(3), y[order])[0] for old in (first, second))
    assert one.assessment.estimate == other.assessment.estimate
    assert recipes(one) == recipes(first.model_) != recipes(other)


def test_a_search_after_a_refit_starts_from_its_subsets():
    X, y = flat("regression", columns=30)
    old = estimator("regression", evaluations=200, members=6, sizes=[3], **PLAIN).fit(X, y).model_
    training = load_training(DataSpec(train=X), labels=y)
    problem, _ = refit_model(old, training, Budget(200), Workers(1))
    storage = SearchStorage(None, "further", create=True)
    model = fit_ensemble(problem, old.settings, Budget(2), Workers(1), storage)
    assert sum(recipe in recipes(old) for recipe in recipes(model)) >= 2


def test_the_interval_of_rmse_mostly_covers_errors_with_a_long_tail():
    rng, rows = np.random.default_rng(0), np.arange(200)
    target, covered = Target("regression", 1.0 * rows, np.ones(200), []), 0
    for errors in rng.lognormal(size=(100, 200)):

        def rmse(among, errors=errors):
            return np.sqrt(np.mean(errors[among] ** 2))

        below, above = margins_of_error(rmse, target, Folds(Blocks(rows % 5)), rows >= 0)
        covered += rmse(rows) - below < np.e < rmse(rows) + above
    assert covered >= 86


def test_learning_from_a_sample_is_told(fitted):
    assert not any("sample" in notice for notice in fitted.notices_)
    long = estimator("regression", **PLAIN).fit(*flat("regression", 12_000, columns=2))
    assert any("of the 12,000 rows" in notice for notice in long.notices_)
