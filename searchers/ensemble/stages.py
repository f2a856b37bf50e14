"""The stages before and after the search, which a refit runs too."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...features._utils.arrays import Floats
from ...features.bank import TrainingMatrix
from ...features.invented.expressions import Expression
from ...features.notices import Notice
from ..model.assessment import Assessment
from ..model.drift import drift_reference
from ..model.importance import summary_sources
from ..model.model import Model
from ..prepare.final_data import FinalData
from ..prepare.fold_data import FoldData, PreparedFold
from ..prepare.preparing import prepare
from ..prepare.run import Run
from ..runtime.budget import fold_rows
from ..subset import Subset
from .holdout import Outcome, hold_out
from .members import fit_members
from .scoring import assess
from .selection import Ranking

#: The share of a fold's selecting effort that is kept for predicting its held-out rows.
HOLDING_OUT = 0.15
#: Rows on which features are shuffled to see how far each moves the summary.
TRACED_ROWS = 100
UNSCORED = Notice(
    "There is no estimate: the metric is undefined on the held-out rows, as when they hold one "
    "label only. Check the weights and `validation`, or choose another metric.",
    prominent=True,
)


class Unsettled(NamedTuple):
    """A prepared fold, the run whose bank it reads, and what ranks its candidates in an effort."""

    run: Run
    prepared: PreparedFold
    choose: Callable[[Run, FoldData, float], Ranking]


def prepare_folds(
    run: Run,
    known: list[tuple[int, Subset]],
    invented: dict[int, tuple[float, list[Expression]]],
    only: list[int] | None = None,
) -> tuple[Run, dict[int, PreparedFold]]:
    """Prepare each fold, and return a run whose bank holds what the folds invented.

    Args:
        known: Subsets that keep their features under any budget.
        invented: What earlier runs invented, as `prepare` takes it.
    """
    folds, work = only or run.problem.folds.searched, run.budget.work
    run.budget.report("preparing", 0)
    stored = {fold: run.checkpoints.find(f"fold-{fold}", work) for fold in folds}
    prepared: dict[int, PreparedFold] = {fold: one for fold, one in stored.items() if one}
    needed = {f: {i for own, subset in known if own == f for i in subset.features} for f in folds}

    def one(task: tuple[int, int]) -> PreparedFold:
        place, fold = task
        effort = run.budget.effort("preparing", place, len(folds), abreast=True)
        return prepare(run, fold, effort, sorted(needed[fold]), invented.get(fold, (0.0, [])))

    missing = [fold for fold in folds if fold not in prepared]
    for found in run.workers.spread(one, enumerate(missing, len(prepared))):
        run.checkpoints.keep(f"fold-{found.data.fold}", work, found)
        prepared[found.data.fold] = found
        run.budget.report("preparing", len(prepared) / len(folds))
    prepared = {fold: prepared[fold] for fold in folds}
    bank = run.problem.inventing({fold: one.invented[1] for fold, one in prepared.items()}).bank
    return replace(run, problem=run.problem.fitted(bank)), prepared


def settle_folds(run: Run, folds: list[Unsettled]) -> list[Outcome]:
    """Select each fold's members, and predict the rows that it held out.

    Local folds use every core in turn, so that few fitted models are in memory.
    """
    abreast, count = run.workers.cluster is not None, len(folds)

    def settle(task: tuple[int, Unsettled, Floats]) -> Outcome:
        place, (own, fold, choose), held_out = task
        effort = (1 - HOLDING_OUT) * own.budget.effort("selecting", place, count, abreast)
        return hold_out(own, fold, choose(own, fold.data, effort), held_out)

    tasks = ((place, *_cut_down(fold)) for place, fold in enumerate(folds))
    outcomes: dict[int, Outcome] = {}
    run.budget.report("selecting", 0)
    for outcome in run.workers.spread(settle, tasks) if abreast else map(settle, tasks):
        outcomes[outcome.fold] = outcome
        run.budget.report("selecting", len(outcomes) / count)
    return [outcomes[fold.prepared.data.fold] for fold in folds]


def _cut_down(fold: Unsettled) -> tuple[Unsettled, Floats]:
    """Take the held-out rows' short list from the training matrix, which then need not be sent."""
    problem, data = fold.run.problem, fold.prepared.data
    held_out = problem.view(data.fold)(problem.folds.blocks.rows(data.fold), data.features)
    problem = replace(problem, matrix=TrainingMatrix(np.empty((0, 0)), np.empty((1, 0, 0))))
    return fold._replace(run=replace(fold.run, problem=problem)), held_out


