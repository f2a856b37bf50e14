"""Invented features when a refit's tables differ from the study's."""

import numpy as np
import pandas as pd
import pytest

from covey.studies import Study

SETTINGS = {
    "validation": {"folds": 2},
    "ensemble": {"members": 4},
    "search": {"learners": ["boosting"], "sizes": [9], "replacement": False, "evaluations": 60},
}


def invented(study):
    return study.model.bank.names[study.model.bank.width :]


def test_target_means_follow_their_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(12, size=(1500, 2)), columns=["role", "site"])
    table["y"] = rng.choice(list("abc"), (12, 12))[table.role, table.site]
    table["noise"] = rng.normal(size=len(table))
    table.to_csv("train.csv", index=False)
    table.assign(y=table.y.mask(table.index < 50, "A new class")).to_csv("more.csv", index=False)
    data = {"data": {"train": "train.csv", "target": "y"}, "features": {"only": ["numbers"]}}
    study = Study.launch(SETTINGS | data, "study", jobs=1)
    assert "target_mean(role & site)[c]" in invented(study)
    assert invented(study.refit("more.csv", "refitted")) == invented(study)


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("logged"), np.random.default_rng(0)
    log = pd.DataFrame({"patient": np.arange(6000) % 400, "test": rng.choice(list("pqr"), 6000)})
    log["value"] = rng.normal(size=len(log))
    y = log[log.test == "q"].groupby("patient").value.mean()
    age = rng.normal(size=len(y))
    (y + 0.2 * age).to_frame("y").assign(age=age).to_csv(folder / "train.csv")
    log.to_csv(folder / "log.csv", index=False)
    tables = {
        "data": {"train": str(folder / "train.csv"), "target": "y"},
        "events": [{"path": str(folder / "log.csv"), "key": "patient"}],
        "features": {"only": ["numbers", "event_numbers"]},
    }
    return Study.launch(SETTINGS | tables, folder / "study", jobs=1), log


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log.assign(test=log.test.map("pqr".index) + 0.5),
        lambda log: log.assign(value=np.where(log.value > 0, "high", "low")),
    ],
    ids=["category to number", "number to category"],
)
def test_an_event_statistic_that_lost_its_meaning_is_dropped(logged, tmp_path, change):
    study, log = logged
    assert "log.value where test = q" in str(invented(study))
    change(log).to_csv(tmp_path / "log.csv", index=False)
    train = study.path.parent / "train.csv"
    refitted = study.refit(train, tmp_path / "refitted", events=[tmp_path / "log.csv"])
    assert "log.value where test = q" not in str(invented(refitted))
