"""The members, odd tables, and what a model can say about new rows."""

import numpy as np
import pandas as pd
import pytest
from search_tasks import (
    PLAIN,
    SMALL,
    TASKS,
    LeastSquares,
    estimator,
    fixed_folds,
    flat,
    labels_for,
    scores,
    shop,
)

from covey.features import InputError
from covey.features.persist import archive


def subsets(model):
    return [tuple(member.features) for member in model.members_]


@pytest.fixture(scope="module", params=TASKS)
def fitted(request):
    data, params = shop(), {"members": 8, "sizes": [4, 7], "cv": 2}
    y = labels_for(request.param, data.signal)
    model = estimator(request.param, SMALL, **params)
    return model.fit(data.customers, y, events=data.visits), shop(40, seed=1)


def test_members_are_distinct_subsets_of_the_sizes_asked_for(fitted):
    found = subsets(fitted[0])
    assert len(set(found)) == len(found) == 8
    assert set(map(len, found)) <= {4, 7}


def test_a_row_scores_the_same_alone_and_in_a_batch(fitted):
    model, new = fitted
    batch = scores(model, new.customers, events=new.visits)
    for rows in ([0], [17], [39, 3, 3]):
        part = scores(model, new.customers.iloc[rows], events=new.visits)
        np.testing.assert_allclose(part, batch[rows], rtol=1e-12, atol=1e-12)
    assert len(scores(model, new.customers.iloc[:0], events=new.visits.iloc[:0])) == 0


def test_a_stored_model_is_the_mean_of_its_members_and_needs_no_trust(fitted, tmp_path):
    model, new = fitted
    data = model.layout_.load(new.customers, [new.visits]).data
    archive.save(model.model_, tmp_path / "model.npz")
    loaded = archive.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(data), model.model_.predict(data))
    members = loaded.predict_members(loaded.bank.transform(data))
    np.testing.assert_allclose(members.mean(0), loaded.predict(data), 1e-6)


@pytest.mark.parametrize("members", [1, 2, 7, 40])
@pytest.mark.parametrize("selection", ["complementary", "top"])
def test_any_number_of_members_can_be_had(members, selection):
    model = estimator(members=members, selection=selection, cv=3).fit(*flat())
    assert len(set(subsets(model))) == members


def test_summaries_carry_a_signal_that_is_spread_over_many_columns():
    X = np.random.default_rng(0).normal(size=(300, 40))
    params = {"sizes": [3], "evaluations": 16, **PLAIN}
    plain, summarised = (
        estimator("regression", summaries=flag, **params).fit(X, X.sum(axis=1))
        for flag in (False, True)
    )
    assert summarised.estimate_ < 0.7 * plain.estimate_
    assert {name for names in subsets(plain) for name in names} <= {f"x{i}" for i in range(40)}


def test_complementary_members_cover_more_signal_than_the_top_ones():
    rng = np.random.default_rng(0)
    signals = rng.normal(size=(400, 2))
    # The top subsets are all near copies of the stronger signal.
    X = np.repeat(signals, 5, axis=1) + 0.05 * rng.normal(size=(400, 10))
    params = {"sizes": [1], "members": 8, "evaluations": 100, **PLAIN}
    top, complementary = (
        estimator("regression", selection=name, **params).fit(X, signals @ [1.3, 1])
        for name in ("top", "complementary")
    )
    assert complementary.estimate_ < 0.9 * top.estimate_


@pytest.mark.parametrize(
    ("columns", "replacement", "count"), [(1, True, 2), (1, False, 1), (3, False, 1), (2, True, 13)]
)
def test_fewer_features_than_the_smallest_size_use_the_space_up(columns, replacement, count):
    X, y = flat(columns=3)
    params = {"sizes": [5, 6], "members": 30, "evaluations": 10**6, **PLAIN}
    model = estimator(replacement=replacement, searchers=["annealing"], **params)
    model.fit(X[:, :columns], y)
    assert len(set(subsets(model))) == len(model.members_)
    assert 0.8 * count <= len(model.members_) <= count
    assert model.estimate_ > 0.85


@pytest.mark.parametrize(
    ("task", "rare"), [("binary", 1), ("binary", 2), ("multiclass", 1), ("multiclass", 2)]
)
def test_a_class_with_one_or_two_rows_gets_a_column_and_a_notice(task, rare):
    X, y = flat(rows=40)
    y = np.where(np.arange(40) < rare, 9, y * (task == "multiclass"))
    model = estimator(task, SMALL, cv=2).fit(X, y)
    for predictions in (model.predict_proba(X), model.held_out_):
        assert predictions.shape == (40, len(set(y)))
        np.testing.assert_allclose(predictions.sum(axis=1), 1, rtol=1e-12)
        assert predictions[:, -1].mean() < 0.15
    assert np.isfinite(model.estimate_)
    assert any("too few rows" in text for text in model.notices_)
    assert not any("failed" in text for text in model.notices_)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_infinities_give_finite_predictions(task):
    X, y = flat(task)
    wild = X.copy()
    wild[:4, 0], wild[4:8, 3] = [np.inf, -np.inf, 1e300, np.nan], [1e300, -1e300, np.inf, np.inf]
    for train in (X, wild):
        model = estimator(task, SMALL, cv=2).fit(train, y)
        assert np.abs(scores(model, wild)).max() < 10 * np.abs(y).max()
        assert model.score(X, y) > 0.7
        assert not any("failed" in text for text in model.notices_)


