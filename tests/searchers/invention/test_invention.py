"""The search finds planted features, none in noise, and never with a held-out label."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from search_tasks import PLAIN, SMALL, estimator, fixed_folds
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error

from covey.studies import Study

INVENTING = SMALL | PLAIN | {"learners": ["boosting"], "evaluations": 120, "cv": 2, "sizes": [3]}


def invented(model):
    return model.features_.query("invented_by_folds > 0")


def pairs(rows=1200, seed=0):
    """Each pair of a role and a manager has an effect of its own, and neither has one alone."""
    effects, rng = np.random.default_rng(99).normal(size=(15, 15)), np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(15, size=(rows, 3)), columns=["role", "manager", "site"])
    return X.assign(noise=rng.normal(size=rows)), effects[X.role, X.manager] + rng.normal(
        0, 0.3, rows
    )


@pytest.fixture(scope="module")
def crossed():
    return estimator("regression", INVENTING, cv=4, keep_features=True).fit(*pairs())


def test_a_cross_is_found_and_pays_on_new_rows(crossed):
    leader = invented(crossed).iloc[0]
    assert (leader["feature"], leader["invented_by_folds"]) == ("target_mean(manager & role)", 4)
    assert crossed.estimate_ < 0.9 * crossed.baselines_["without the search"]
    plain = estimator("regression", INVENTING, cv=4, search={"invent": False}).fit(*pairs())
    assert invented(plain).empty
    X, y = pairs(seed=1)
    errors = [root_mean_squared_error(y, model.predict(X)) for model in (crossed, plain)]
    assert errors[0] < 0.85 * errors[1]


def test_another_model_can_learn_from_the_features_without_a_leak(crossed):
    (_, y), (new_X, new_y), train = pairs(), pairs(seed=1), crossed.transform_features()
    line = LinearRegression().fit(train, y)
    later = line.score(crossed.transform_features(new_X), new_y)
    assert 0.3 < line.score(train, y) < later


def test_a_cross_raises_no_false_alarm_of_drift(crossed):
    assert "frequency(manager & role)" in set(crossed.features_.feature)
    assert not crossed.notices_for(pairs()[0])


def test_arithmetic_is_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 9, (900, 6)), columns=list("abcdef"))
    y = np.sin(2 * (X.a - X.b)) + rng.normal(0, 0.1, 900)
    assert invented(estimator("regression", INVENTING).fit(X, y))["feature"].iloc[0] in (
        "a - b",
        "b - a",
    )


def test_a_filtered_event_statistic_is_found():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"id": rng.integers(500, size=8000), "time": rng.permutation(8000)})
    log = log.assign(test=rng.choice(["pulse", "sugar", "salt"], 8000), value=rng.normal(size=8000))
    last = log.query("test == 'sugar'").sort_values("time").groupby("id")["value"].last()
    X = pd.DataFrame({"id": last.index, "age": rng.normal(size=len(last))})
    events = {"log": {"table": log, "key": "id", "time": "time"}}
    model = estimator("regression", INVENTING, evaluations=400)
    model.fit(X, last.to_numpy() + rng.normal(0, 0.2, len(X)), events=events)
    assert invented(model)["feature"].iloc[0].startswith("last(log.value where test = sugar")
    assert model.estimate_ < 0.5


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_noise_yields_no_invented_feature(task):
    X, _ = pairs(600)
    rng = np.random.default_rng(3)
    y = {"binary": rng.random(600) < 0.1, "multiclass": rng.integers(3, size=600)}
    model = estimator(task, INVENTING).fit(X, y.get(task, rng.lognormal(size=600)))
    assert not model.model_.bank.invented


def test_a_fold_invents_without_its_labels_and_alike_on_any_cores():
    (X, y), (folds, cv) = pairs(), fixed_folds(1200, 3)
    model = estimator("regression", INVENTING, cv=cv, evaluations=60)
    before = model.fit(X, y).held_out_
    assert model.model_.bank.found[1]
    after = model.set_params(n_jobs=2).fit(X, np.where(folds == 1, X.noise * X.site, y)).held_out_
    np.testing.assert_array_equal(after[folds == 1], before[folds == 1])


def test_a_study_keeps_its_inventions_through_a_longer_search_and_a_refit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("train", 0), ("more", 1)):
        X, y = pairs(seed=seed)
        X.assign(y=y).to_csv(f"{name}.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'data = {train = "train.csv", test = "more.csv", target = "y"}\n'
        'features.only = ["numbers"]\nvalidation.folds = 3\nensemble.members = 4\n'
        'search = {learners = ["boosting"], sizes = [3]}'
    )
    study = Study.launch("study.toml", "study", evaluations=30, jobs=1)
    first = study.model.bank.names
    assert study.status().invented[0].feature == "target_mean(manager & role)"
    assert "target_mean(manager &amp; role)" in study.report().read_text()
    assert set(study.resume(evaluations=150).model.bank.names) >= set(first)
    opened = Study.open("study", jobs=1)
    assert opened.transform().columns == opened.transform("more.csv").columns
    refitted = opened.refit("more.csv", "refitted")
    assert refitted.export(selected=True).filter(pl.col("invented_by_folds") > 0).height
    assert refitted.status().estimate == pytest.approx(study.status().estimate, rel=0.15)


def test_whole_numbers_filter_events_as_codes():
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        {"patient": np.arange(9000) % 500, "test": 50810 + rng.integers(5, size=9000)}
    )
    log["value"] = rng.normal(size=len(log))
    y = log[log.test == 50812].groupby("patient").value.sum()
    model = estimator("regression", INVENTING, features={"only": ["event_numbers"]})
    events = {"log": {"table": log, "key": "patient"}}
    model.fit(pd.DataFrame({"patient": y.index}), y.to_numpy(), events=events)
    assert "log.value where test = 50812" in invented(model).feature.iloc[0]


def test_rows_that_recur_are_predicted_from_their_earlier_labels():
    """Each of 300 cases has an effect of its own, which no four of its six columns give away."""
    rng = np.random.default_rng(0)
    cases = pd.DataFrame(rng.integers(3, size=(300, 6)), columns=list("abcdef")).drop_duplicates()
    effects, drawn = rng.normal(size=len(cases)), rng.integers(len(cases), size=1200)
    X, y = cases.iloc[drawn].reset_index(drop=True), effects[drawn] + rng.normal(0, 0.1, 1200)
    model = estimator("regression", INVENTING, cv=4).fit(X[:900], y[:900])
    assert "target_mean(a & b & c & d & e & f)" in set(invented(model)["feature"])
    assert root_mean_squared_error(y[900:], model.predict(X[900:])) < 0.45
