"""Fits the chosen subsets, and the summary that some of them hold, to every training row."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest

import numpy as np

from ..features.arrays import Floats
from ..features.errors import InputError
from .arena import Prepared, draw_sample
from .candidates import Candidate
from .holdout import Outcome
from .judges import select
from .learners.base import Inputs, afford
from .model import Member
from .plan import fold_rows
from .problem import Problem
from .run import Run
from .summary import Summary, agree, fit_summary
from .units import Subset

#: The summary's share of the final effort. Every member that holds it gains from it.
SUMMARY_SHARE = 0.5
#: The final models may learn from this many times a fold's rows.
MORE_ROWS = 3
#: The nominal seconds that a row costs a member at the least.
ROW_COST = 3e-6


def fit_members(
    run: Run, prepared: dict[int, Prepared], outcomes: list[Outcome]
) -> tuple[list[Member], Summary | None]:
    problem, schedule, wanted = run.problem, run.schedule, run.settings.ensemble.members
    effort, everything = schedule.effort("fitting"), np.arange(len(problem.truth))
    limit, seed = MORE_ROWS * fold_rows(schedule.work), run.seed("final")
    rows, plain = draw_sample(problem, None, everything, limit, seed)
    summary, anchored = None, plain
    deciding = [prepared[fold] for fold in problem.folds.deciding]
    if deciding[0].recipe:
        recipe, margins = _cross_fitted_summary(problem, deciding)
        importance = np.mean([fold.importance for fold in deciding], axis=0)
        sample = replace(plain, effort=SUMMARY_SHARE * effort)
        fit_parts = partial(fit_summary, sample, importance, recipe, seed, run.workers)
        summary = run.checkpoints.recall("summary", schedule.work, fit_parts)
        effort *= 1 - SUMMARY_SHARE
        if problem.folds.blocks.forward:
            rows, anchored = draw_sample(problem, None, deciding[0].rows, limit, seed)
        anchored = replace(anchored, inputs=Inputs(anchored.inputs.matrix, margins[rows]))
    names, queue = problem.names, enumerate(_in_turns(run, outcomes))

    def fit(entry: tuple[int, tuple[int, Candidate, float]]) -> Member | None:
        number, (fold, (subset, learner, params), loss) = entry
        holds, seed = subset[-1] == problem.summary, run.seed("member", number)
        columns = np.array(subset[: len(subset) - holds], np.int64)
        left = schedule.left("fitting") * run.workers.cores / max(1, wanted - number)
        own = min(1.5 * effort / wanted, left)
        sample = replace(select(anchored if holds else plain, columns), effort=own)
        # Members that cannot afford every row draw their own, and so cover them between them.
        sample = sample.bounded(afford(own, ROW_COST, 2000, len(sample)), seed)
        try:
            state = run.learners[learner].fit(sample, params, seed)
            checked = run.learners[learner].predict(state, sample.inputs.take(slice(8)))
        except Exception:
            return None
        member = Member(learner, [names[i] for i in subset], params, fold, loss, columns, state)
        return member if np.isfinite(checked).all() else None

    members: list[Member] = []
    # A member that fails here gives its place to the next in line.
    while batch := list(islice(queue, wanted - len(members))):
        for member in filter(None, run.workers.map(fit, batch)):
            members.append(member)
            schedule.report("fitting", len(members) / wanted)
    if not members:
        raise InputError("Every learner failed on the whole training table. Check `learners`.")
    return members, summary if any(member.anchored for member in members) else None


def _in_turns(run: Run, outcomes: list[Outcome]) -> Iterator[tuple[int, Candidate, float]]:
    """The folds take turns to name their next candidate. No subset is named twice."""
    rankings = [
        [(outcome.fold, *entry) for entry in outcome.ranked]
        for outcome in outcomes
        if outcome.fold in run.problem.folds.deciding
    ]
    seen: set[Subset] = set()
    for turn in zip_longest(*rankings):
        for entry in filter(None, turn):
            if entry[1].subset not in seen:
                seen.add(entry[1].subset)
                yield entry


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
