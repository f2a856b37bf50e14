"""Kills, Ctrl-C and a full disk, each done to a real process."""

import os
import random
import shutil
import signal
import subprocess

import optuna
import pytest
from filelock import FileLock
from study_commands import (
    COVEY,
    STUDY,
    at,
    contents,
    covey,
    die,
    exported,
    fill_disk,
    in_process_of_its_own,
    refusal,
    status,
    write_project,
)

pytestmark = pytest.mark.skipif(os.name != "posix", reason="These need POSIX signals and limits.")

#: For each stage: a function, which entry into it, and the most calls after that until the kill.
MOMENTS = {
    "bank": [
        ("Folder.locked", 1, 5),
        ("SearchStorage.__init__", 1, 100_000),
        ("build_bank", 1, 1000),
        ("Folder.save", 1, 500),
        ("Folder.save", 4, 500),
    ],
    "search": [
        ("prepare", 2, 300),
        *[("run_chain", 2, 100)] * 2,
        *[("SearchStorage.add", 2, 2000)] * 4,
    ],
    "members": [
        ("select_members", 2, 500),
        ("fit_members", 1, 300),
        ("Folder.save", 1, 2000),
        ("Folder.save", 2, 300),
    ],
    "export": [
        ("Folder.load", 1, 300),
        ("predict_columns", 1, 1000),
        ("_write_csv", 1, 50),
        ("DataFrame.iter_slices", 1, 5),
    ],
}


def stored_results(folder):
    study = optuna.load_study(
        study_name=status(folder)["name"], storage=f"sqlite:///{folder}/optuna.db"
    )
    return [(trial.user_attrs, trial.value) for trial in study.trials]


def stage_of(folder, evaluations):
    """Tell from the folder alone how far its study is."""
    now = status(folder)
    if now["state"] == "finished":
        return "export"
    assert now["state"] == "interrupted"
    if not (folder / "problem.npz").exists():
        return "bank"
    return "search" if now["evaluations"] < evaluations else "members"


def test_twenty_kills_leave_the_predictions_of_an_unbroken_run(finished, tmp_path):
    file, folder, out = write_project(tmp_path), tmp_path / "study", tmp_path / "exported.csv"
    evaluations, draw, banks = status(finished / "study")["evaluations"], random.Random(0), set()
    out.write_text("an older whole file")
    assert sum(map(len, MOMENTS.values())) == 20
    for stage, moments in MOMENTS.items():
        if stage == "export":
            covey("resume", folder, "--jobs", 2)
        for function, entry, most in moments:
            command = ["resume", folder] if folder.exists() else ["run", file, "--out", folder]
            command = ["export", folder, "--out", out] if stage == "export" else command
            moment = function, entry, die, draw.randrange(most)
            code = in_process_of_its_own([*command, "--jobs", 1], moment, tmp_path / "log")
            assert code == -signal.SIGKILL, (moment, (tmp_path / "log").read_text())
            assert stage_of(folder, evaluations) == stage, moment
            assert out.read_text() == "an older whole file"
            if stage != "bank":
                banks.add((folder / "problem.npz").stat().st_mtime_ns)
    assert exported(folder) == (finished / "expected.csv").read_text()
    assert len(banks) == 1, "the bank was rebuilt"
    assert stored_results(folder) == stored_results(finished / "study"), "a chain was run twice"
    assert not list(tmp_path.rglob(".partial-*"))


def test_a_killed_extension_keeps_the_old_model_and_finishes_the_same(finished, tmp_path):
    broken, whole = (shutil.copytree(finished / "study", tmp_path / n) for n in ("one", "two"))
    further = ["--evaluations", 60, "--jobs", 1]
    moment = "SearchStorage.add", 4, die
    assert in_process_of_its_own(["resume", broken, *further], moment, tmp_path / "log") < 0
    assert status(broken)["state"] == "interrupted"
    assert exported(broken) == (finished / "expected.csv").read_text()
    covey("resume", broken)
    covey("resume", whole, *further)
    assert exported(broken) == exported(whole) != (finished / "expected.csv").read_text()
    assert status(broken)["evaluations"] > status(finished / "study")["evaluations"]


