"""Every training row as the members learn from it, and the summary that serves new rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..features.arrays import Floats
from .arena import Prepared, draw_sample
from .learners.base import Inputs, Sample
from .plan import fold_rows
from .problem import Problem
from .run import Run
from .summary import Summary, agree, fit_summary

#: The final models may learn from this many times a fold's rows.
MORE_ROWS = 3


@dataclass(frozen=True)
class Whole:
    """The whole bank, without and with a summary that has not seen each row's label."""

    plain: Sample
    anchored: Sample
    importance: Floats
    summary: Summary | None


def prepare_whole(run: Run, prepared: dict[int, Prepared]) -> Whole:
    """This needs no search, and comes before it so that the search can take what time is left."""
    problem, schedule = run.problem, run.schedule
    schedule.report("summarising", 0)
    limit, seed = MORE_ROWS * fold_rows(schedule.work), run.seed("final")
    rows, plain = draw_sample(problem, None, np.arange(len(problem.truth)), limit, seed)
    deciding = [prepared[fold] for fold in problem.folds.deciding]
    importance = np.mean([fold.importance for fold in deciding], axis=0)
    if deciding[0].recipe is None:
        return Whole(plain, plain, importance, None)
    recipe, margins = _cross_fitted_summary(problem, deciding)
    sample = replace(plain, effort=schedule.effort("summarising"))
    fit = partial(fit_summary, sample, importance, recipe, seed, run.workers)
    summary, anchored = run.checkpoints.recall("summary", schedule.work, fit), plain
    if problem.folds.blocks.forward:
        rows, anchored = draw_sample(problem, None, deciding[0].rows, limit, seed)
    anchored = replace(anchored, inputs=Inputs(anchored.inputs.matrix, margins[rows]))
    return Whole(plain, anchored, importance, summary)


def _cross_fitted_summary(problem: Problem, deciding: list[Prepared]) -> tuple[Summary, Floats]:
    """Return the summary to fit, and margins that have not seen their own rows' labels.

    Inside a fold, the parts' errors flatter those that lean most on the fold's ranking of the
    features. Their errors on held-out rows do not, so those set the weights.
    """
    blocks, target = problem.folds.blocks, problem.target
    recipe = agree([fold.recipe for fold in deciding if fold.recipe])
    margins = np.full((len(target), target.width), np.nan)
    if blocks.forward:
        margins[deciding[0].rows] = deciding[0].arena.summary
        return recipe, margins
    rows = np.concatenate([blocks.rows(fold.arena.fold) for fold in deciding])
    outputs = np.hstack([fold.held_parts for fold in deciding])
    recipe = recipe.reweighed(outputs, target.take(rows))
    margins[rows] = recipe.blend(outputs)
    return recipe, margins
