"""What a Dask cluster costs for each task and each megabyte, and how much of a run it takes over.

    python benchmarks/cluster.py [--scheduler ADDRESS] [--rows 2000] [--evaluations 1000]

With no address, it starts a scheduler and two workers of one core on this machine.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from distributed import SubprocessCluster
from shapes import numbers

from covey.searchers.runtime.workers import Workers
from covey.studies import Study

TASKS, MEGABYTES = 200, 100


@contextmanager
def timed(name: str, count: int = 1):
    """This process's own time is what limits the number of workers that it can feed."""
    wall, own = time.perf_counter(), time.process_time()
    yield
    wall, own = (time.perf_counter() - wall) / count, (time.process_time() - own) / count
    print(f"{name}: {wall * 1e3:,.1f} ms, and {own * 1e3:,.1f} ms of the coordinator's processor")


def overheads(scheduler: str) -> None:
    with Workers(1, scheduler) as workers:
        cores = workers.cluster.cores().total()
        workers.gather(abs, range(cores))  # The workers import covey.
        with timed(f"An empty task, {cores} at a time", TASKS):
            workers.gather(abs, range(TASKS))
        data = np.random.default_rng(0).random(MEGABYTES * 10**6 // 8)
        with timed("A megabyte to every worker", MEGABYTES):
            workers.gather(lambda place: data[place], range(cores))


def runs(scheduler: str, rows: int, evaluations: int, home: Path) -> None:
    table = numbers(rows, 30)
    file, found = {"data": {"train": table, "target": "target"}}, []
    # A short run pays for the imports and the kernels.
    Study.launch(file, home / "first", evaluations=10, jobs=1)
    for name, address in {"A local run": None, "A run on the cluster": scheduler}.items():
        with timed(name):
            study = Study.launch(
                file, home / name, evaluations=evaluations, jobs=1, scheduler=address
            )
        found.append(study.predict(table))
    print("The predictions are", "the same." if found[0].equals(found[1]) else "DIFFERENT.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scheduler")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--evaluations", type=int, default=1000)
    options = parser.parse_args()
    with ExitStack() as stack:
        home, scheduler = stack.enter_context(tempfile.TemporaryDirectory()), options.scheduler
        if scheduler is None:
            own = SubprocessCluster(
                n_workers=2,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
            )
            scheduler = stack.enter_context(own).scheduler_address
        overheads(scheduler)
        runs(scheduler, options.rows, options.evaluations, Path(home))


if __name__ == "__main__":
    main()
