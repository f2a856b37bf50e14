"""The estimate is measured on rows that nothing was fitted to, or chosen by."""

import numpy as np
import pandas as pd
import pytest
from search_tasks import SMALL, TASKS, estimator, fixed_folds, flat, labels_for, scores, shop
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import TimeSeriesSplit

FOREST = SMALL | {"learners": ["forest"], "summaries": False}


def relabelled(y, rows):
    """Other labels for these rows, with other totals too."""
    changed = y.copy()
    if y.dtype.kind == "f":
        changed[rows] = 3 * y[rows][::-1] + 5
    else:
        changed[rows] = np.minimum(y[rows][::-1], np.roll(y[rows], 1))
    return changed


def assert_blind_to(rows, model, X, y, watched=None, **arguments):
    watched = rows if watched is None else watched
    before = model.fit(X, y, **arguments).held_out_
    after = model.fit(X, relabelled(y, rows), **arguments).held_out_
    assert np.isfinite(before[watched]).all()
    np.testing.assert_array_equal(after[watched], before[watched])
    assert not np.array_equal(after, before, equal_nan=True), "the new labels reached no fold"


@pytest.mark.parametrize(("task", "count"), [("binary", 5), ("multiclass", 3), ("regression", 2)])
def test_a_fold_is_blind_to_its_labels_through_categories_text_and_events(task, count):
    data = shop()
    numbers, cv = fixed_folds(120, count)
    model, y = estimator(task, SMALL, cv=cv, evaluations=4 * count), labels_for(task, data.signal)
    assert_blind_to(numbers == 1, model, data.customers, y, events=data.visits)
    learned = " ".join(f.name for f in model.model_.bank.features if f.uses_labels)
    assert all(source in learned for source in ("town", "review", "page"))


@pytest.mark.parametrize(
    ("task", "params"),
    [
        ("binary", {"scoring": "f1", "selection": "top"}),
        ("binary", {"class_weight": {0: 1, 1: 4}}),
        ("multiclass", {"searchers": ["optuna"]}),
        ("regression", {"scoring": "rmsle"}),
    ],
    ids=str,
)
def test_a_fold_is_blind_to_its_labels_with_groups_and_weights(task, params):
    X, y = flat(task, columns=14)
    numbers, cv = fixed_folds(120, 2)
    model = estimator(task, FOREST, cv=cv, **params)
    given = {"groups": np.arange(120) % 40, "sample_weight": 1 + np.arange(120) % 7}
    assert_blind_to(numbers == 0, model, X, np.abs(y), **given)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_time_validation_never_uses_later_labels(task):
    data = shop(160)
    X = data.customers.drop(columns="customer").assign(day=np.arange(160) * 37 % 160 // 2)
    model = estimator(task, SMALL, validation={"time": "day"}, evaluations=16)
    # Four blocks of 20 days: the third is predicted from the first two.
    later, watched = (X["day"] >= 40).to_numpy(), X["day"].between(20, 59).to_numpy()
    assert_blind_to(later, model, X, labels_for(task, data.signal), watched)
    assert np.isnan(model.held_out_[X["day"] < 20]).all()


@pytest.mark.parametrize("rows", [6, 60])
def test_time_validation_can_start_from_one_snapshot_or_one_row(rows):
    X, y = flat("regression", rows)
    X = pd.DataFrame(X).add_prefix("x").assign(month=np.arange(rows) % 6)
    model = estimator("regression", SMALL, validation={"time": "month"}, cv=5).fit(X, y)
    np.testing.assert_array_equal(np.isfinite(model.held_out_), X["month"] > 0)


def test_an_estimate_that_is_undefined_is_explained():
    X = pd.DataFrame(flat(rows=60)[0]).add_prefix("x").assign(day=np.arange(60) // 20)
    model = estimator(validation={"time": "day"}).fit(X, np.arange(60) < 10)
    assert np.isnan(model.estimate_)
    assert model.notices_[-1].startswith("There is no estimate")


def test_splits_that_chain_forward_never_use_later_labels():
    X, y = flat("regression")
    rows, model = np.arange(120), estimator("regression", FOREST, cv=TimeSeriesSplit(3))
    assert_blind_to(rows >= 60, model, X, y, (rows >= 30) & (rows < 90))


def shuffled_estimates(X, times, **arguments):
    rng, model = np.random.default_rng(0), estimator("binary", FOREST, members=3, cv=3)
    y = np.arange(len(X)) % 2
    return np.array([model.fit(X, rng.permutation(y), **arguments).estimate_ for _ in range(times)])


def test_over_twenty_shufflings_the_auc_averages_a_half():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(200, 20))).add_prefix("x")
    X["shelf"] = [f"shelf {number}" for number in rng.integers(60, size=200)]
    # One estimate varies by about 0.05, and so the mean of twenty by about 0.012.
    assert shuffled_estimates(X, 20).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("kind", ["text", "events"])
def test_shuffled_labels_are_at_chance(kind):
    data = shop(400)
    if kind == "text":
        found = shuffled_estimates(data.customers[["review"]], 4)
    else:
        found = shuffled_estimates(data.customers[["customer"]], 4, events=data.visits)
    assert found.mean() == pytest.approx(0.5, abs=0.05)


