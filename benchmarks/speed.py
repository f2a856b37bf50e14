"""The search's throughput, the commands' start-up and prediction, as ratios within one run.

python benchmarks/speed.py [search] [start] [predict] [--peers-python PYTHON]
"""

import argparse
import math
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from commands import COVEY, ONE_CORE, measure
from shapes import numbers

from covey.features._utils.threads import one_thread_each
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec
from covey.searchers import SubsetEnsembleClassifier
from covey.searchers.ensemble.stages import prepare_folds
from covey.searchers.prepare.problem import build_problem
from covey.searchers.prepare.run import start_run
from covey.searchers.runtime.budget import Budget
from covey.searchers.runtime.workers import Workers
from covey.searchers.search.loop import run_search
from covey.searchers.search.objective import Objective
from covey.searchers.search.storage import SearchStorage
from covey.searchers.settings import SearchSettings, Settings
from covey.studies import Study
from covey.studies.folder.folder import MODEL

EVALUATIONS, REPEATS = 10_000, 3


def seconds(function, *arguments) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def search(folder: Path, options: argparse.Namespace) -> None:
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
    table = numbers(105_000, 30).to_pandas()
    train, new = table[:5000], table[5000:].drop(columns="target")
    model = SubsetEnsembleClassifier(time=30, n_jobs=1).fit(train[new.columns], train["target"])
    study = Study.from_estimator(model, folder / "study")
    for name, call in {"estimator": model.predict_proba, "study": study.predict}.items():
        one = median(seconds(call, new[row : row + 1]) for row in range(101))
        print(f"{name}: 100,000 rows in {seconds(call, new):.2f} s, one row in {one * 1e3:.1f} ms")
    print(f"The model takes {(study.path / MODEL).stat().st_size / 1e6:.1f} MB")
    if options.peers_python:
        table.to_parquet(folder / "table.parquet")
        script = Path(__file__).with_name("peers_predict.py")
        print(measure(options.peers_python, script, folder / "table.parquet", **ONE_CORE).printed)


def main() -> None:
    parts = {part.__name__: part for part in (search, start, predict)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--peers-python", help="an environment that holds AutoGluon")
    options = parser.parse_args()
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), options)


if __name__ == "__main__":
    main()
