"""The estimators among scikit-learn's tools, and the forms that their input may take."""

import logging
import pickle
import random
import signal
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from search_tasks import PLAIN, SMALL, estimator, fixed_folds, flat, labels_for, shop
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from covey.features import InputError

COUNTS = {"features": {"only": ["numbers", "event_counts"]}, "sizes": [2]}


@pytest.fixture(scope="module")
def data():
    return shop()


@pytest.fixture(scope="module")
def busy(data):
    """Whether a customer visits often, which only the events can tell."""
    visits = data.visits["customer"].value_counts()
    return data.customers["customer"].map(visits).fillna(0).to_numpy() + data.signal / 2 > 4


@pytest.fixture(scope="module")
def with_events(data, busy):
    return estimator(**COUNTS).fit(data.customers, busy, events={"visits": data.visits})


def test_pandas_and_polars_frames_give_one_model_that_survives_pickling(data):
    X, y = data.customers.astype({"town": "category"}), labels_for("binary", data.signal)
    first = estimator().fit(X, pd.Series(y, index=X.index[::-1]))
    second = estimator().fit(pl.from_pandas(X), pl.Series(y))
    expected = first.predict_proba(X)
    np.testing.assert_array_equal(second.predict_proba(X), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(first)).predict_proba(X), expected)
    assert list(second.feature_names_in_) == list(X.columns)
    kinds = {note.column: note.role for note in second.layout_.describe()}
    assert list(kinds.values()) == ["id", "number", "category", "text", "datetime"]


def test_columns_are_found_by_name(with_events, data):
    X = data.customers
    shuffled = X[X.columns[::-1]].assign(extra=1)
    np.testing.assert_array_equal(with_events.predict_proba(shuffled), with_events.predict_proba(X))
    with pytest.raises(InputError, match="no column 'age'"):
        with_events.predict(X.drop(columns="age"))


@pytest.mark.parametrize(
    "names", [["human", "bot"], ["no", "yes"], [False, True], [-1, 1], [0.0, 1.0], [2, 1]], ids=str
)
def test_classes_are_sorted_whichever_label_is_positive(names):
    X, signal = flat("regression")
    rare = (signal > 1) * 1
    expected = estimator(scoring="f1").fit(X, rare)
    model = estimator(scoring="f1").fit(X, np.array(names)[rare])
    assert model.classes_.tolist() == sorted(names)
    column = sorted(names).index(names[1])
    np.testing.assert_array_equal(
        model.predict_proba(X)[:, column], expected.predict_proba(X)[:, 1]
    )
    np.testing.assert_array_equal(model.held_out_[:, column], expected.held_out_[:, 1])
    np.testing.assert_array_equal(model.predict(X), np.array(names)[expected.predict(X)])


@pytest.mark.parametrize("names", [["b", "NA", "B"], [10, 9, -1], ["10", "9", "09"]], ids=str)
def test_many_labels_come_back_as_they_were_given(names):
    X, grades = flat("multiclass", noise=0.1)
    y = pd.Series(np.array(names)[grades], dtype="category")
    model = estimator(scoring="accuracy").fit(X, y)
    assert model.classes_.tolist() == sorted(names)
    assert model.score(X, y) > 0.7
    np.testing.assert_array_equal(
        model.predict(X), model.classes_[model.predict_proba(X).argmax(1)]
    )


def test_the_positive_label_can_be_named():
    X, y = flat()
    model = estimator(scoring="f1", data={"positive": 0}).fit(X, y)
    assert any("positive label is 0" in text for text in model.notices_)
    assert model.score(X, y) > 0.8


def test_whole_numbers_are_amounts_to_the_regressor():
    X, y = flat("multiclass")
    assert len(set(estimator("regression").fit(X, y).predict(X))) > 100


def test_events_take_many_forms(with_events, data, busy, tmp_path):
    assert with_events.estimate_ > 0.85
    data.visits.to_csv(tmp_path / "visits.csv", index=False)
    spec = {"table": data.visits, "key": "customer", "time": "time"}
    for events in (data.visits, [pl.from_pandas(data.visits)], tmp_path / "visits.csv", spec):
        model = estimator(**COUNTS).fit(data.customers, busy, events=events)
        np.testing.assert_array_equal(model.held_out_, with_events.held_out_)