def test_an_interrupted_study_exports_and_is_left_as_it_was(tmp_path):
    folder = tmp_path / "study"
    command = ["run", write_project(tmp_path), "--out", folder, "--jobs", 1]
    assert in_process_of_its_own(command, ("SearchStorage.add", 9, die), tmp_path / "log") < 0
    before = contents(folder)
    assert len(exported(folder).splitlines()) == 31
    assert contents(folder) == before
    now = status(folder)
    assert (now["state"], now["metric"], now["estimate"]) == ("interrupted", "auc", None)
    assert now["evaluations"] > 0 and now["best"]


def test_a_full_disk_gives_a_clear_error_and_a_study_that_resumes(finished, tmp_path):
    folder, log = tmp_path / "study", tmp_path / "log"
    command = ["run", write_project(tmp_path), "--out", folder]
    for function, entry in (("build_bank", 1), ("SearchStorage.add", 3), ("fit_members", 1)):
        moment = function, entry, fill_disk
        assert in_process_of_its_own([*command, "--jobs", 1], moment, log) == 1
        message = log.read_text().splitlines()[-1]
        assert "space" in message and message.endswith(f"covey resume {folder}")
        assert "Traceback" not in log.read_text()
        command = ["resume", folder]
    covey(*command)
    assert exported(folder) == (finished / "expected.csv").read_text()


SLOW_FAMILY = """
import hashlib, os

def stall(data, memory):
    if "STALL" in os.environ:
        print("stalling", flush=True)
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1, 6400)
    return []
"""


def test_ctrl_c_stops_a_native_call_that_would_last_for_hours(finished, tmp_path):
    file = write_project(tmp_path, STUDY + '[features]\ncustom = ["slow_family:stall"]')
    (tmp_path / "slow_family.py").write_text(SLOW_FAMILY)
    folder = tmp_path / "my study"
    with subprocess.Popen(
        [COVEY, "run", file, "--out", folder, "--jobs", "1"],
        env={**os.environ, "STALL": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert "stalling\n" in process.stdout
            assert status(folder)["state"] == "running"
            assert "in use" in refusal("resume", folder, "--trust")
            assert "in use" in refusal("run", file, "--out", folder)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=20)
        finally:
            process.kill()
    assert process.returncode == 130
    assert errors.endswith(f"covey resume '{folder}' --trust\n") and "Traceback" not in errors
    covey("resume", folder, "--trust")
    assert exported(folder, "--trust") == (finished / "expected.csv").read_text()


def test_a_run_waits_out_the_instant_that_status_holds_the_lock(finished, tmp_path):
    folder = shutil.copytree(finished / "study", tmp_path / "study")
    probe = FileLock(folder / ".lock")
    probe.acquire()
    with at("UnixFileLock._acquire", 2, probe.release):
        covey("resume", folder)
    assert not probe.is_locked


FLAKY_LEARNER = """
import numpy as np
from sklearn.linear_model import LogisticRegression

class Flaky(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        self.total_ = round(1000 * float(np.nansum(np.abs(X))))
        if self.total_ % 7 == 0:
            raise ArithmeticError
        return super().fit(np.nan_to_num(X), y, sample_weight)

    def predict_proba(self, X):
        return super().predict_proba(np.nan_to_num(X)) * (np.nan if self.total_ % 7 == 1 else 1)

flaky = Flaky()
"""


def test_a_learner_that_fails_costs_those_evaluations_alone(tmp_path):
    study = STUDY.replace("evaluations = 120", 'evaluations = 40\nscorer = "flaky_learner:flaky"')
    (tmp_path / "flaky_learner.py").write_text(FLAKY_LEARNER)
    shown = covey("run", write_project(tmp_path, study), "--out", tmp_path / "study").stdout
    now = status(tmp_path / "study")
    assert 0 < now["failures"] < now["evaluations"] and now["estimate"] > 0.7
    assert f"{now['failures']} failed" in shown
