"""The whole method, stage by stage. Commands and estimators both run this."""

from dataclasses import replace
from functools import partial

from ..features._utils.threads import one_thread_each
from ..features.notices import Notice
from .ensemble.candidates import Candidate, CandidatePool
from .ensemble.rehearsal import rehearse
from .ensemble.selection import Ranking, select_members
from .ensemble.stages import Unsettled, build_model, prepare_folds, settle_folds
from .model.model import Model
from .prepare.final_data import prepare_final
from .prepare.fold_data import FoldData
from .prepare.problem import Problem
from .prepare.run import Run, start_run
from .runtime.budget import Budget
from .runtime.checkpoints import Checkpoints
from .runtime.workers import Workers
from .search.loop import run_search
from .search.space import Space
from .search.storage import SearchStorage
from .search.tasks import SearchResult
from .settings import Settings
from .subset import Subset

LATE = Notice(
    "Reading and the bank used up the time, so the search was the smallest useful one. "
    "Allow more time for a better model."
)
EARLY = Notice("The search had little left to gain, and stopped before the time was up.")


def fit_ensemble(
    problem: Problem,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    storage: SearchStorage,
    *,
    checkpoints: Checkpoints | None = None,
    search: bool = True,
) -> Model:
    """Run the tasks that the storage lacks, pick the members and fit them.

    Args:
        checkpoints: Keeps the pruning and the summaries for a resumed run.
        search: False builds the model from the stored results.
    """
    late = budget.left() < 1
    # A refit stores no search, and the models must not get less effort than it gave them.
    whole = replace(
        budget,
        evaluations=budget.evaluations and budget.evaluations + problem.inherited_evaluations,
    )
    rehearsed = rehearse(problem, settings, whole, workers)
    run = start_run(problem, settings, whole, workers, checkpoints)
    run = replace(run, budget=replace(run.budget, evaluations=budget.evaluations))
    with one_thread_each():
        stored = [
            (r.fold, one.subset) for r in storage.results(problem.width) for one in r.evaluations
        ]
        stored += [(fold, one.subset) for fold, one in _inherited(problem)]
        invented = {fold: (0.0, own) for fold, own in problem.inherited_inventions.items()}
        run, prepared = prepare_folds(run, stored, invented | storage.inventions())
        if search:
            storage.keep_inventions({fold: one.invented for fold, one in prepared.items()})
        final = prepare_final(run, prepared)
        early = search and run_search(run, {f: one.data for f, one in prepared.items()}, storage)
        results = storage.results(problem.width)
        folds = [
            Unsettled(run, one, partial(_choose, [r for r in results if r.fold == fold]))
            for fold, one in prepared.items()
        ]
        outcomes = settle_folds(run, folds)
        notices = [LATE] if late else [EARLY] if early else []
        if failures := sum(r.failures for r in results) + sum(o.failures for o in outcomes):
            notices.append(Notice(f"A learner failed on {failures:,} subsets, which were skipped."))
        return build_model(run, prepared, final, outcomes, notices, rehearsed)


def _choose(results: list[SearchResult], run: Run, data: FoldData, effort: float) -> Ranking:
    """Select among what the fold's own search found, and what it inherited."""
    space, top = Space(data, run.settings.search), run.settings.ensemble.selection == "top"
    kept = [one for fold, one in _inherited(run.problem) if fold == data.fold]
    pool = CandidatePool(results, space, run.learners, top, run.seed("pick", data.fold), kept)
    return select_members(run, data, pool, effort)


def _inherited(problem: Problem) -> list[tuple[int, Candidate]]:
    return [
        (fold, Candidate(Subset(features, summary), learner, params))
        for fold, features, summary, learner, params in problem.inherited
    ]
