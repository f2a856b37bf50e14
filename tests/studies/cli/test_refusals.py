"""Mistakes in study files, and folders that changed, moved or cannot be trusted."""

import json
import shutil
import sys

import pytest
from study_commands import STUDY, contents, covey, exported, refusal, status, write_project

from covey.studies.folder.folder import FORMAT
from covey.studies.folder.urls import without_password


@pytest.fixture
def project(finished, tmp_path):
    """A finished study whose tables and study file a test may change."""
    home = shutil.copytree(finished, tmp_path / "project")
    edit(home / "study" / "manifest.json", json.dumps(str(finished / "study")), '"/gone/study"')
    return home


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("sizes", "size", ["study.toml", "in search", "Did you mean 'sizes'?"]),
        ("[ensemble]", "[ensembles]", ["Did you mean 'ensemble'?"]),
        ('target = "bought"', "", ["data.target is missing"]),
        ("members = 6", "members = 0", ["ensemble.members", "greater than 0"]),
        ("members = 6", "members = ", ["study.toml", "line 17"]),
        ("evaluations = 120", 'time = "soon"', ["search.time", "30s"]),
        ("[ensemble]", '[events]\npath = "x.csv"\n[ensemble]', ["[[events]]"]),
        ('"bought"', '"bougth"', ["train.csv", "Did you mean 'bought'?"]),
        ('"test.csv"', '"absent.csv"', ["absent.csv"]),
        ('"linear"', '"lineal"', ["Did you mean 'linear'?"]),
        ('"linear"', '"absent_module:learner"', ["search.learners", "absent_module"]),
        ("folds = 2", 'metric = "aucc"', ["Did you mean 'auc'?"]),
        ("evaluations = 120", 'storage = "covey:hunter2 at home"', ["not a database URL"]),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(tmp_path, old, new, words):
    file = write_project(tmp_path, STUDY.replace(old, new))
    message = refusal("run", file, "--out", tmp_path / "study")
    assert all(word in message for word in words) and "hunter2" not in message
    assert {path.name for path in tmp_path.iterdir()} == {"study.toml", "train.csv", "test.csv"}


def test_a_metric_that_cannot_be_stored_is_refused_before_any_work(tmp_path):
    file = write_project(tmp_path, STUDY.replace("folds = 2", 'metric = "nameless:gap"'))
    (tmp_path / "nameless.py").write_text(
        "from covey.searchers import Metric\n"
        "gap = Metric('gap', lambda y, p, w: abs(y - p).mean(), greater_is_better=False)\n"
    )
    assert "by name at the top of a module" in refusal("run", file, "--out", tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_the_test_table_is_checked_before_any_work(tmp_path):
    file = write_project(tmp_path)
    edit(tmp_path / "test.csv", "shop", "store")
    message = refusal("run", file, "--out", tmp_path / "study")
    assert "test.csv has no column 'shop'" in message and len(message.splitlines()) == 1


def test_nothing_of_the_users_is_overwritten(project):
    before, file, folder = contents(project), project / "study.toml", project / "study"
    assert "covey resume" in refusal("run", file, "--out", folder)
    assert "would overwrite" in refusal("run", file, "--out", project)
    assert "would be lost" in refusal("export", folder, "--out", project / "train.csv")
    assert "would be lost" in refusal("features", file, "--out", project / "test.csv")
    assert ".parquet" in refusal("export", folder, "--out", project / "out.txt")
    assert contents(project) == before


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("train.csv", "north", "east", "train.csv has changed"),
        ("study.toml", "[2, 3]", "[2, 4]", "search.sizes was [2, 3] and is [2, 4]"),
        ("study/study.toml", "[search]", "[search]\nseed = 4", "search.seed was not set and is 4"),
    ],
)
def test_resuming_after_a_change_says_what_changed(project, file, old, new, words):
    edit(project / file, old, new)
    before = contents(project)
    assert words in refusal("resume", project / "study", "--evaluations", 20)
    assert contents(project) == before


def test_edits_that_decide_nothing_or_are_ignored_let_a_study_resume(project):
    edit(project / "study.toml", "evaluations = 120", "evaluations = 500  # more")
    covey("resume", project / "study")
    edit(project / "study.toml", "members = 6", "members = 8")
    covey("resume", project / "study", "--ignore-edits", "--evaluations", 12)
    assert len(status(project / "study")["members"]) == 6


def test_a_folder_works_without_its_tables_or_its_database(project, tmp_path):
    expected = (project / "expected.csv").read_text()
    assert exported(project / "study") == expected
    moved = (project / "study").rename(tmp_path / "moved ?#%20")
    rows = (project / "test.csv").rename(tmp_path / "rows.csv")
    shutil.rmtree(project)
    covey("resume", shutil.copytree(moved, tmp_path / "copy ?#%20"), "--evaluations", 12)
    for name in ("optuna.db", "report.html", "problem.npz"):
        (moved / name).unlink()
    covey("predict", moved, rows, "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == expected
    covey("report", moved)
    assert status(moved)["state"] == "finished" and (moved / "report.html").exists()
    assert "covey predict" in refusal("export", moved, "--out", tmp_path / "out.csv")


@pytest.mark.parametrize("damage", ["cut", "remove", "swap"])
@pytest.mark.parametrize(
    ("name", "command"),
    [
        *[(name, "export") for name in ("manifest.json", "model.npz", "history.npz")],
        *[(name, "resume") for name in ("problem.npz", "optuna.db")],
        ("dossier.npz", "report"),
    ],
)
def test_a_damaged_file_is_refused_by_name(project, name, command, damage):
    file = project / "study" / name
    other = (project / "study" / "excerpts.npz").read_bytes()
    file.write_bytes(file.read_bytes()[:200] if damage == "cut" else other)
    if damage == "remove":
        file.unlink()
    options = {"export": ["--out", project / "out.csv"], "resume": ["--evaluations", 12]}
    assert name in refusal(command, project / "study", *options.get(command, []))


def test_a_newer_format_is_refused(project):
    edit(project / "study" / "manifest.json", f'"format": {FORMAT}', '"format": 99')
    assert "Upgrade covey" in refusal("status", project / "study")


FAMILY = """
from covey.features import Column

def doubled(data, memory):
    yield Column("doubled(a)", "Twice a", 2 * data["a"])
"""


def test_a_folder_runs_no_plug_in_without_trust(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    file = write_project(tmp_path, STUDY + '[features]\ncustom = ["own_family:doubled"]')
    (tmp_path / "own_family.py").write_text(FAMILY)
    folder, out = tmp_path / "study", tmp_path / "out.csv"
    covey("run", file, "--out", folder, "--evaluations", 12)
    del sys.modules["own_family"]
    for command in (["export", folder, "--out", out], ["resume", folder], ["report", folder]):
        assert "--trust" in refusal(*command)
    assert status(folder)["state"] == "finished" and "own_family" not in sys.modules
    sys.path.remove(str(tmp_path))
    assert len(exported(folder, "--trust").splitlines()) == 31
    del sys.modules["own_family"]
    (tmp_path / "own_family.py").unlink()
    message = refusal("export", folder, "--out", out, "--trust")
    assert "own_family" in message and "PYTHONPATH" in message and "damaged" not in message


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@host/db?sslmode=require",
        "postgresql://me:hunter2%40:@host/db?sslmode=require",
        "postgresql://me@host/db?password=hunter2&sslmode=require&sslpassword=hunter2",
    ],
)
def test_every_way_of_writing_a_password_is_left_out(url):
    assert without_password(url) == "postgresql://me@host/db?sslmode=require"
