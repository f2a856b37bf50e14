"""Every training row as the members learn from it, and the summary that serves new rows."""

import zlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...features._utils.arrays import Floats
from ..learners.base import Inputs, Sample
from ..learners.stack.fitting import agree, fit_stack
from ..learners.stack.model import Stack
from ..runtime.budget import fold_rows
from .fold_data import PreparedFold
from .problem import Problem
from .run import Run

#: The final models may learn from this many times a fold's rows.
MORE_ROWS = 3
#: A compact model's boosters take steps as if averaged with so many, and so keep fewer trees.
COMPACT_COMPANY = 16
#: In a compact model, a base model of less weight is not worth its time.
COMPACT_WEIGHT = 0.1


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
    limit, seed = MORE_ROWS * fold_rows(budget.work, problem.target.width), run.seed("final")
    rows, plain = problem.draw(None, np.arange(len(problem.truth)), limit, seed)
    deciding = [prepared[fold] for fold in problem.folds.deciding]
    importance = np.zeros(len(problem.bank.features))
    for fold in deciding:
        importance[problem.bank.places(fold.data.fold)] += fold.importance / len(deciding)
    if deciding[0].recipe is None:
        return FinalData(plain, plain, importance, None)
    recipe, margins = _cross_fitted_summary(problem, deciding)
    sample = replace(plain, effort=budget.effort("summarising"))
    if run.settings.select is not None:
        sample, recipe = replace(sample, company=COMPACT_COMPANY), _heaviest(recipe)
    # A base model has one core, however many share the stage's time.
    longest = sample.effort / budget.cores if budget.timed else sample.effort
    given = sample, run.learners, importance, problem.derived
    fit = partial(fit_stack, *given, recipe, seed, run.workers, longest)
    # A stored stack reads features by position, and so serves only beside the same inventions.
    invented = "".join(problem.bank.names[problem.width :])
    name = f"summary-{zlib.crc32(invented.encode()):08x}" if invented else "summary"
    stack, with_summary = run.checkpoints.recall(name, budget.work, fit), plain
    if problem.folds.blocks.forward:
        rows, with_summary = problem.draw(None, deciding[0].rows, limit, seed)
    with_summary = replace(with_summary, inputs=Inputs(with_summary.inputs.matrix, margins[rows]))
    return FinalData(plain, with_summary, importance, stack)


def _heaviest(recipe: Stack) -> Stack:
    """Share the weight of the lightest base models among the others."""
    weights = [model.weight for model in recipe.models]
    kept = [model for model in recipe.models if model.weight >= min(COMPACT_WEIGHT, max(weights))]
    factor = sum(weights) / sum(model.weight for model in kept)
    return replace(recipe, models=[replace(model, weight=factor * model.weight) for model in kept])


def _cross_fitted_summary(problem: Problem, deciding: list[PreparedFold]) -> tuple[Stack, Floats]:
    """Return the summary to fit, and margins that have not seen their own rows' labels.

    Inside a fold, the base models' errors flatter those that lean most on the fold's ranking of the
    features. Their errors on held-out rows do not, so those set the weights. A row that has copies
    counts as another fold's inner splits predicted it, since new rows may have copies too.
    """
    folds, target = problem.folds, problem.target
    recipes = {fold.data.fold: fold.recipe for fold in deciding if fold.recipe}
    margins, last = np.full((len(target), target.width), np.nan), recipes[deciding[-1].data.fold]
    if folds.blocks.forward:
        margins[deciding[0].rows] = deciding[0].data.summary
        return agree([last], [model.weight for model in last.models]), margins
    # Folds that were stored by runs of other lengths may have tried other base models.
    alike = [f for f in deciding if _shares(recipes[f.data.fold]) == _shares(last)]
    outputs = np.full((len(last.models), *margins.shape), np.nan)
    for fold in deciding:
        margins[folds.blocks.rows(fold.data.fold)] = fold.held_summary
    for fold in alike:
        outputs[:, folds.blocks.rows(fold.data.fold)] = fold.held_outputs
    for fold in alike:
        if fold.inner_outputs is not None and folds.copies is not None:
            copied = np.bincount(folds.copies)[folds.copies[fold.rows]] > 1
            outputs[:, fold.rows[copied]] = fold.inner_outputs[:, copied]
    known = ~np.isnan(outputs[0, :, 0])
    last = last.reweighed(outputs[:, known], target.take(known))
    margins[known] = last.blend(outputs[:, known])
    weights = [model.weight for model in last.models]
    return agree([recipes[fold.data.fold] for fold in alike], weights), margins


def _shares(recipe: Stack) -> list[float]:
    """Tells which base models a stack tried. The last may be the fold's own choice."""
    return [model.share for model in recipe.models[:-1]]
