"""Studies that earlier releases stored. make_fixtures.py writes the studies of a new format."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import optuna
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from study_commands import covey, status

from covey.features.catalog import FAMILIES
from covey.features.persist.migrations import RENAMED_CLASSES
from covey.features.persist.names import STORED_CLASSES
from covey.searchers.learners.catalog import BUILT_IN
from covey.studies import Study
from covey.studies.folder.folder import FORMAT

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

HERE = Path(__file__).parent


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


FIXTURES = sorted(study.parent for study in HERE.glob("*/*/study"))
FINISHED = [one for one in FIXTURES if manifest(one / "study")["status"]["state"] == "finished"]
INTERRUPTED = [one for one in FIXTURES if one not in FINISHED]


def each(fixtures):
    names = [f"{one.parent.name}/{one.name}" for one in fixtures]
    return pytest.mark.parametrize("home", fixtures, ids=names, indirect=True)


@pytest.fixture
def home(request, tmp_path, monkeypatch):
    """A copy of a fixture. It is the working folder, since a stored encoder's path is relative."""
    copy = shutil.copytree(request.param, tmp_path / "copy")
    monkeypatch.chdir(copy)
    return copy


def has_plugins(home):
    """Only such a study is trusted, so the others must load with no pickle."""
    return any(home.glob("*.py"))


def opened(home):
    return Study.open(home / "study", trust=has_plugins(home), jobs=1)


def trials(folder):
    """Every trial in the folder's Optuna storage, by its study's name and its number."""
    storage = optuna.storages.RDBStorage(f"sqlite:///{folder / 'optuna.db'}")
    found = {
        (study.study_name, trial.number): (trial.values, trial.params, trial.datetime_start)
        for study in storage.get_all_studies()
        for trial in optuna.load_study(study_name=study.study_name, storage=storage).trials
    }
    storage.engine.dispose()
    return found


def assert_like_expected(scored, home):
    """A newly fitted model has other numbers, but fills in the same rows and columns."""
    expected = pl.read_csv(home / "expected.csv")
    assert scored.columns == expected.columns
    assert scored[:, 0].equals(expected[:, 0])
    numbers = scored.select(pl.selectors.float())
    assert numbers.width and all(one.is_finite().sum() == len(expected) for one in numbers)


def assert_resumes(home, *budget):
    folder, trust = home / "study", ["--trust"] if has_plugins(home) else []
    evaluations, earlier = status(folder)["evaluations"], trials(folder)
    covey("resume", folder, "--jobs", 1, *trust, *budget)
    now, later = status(folder), trials(folder)
    assert now["state"] == "finished" and now["members"]
    assert now["evaluations"] > evaluations > 0
    assert len(later) > len(earlier) > 0
    assert {key: later.get(key) for key in earlier} == earlier
    assert_like_expected(opened(home).export(), home)


@each(FINISHED)
def test_a_stored_study_predicts_the_same_and_reports(home):
    study, expected = opened(home), pl.read_csv(home / "expected.csv")
    for scored in (study.predict(home / "test.csv"), study.export()):
        assert_frame_equal(scored, expected, check_dtypes=False, rel_tol=0, abs_tol=1e-6)
    target = tomllib.loads((home / "study.toml").read_text())["data"]["target"]
    assert target in study.report().read_text("utf-8")


@each(FINISHED)
def test_a_stored_study_refits(home):
    before = status(home / "study")["members"]
    refitted = opened(home).refit(home / "train.csv", home / "refitted")
    assert status(refitted.path)["members"] == before
    assert_like_expected(refitted.export(), home)


@each(FINISHED)
def test_a_stored_study_searches_further_and_keeps_its_search(home):
    assert_resumes(home, "--evaluations", 8)


@each(INTERRUPTED)
def test_an_interrupted_study_finishes_and_keeps_its_search(home):
    assert status(home / "study")["state"] == "interrupted"
    assert not (home / "study" / "model.npz").exists()
    assert_like_expected(opened(home).export(), home)
    assert_resumes(home)


def test_every_earlier_format_has_finished_and_interrupted_fixtures():
    for fixtures in (FINISHED, INTERRUPTED):
        assert {manifest(one / "study")["format"] for one in fixtures} >= set(range(1, FORMAT))


def test_every_stored_class_is_in_some_fixture():
    found = set()

    def note(node):
        if "object" in node:
            found.add(RENAMED_CLASSES.get(node["object"][1], node["object"][1]))
        found.update(node.get("instance", ())[:1])

    for file in HERE.glob("*/*/study/**/*.npz"):
        with np.load(file) as entries:
            json.loads(entries["tree"].tobytes(), object_hook=note)
    assert not set(STORED_CLASSES) - found


def test_every_family_has_a_feature_in_some_fixture(tmp_path):
    copies = [shutil.copytree(one, tmp_path / str(n)) for n, one in enumerate(FINISHED)]
    stored = {feature.family for home in copies for feature in opened(home).model.bank.features}
    assert not set(FAMILIES) - stored


def test_every_learner_has_a_member_in_some_fixture():
    stored = {member["learner"] for one in FINISHED for member in status(one / "study")["members"]}
    assert not set(BUILT_IN) - stored
