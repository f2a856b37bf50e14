"""The record of a search, and the estimators' use of it."""

import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import numpy as np
import optuna
import pandas as pd
import pytest
from search_tasks import PLAIN, LeastSquares, estimator, flat

from covey.features.bank import Bank, Feature
from covey.features.settings import FeatureSettings
from covey.searchers.runtime.errors import StorageError
from covey.searchers.search.storage import SearchStorage, evaluations_frame
from covey.searchers.search.tasks import Evaluation, SearchResult
from covey.searchers.subset import Subset

NAMES = ["a", "b", "c", "summary"]
BANK = Bank(FeatureSettings(), 0, [Feature(name, "", "", "") for name in NAMES[:-1]])


def result(number, *losses, failures=0):
    found = [
        Evaluation(Subset((0, place)), "forest", {}, loss) for place, loss in enumerate(losses)
    ]
    return SearchResult(number, number % 2, "annealing", len(losses) + failures, found, failures)


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path / 'optuna.db'}"


def test_results_come_back_in_order_and_once_each(url):
    results = [result(0, 0.9, 0.7), result(1, failures=2), result(2, 0.5, 0.6, 0.8)]
    with closing(SearchStorage(url, "study", create=True)) as storage:
        for one in results[::-1]:
            storage.add(one, NAMES)
        # A write that landed unacknowledged, and was made again.
        storage.study.add_trial(storage.study.trials[-1])
    with closing(SearchStorage(url, "study")) as storage:
        assert storage.results(3) == results
        totals = storage.totals()
        assert (totals.evaluations, totals.failures) == (7, 2)
        assert [best["features"] for best in totals.best] == [["a", "a"], ["a", "b"]]
        losses = evaluations_frame(storage.results(3), BANK)["loss"]
        assert losses.to_list() == [0.9, 0.7, 0.5, 0.6, 0.8]
    best = optuna.load_study(study_name="study", storage=url).best_trial
    assert (best.value, best.params["size"], best.user_attrs["features"]) == (0.5, 2, ["a", "a"])
    with pytest.raises(StorageError, match="no study named 'other'"):
        SearchStorage(url, "other")


@pytest.mark.parametrize(
    "template",
    [
        "sqlite://ann:{}@/{}/optuna.db",
        "nosuchdriver://ann:{}@/{}",
        "nosuchdriver:///?password={}&host={}",
        "nosuchdriver://ann:x/y@z {}@/{}",
        "nosuchdriver://ann@example:{}@/{}",
        "ann:{}@{}",
    ],
)
def test_an_error_never_shows_the_password(template, tmp_path):
    with pytest.raises(StorageError) as caught:
        SearchStorage(template.format("hunter2", tmp_path / "absent"), "study", create=True)
    assert "hunter2" not in str(caught.value)
    assert caught.value.__cause__ is None


def test_optunas_importances_work_on_the_companion_study(url):
    params = {"searchers": ["optuna"], "evaluations": 48, "sizes": [1], "storage": url, **PLAIN}
    model = estimator(
        "regression", search={"sampler": "random"}, learners=[LeastSquares()], **params
    )
    model.fit(*flat("regression", columns=3))
    study = optuna.load_study(study_name=f"{model.study_name_}-trials", storage=url)
    assert sorted(trial.value for trial in study.trials) == sorted(model.evaluations_["loss"])
    importances = optuna.importance.get_param_importances(study)
    assert next(iter(importances)) == "use x0"


def trials(model, url):
    return len(optuna.load_study(study_name=model.study_name_, storage=url).trials)


