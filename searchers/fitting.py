"""The whole method, stage by stage. Commands and estimators both run this."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..features.arrays import Floats
from ..features.notices import Notice
from ..features.threads import one_thread_each
from .arena import Arena, Prepared, prepare
from .auditions import MOST_PER_PLACE, Ranking, hold_auditions
from .budget import Budget
from .candidates import Entrants
from .checkpoints import Checkpoints
from .holdout import Outcome, hold_out
from .ledger import Ledger
from .members import fit_members
from .model import Model
from .plan import Progress, Schedule, arena_rows, fair_effort, total_work
from .problem import Problem
from .profiles import profile
from .run import Run
from .scoring import assess
from .search import Shared, run_search
from .settings import Settings
from .space import Space
from .units import Subset
from .whole import Whole, prepare_whole
from .work import Workers

#: The share of a fold's auditioning effort that is kept for predicting its held-out rows.
HOLDING_OUT = 0.15
#: Rows on which features are shuffled to see how far each moves the summary.
TRACED_ROWS = 100
UNSCORED = Notice(
    "There is no estimate: the metric is undefined on the held-out rows, as when they hold one "
    "label only. Check the weights and `validation`, or choose another metric.",
    prominent=True,
)
#: The smallest useful search takes this long, whatever the bank has left.
LEAST_SECONDS = 1.5
LATE = Notice(
    "Reading and the bank used up the time, so the search was the smallest useful one. "
    "Allow more time for a better model."
)


def fit_ensemble(
    problem: Problem,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    ledger: Ledger,
    *,
    checkpoints: Path | None = None,
    progress: Callable[[Progress], None] | None = None,
    search: bool = True,
) -> Model:
    """Run the units that the ledger lacks, pick the members and fit them.

    Args:
        checkpoints: A folder that keeps the pruning and the summaries for a resumed run.
        search: False builds the model from the stored units, and writes nothing.
    """
    run = start_run(problem, settings, budget, workers, progress)
    run = replace(run, checkpoints=Checkpoints(checkpoints, writable=search))
    late = budget.left() < 1
    with one_thread_each():
        stored = [(unit.fold, one.subset) for unit in ledger.units() for one in unit.evaluations]
        prepared = prepare_folds(run, stored)
        whole = prepare_whole(run, prepared)
        if search:
            shared = Shared({fold: one.arena for fold, one in prepared.items()}, settings.search)
            run_search(shared, problem.plan, problem.names, run.schedule, workers, ledger)
        units = ledger.units()

        def choose(arena: Arena, effort: float) -> Ranking:
            own = [unit for unit in units if unit.fold == arena.fold]
            space, top = Space(arena, settings.search), settings.ensemble.selection == "top"
            entrants = Entrants(own, space, run.learners, top, run.seed("pick", arena.fold))
            return hold_auditions(run, arena, entrants, effort)

        outcomes = settle_folds(run, prepared, choose)
        notices = []
        if late:
            notices.append(LATE)
        if failures := sum(u.failures for u in units) + sum(o.failures for o in outcomes):
            notices.append(Notice(f"A learner failed on {failures:,} subsets, which were skipped."))
        return build_model(run, prepared, whole, outcomes, notices)


def start_run(
    problem: Problem,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    progress: Callable[[Progress], None] | None,
) -> Run:
    rows, cores = len(problem.truth), workers.cores
    # Every row is predicted once when it is held out, however few are learned from.
    budget = replace(budget, reserve=budget.reserve + 1e-5 * rows / cores)
    if budget.seconds is not None and (short := LEAST_SECONDS - budget.left()) > 0:
        budget = replace(budget, seconds=budget.seconds + short)
    work = total_work(rows, problem.plan.evaluations, budget, cores)
    members, width = settings.ensemble.members, problem.truth.width
    ceilings = {
        "auditioning": 1.5
        * MOST_PER_PLACE
        * members
        * fair_effort(min(rows, arena_rows(work)), width),
        "fitting": 2 * members * fair_effort(rows, width),
    }
    return Run(problem, settings, Schedule(work, ceilings, budget, cores, progress), workers)


def prepare_folds(run: Run, known: list[tuple[int, Subset]]) -> dict[int, Prepared]:
    """Prune and summarise each fold. Its `known` subsets keep their features under any budget."""
    folds = run.problem.folds.searched

    def one(place: int) -> Prepared:
        fold = folds[place]
        effort = run.schedule.effort("preparing", place, len(folds), abreast=True)
        used = {i for own, subset in known if own == fold for i in subset} - {run.problem.summary}
        fit = partial(prepare, run, fold, effort, sorted(used))
        return run.checkpoints.recall(f"fold-{fold}", run.schedule.work, fit)

    prepared: dict[int, Prepared] = {}
    run.schedule.report("preparing", 0)
    for found in run.workers.map(one, range(len(folds))):
        prepared[found.arena.fold] = found
        run.schedule.report("preparing", len(prepared) / len(folds))
    return prepared


def settle_folds(
    run: Run, prepared: dict[int, Prepared], choose: Callable[[Arena, float], Ranking]
) -> list[Outcome]:
    """Audition, pick and hold out, a fold at a time so that few fitted models are in memory."""
    outcomes = []
    for place, one in enumerate(prepared.values()):
        run.schedule.report("auditioning", place / len(prepared))
        effort = (1 - HOLDING_OUT) * run.schedule.effort("auditioning", place, len(prepared))
        outcomes.append(hold_out(run, one, choose(one.arena, effort)))
    return outcomes


def build_model(
    run: Run,
    prepared: dict[int, Prepared],
    whole: Whole,
    outcomes: list[Outcome],
    notices: list[Notice],
) -> Model:
    problem = run.problem
    run.schedule.report("assessing", 0)
    assessment = assess(run, prepared, outcomes)
    if np.isnan(assessment.estimate):
        notices = [*notices, UNSCORED]
    importance = np.sum([one.importance for one in outcomes], axis=0) / len(problem.folds.held_out)
    members = fit_members(run, whole, outcomes)
    summary = whole.summary if any(member.anchored for member in members) else None
    sources: Floats = np.zeros(problem.summary)
    if summary:
        rows = np.random.default_rng(run.seed("trace")).permutation(len(problem.truth))
        sources = summary.sources(problem.matrix.take(None, rows[:TRACED_ROWS]), whole.importance)
    profiles = profile(problem.bank, problem.matrix, importance[:-1] + importance[-1] * sources)
    return Model(
        run.settings,
        problem.bank,
        problem.units,
        summary,
        members,
        assessment,
        problem.names,
        importance,
        sources,
        profiles,
        [*problem.notices, *notices],
    )
