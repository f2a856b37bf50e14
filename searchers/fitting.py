"""The whole method, stage by stage. Commands and estimators both run this."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..features.notices import Notice
from ..features.threads import one_thread_each
from .arena import Arena
from .auditions import Ranking, hold_auditions
from .budget import Budget
from .candidates import Entrants
from .checkpoints import Checkpoints
from .ledger import Ledger
from .model import Model
from .plan import Progress
from .problem import Problem
from .run import start_run
from .search import Shared, run_search
from .settings import Settings
from .space import Space
from .stages import build_model, prepare_folds, settle_folds
from .whole import prepare_whole
from .work import Workers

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
        notices = [LATE] if late else []
        if failures := sum(u.failures for u in units) + sum(o.failures for o in outcomes):
            notices.append(Notice(f"A learner failed on {failures:,} subsets, which were skipped."))
        return build_model(run, prepared, whole, outcomes, notices)