def test_the_same_fit_resumes_and_other_data_never_mixes_in(url, tmp_path):
    X, y = flat()
    expected = estimator(evaluations=16).fit(X, y)
    model = estimator(evaluations=16, storage=tmp_path / "optuna.db")
    for _ in range(2):
        np.testing.assert_array_equal(model.fit(X, y).predict_proba(X), expected.predict_proba(X))
        assert trials(model, url) == expected.evaluations_["unit"].nunique()
    names = {model.study_name_, model.set_params(members=5).fit(X.copy(), y).study_name_}
    assert len(names) == 1
    nudged = X.copy()
    nudged[7, 7] += 0.01
    names.add(model.fit(nudged, y).study_name_)
    names.add(model.fit(X, np.roll(y, 1)).study_name_)
    names.add(model.fit(X, y, sample_weight=1 + y).study_name_)
    names.add(model.fit(X, y, groups=np.arange(120) // 2).study_name_)
    names.add(model.set_params(sizes=[3]).fit(X, y).study_name_)
    names.add(model.set_params(scoring="logloss").fit(X, y).study_name_)
    assert len(names) == 7


def test_a_larger_budget_goes_on_from_the_stored_work(url):
    X, y = flat()
    model = estimator(evaluations=8, storage=url)
    before = model.fit(X, y).evaluations_
    after = model.set_params(evaluations=20).fit(X, y).evaluations_
    assert len(after) == 20
    pd.testing.assert_frame_equal(after[:8], before)


def test_a_stored_subset_keeps_features_that_pruning_would_now_drop(url):
    X, y = flat("regression", 60, 300)
    # The difference of two near copies, neither of which tells a forest anything.
    X[:, 201] = X[:, 200] + 0.001 * y
    params = {"sizes": [2], "selection": "top", "learners": [LeastSquares()], **PLAIN}
    model = estimator("regression", storage=url, **params).fit(X, y)
    assert model.estimate_ > 0.4
    with closing(SearchStorage(url, model.study_name_)) as storage:
        for fold in range(2):
            found = [Evaluation(Subset((200, 201)), "forest", {}, 0.0)]
            storage.add(SearchResult(10 + fold, fold, "annealing", 1, found, 0), model.model_.names)
    assert model.fit(X, y).estimate_ < 0.01


def test_writers_that_start_together_share_a_new_file_and_never_a_number(url):
    together = threading.Barrier(3)

    def write(first):
        together.wait()
        with closing(SearchStorage(url, "study", create=True)) as storage:
            for number in range(first, first + 15):
                storage.add(result(number, 0.5), NAMES)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, (0, 15, 30)))
    stored = optuna.load_study(study_name="study", storage=url).trials
    assert sorted(trial.number for trial in stored) == list(range(45))


def test_trials_tell_when_they_ran_in_any_time_zone(url, monkeypatch):
    model = estimator(evaluations=16, searchers=["optuna"], storage=url)
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "EAST-9")
            time.tzset()
            before = datetime.now()
            name = model.fit(*flat()).study_name_
            after = datetime.now()
            studies = [optuna.load_study(study_name=name + s, storage=url) for s in ("", "-trials")]
            for trial in studies[0].trials + studies[1].trials:
                assert before < trial.datetime_start < trial.datetime_complete < after
    finally:
        time.tzset()


@pytest.mark.parametrize("cause", ["size", "fold"])
def test_optunas_importances_find_what_decides_the_loss(cause):
    storage, rng = SearchStorage(None, "study", create=True), np.random.default_rng(0)
    for number in range(120):
        drawn = {"size": int(rng.integers(3, 9)), "fold": int(rng.integers(5))}
        subset = Subset((0,) * (drawn["size"] - number % 2), bool(number % 2))
        found = [Evaluation(subset, "forest", {}, drawn[cause] + rng.random() / 10)]
        storage.add(replace(result(number), fold=drawn["fold"], evaluations=found), NAMES, 8)
    assert optuna.importance.get_param_importances(storage.study)[cause] > 0.8


def test_opening_a_study_creates_no_file_and_no_table(url, tmp_path):
    with pytest.raises(StorageError, match="no study"):
        SearchStorage(url, "study")
    assert not list(tmp_path.iterdir())
    (tmp_path / "optuna.db").touch()
    with pytest.raises(StorageError, match="no study"):
        SearchStorage(url, "study")
    assert (tmp_path / "optuna.db").read_bytes() == b""


def test_a_record_in_memory_does_not_import_sqlalchemy():
    script = (
        "import sys; from covey.searchers.search.storage import SearchStorage; "
        "SearchStorage(None, 'study', create=True).totals(); print('sqlalchemy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_an_unknown_schema_is_refused(url, tmp_path):
    SearchStorage(url, "study", create=True).close()
    with closing(sqlite3.connect(tmp_path / "optuna.db")) as database, database:
        database.execute("update alembic_version set version_num = 'v9.0.0.a'")
    with pytest.raises(StorageError, match=r"schema v9\.0\.0\.a"):
        SearchStorage(url, "study")


def test_a_storage_file_may_have_any_name(tmp_path):
    name = "why? {50%}.db"
    estimator(storage=tmp_path / name).fit(*flat())
    assert [file.name for file in tmp_path.iterdir()] == [name]
    with pytest.raises(StorageError, match="%3F"):
        SearchStorage(f"sqlite:///{tmp_path}/why?.db", "study", create=True)
