"""Every training row as the members learn from it, and the summary that serves new rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...features._utils.arrays import Floats
from ..learners.base import Inputs, Sample
from ..learners.stack import Stack, agree, fit_stack
from ..runtime.budget import fold_rows
from .fold_data import PreparedFold, draw_sample
from .problem import Problem
from .run import Run

#: The final models may learn from this many times a fold's rows.
MORE_ROWS = 3


@dataclass(frozen=True)
class FinalData:
    """The whole bank, without and with a summary that has not seen each row's label."""

    plain: Sample
    with_summary: Sample
    importance: Floats
    stack: Stack | None


def prepare_final(run: Run, prepared: dict[int, PreparedFold]) -> FinalData:
    """This needs no search, and comes before it so that the search can take what time is left."""
    problem, budget = run.problem, run.budget
    budget.report("summarising", 0)
    limit, seed = MORE_ROWS * fold_rows(budget.work), run.seed("final")
    rows, plain = draw_sample(problem, None, np.arange(len(problem.truth)), limit, seed)
    deciding = [prepared[fold] for fold in problem.folds.deciding]
    importance = np.mean([fold.importance for fold in deciding], axis=0)
    if deciding[0].recipe is None:
        return FinalData(plain, plain, importance, None)
    recipe, margins = _cross_fitted_summary(problem, deciding)
    sample = replace(plain, effort=budget.effort("summarising"))
    fit = partial(fit_stack, sample, run.learners, importance, recipe, seed, run.workers)
    stack, with_summary = run.checkpoints.recall("summary", budget.work, fit), plain
    if problem.folds.blocks.forward:
        rows, with_summary = draw_sample(problem, None, deciding[0].rows, limit, seed)
    with_summary = replace(with_summary, inputs=Inputs(with_summary.inputs.matrix, margins[rows]))
    return FinalData(plain, with_summary, importance, stack)


def _cross_fitted_summary(problem: Problem, deciding: list[PreparedFold]) -> tuple[Stack, Floats]:
    """Return the summary to fit, and margins that have not seen their own rows' labels.

    Inside a fold, the base models' errors flatter those that lean most on the fold's ranking of the
    features. Their errors on held-out rows do not, so those set the weights.
    """
    blocks, target = problem.folds.blocks, problem.target
    recipe = agree([fold.recipe for fold in deciding if fold.recipe])
    margins = np.full((len(target), target.width), np.nan)
    if blocks.forward:
        margins[deciding[0].rows] = deciding[0].data.summary
        return recipe, margins
    rows = np.concatenate([blocks.rows(fold.data.fold) for fold in deciding])
    outputs = np.hstack([fold.held_outputs for fold in deciding])
    recipe = recipe.reweighed(outputs, target.take(rows))
    margins[rows] = recipe.blend(outputs)
    return recipe, margins
