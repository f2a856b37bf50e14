"""Studies and estimators inside a user's program: warnings, processes, bars and notebooks."""

import html
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import optuna
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from study_commands import covey, make_table, refusal, status, write_project

from covey.features import InputError
from covey.searchers import SubsetEnsembleClassifier, SubsetEnsembleRegressor
from covey.studies import Study

QUICK = {"evaluations": 8, "members": 4, "cv": 2, "learners": ["linear"], "summaries": False}


def warned_by(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return [str(warning.message) for warning in caught]


def labelled(rows=120):
    table = make_table(rows, seed=0)
    return table.drop("bought"), table["bought"]


def test_a_model_with_no_estimate_warns_once_from_a_fit_and_from_each_run(tmp_path):
    # Only the oldest rows, which are never held out, have a positive label.
    table = pl.DataFrame({"x": np.random.default_rng(0).random(90), "day": range(90)})
    y = (table["day"] < 20) & (table["x"] > 0.5)
    model = SubsetEnsembleClassifier(**QUICK, validation={"time": "day"})
    warned = warned_by(lambda: model.fit(table, y))
    assert (
        np.isnan(model.estimate_)
        and "no estimate" in warned[-1]
        and len(set(warned)) == len(warned)
    )
    assert set(warned) <= set(model.notices_)

    table.with_columns(y=y).write_csv(tmp_path / "train.csv")
    (tmp_path / "study.toml").write_text(
        'data = {train = "train.csv", target = "y"}\nvalidation = {time = "day", folds = 2}\n'
        'search = {learners = ["linear"], summaries = false}\nensemble = {members = 4}'
    )
    folder = tmp_path / "study"
    for run in (
        lambda: Study.launch(tmp_path / "study.toml", folder, evaluations=8),
        lambda: Study.open(folder).resume(evaluations=4),
        lambda: Study.open(folder).refit(tmp_path / "train.csv", tmp_path / "again"),
    ):
        assert warned_by(run).count(warned[-1]) == 1
    with pytest.raises(InputError, match="from files"):
        Study.open(folder).refit(table, tmp_path / "framed")
    folds = Study.open(folder).export(oof=True)["fold"]
    assert folds.to_list() == [None if fold < 0 else fold for fold in model.folds_]
    assert folds[0] is None and folds[-1] == 2


def test_each_row_comes_with_the_fold_that_held_it_out(tmp_path):
    X, y = labelled()
    given = np.arange(120) // 7 % 3
    splits = [(np.flatnonzero(given != k), np.flatnonzero(given == k)) for k in range(3)]
    model = SubsetEnsembleClassifier(**QUICK | {"cv": splits}).fit(X, y)
    assert model.folds_.tolist() == given.tolist()
    held_out = Study.from_estimator(model, tmp_path / "study").export(oof=True)
    assert held_out["fold"].to_list() == given.tolist()


def test_an_estimator_stored_as_a_study_serves_the_commands(tmp_path):
    (X, y), folder = labelled(), tmp_path / "study"
    calls = pl.DataFrame({"id": X["id"].gather(np.arange(400) ** 2 % 119), "cost": range(400)})
    model = SubsetEnsembleClassifier(**QUICK, data={"id": "id", "positive": "yes"})
    with pytest.raises(NotFittedError):
        Study.from_estimator(model, folder)
    Study.from_estimator(model.fit(X, y, events={"calls": calls}), folder)
    X.write_parquet(tmp_path / "rows.parquet")
    covey("predict", folder, tmp_path / "rows.parquet", "--out", tmp_path / "scored.parquet")
    scored = pl.read_parquet(tmp_path / "scored.parquet")["prediction"]
    np.testing.assert_array_equal(scored, model.predict_proba(X)[:, 1])
    now = status(folder)
    assert (now["estimate"], now["evaluations"]) == (model.estimate_, len(model.evaluations_))
    stored = optuna.load_study(study_name=now["name"], storage=f"sqlite:///{folder}/optuna.db")
    assert stored.best_value == model.evaluations_["loss"].min()
    assert "</html>" in (folder / "report.html").read_text("utf-8")
    assert "from an estimator" in refusal("resume", folder, "--evaluations", 5)
    with pytest.raises(InputError, match="already holds a study"):
        Study.from_estimator(model, folder)


def test_a_study_of_an_array_predicts_an_array(tmp_path):
    X = np.random.default_rng(0).random((60, 3))
    model = SubsetEnsembleRegressor(**QUICK).fit(X, X.sum(axis=1))
    Study.from_estimator(model, tmp_path / "study")
    scored = Study.open(tmp_path / "study").predict(X)
    np.testing.assert_array_equal(scored["prediction"], model.predict(X))


def test_enqueued_trials_are_said_not_to_run(tmp_path):
    url = f"sqlite:///{tmp_path / 'search.db'}"
    model = SubsetEnsembleClassifier(**QUICK, storage=url).fit(*labelled())
    optuna.load_study(study_name=model.study_name_, storage=url).enqueue_trial({"size": 2})
    with pytest.warns(UserWarning, match="covey does not run"):
        model.fit(*labelled())


def test_a_failing_family_or_sampler_is_named():
    def halves(data, memory):
        yield 1 / 0

    class Unready(optuna.samplers.RandomSampler):
        def sample_independent(self, *_):
            raise ImportError("No module named 'torch'")

    with pytest.raises(InputError, match=r"family 'halves' failed.*ZeroDivisionError"):
        SubsetEnsembleClassifier(**QUICK, features={"custom": [halves]}).fit(*labelled())
    model = SubsetEnsembleClassifier(**QUICK, searchers=["optuna"], search={"sampler": Unready})
    with pytest.raises(InputError, match=r"sampler Unready failed.*torch"):
        model.fit(*labelled())


def test_escape_codes_are_shown_and_not_sent(tmp_path):
    names = {"a": "wipe\x1b[2J", "b": "ring\x07\x9b1m"}
    make_table(60, seed=0).rename(names).write_parquet(tmp_path / "train.parquet")
    command = "run", tmp_path / "train.parquet", "--dry-run", "--target"
    shown = covey(*command, "bought").stdout + refusal(*command, "absent")
    assert r"wipe\x1b[2J" in shown and not set(shown) & set("\x1b\x07\x9b")


def test_a_bar_shows_in_a_terminal_only_when_asked(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    SubsetEnsembleClassifier(**QUICK).fit(*labelled())
    assert capsys.readouterr() == ("", "")
    SubsetEnsembleClassifier(**QUICK, verbose=True).fit(*labelled())
    out, errors = capsys.readouterr()
    assert not out and "building the bank" in errors and "━" in errors


FORKS = f"""
import multiprocessing
import numpy as np
from covey.searchers import SubsetEnsembleRegressor

X = np.random.default_rng(0).random((60, 3))
model = SubsetEnsembleRegressor(**{QUICK}, n_jobs=2)

def fit():
    return model.fit(X, X.sum(axis=1)).estimate_

def predict():
    model.predict(X)

def in_a_fork(work):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(work).get(100)

assert in_a_fork(fit) == fit()
predict()
multiprocessing.set_start_method("spawn")
for work in (fit, predict):
    try:
        in_a_fork(work)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default.")
def test_a_fork_works_before_a_fit_and_is_refused_after_one():
    done = subprocess.run([sys.executable, "-c", FORKS], capture_output=True, text=True)
    assert done.stdout.count("was forked after Polars") == 2, done.stderr


def test_a_notebook_shows_the_bar_the_summary_and_the_report(tmp_path):
    import nbclient
    import nbformat

    write_project(tmp_path)
    cells = [
        "import polars as pl\nfrom covey.searchers import SubsetEnsembleClassifier\n"
        "table = pl.read_csv('train.csv').rename({'a': '<b>'})\n"
        f"model = SubsetEnsembleClassifier(**{QUICK}, verbose=True)\n"
        "model.fit(table.drop('bought'), table['bought'])",
        "from covey.studies import Study\n"
        "study = Study.launch('study.toml', 'study', evaluations=8, verbose=True)\nstudy",
        "study.show_report()",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
    environment = {**os.environ, "IPYTHONDIR": str(tmp_path / "ipython")}
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=str(tmp_path), env=environment)
    fitted, launched, report = (
        [output["data"]["text/html"] for output in cell.outputs if "data" in output]
        for cell in notebook.cells
    )
    for bar, summary in (fitted, launched):
        assert '<progress value="1.000">' in bar
        assert "Held-out auc" in summary and len(summary) < 3000
    assert "&lt;b&gt;" in fitted[1]
    assert f"{status(tmp_path / 'study')['estimate']:#.4g}" in launched[1]
    assert Path(tmp_path, "study", "report.html").read_text("utf-8") in html.unescape(report[0])
