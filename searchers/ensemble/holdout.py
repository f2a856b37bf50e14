"""What a fold's picks predict for the rows that it held out. None of it steers anything."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...features._utils.arrays import Floats
from ..learners.base import Inputs
from ..model.importance import added_error
from ..model.predictor import Predictor
from ..prepare.fold_data import PreparedFold
from ..prepare.run import Run
from .candidates import Candidate
from .selection import Ranking, Validated

#: Held-out rows on which features are shuffled to measure their importance.
SHUFFLED_ROWS = 150
#: A learner is represented by the mean of its best few models.
PER_LEARNER = 3


@dataclass(frozen=True)
class Outcome:
    """A fold's ranked candidates with their losses, and its predictions on the models' scale.

    Attributes:
        members: Of shape (picks, rows, width).
        importance: For each feature and then the summary, the error that shuffling it adds.
    """

    fold: int
    ranked: list[tuple[Candidate, float]]
    picks: int
    threshold: float
    failures: int
    members: Floats
    best: Floats
    learners: dict[str, Floats]
    importance: Floats


def hold_out(run: Run, prepared: PreparedFold, ranking: Ranking, held_out: Floats) -> Outcome:
    """Predict from `held_out`, the short list's columns for the rows that the fold held out."""
    data, problem = prepared.data, run.problem
    rows = problem.folds.blocks.rows(data.fold)
    inputs = Inputs(held_out, prepared.held_summary)
    picks = ranking.validated[: ranking.picks]
    leaders: dict[str, list[Validated]] = {}
    for one in sorted(ranking.validated, key=lambda one: one.member.loss):
        if len(own := leaders.setdefault(one.member.learner, [])) < PER_LEARNER:
            own.append(one)

    def predictor(chosen: list[Validated]) -> Predictor:
        return Predictor([one.member for one in chosen], run.learners, data.target.width)

    needed = list(dict.fromkeys([*picks, ranking.best, *chain(*leaders.values())]))
    predicted = dict(zip(needed, predictor(needed).outputs(inputs, run.workers), strict=True))
    members = np.array([predicted[one] for one in picks])
    importance = np.zeros(len(problem.names))
    if (weights := problem.truth.weights[rows]).any():
        rng = np.random.default_rng(run.seed("shuffle", data.fold))
        some = rng.permutation(np.flatnonzero(weights))[:SHUFFLED_ROWS]
        target, mean = problem.target.take(rows[some]), members[:, some].mean(axis=0)
        errors = added_error(predictor(picks), inputs.take(some), target, mean, run.workers)
        importance[[*problem.bank.places(data.fold)[data.features], -1]] = errors
    return Outcome(
        data.fold,
        [(one.candidate, one.member.loss) for one in ranking.validated],
        ranking.picks,
        ranking.threshold,
        ranking.failures,
        members,
        predicted[ranking.best],
        {name: np.mean([predicted[one] for one in own], 0) for name, own in leaders.items()},
        importance,
    )
