"""Fits the chosen subsets, and the summary that some of them hold, to every training row."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np

from ..features.arrays import Floats
from ..features.errors import InputError
from .arena import Prepared, draw_sample
from .candidates import Candidate
from .holdout import Outcome
from .judges import select
from .learners.base import Inputs, Sample
from .model import Member
from .run import Run
from .summary import Summary, fit_summary
from .units import Subset

#: The summary's share of the final effort. Every member that holds it gains from it.
SUMMARY_SHARE = 0.35
#: The final models may learn from this many times a fold's rows.
MORE_ROWS = 3


def fit_members(
    run: Run, prepared: dict[int, Prepared], outcomes: list[Outcome]
) -> tuple[list[Member], Summary | None]:
    problem, schedule, wanted = run.problem, run.schedule, run.settings.ensemble.members
    deciding = [prepared[fold] for fold in problem.folds.deciding]
    plain, anchored = _samples(run, deciding)
    names, queue = problem.names, enumerate(_in_turns(run, outcomes))
    effort = schedule.effort("fitting")

    def fit(entry: tuple[int, tuple[int, Candidate, float]]) -> Member | None:
        number, (fold, (subset, learner, params), loss) = entry
        holds = subset[-1] == problem.summary
        columns = np.array(subset[: len(subset) - holds], np.int64)
        sample = select(anchored if holds else plain, columns)
        left = schedule.left("fitting") * run.workers.cores / max(1, wanted - number)
        sample = replace(sample, effort=min(1.5 * effort * (1 - SUMMARY_SHARE) / wanted, left))
        try:
            state = run.learners[learner].fit(sample, params, run.seed("member", number))
            checked = run.learners[learner].predict(state, sample.inputs.take(slice(8)))
        except Exception:
            return None
        member = Member(learner, [names[i] for i in subset], params, fold, loss, columns, state)
        return member if np.isfinite(checked).all() else None

    summary = None
    if recipes := [fold.recipe for fold in deciding if fold.recipe]:
        importance = np.mean([fold.importance for fold in deciding], axis=0)
        sample = replace(plain, effort=SUMMARY_SHARE * effort)
        summary = fit_summary(sample, importance, recipes, run.seed("summary"), run.workers)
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


def _samples(run: Run, deciding: list[Prepared]) -> tuple[Sample, Sample]:
    """The whole bank, without and with a summary that has not seen each row's label."""
    problem, blocks = run.problem, run.problem.folds.blocks
    seed = run.seed("prepare", blocks.count)
    limit = problem.plan.rows * (1 if blocks.forward else MORE_ROWS)
    rows, plain = draw_sample(problem, blocks.count, limit, seed)
    if deciding[0].recipe is None:
        return plain, plain
    margins: Floats = np.full((len(problem.truth), problem.truth.width), np.nan)
    for fold in deciding:
        if blocks.forward:
            margins[fold.rows] = fold.arena.summary
        else:
            margins[blocks.rows(fold.arena.fold)] = fold.held_summary
    anchored = replace(plain, inputs=Inputs(plain.inputs.matrix, margins[rows]))
    return plain, anchored.summarised()
