"""A second, shorter run that gives the estimate where the model's own folds cannot."""

import math
from dataclasses import replace

import numpy as np

from ...features._utils.threads import one_thread_each
from ..model.assessment import Assessment
from ..prepare.fold_data import FoldData, PreparedFold
from ..prepare.preparing import prepare
from ..prepare.problem import Problem
from ..prepare.run import Run, start_run
from ..runtime.budget import Budget, default_evaluations
from ..runtime.workers import Workers
from ..search.space import Space
from ..settings import Settings
from .candidates import CandidatePool
from .scoring import assess
from .selection import Ranking, select_members
from .stages import Unsettled, prepare_folds, settle_folds

#: Its share of a time limit; and where each fold has its own columns, of the evaluations too.
SHARE, SHARE_WITH_COLUMNS = 0.15, 0.38


def rehearse(
    problem: Problem, settings: Settings, budget: Budget, workers: Workers
) -> Assessment | None:
    """Score forward folds where order matters, or folds whose labels steered a choice.

    That is a choice of columns, or of inherited subsets. Each fold picks its members among subsets
    drawn by its own importance, with no search. The result is None where the model's folds serve.
    """
    choice = problem.column_choice
    if problem.forward is None and problem.blind and choice is None:
        return None
    share = SHARE if choice is None else SHARE_WITH_COLUMNS
    seconds = budget.seconds and budget.spent() + share * budget.left()
    budget = replace(budget, seconds=seconds, reserve=0.0, progress=None)
    if choice is not None:
        evaluations = budget.evaluations or default_evaluations(len(problem.truth))
        budget = replace(budget, evaluations=math.ceil(share * evaluations))
    run = start_run(problem.wide or problem.forward or problem, settings, budget, workers)
    with one_thread_each():
        if choice is not None:
            return _on_own_columns(run, choice["folds"])
        run, prepared = prepare_folds(run, [], {}, run.problem.folds.held_out)
        folds = [Unsettled(run, one, _draw_members) for one in prepared.values()]
        found = assess(run, prepared, settle_folds(run, folds))
    return None if problem.blind and np.isnan(found.estimate) else found


def _draw_members(run: Run, data: FoldData, effort: float) -> Ranking:
    space, seed = Space(data, run.settings.search), run.seed("rehearse", data.fold)
    return select_members(run, data, CandidatePool([], space, run.learners, False, seed), effort)


def _on_own_columns(run: Run, columns: list[list[str]]) -> Assessment:
    """Each fold has a bank of its own, cut down to the columns that it chose."""
    folds = run.problem.folds.held_out

    def one(place: int) -> PreparedFold:
        own = replace(run, problem=run.problem.narrowed(columns[place]))
        effort = run.budget.effort("preparing", place, len(folds), abreast=True)
        return prepare(own, folds[place], effort, [], (0.0, []))

    prepared = dict(zip(folds, run.workers.gather(one, range(len(folds))), strict=True))
    unsettled = []
    for (fold, found), chosen in zip(prepared.items(), columns, strict=True):
        problem = run.problem.narrowed(chosen).inventing({fold: found.invented[1]})
        unsettled.append(Unsettled(replace(run, problem=problem), found, _draw_members))
    # The subsets number the features of banks that go no further.
    return assess(run, prepared, [replace(o, ranked=[]) for o in settle_folds(run, unsettled)])
