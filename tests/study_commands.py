"""Runs covey's commands on small tables, in this process or in one of their own."""

import json
import multiprocessing
import os
import shutil
import signal
import socket
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
from typer.testing import CliRunner

from covey.studies.cli.commands import app

STUDY = """
[data]
train = "train.csv"
test = "test.csv"
target = "bought"
id = "id"

[validation]
folds = 2

[search]
sizes = [2, 3]
learners = ["forest", "linear"]
evaluations = 120

[ensemble]
members = 6
"""
#: The installed entry point.
COVEY = shutil.which("covey", path=Path(sys.executable).parent)


def make_table(rows, seed):
    random = np.random.default_rng(seed)
    table = pl.DataFrame(random.normal(size=(rows, 4)).round(3), ["a", "b", "c", "[/bold]"])
    signal = 2 * table["a"] - table["b"] + random.normal(size=rows)
    return table.with_columns(
        id=pl.Series([f"{seed:02}{row:03}" for row in range(rows)]),
        shop=pl.Series(random.choice(["north", "south", "west"], rows)),
        bought=pl.Series(np.where(signal > 0.5, "yes", "no")),
    )


def write_project(home, study=STUDY):
    """Write train.csv, test.csv and their study file, and return its path."""
    make_table(120, seed=0).write_csv(home / "train.csv")
    make_table(30, seed=1).drop("bought").write_csv(home / "test.csv")
    (home / "study.toml").write_text(study)
    return home / "study.toml"


def covey(*arguments, code=0):
    """Run a command here, check its exit status, and return its standard output and error."""
    with mock.patch.dict(os.environ, COLUMNS="200"):
        result = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def refusal(*arguments):
    """The message of a command that must end as a mistake in the input."""
    return covey(*arguments, code=2).stderr


def status(folder, *options):
    return json.loads(covey("status", folder, "--json", *options).stdout)


def exported(folder, *options):
    out = folder.with_name("exported.csv")
    covey("export", folder, "--out", out, *options)
    return out.read_text()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def at(function, entry, action, delay=0):
    """Do `action` once `function` is entered for the `entry`-th time and `delay` more calls ran."""

    def watch(frame, event, _):
        nonlocal entry, delay
        if entry:
            entry -= event == "call" and frame.f_code.co_qualname == function
        elif event in ("call", "c_call"):
            delay -= 1
        if not entry and delay <= 0:
            sys.setprofile(None)
            action()

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    """From now on no file can grow beyond 4 KB."""
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def in_process_of_its_own(arguments, moment, log):
    """Run a command with `at(*moment)`. Return its exit status; its output goes to `log`.

    The process is forked from a server that has imported the libraries, which saves seconds.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "warm_imports"])
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        process = context.Process(target=_run, args=([str(a) for a in arguments], moment, log))
        process.start()
    process.join()
    return process.exitcode


def _run(arguments, moment, log):
    with log.open("w", buffering=1) as sys.stdout, at(*moment):
        sys.stderr = sys.stdout
        app(arguments)
