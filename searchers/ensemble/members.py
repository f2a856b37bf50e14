"""Fits the chosen subsets to every training row."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np

from ...features.errors import InputError
from ..learners.base import afford, fit
from ..model.predictor import Member
from ..prepare.final_data import FinalData
from ..prepare.run import Run
from ..subset import Subset
from .candidates import Candidate
from .holdout import Outcome

#: The nominal seconds that a row costs a member at the least.
ROW_COST = 3e-6


def fit_members(run: Run, final: FinalData, outcomes: list[Outcome]) -> list[Member]:
    problem, budget, wanted = run.problem, run.budget, run.settings.ensemble.members
    effort = budget.effort("fitting")
    names, queue = problem.names, enumerate(_in_turns(run, outcomes))

    def fit_one(entry: tuple[int, tuple[int, Candidate, float]]) -> Member | None:
        number, (fold, (subset, learner, params), loss) = entry
        columns, seed = np.array(subset.features, np.int64), run.seed("member", number)
        left = budget.left("fitting") * run.workers.cores / max(1, wanted - number)
        own = min(1.5 * effort / wanted, left)
        sample = replace(
            (final.with_summary if subset.summary else final.plain).select(columns),
            effort=own,
            company=run.company,
        )
        # Members that cannot afford every row draw their own, and so cover them between them.
        sample = sample.bounded(afford(own, ROW_COST, 2000, len(sample)), seed)
        try:
            state = fit(run.learners[learner], sample, params, seed)
            checked = run.learners[learner].predict(state, sample.inputs.take(slice(8)))
        except Exception:
            return None
        member = Member(learner, subset.named(names), params, fold, loss, columns, [state])
        return member if np.isfinite(checked).all() else None

    members: list[Member] = []
    # A member that fails here gives its place to the next in line.
    while batch := list(islice(queue, wanted - len(members))):
        for member in filter(None, run.workers.map(fit_one, batch)):
            members.append(member)
            budget.report("fitting", len(members) / wanted)
    if not members:
        raise InputError("Every learner failed on the whole training table. Check `learners`.")
    return members


def _in_turns(run: Run, outcomes: list[Outcome]) -> Iterator[tuple[int, Candidate, float]]:
    """The folds take turns to name their next candidate. No subset is named twice.

    The subsets' numbers become positions in the whole bank.
    """

    def in_bank(fold: int, candidate: Candidate) -> Candidate:
        places = np.sort(run.problem.bank.places(fold)[list(candidate.subset.features)])
        return candidate._replace(subset=Subset(tuple(places.tolist()), candidate.subset.summary))

    rankings = [
        [(o.fold, in_bank(o.fold, candidate), loss) for candidate, loss in o.ranked]
        for o in outcomes
        if o.fold in run.problem.folds.deciding
    ]
    seen: set[Subset] = set()
    for turn in zip_longest(*rankings):
        for entry in filter(None, turn):
            if entry[1].subset not in seen:
                seen.add(entry[1].subset)
                yield entry