def build_model(
    run: Run,
    prepared: dict[int, PreparedFold],
    final: FinalData,
    outcomes: list[Outcome],
    notices: list[Notice],
    rehearsed: Assessment | None = None,
) -> Model:
    """Fit the members. A `rehearsed` assessment takes the place of the folds' own."""
    problem = run.problem
    run.budget.report("assessing", 0)
    assessment = assess(run, prepared, outcomes)
    notices = [*notices, *_sampling_notices(run, final)]
    if rehearsed:
        notices += _rehearsal_notices(run, assessment)
        own = assessment
        assessment = replace(
            rehearsed, threshold=own.threshold, picks=own.picks, search_folds=own.folds
        )
    if np.isnan(assessment.estimate):
        notices = [*notices, UNSCORED]
    importance = np.sum([one.importance for one in outcomes], axis=0) / len(problem.folds.held_out)
    members = fit_members(run, final, _most_agreed_first(run, final, outcomes))
    stack = final.stack if any(member.with_summary for member in members) else None
    sources: Floats = np.zeros(len(problem.bank.features))
    if stack:
        rows = np.random.default_rng(run.seed("trace")).permutation(len(problem.truth))
        matrix = problem.matrix.take(None, rows[:TRACED_ROWS])
        sources = summary_sources(stack, run.learners, matrix, final.importance)
    traced, clock = importance[:-1] + importance[-1] * sources, run.settings.validation.time
    drift = drift_reference(problem.bank, problem.matrix, traced, clock, problem.folds.times)
    return Model(
        run.settings,
        problem.bank,
        problem.scale,
        stack,
        members,
        assessment,
        problem.names,
        importance,
        sources,
        drift,
        [*problem.notices, *notices],
        column_choice=problem.column_choice,
    )


def _most_agreed_first(run: Run, final: FinalData, outcomes: list[Outcome]) -> list[Outcome]:
    """Where not every fold can name a member, those go first whose pick all the folds bear out.

    That is a pick with the summary, and then with the most of the folds' joint importance.
    """
    if run.settings.ensemble.members >= len(run.problem.folds.deciding):
        return outcomes

    def support(outcome: Outcome) -> tuple[bool, float]:
        subset = outcome.ranked[0][0].subset
        places = run.problem.bank.places(outcome.fold)[np.unique(subset.features)]
        return subset.summary, float(final.importance[places].sum())

    return sorted(outcomes, key=support, reverse=True)


def _sampling_notices(run: Run, final: FinalData) -> list[Notice]:
    problem, folds = run.problem, run.problem.folds
    most = fold_rows(run.budget.work, problem.target.width)
    rows = len(problem.learned_from(np.arange(len(problem.truth))))
    if len(final.plain) < rows:
        text = f"The model learned from a sample of {len(final.plain):,} of the {rows:,} rows"
    elif any(len(problem.learned_from(folds.training_rows(f))) > most for f in folds.searched):
        text = f"The members were chosen and scored after learning from samples of {most:,} rows"
    else:
        return []
    return [Notice(f"{text}. A larger budget uses more.")]


def _rehearsal_notices(run: Run, own: Assessment) -> list[Notice]:
    if run.problem.column_choice is not None:
        return []
    forward = run.problem.forward
    notices = list(forward.notices) if forward else []
    if own.blind:
        text = f"On rows of the same period as the training rows, {own.metric} is"
        return [*notices, Notice(f"{text} {own.estimate:.4g}.")]
    text = "The subsets may have been chosen with labels that the new folds hold out"
    return [*notices, Notice(f"{text}, so the estimate is that of subsets picked afresh.")]
