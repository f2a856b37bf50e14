"""Studies against real servers, each started here on loopback."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from wsgiref.util import setup_testing_defaults

import optuna
import pandas as pd
import pytest
from search_tasks import PLAIN, estimator, flat
from study_commands import (
    STUDY,
    at,
    contents,
    covey,
    exported,
    free_port,
    refusal,
    status,
    write_project,
)

PASSWORD = "correct-horse"


class Postgres:
    """A server of its own, which asks for a password. It will not run as root."""

    def __init__(self, programs, home):
        self.programs, self.home, self.port = programs, home, free_port()
        self.user = "nobody" if os.geteuid() == 0 else None
        self.url = f"postgresql://covey:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        (home / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(home, self.user)
        self.call("initdb", "-U", "covey", "--pwfile=password", "-A", "password", "--no-sync")

    def call(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.home, user=self.user, check=True, capture_output=True)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -F"
        self.call("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        self.call("pg_ctl", "stop", "-w", "-m", "fast")


@pytest.fixture(scope="module")
def postgres():
    found = [
        *filter(None, [shutil.which("initdb")]),
        *Path("/usr/lib/postgresql").glob("*/*/initdb"),
    ]
    if not found or os.name != "posix":
        pytest.skip("PostgreSQL's server is not installed, so its tests did not run.")
    with tempfile.TemporaryDirectory() as home:
        server = Postgres(Path(found[0]).resolve().parent, Path(home))
        server.start()
        yield server
        server.stop()


def test_studies_share_a_database_and_outlive_a_dropped_connection(
    postgres, finished, tmp_path, monkeypatch
):
    file = write_project(
        tmp_path, STUDY.replace("[search]", f'[search]\nstorage = "{postgres.url}"')
    )
    first, second = tmp_path / "one" / "study", tmp_path / "two" / "study"
    shown = covey("run", file, "--out", first, "--seed", 1, "--evaluations", 40).output
    with at("SearchStorage.add", 5, postgres.stop):
        failed = covey("run", file, "--out", second, "--jobs", 1, code=1)
    assert failed.stderr.endswith(f"covey resume {second}\n")

    # A finished study needs no database.
    assert status(first)["state"] == "finished" and exported(first)
    covey("report", first)
    postgres.start()

    without_password = covey("resume", second, code=1)
    assert "COVEY_STORAGE" in without_password.stderr
    assert 0 < status(second, "--storage", postgres.url)["evaluations"] < 120
    monkeypatch.setenv("COVEY_STORAGE", postgres.url)
    shown += failed.output + without_password.output + covey("resume", second).output
    assert exported(second) == (finished / "expected.csv").read_text() != exported(first)

    names = set(optuna.get_all_study_names(postgres.url))
    assert len(names & {status(first)["name"], status(second)["name"]}) == 2
    assert not (second / "optuna.db").exists()
    written = b"".join([*contents(first).values(), *contents(second).values(), shown.encode()])
    assert PASSWORD.encode() not in written


def test_a_wrong_password_leaves_no_folder_and_is_not_shown(postgres, tmp_path):
    url, folder = postgres.url.replace(PASSWORD, "wrong-horse"), tmp_path / "study"
    message = refusal("run", write_project(tmp_path), "--out", folder, "--storage", url)
    assert "127.0.0.1" in message and "horse" not in message and not folder.exists()


def test_a_hosts_url_long_names_and_a_dropped_idle_connection(postgres):
    X, y = flat("regression", columns=2)
    names = ["long " * 120 + end for end in ("one", "two")]
    url = postgres.url.replace("postgresql:", "postgres:")
    model = estimator("regression", searchers=["optuna"], storage=url, **PLAIN)
    with at("run_search", 1, lambda: (postgres.stop(), postgres.start())):
        model.fit(pd.DataFrame(X, columns=names), y)
    stored = optuna.load_study(study_name=f"{model.study_name_}-trials", storage=postgres.url)
    assert sum(name.startswith("use long") for name in stored.trials[0].params) == 2


def test_optuna_and_its_dashboard_open_a_study(finished, tmp_path):
    from optuna_dashboard import wsgi

    now = status(finished / "study")
    storage = f"sqlite:///{shutil.copy(finished / 'study' / 'optuna.db', tmp_path)}"
    study = optuna.load_study(study_name=now["name"], storage=storage)
    best = study.best_trial
    assert best.value == now["best"][0]["loss"]
    assert best.user_attrs["features"] == now["best"][0]["features"]
    assert best.params["size"] == len(best.user_attrs["features"])

    def get(path):
        request = {"PATH_INFO": path}
        setup_testing_defaults(request)
        return json.loads(b"".join(wsgi(storage)(request, lambda *_: None)))

    listed = {s["study_name"]: s["study_id"] for s in get("/api/studies")["study_summaries"]}
    assert len(get(f"/api/studies/{listed[now['name']]}")["trials"]) == len(study.trials)
    shares = get(f"/api/studies/{listed[now['name']]}/param_importances")["param_importances"][0]
    assert {share["name"] for share in shares} == set(best.params)
