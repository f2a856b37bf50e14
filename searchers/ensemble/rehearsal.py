"""A second, shorter run that gives the estimate where the model's own folds cannot."""

from dataclasses import replace

import numpy as np

from ...features._utils.threads import one_thread_each
from ..model.assessment import Assessment
from ..prepare.fold_data import FoldData
from ..prepare.problem import Problem
from ..prepare.run import start_run
from ..runtime.budget import Budget
from ..runtime.workers import Workers
from ..search.space import Space
from ..settings import Settings
from .candidates import CandidatePool
from .scoring import assess
from .selection import Ranking, select_members
from .stages import prepare_folds, settle_folds

#: Its share of a time limit.
SHARE = 0.15


def rehearse(
    problem: Problem, settings: Settings, budget: Budget, workers: Workers
) -> Assessment | None:
    """Score forward folds where order matters, or the same folds where inherited subsets saw them.

    Each fold picks its members among subsets drawn by its own importance, with no search. The
    result is None where the model's own folds serve.
    """
    if problem.forward is None and problem.blind:
        return None
    seconds = budget.seconds and budget.spent() + SHARE * budget.left()
    budget = replace(budget, seconds=seconds, reserve=0.0, progress=None)
    run = start_run(problem.forward or problem, settings, budget, workers)

    def choose(data: FoldData, effort: float) -> Ranking:
        space, seed = Space(data, settings.search), run.seed("rehearse", data.fold)
        return select_members(
            run, data, CandidatePool([], space, run.learners, False, seed), effort
        )

    with one_thread_each():
        run, prepared = prepare_folds(run, [], {}, run.problem.folds.held_out)
        found = assess(run, prepared, settle_folds(run, prepared, choose))
    return None if problem.blind and np.isnan(found.estimate) else found
