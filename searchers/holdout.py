"""What a fold's picks predict for the rows that it held out. None of it steers anything."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..features.arrays import Floats, Ints
from .arena import Prepared
from .auditions import Audition, Ranking
from .candidates import Candidate
from .learners.base import Inputs
from .metrics import spread, squared_error
from .run import Run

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


def hold_out(run: Run, prepared: Prepared, ranking: Ranking) -> Outcome:
    arena, problem = prepared.arena, run.problem
    rows = problem.folds.blocks.rows(arena.fold)
    everything = Inputs(
        problem.matrix.take(arena.fold, rows, arena.features), prepared.held_summary
    )
    picks = ranking.auditions[: ranking.picks]
    by_learner: dict[str, list[Audition]] = {}
    for one in sorted(ranking.auditions, key=lambda one: one.loss):
        by_learner.setdefault(one.candidate.learner, []).append(one)
    leaders = {name: found[:PER_LEARNER] for name, found in by_learner.items()}

    def inputs_of(one: Audition) -> Inputs:
        columns, anchored = arena.split(one.candidate.subset)
        return Inputs(everything.matrix[:, columns], everything.summary if anchored else None)

    def predict(one: Audition) -> Floats:
        if not len(rows):
            return np.empty((0, arena.target.width))
        return run.learners[one.candidate.learner].predict_mean(one.states, inputs_of(one))

    needed = {id(one): one for one in (*picks, ranking.best, *chain(*leaders.values()))}
    predicted = dict(zip(needed, run.workers.map(predict, needed.values()), strict=True))
    members = np.array([predicted[id(one)] for one in picks])
    importance: Floats = np.zeros(problem.summary + 1)
    if (weights := problem.truth.weights[rows]).any():
        rng = np.random.default_rng(run.seed("shuffle", arena.fold))
        chosen = rng.permutation(np.flatnonzero(weights))[:SHUFFLED_ROWS]
        shuffled = [(one, inputs_of(one).take(chosen)) for one in picks]
        importance = _importance(run, shuffled, members[:, chosen], rows[chosen])
    return Outcome(
        arena.fold,
        [(one.candidate, one.loss) for one in ranking.auditions],
        ranking.picks,
        ranking.threshold,
        ranking.failures,
        members,
        predicted[id(ranking.best)],
        {
            name: np.mean([predicted[id(one)] for one in found], 0)
            for name, found in leaders.items()
        },
        importance,
    )


def _importance(
    run: Run, picks: list[tuple[Audition, Inputs]], predictions: Floats, rows: Ints
) -> Floats:
    """Shuffle one feature at a time in every member at once. The rows come in a random order."""

    def changes(place: int) -> dict[int, Floats]:
        one, inputs = picks[place]
        subset, width = np.array(one.candidate.subset), inputs.matrix.shape[1]
        features = np.unique(subset)
        hit = (subset == features[:, None])[:, None, :]
        matrix = np.where(hit[..., :width], np.roll(inputs.matrix, 1, 0), inputs.matrix)
        summary = inputs.summary
        if summary is not None:
            summary = np.concatenate(np.where(hit[..., width:], np.roll(summary, 1, 0), summary))
        learner = run.learners[one.candidate.learner]
        # One of a cross-validated member's models stands for them all, at a fraction of the cost.
        before = learner.predict(one.states[0], inputs)
        after = learner.predict(one.states[0], Inputs(np.concatenate(matrix), summary))
        return dict(
            zip(features, after.reshape(len(features), *before.shape) - before, strict=True)
        )

    totals: dict[int, Floats] = {}
    for found in run.workers.map(changes, range(len(picks))):
        for feature, change in found.items():
            totals[feature] = totals.get(feature, 0) + change / len(picks)
    target, mean = run.problem.target.take(rows), predictions.mean(axis=0)
    importance, base = np.zeros(run.problem.summary + 1), squared_error(target, mean)
    for feature, change in totals.items():
        importance[feature] = squared_error(target, mean + change) - base
    return importance / spread(run.problem.target)
