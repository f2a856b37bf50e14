"""Runs a command in a process of its own, and measures it."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

COVEY = str(Path(sys.executable).with_name("covey"))
ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Measured(NamedTuple):
    printed: str
    seconds: float
    gigabytes: float


def measure(*command, **environment) -> Measured:
    """Return the output, the wall time and the peak memory. A failure ends the benchmark."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=errors, env={**os.environ, **environment}
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        out.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Measured(out.read(), seconds, usage.ru_maxrss * 1024 / 1e9)
