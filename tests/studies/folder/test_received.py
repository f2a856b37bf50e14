"""A study folder from someone else makes covey write nothing outside it."""

import json
import shutil

import pytest
from study_commands import contents, covey, refusal, status, write_project


@pytest.fixture
def received(finished, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes").write_text("Mine.")
    return shutil.copytree(finished / "study", tmp_path / "received")


def name_storage(folder, url):
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["storage"], manifest["status"]["state"] = url, "interrupted"
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_files_replace_links_and_leave_their_targets_alone(received, tmp_path):
    before = contents(tmp_path / "mine")
    for name in ("report.html", "manifest.json", "model.npz"):
        (received / f".partial-{name}").symlink_to(tmp_path / "mine" / "notes")
    (received / "report.html").unlink()
    (received / "report.html").symlink_to(tmp_path / "mine" / "new")
    covey("resume", received, "--evaluations", 4)
    assert contents(tmp_path / "mine") == before
    assert not any(file.is_symlink() for file in received.iterdir())


@pytest.mark.parametrize("name", [".lock", "optuna.db", "optuna.db-journal", "checkpoints"])
def test_a_link_in_place_of_what_is_written_in_place_is_refused(received, tmp_path, name):
    if (received / name).exists():
        (received / name).rename(tmp_path / "mine" / name)
    (received / name).symlink_to(tmp_path / "mine" / name)
    before = contents(tmp_path / "mine")
    result = refusal("resume", received, "--evaluations", 4)
    assert f"{name} is a link" in result and contents(tmp_path / "mine") == before


@pytest.mark.parametrize("name", ["new.db", "empty.db"])
def test_a_manifest_alone_creates_no_database(received, tmp_path, name):
    (tmp_path / "mine" / "empty.db").touch()
    before = contents(tmp_path / "mine")
    name_storage(received, f"sqlite:///{tmp_path / 'mine' / name}")
    assert "holds no study" in refusal("status", received)
    for stage in ("problem.npz", "model.npz"):
        (received / stage).unlink()
    assert "holds no study" in covey("resume", received, code=1).stderr
    assert contents(tmp_path / "mine") == before


def test_a_folder_from_elsewhere_cannot_choose_a_server(received, tmp_path):
    name_storage(received, f"postgresql://ann@/studies?host={tmp_path / 'mine'}")
    assert "To connect to that database" in refusal("status", received)


def test_a_study_finds_its_own_sqlite_file_again(tmp_path):
    folder, url = tmp_path / "study", f"sqlite:///{tmp_path / 'shared.db'}"
    covey("run", write_project(tmp_path), "--out", folder, "--storage", url, "--evaluations", 8)
    before = status(folder)["evaluations"]
    covey("resume", folder, "--evaluations", 8)
    assert status(folder)["evaluations"] > before
