"""The stages before and after the search, which a refit runs too."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..features.arrays import Floats
from ..features.notices import Notice
from .arena import Arena, Prepared, prepare
from .auditions import Ranking
from .holdout import Outcome, hold_out
from .members import fit_members
from .model import Model
from .profiles import profile
from .run import Run
from .scoring import assess
from .units import Subset
from .whole import Whole

#: The share of a fold's auditioning effort that is kept for predicting its held-out rows.
HOLDING_OUT = 0.15
#: Rows on which features are shuffled to see how far each moves the summary.
TRACED_ROWS = 100
UNSCORED = Notice(
    "There is no estimate: the metric is undefined on the held-out rows, as when they hold one "
    "label only. Check the weights and `validation`, or choose another metric.",
    prominent=True,
)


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
