"""The work loop: numbers the tasks, runs those that are missing and stores each as it ends."""

import math
import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import count

from ..prepare.fold_data import FoldData
from ..prepare.run import Run
from ..runtime.budget import default_evaluations
from ..settings import SEARCHERS, SearchSettings
from ..subset import slot_names
from .space import Space
from .storage import SearchStorage
from .tasks import SearchResult, SearchTask
from .tuning import make_sampler

TRIALS = 20
#: Under a time limit, the most that the search takes, as a multiple of its share.
LONGEST = 1.5
#: Beside other searchers, Optuna takes every so many rounds of the folds, from its first.
OPTUNA_FIRST, OPTUNA_EVERY = 8, 40


def run_search(run: Run, folds: dict[int, FoldData], storage: SearchStorage) -> bool:
    """Search until the budget is spent. Return whether it left much of a time limit unused."""
    problem, settings, budget = run.problem, run.settings.search, run.budget
    make_sampler(settings.sampler, 0)  # A mistake shows now, not when its turn comes.
    spaces = {fold: Space(data, settings) for fold, data in folds.items()}
    by_default = math.inf if budget.timed else default_evaluations(len(problem.truth))
    # A small space is used up once each fold has had a few times as many tries as it has subsets.
    ceiling = sum(4 * space.count() + 20 * problem.chains.steps for space in spaces.values())
    total = min(budget.evaluations or by_default, ceiling)
    planned = {result.number: result.planned for result in storage.results(problem.width)}
    tasks, spent = _tasks(run, spaces, total, planned), sum(planned.values())
    for result in run.workers.spread(partial(_run_task, folds, settings), tasks):
        storage.add(result, slot_names(problem.bank, result.fold), max(settings.sizes))
        spent += result.planned
        best = next((best["loss"] for best in storage.totals().best), None)
        budget.report("searching", spent / total, best)
    return budget.timed and budget.left("searching") > 0.1 * (budget.seconds or 0)


def _run_task(
    folds: dict[int, FoldData], settings: SearchSettings, task: SearchTask
) -> SearchResult:
    searcher = pkgutil.resolve_name(f"{__package__}.{SEARCHERS[task.searcher]}")
    started = datetime.now(UTC)
    result: SearchResult = searcher(folds[task.fold], task, settings)
    return replace(result, period=(started, datetime.now(UTC)))


def _tasks(
    run: Run, spaces: dict[int, Space], total: float, stored: dict[int, int]
) -> Iterator[SearchTask]:
    """Tasks rotate through the folds; rounds alternate the summary and cycle through the sizes."""
    folds, spent, chains = list(spaces), 0, run.problem.chains
    named = run.settings.search.searchers
    others = [name for name in named if name != "optuna"]
    # Beside a summary, further subsets soon add nothing, so the search does not take all the time.
    capped = run.budget.evaluations is None and all(s.has_summary for s in spaces.values())
    seconds = LONGEST * run.budget.allowed["searching"] / run.budget.cores
    end = run.budget.spent() + seconds if capped and run.budget.timed else math.inf
    for number in count():
        turn, place = divmod(number, len(folds))
        left = (
            min(run.budget.left("searching"), end - run.budget.spent())
            if run.budget.timed
            else math.inf
        )
        if spent >= total or (left <= 0 and turn > 0):
            return
        if number in stored:
            spent += stored[number]
            continue
        if others and ("optuna" not in named or turn % OPTUNA_EVERY != OPTUNA_FIRST):
            searcher, wanted = others[(turn // 2 + place) % len(others)], chains.steps
        else:
            # Alone, Optuna takes whole studies, since a sampler's first ten trials are random.
            most = chains.steps if others else total / len(folds)
            searcher, wanted = "optuna", math.ceil(min(TRIALS, most))
        evaluations = int(min(wanted, total - spent))
        spent += evaluations
        sizes = spaces[folds[place]].sizes
        size = sizes[(turn // 2 + place) % len(sizes)]
        # Each fold gets its part of the time that is left, however slow the scorer.
        seconds = left / math.ceil((len(folds) - place) / run.budget.cores)
        yield SearchTask(
            number, folds[place], searcher, size, turn % 2 == 1, evaluations, chains.rows, seconds
        )