@pytest.mark.filterwarnings("ignore:Possible leak")
@pytest.mark.parametrize("rows", [3, 4, 7])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_handful_of_rows_gives_a_model(task, rows):
    X, y = flat(task, rows)
    model = estimator(task, SMALL, cv=5, evaluations=4, members=1).fit(X, y)
    assert np.isfinite(scores(model, X)).all()


def test_a_lone_member_is_the_pick_that_the_folds_bear_out():
    """Column 0 matters in block 0, and column 1 less in the others. Only fold 0 prefers it."""
    X, first = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) % 4 == 0
    y = np.where(first, 6 * X[:, 0], X[:, 1])
    splits = [(np.flatnonzero(np.arange(400) % 4 != k), np.arange(k, 400, 4)) for k in range(4)]
    model = estimator("regression", cv=splits, members=1, sizes=[1], evaluations=40)
    model.set_params(features={"only": ["numbers"]}, search={"invent": False}).fit(X, y)
    assert model.model_.assessment.picks[0] == [["x1"]]
    assert model.members_[0].features == ["x0"]


def test_two_rows_are_refused():
    with pytest.raises(InputError, match="Too few rows"):
        estimator().fit(*flat(rows=2))


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_rows_that_weigh_nothing_teach_nothing(task):
    X, y = flat(task, 200, noise=0.2)
    weights = np.arange(200) % 3 == 0
    model = estimator(task, SMALL, cv=2).fit(X, np.where(weights, y, 1 - y), sample_weight=weights)
    assert model.score(*flat(task, 200, noise=0.2, seed=1)) > 0.75


def test_a_fold_whose_rows_all_weigh_nothing_does_no_harm():
    X, y = flat("regression")
    folds, splits = fixed_folds(120, 3)
    model = estimator("regression", cv=splits, **PLAIN).fit(X, y, sample_weight=folds > 0)
    assert model.features_["importance"].notna().all()
    assert model.estimate_ < 1


class Broken(LeastSquares):
    name = "broken"

    def predict(self, state, inputs):
        return np.full((len(inputs), 1), np.nan)


def test_a_broken_learner_gives_its_places_to_the_others():
    model = estimator(learners=[Broken(), "linear"], members=6).fit(*flat())
    assert [member.learner for member in model.members_] == ["linear"] * 6
    assert any("failed" in text for text in model.notices_)


class Flat(LeastSquares):
    def predict(self, state, inputs):
        return super().predict(state, inputs)[:, 0]


def test_a_learner_that_returns_the_wrong_shape_is_told_so():
    with pytest.raises(InputError, match="shape"):
        estimator("regression", learners=[Flat()]).fit(*flat("regression"))


@pytest.fixture(scope="module")
def linear():
    X, y = flat("regression", 300, noise=0.1)
    X = pd.DataFrame(X).add_prefix("x").assign(colour=["red", "blue"] * 150)
    return estimator("regression", evaluations=40, members=4).fit(X, y), X


def test_the_features_that_matter_rank_first(linear):
    ranked = linear[0].features_
    assert ranked["feature"][0] == "x0"
    assert ranked["importance"].is_monotonic_decreasing
    assert ranked["slots"].sum() == sum(map(len, subsets(linear[0])))


def test_an_explanation_gives_each_features_effect_against_its_median():
    X, y = flat("regression", 300, noise=0.1)
    model = estimator("regression", learners=[LeastSquares()], evaluations=40, **PLAIN).fit(X, y)
    rows = np.zeros((2, 8))
    rows[:, :2] = [[2, 1], [-0.3, -2]]
    effects = [2, -1] * (rows[:, :2] - np.median(X[:, :2], axis=0))
    first, second = model.explain(rows, 2)
    assert [name for name, _ in first + second] == ["x0", "x1", "x1", "x0"]
    expected = [*effects[0], *effects[1, ::-1]]
    assert [effect for _, effect in first + second] == pytest.approx(expected, abs=0.1)


def test_only_rows_that_shifted_get_a_notice(linear):
    model, X = linear
    new = X.assign(**dict(zip(X.columns, flat(rows=300, seed=1)[0].T, strict=False)))
    assert model.notices_for(new) == model.notices_for(new[:1]) == []
    (shifted,) = model.notices_for(new.assign(x1=new["x1"] + 1))
    assert "x1" in shifted
    assert "x1" in model.notices_for(new.assign(x1=np.nan))[0]
    assert "'green'" in model.notices_for(new.assign(colour="green"))[0]
