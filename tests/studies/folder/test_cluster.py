"""Studies on a Dask cluster that is started here on loopback, with workers in other processes."""

import cProfile
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from distributed import Client, LocalCluster
from study_commands import STUDY, at, covey, exported, free_port, status, write_project

from covey.searchers.prepare.problem import Problem
from covey.searchers.prepare.run import start_run
from covey.searchers.runtime import cluster as connection
from covey.searchers.runtime.budget import Budget
from covey.searchers.runtime.errors import ClusterError
from covey.searchers.runtime.workers import Workers
from covey.searchers.settings import Settings
from covey.studies.folder.folder import PROBLEM, Folder

#: Runs Dask's command line with both clocks wrong, as on another machine.
SKEWED = """
import sys, time
skew, wall, steady = float(sys.argv.pop(1)), time.time, time.monotonic
time.time, time.monotonic = lambda: wall() + skew, lambda: steady() + abs(skew)
from dask.cli import run_cli
run_cli()
"""
PLUGINS = """
import numpy as np
from covey.searchers import Learner, Metric

class Line(Learner):
    def fit(self, sample, params, seed):
        return np.linalg.lstsq(np.nan_to_num(sample.inputs.joined()), sample.target.matrix())[0]

    def predict(self, state, inputs):
        return (np.nan_to_num(inputs.joined()) @ state).clip(0.01, 0.99)

def gap(truth, predictions, weights):
    return np.average(abs(truth - predictions), weights=weights)

miss = Metric("miss", gap, greater_is_better=False)
"""
#: The files that do the work of each stage that is spread.
SPREAD = {"preparing.py", "validating.py", "annealing.py", "selection.py", "holdout.py"}


@contextmanager
def dask(home, skew, *arguments):
    command = [sys.executable, "-c", SKEWED, str(skew), *arguments, "--host", "127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Three cores on two workers. The last test of this file destroys it."""
    home, port = tmp_path_factory.mktemp("workers"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    (home / "on_workers.py").write_text(PLUGINS)
    worker = "worker", address, "--no-nanny", "--local-directory", ".", "--nthreads"
    with ExitStack() as stack:
        scheduler = stack.enter_context(dask(home, 9000, "scheduler", "--port", str(port)))
        victim = stack.enter_context(dask(home, 50_000, *worker, "1"))
        stack.enter_context(dask(home, -50_000, *worker, "2"))
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, scheduler=scheduler, victim=victim)


def with_plugins(home, module, more=""):
    (home / f"{module}.py").write_text(PLUGINS)
    study = STUDY.replace('"linear"]', f'"{module}:Line"]').replace("= 120", "= 30")
    return write_project(
        home, study.replace("folds = 2", f'folds = 2\nmetric = "{module}:miss"') + more
    )


def files_run(*command):
    """Run a command, and name the files whose functions it called in this process."""
    with cProfile.Profile(builtins=False) as profile:
        covey(*command)
    codes = [entry.code for entry in profile.getstats()]
    # Importing a file runs its body and its classes' bodies, which take no argument.
    return {Path(code.co_filename).name for code in codes if code.co_argcount}


@pytest.mark.parametrize("more", ["", "[select]\ncolumns = 2"], ids=["run", "select"])
def test_the_workers_do_the_folds_work_and_give_the_local_model(cluster, tmp_path, more):
    file, here, there = with_plugins(tmp_path, "on_workers", more), tmp_path / "a", tmp_path / "b"
    alone = files_run("run", file, "--out", here, "--jobs", 1)
    helped = files_run("run", file, "--out", there, "--jobs", 1, "--scheduler", cluster.address)
    for flags in (["--members"], ["--oof"]):
        assert exported(there, "--trust", *flags) == exported(here, "--trust", *flags)
    assert status(there)["estimate"] == status(here)["estimate"]
    # The search for columns, which stays here, fits stacks too.
    assert alone - helped >= SPREAD - {"validating.py" if more else ""}


def test_a_plug_in_that_the_workers_lack_is_named_and_the_study_kept(cluster, tmp_path):
    file, folder = with_plugins(tmp_path, "only_here"), tmp_path / "study"
    message = covey("run", file, "--out", folder, "--scheduler", cluster.address, code=1).stderr
    assert "No module named 'only_here'" in message and "covey resume" in message


def test_what_cannot_be_pickled_is_refused(cluster):
    with Workers(1, cluster.address) as workers, pytest.raises(ClusterError, match="picklable"):
        workers.gather(lambda _: (row for row in ()), [0])


def test_every_worker_knows_the_time_left_and_the_budget_counts_their_cores(cluster, finished):
    problem = Folder(finished / "study").load(PROBLEM, Problem)
    with Workers(1, cluster.address) as workers:
        run = start_run(problem, Settings(), Budget(seconds=1000), workers)
        found = workers.gather(lambda _: (os.getpid(), run.budget.left()), range(3))
    # Two folds can use two of the three cores. The clocks are wrong by hours.
    assert run.budget.cores == 2 and len({process for process, _ in found}) == 2
    assert [left for _, left in found] == pytest.approx([run.budget.left()] * 3, abs=60)


def test_a_cluster_with_no_workers_is_told_so_and_the_study_kept(tmp_path, monkeypatch):
    options = {"processes": False, "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, host="127.0.0.1", **options) as empty:
        wait = Client.wait_for_workers
        monkeypatch.setattr(Client, "wait_for_workers", lambda own, n, timeout: wait(own, n, 0.1))
        flags = "--out", tmp_path / "study", "--scheduler", empty.scheduler_address
        message = covey("run", write_project(tmp_path), *flags, code=1).stderr
    assert "has no workers" in message and "covey resume" in message


def test_a_lost_worker_changes_nothing_and_a_lost_scheduler_leaves_a_study_that_resumes(
    cluster, finished, tmp_path, monkeypatch
):
    file, flags = write_project(tmp_path), ("--scheduler", cluster.address)
    expected = (finished / "expected.csv").read_text()
    with at("SearchStorage.add", 4, cluster.victim.kill):
        covey("run", file, "--out", tmp_path / "one", *flags)
    assert cluster.victim.poll() is not None and exported(tmp_path / "one") == expected

    monkeypatch.setattr(connection, "PATIENCE", 1)
    with at("SearchStorage.add", 4, cluster.scheduler.kill):
        message = covey("run", file, "--out", tmp_path / "two", *flags, code=1).stderr
    assert f"The Dask cluster at {cluster.address} failed" in message and "covey resume" in message
    covey("resume", tmp_path / "two")
    assert exported(tmp_path / "two") == expected