def test_the_training_events_serve_until_others_are_given(with_events, data):
    X, more = data.customers, pd.concat([data.visits] * 3)
    usual = with_events.predict_proba(X)[:, 1]
    np.testing.assert_array_equal(with_events.predict_proba(X, events=data.visits)[:, 1], usual)
    for events in (more, [more], {"visits": more}, {"visits": {"table": more, "key": "customer"}}):
        assert with_events.predict_proba(X, events=events)[:, 1].mean() > usual.mean() + 0.1
    with pytest.raises(InputError, match="Did you mean 'visits'"):
        with_events.predict(X, events={"visit": more})
    with pytest.raises(InputError, match="1 event table"):
        with_events.predict(X, events=[more, more])


def test_new_entities_without_their_events_get_a_warning(with_events):
    with pytest.warns(UserWarning, match="No key of visits matches"):
        with_events.predict(shop(seed=1).customers)


def test_changing_the_training_events_afterwards_changes_no_prediction(data, busy):
    visits = data.visits.copy()
    model = estimator(features={"only": ["event_numbers"]}).fit(data.customers, busy, events=visits)
    before = model.predict_proba(data.customers)
    visits.loc[:, "spent"] = 0.0
    np.testing.assert_array_equal(model.predict_proba(data.customers), before)


def test_a_cutoff_hides_later_events(data, busy):
    X, events = data.customers.assign(as_of=500_000), {"table": data.visits, "cutoff": "as_of"}
    X.loc[0, "as_of"] = 499_999
    model = estimator(**COUNTS).fit(X, busy, events=events)
    earlier = data.visits[data.visits["time"] < 500_000]
    np.testing.assert_array_equal(model.predict_proba(X, events=earlier), model.predict_proba(X))


def test_lookups_are_joined(data):
    towns = pd.DataFrame({"town": data.customers["town"].unique()})
    towns["height"] = np.random.default_rng(0).normal(size=len(towns))
    y = data.customers["town"].map(towns.set_index("town")["height"]) + data.signal / 10
    model = estimator("regression", **PLAIN).fit(data.customers, y, lookups={"towns": towns})
    assert model.features_["feature"][0] == "towns.height"


def test_cross_validation_and_grid_search_pass_events_along(data, busy):
    model, given = estimator(**COUNTS), {"events": data.visits}
    found = cross_val_score(model, data.customers, busy, cv=2, scoring="roc_auc", params=given)
    assert found.min() > 0.8
    search = GridSearchCV(model, {"members": [1, 3]}, cv=2, refit=False, error_score="raise")
    assert search.fit(data.customers, busy, **given).best_score_ > 0.7


