"""The search's throughput, the commands' start-up and prediction, as ratios within one run.

python benchmarks/speed.py [search] [start] [predict] [--data TASK] [--peers-python PYTHON]

`predict` uses only the public API, and so also runs with release 0.1 on PYTHONPATH.
"""

import argparse
import math
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median

import pandas as pd
from commands import COVEY, ONE_CORE, measure
from shapes import numbers
from tasks import Task

from covey.searchers import SubsetEnsembleClassifier, SubsetEnsembleRegressor
from covey.studies import Study

EVALUATIONS, REPEATS, BATCH = 10_000, 3, 100_000


def seconds(function, *arguments) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def search(folder: Path, options: argparse.Namespace) -> None:
    from covey.features._utils.threads import one_thread_each
    from covey.features.tables.loading import load_training
    from covey.features.tables.specs import DataSpec
    from covey.searchers.ensemble.stages import prepare_folds
    from covey.searchers.prepare.building import build_problem
    from covey.searchers.prepare.run import start_run
    from covey.searchers.runtime.budget import Budget
    from covey.searchers.runtime.workers import Workers
    from covey.searchers.search.loop import run_search
    from covey.searchers.search.objective import Objective
    from covey.searchers.search.storage import SearchStorage
    from covey.searchers.settings import SearchSettings, Settings

    settings = Settings(
        search=SearchSettings(searchers=["annealing"], summaries=False, invent=False)
    )
    training = load_training(DataSpec(train=numbers(2500, 100), target="target"))
    problem = build_problem(training, settings, Budget(EVALUATIONS), Workers(1))

    def anneal(jobs: int) -> tuple[float, SearchStorage]:
        run = start_run(problem, settings, Budget(EVALUATIONS), Workers(jobs))
        storage = SearchStorage(f"sqlite:///{folder}/{time.time_ns()}.db", "speed", create=True)
        return EVALUATIONS / seconds(run_search, run, folds, storage), storage

    with one_thread_each():
        _, prepared = prepare_folds(start_run(problem, settings, Budget(100), Workers(1)), [], {})
        folds = {fold: one.data for fold, one in prepared.items()}
        rates = [(anneal(1), anneal(2)[0]) for _ in range(REPEATS)]
    one, two = median(rate for (rate, _), _ in rates), median(rate for _, rate in rates)
    storage = rates[0][0][1]
    results = storage.results(problem.width)
    scorer = Objective(folds[0], False, problem.chains.rows, 0).by_forest
    subsets = [found.subset for one in results if one.fold == 0 for found in one.evaluations]
    bare = len(subsets) / seconds(lambda: [scorer(subset, math.inf) for subset in subsets])
    storing = median(seconds(storage.add, result, problem.names) for result in results)
    print(f"Bare kernel, every tree: {bare:,.0f} evaluations a second")
    print(f"Annealing with storage: {one:,.0f} ({one / bare:.0%} of the kernel)")
    print(f"Two cores: {two:,.0f} ({two / one:.2f} times one)")
    chain = problem.chains.steps / one
    print(f"A chain takes {chain * 1e3:.0f} ms, and storing it {storing * 1e3:.1f} ms")


def start(folder: Path, options: argparse.Namespace) -> None:
    def typical(*command) -> float:
        return median(measure(*command).seconds for _ in range(5))

    table, study, large = folder / "small.csv", folder / "small", folder / "large"
    numbers(1000, 20).write_csv(table)
    run = COVEY, "run", table, "--target", "target", "--evaluations", 200, "--out"
    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    first, second = (measure(*run, folder / name, **cache).seconds for name in ("first", "second"))
    measure(*run[:-3], "--time", "10s", "--out", study)
    _grow(shutil.copytree(study, large), 1_000_000)
    unit = typical(sys.executable, "-c", "import sklearn.ensemble")
    for name, taken in {
        "import sklearn.ensemble": unit,
        "covey --help": typical(COVEY, "--help"),
        "covey status": typical(COVEY, "status", study),
        "covey status, a million evaluations": typical(COVEY, "status", large),
        "covey predict": typical(COVEY, "predict", study, table, "--out", folder / "scores.csv"),
        "first run's compiling": first - second,
    }.items():
        print(f"{name}: {taken:.2f} s ({taken / unit:.2f} times the import)")


def _grow(study: Path, evaluations: int) -> None:
    """Store copies of a study's chains, and mark it unfinished so that `status` reads them."""
    opened = Study.open(study)
    folder, names = opened._folder, opened.model.names
    with folder.search_storage() as storage:
        results = storage.results(len(names) - 1)
        chain, number = max(results, key=lambda result: result.planned), len(results)
        while storage.totals().evaluations < evaluations:
            storage.add(replace(chain, number=(number := number + 1)), names)
    folder.update(status=folder.manifest().status.changed(state="interrupted"))


def predict(folder: Path, options: argparse.Namespace) -> None:
    """Time a default model and a compact one. Release 0.1 has only the first, as an estimator."""
    train, new, target, metric = _tables(options.data)
    classifies = metric in ("auc", "logloss")
    kind = SubsetEnsembleClassifier if classifies else SubsetEnsembleRegressor
    models, is_current = {"default": {}}, hasattr(Study, "from_estimator")
    if is_current:
        models[f"{options.columns} columns"] = {"select": {"columns": options.columns}}
    for name, parameters in models.items():
        model = kind(time=options.time, n_jobs=1, **parameters)
        model.fit(train[new.columns], train[target])
        _time_calls(f"{name}, estimator", model.predict_proba if classifies else model.predict, new)
        if is_current:
            study = Study.from_estimator(model, folder / name, jobs=1)
            _time_calls(f"{name}, study", study.predict, new)
            print(
                f"{name}: the model takes {(study.path / 'model.npz').stat().st_size / 1e6:.1f} MB"
            )
    if options.peers_python:
        train.to_parquet(folder / "train.parquet")
        new.to_parquet(folder / "new.parquet")
        peer = options.peers_python, Path(__file__).with_name("peers.py"), "predict"
        print(measure(*peer, folder, target, metric, **ONE_CORE).printed)


def _tables(data: Path | None) -> tuple[pd.DataFrame, pd.DataFrame, str, str]:
    """The training rows, the rows to predict, the target and the metric."""
    if data is None:
        table = numbers(5000 + BATCH, 30).to_pandas()
        return table[:5000], table[5000:].drop(columns="target"), "target", "auc"
    task = Task.open(data)
    if task.events:
        sys.exit(f"{task.name} has event tables. Give a task with one table.")
    train, test = (table.drop(columns=task.id or []) for table in task.split(0)[:2])
    return train, test.sample(BATCH, replace=True, random_state=0), task.target, task.metric


def _time_calls(name: str, call: Callable, new: pd.DataFrame) -> None:
    call(new[:5])
    many = min(seconds(call, new) for _ in range(REPEATS))
    one = median(seconds(call, new[row : row + 1]) for row in range(101))
    print(f"{name}: {len(new):,} rows in {many:.2f} s, one row in {one * 1e3:.2f} ms", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (search, start, predict)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data", type=Path, help="a task's folder, for `predict` to use")
    parser.add_argument("--time", default="30s", help="to fit each model that predicts")
    parser.add_argument("--columns", type=int, default=12, help="of the compact model")
    parser.add_argument("--peers-python", help="an environment that holds AutoGluon")
    options = parser.parse_args()
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), options)


if __name__ == "__main__":
    main()
