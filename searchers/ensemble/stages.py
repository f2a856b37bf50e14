"""The stages before and after the search, which a refit runs too."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ...features._utils.arrays import Floats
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
    folds = only or run.problem.folds.searched

    def one(place: int) -> PreparedFold:
        fold = folds[place]
        effort = run.budget.effort("preparing", place, len(folds), abreast=True)
        used = {i for own, subset in known if own == fold for i in subset.features}
        fit = partial(prepare, run, fold, effort, sorted(used), invented.get(fold, (0.0, [])))
        return run.checkpoints.recall(f"fold-{fold}", run.budget.work, fit)

    prepared: dict[int, PreparedFold] = {}
    run.budget.report("preparing", 0)
    for found in run.workers.map(one, range(len(folds))):
        prepared[found.data.fold] = found
        run.budget.report("preparing", len(prepared) / len(folds))
    bank = run.problem.inventing({fold: one.invented[1] for fold, one in prepared.items()}).bank
    return replace(run, problem=run.problem.fitted(bank)), prepared


def settle_folds(
    run: Run, prepared: dict[int, PreparedFold], choose: Callable[[FoldData, float], Ranking]
) -> list[Outcome]:
    """Select members and hold out, a fold at a time so that few fitted models are in memory."""
    return [
        settle_fold(run, one, choose, place, len(prepared))
        for place, one in enumerate(prepared.values())
    ]


def settle_fold(
    run: Run, fold: PreparedFold, choose: Callable[[FoldData, float], Ranking], place: int, of: int
) -> Outcome:
    """Select and hold out for the fold at a `place` in line, `of` so many."""
    run.budget.report("selecting", place / of)
    effort = (1 - HOLDING_OUT) * run.budget.effort("selecting", place, of)
    return hold_out(run, fold, choose(fold.data, effort))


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
    drift = drift_reference(problem.bank, problem.matrix, traced, clock)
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