def clustered(jitter):
    """Sixty people with random labels, each measured five times."""
    rng, people = np.random.default_rng(2), np.repeat(np.arange(60), 5)
    X = rng.normal(size=(60, 6))[people] + jitter * rng.normal(size=(300, 6))
    return pd.DataFrame(X).add_prefix("x"), people % 2, people


def test_groups_keep_the_estimate_at_chance_and_widen_its_interval():
    X, y, people = clustered(0.3)
    model = estimator("binary", FOREST)
    assert model.fit(X, y).estimate_ > 0.8, "the task no longer tempts a model to recognise people"
    by_argument = model.fit(X, y, groups=people).estimate_
    assert by_argument < 0.68
    # The standard error of an AUC of 0.5 is 0.075 on 60 people, and 0.033 on 300 rows.
    assert np.ptp(model.interval_) / (2 * 1.96) == pytest.approx(0.075, abs=0.02)
    model.set_params(validation={"group": "person"}).fit(X.assign(person=people), y)
    assert model.estimate_ == by_argument


def test_rows_that_share_any_group_column_stay_together():
    X, y, people = clustered(0.3)
    # Neither column alone holds a person's five rows together.
    visit = np.arange(300) % 5
    X = X.assign(card=2 * people + (visit > 2), phone=2 * people + (visit > 1))
    model = estimator("binary", FOREST, validation={"group": ["card", "phone"]}).fit(X, y)
    assert model.estimate_ < 0.68


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_do_not_inflate_the_estimate_and_their_repeats_are_still_learned(jitter):
    X, y, _ = clustered(jitter)
    model = estimator("binary", FOREST).fit(X, y)
    assert model.estimate_ < 0.68
    assert any(notice.startswith("240 rows are copies") for notice in model.notices_)
    assert roc_auc_score(y, model.predict_proba(X + jitter / 10)[:, 1]) > 0.95


@pytest.mark.filterwarnings("ignore:Possible leak")
def test_rows_of_one_entity_do_not_inflate_the_estimate():
    data, people = shop(60), np.repeat(np.arange(60), 5)
    X = data.customers[["customer"]].iloc[people].assign(noise=flat(rows=300)[0][:, 0])
    model = estimator("binary", FOREST).fit(X, people % 2, events=data.visits)
    assert model.estimate_ < 0.68


def test_of_event_keys_that_cross_the_finer_one_groups_the_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"user": np.arange(120) % 40, "item": rng.integers(10, size=120)})
    logs = {key: X[[key]].assign(value=rng.random(120)) for key in X}
    events = {key: {"table": log, "key": key} for key, log in logs.items()}
    model = estimator().fit(X, rng.integers(2, size=120), events=events)
    folds = pd.Series(model.model_.assessment.folds.blocks.numbers)
    assert folds.groupby(X["user"]).nunique().max() == 1
    assert folds.value_counts().tolist() == [60, 60]


@pytest.mark.parametrize(
    ("task", "metric"),
    [
        ("binary", lambda y, p, **k: roc_auc_score(y, p[:, 1], **k)),
        ("multiclass", log_loss),
        ("regression", root_mean_squared_error),
    ],
    ids=TASKS,
)
def test_the_estimate_scores_the_held_out_predictions_and_foretells_new_rows(task, metric):
    (X, y), (new_X, new_y) = flat(task, 300, noise=1), flat(task, 3000, noise=1, seed=1)
    weights = 1 + np.arange(300) % 3
    model = estimator(task, SMALL).fit(X, y, sample_weight=weights)
    assert model.estimate_ == pytest.approx(metric(y, model.held_out_, sample_weight=weights))
    low, high = model.interval_
    assert low < metric(new_y, scores(model, new_X)) < high
    assert high - low < 0.45 * model.estimate_
    assert len(model.baselines_) == 3
    assert all(abs(score / model.estimate_ - 1) < 0.5 for score in model.baselines_.values())


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_the_number_of_jobs_changes_no_bit(task):
    data = shop(90)
    y, given = labels_for(task, data.signal), {"events": data.visits}
    # Enough evaluations for both searchers to run.
    one, three = (
        estimator(task, SMALL, cv=2, evaluations=80, n_jobs=jobs).fit(data.customers, y, **given)
        for jobs in (1, 3)
    )
    assert set(one.evaluations_["searcher"]) == {"annealing", "optuna"}
    pd.testing.assert_frame_equal(one.evaluations_, three.evaluations_, check_exact=True)
    np.testing.assert_array_equal(one.held_out_, three.held_out_)
    np.testing.assert_array_equal(scores(one, data.customers), scores(three, data.customers))


def test_a_fold_is_blind_to_its_labels_where_copies_learn_from_each_other():
    X, y = flat("regression", rows=60)
    X = pd.DataFrame(X).add_prefix("x").assign(shop=[f"s{n % 12}" for n in range(60)])
    X, y = pd.concat([X, X], ignore_index=True), np.r_[y, y]
    numbers, splits = fixed_folds(120, 3)
    model = estimator("regression", SMALL, cv=splits)
    assert_blind_to(numbers == 0, model, X, y)
    assert model.model_.assessment.folds.dealer
