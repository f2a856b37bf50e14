"""Prepares one fold: ranks the bank, fits a stack, invents features, and prunes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...features._utils.arrays import Floats
from ...features.invented.expressions import Expression
from ..invention.inventor import Inventor
from ..learners.base import Inputs, Sample
from ..learners.forest.learner import Forest, ForestState
from ..learners.stack.model import Stack
from ..learners.stack.tuning import tune
from ..learners.stack.validating import StackBuilder
from ..runtime.budget import fold_rows, search_rows
from ..runtime.checkpoints import WORTH_REDOING
from ..subset import slot_names
from .fold_data import FoldData, PreparedFold
from .problem import CELLS, Problem
from .pruning import rank_features
from .run import Run

#: The features that pruning keeps.
SHORT_LIST = 80
#: Shares of a fold's effort. What is left goes to the base models that earn it, and to tuning.
RANKING, PROBING, INVENTING = 0.04, 0.42, 0.24


def prepare(
    run: Run,
    fold: int,
    effort: float,
    needed: Sequence[int],
    invented: tuple[float, list[Expression]],
) -> PreparedFold:
    """Prepare a fold whose short list holds the `needed` features.

    Args:
        invented: The work of an earlier run, and its features. Only a much longer run adds to them.
    """
    problem, settings, work = run.problem, run.settings.search, run.budget.work
    seed, rows = run.seed("prepare", fold), problem.folds.training_rows(fold)
    rows, sample = problem.draw(fold, rows, fold_rows(work, problem.target.width), seed)
    forest, importance = _rank(sample, RANKING * effort, seed)
    baseline = _on_held_out(problem, fold, lambda matrix: Forest().predict(forest, Inputs(matrix)))
    # On many rows the stack predicts a few blocks alone, and the search uses those blocks.
    scored = sample.scored[-math.ceil(search_rows(work) * sample.blocks.count / len(rows)) :]
    builder = unsearched = None
    outputs: Floats = np.empty((0, len(baseline)))
    if settings.stacks(problem.width):
        builder = StackBuilder(replace(sample, scored=scored), importance, seed, problem.derived)
        builder.probe(run.learners, PROBING * effort)
        stack = builder.stack()
        probed, outputs = list(builder.trials), _held_outputs(run, problem, fold, stack)
        unsearched = stack.blend(outputs)

    if settings.invent and work >= WORTH_REDOING * invented[0]:
        inventor = Inventor(
            sample, problem.bank.names, importance, problem.matrix.sources, rows, seed
        )
        invented = work, inventor.invent(INVENTING * effort, invented[1])
    if invented[1]:
        problem = problem.inventing({fold: invented[1]})
        sample = replace(sample, inputs=Inputs(problem.view(fold)(rows)))
        importance = _rank(sample, RANKING * effort, seed)[1]

    recipe = margins = inner = None
    if builder:
        builder.widen(replace(sample, scored=scored), importance)
        allowed = (1 - 2 * RANKING - INVENTING * settings.invent) * effort
        builder.deepen(allowed - builder.spent, bool(invented[1]))
        if "optuna" in settings.searchers:
            tune(builder, allowed - builder.spent)
        stack = builder.stack()
        recipe, inner = stack.recipe(), builder.outputs()
        margins = recipe.blend(inner)
        # If no base model was fitted again, the first predictions stand.
        places = {id(trial): place for place, trial in enumerate(probed)}
        if all(id(trial) in places for trial in builder.trials):
            outputs = outputs[[places[id(trial)] for trial in builder.trials]]
        else:
            outputs = _held_outputs(run, problem, fold, stack)
        rows, sample = rows[builder.scored], sample.take(builder.scored)

    kept = max(SHORT_LIST, 2 * max(settings.sizes)) if settings.prune else len(importance)
    features = np.union1d(np.argsort(-importance, kind="stable")[:kept], needed).astype(np.int64)
    blocks, names = (
        problem.folds.inner(fold, rows, sample.target, seed),
        slot_names(problem.bank, fold),
    )
    data = FoldData(
        fold,
        features,
        [names[feature] for feature in features],
        importance[features],
        np.asfortranarray(sample.inputs.matrix[:, features]),
        margins,
        sample.target,
        blocks,
        problem.folds.tied(rows, blocks.forward),
    )
    inner = inner if problem.folds.copy_share else None
    return PreparedFold(
        data, rows, importance, recipe, outputs, baseline, unsearched, invented, inner
    )


def _rank(sample: Sample, effort: float, seed: int) -> tuple[ForestState, Floats]:
    quick = replace(sample, effort=effort)
    forest, grown = Forest().grow(quick, {"leaf": 3}, seed)
    return forest, rank_features(quick, grown.gains, seed)


def _held_outputs(run: Run, problem: Problem, fold: int, stack: Stack) -> Floats:
    return _on_held_out(problem, fold, lambda matrix: stack.outputs(matrix, run.learners))


def _on_held_out(problem: Problem, fold: int, predict: Callable[[Floats], Floats]) -> Floats:
    """Predict a fold's held-out rows, some at a time. The result's last axes are (rows, width)."""
    rows, view = problem.folds.blocks.rows(fold), problem.view(fold)
    chunks = np.array_split(rows, 1 + len(rows) * problem.width // CELLS)
    return np.concatenate([predict(view(chunk)) for chunk in chunks], axis=-2)