def test_splits_from_a_generator_are_read_once_and_kept():
    X, y = flat()
    splitter = KFold(3, shuffle=True, random_state=0)
    expected = estimator(cv=splitter).fit(X, y).held_out_
    model = estimator(cv=splitter.split(X))
    for twin in (clone(model), model, model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(twin.fit(X, y).held_out_, expected)


def test_folds_may_come_from_a_column_or_from_groups():
    X, y = flat()
    numbers, splits = fixed_folds(120, 3)
    frame = pd.DataFrame(X).add_prefix("x")
    expected = estimator(cv=splits).fit(frame, y).held_out_
    by_column = estimator(cv="fold").fit(frame.assign(fold=numbers), y)
    np.testing.assert_array_equal(by_column.held_out_, expected)
    by_group = estimator(cv=GroupKFold(3)).fit(X, y, groups=[f"site {n}" for n in numbers])
    assert len(set(zip(by_group.model_.assessment.folds.blocks.numbers, numbers, strict=True))) == 3


def test_it_selects_the_columns_that_matter():
    X, y = flat("regression", 300, 12, noise=0.1)
    X = pd.DataFrame(X, columns=list("abcdefghijkl")).assign(same=1)
    model = estimator("regression", evaluations=60, members=4).fit(X, y)
    assert model.get_support().tolist() == [True, True] + [False] * 11
    # The two columns carry four fifths and one fifth of the variance.
    assert model.feature_importances_[:2] == pytest.approx([0.8, 0.2], abs=0.06)
    pd.testing.assert_frame_equal(model.transform(X[X.columns[::-1]]), X[["a", "b"]])
    assert model.transform(pl.from_pandas(X)).columns == ["a", "b"]
    np.testing.assert_array_equal(model.transform(X.to_numpy()), X[["a", "b"]])
    assert list(SelectFromModel(model, max_features=1).fit(X, y).get_feature_names_out()) == ["a"]
    assert make_pipeline(model, LinearRegression()).fit(X, y).score(X, y) > 0.99


def test_support_leaves_out_what_the_held_out_rows_cannot_tell_from_noise():
    X, y = flat("regression", 300, 30, noise=2)
    model = estimator("regression", features={"only": ["numbers"]}, sizes=[30], members=4).fit(X, y)
    kept = model.get_support(indices=True)
    assert {0, 1} <= set(kept)
    assert len(kept) < np.count_nonzero(model.feature_importances_) / 2


def test_event_features_count_for_their_key(with_events, data):
    assert data.customers.columns[with_events.feature_importances_.argmax()] == "customer"


def test_a_fit_leaves_the_process_alone(tmp_path, monkeypatch, capfd, caplog):
    def state():
        loggers = [logging.root, *map(logging.getLogger, ["optuna", "optuna.storages._in_memory"])]
        return (
            random.getstate(),
            pickle.dumps(np.random.get_state()),  # noqa: NPY002
            [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
            list(warnings.filters),
            [(logger.level, logger.handlers[:], logger.filters[:]) for logger in loggers],
            np.geterr(),
        )

    X, y = flat()
    model = estimator("binary", SMALL, cv=2, evaluations=80, n_jobs=2, random_state=None)
    estimator("binary", SMALL, cv=2, evaluations=2, members=1).fit(X, y)  # Imports add filters.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("optuna"), "propagate", True)
    with warnings.catch_warnings(action="error"):
        before = state()
        model.fit(X, y).predict(X)
        assert state() == before
    assert set(model.evaluations_["searcher"]) == {"annealing", "optuna"}
    assert capfd.readouterr() == ("", "")
    assert not caplog.records
    assert not list(tmp_path.iterdir())


def test_a_time_limit_alone_gives_a_model():
    model = estimator(evaluations=None, time="0.3s").fit(*flat())
    assert len(model.members_) == 2
    assert model.estimate_ > 0.85


def test_a_leak_is_a_warning():
    X, y = flat()
    with pytest.warns(UserWarning, match="leak"):
        estimator().fit(np.c_[X, y], y)


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({"members": 0}, {}, "members.*greater than 0"),
        ({"evaluations": 0}, {}, "evaluations"),
        ({"evaluations": "many"}, {}, "evaluations"),
        ({"time": "soon"}, {}, "like 30s"),
        ({"cv": 1}, {}, "folds"),
        ({"cv": ShuffleSplit(2)}, {}, "hold each row out once"),
        ({"search": {"step": 3}}, {}, "Did you mean 'steps'"),
        ({"search": {"seed": 3}}, {}, "Use `random_state`"),
        ({"data": {"target": "x0"}}, {}, "Use `y`"),
        ({"class_weight": {5: 2}}, {}, "names no label"),
        ({"data": {"task": "regression"}}, {}, "Remove `task`"),
        ({}, {"groups": "x0"}, "not its name"),
        ({}, {"groups": [1, 2]}, "`groups` has 2 values"),
        ({}, {"y": [None, "a", "b"] * 40}, "missing in 40 rows"),
        ({}, {"y": np.linspace(0, 1, 120)}, "Use SubsetEnsembleRegressor"),
        ({}, {"events": {"key": "x0"}}, 'under "table"'),
    ],
)
def test_a_mistake_is_named(params, arguments, message):
    X, y = flat()
    with pytest.raises(InputError, match=message):
        estimator(**params).fit(**{"X": X, "y": y, **arguments})


def test_numpy_values_serve_as_parameters():
    params = {"sizes": np.array([2, 3]), "members": np.int64(3), "random_state": np.int64(1)}
    model = estimator(evaluations=np.int64(4), cv=np.int64(2), **params).fit(*flat())
    assert len(model.members_) == 3


def test_one_value_serves_for_a_list():
    model = estimator(sizes=3, learners="forest", searchers="optuna").fit(*flat())
    assert {(member.learner, len(member.features)) for member in model.members_} == {("forest", 3)}


def test_lazy_frames_and_nullable_labels_keep_their_types():
    X, y = flat()
    lazy = pl.LazyFrame(X)
    assert estimator().fit(lazy, pd.Series(y > 0, dtype="boolean")).predict(lazy).dtype == bool


def test_a_failed_fit_leaves_no_model_behind():
    X, y = flat()
    model = estimator().fit(X, y)
    with pytest.raises(InputError):
        model.set_params(scoring="rmse").fit(X[:, :2], y)
    with pytest.raises(NotFittedError):
        model.predict(X[:, :2])
