"""Validates a fold's candidates on fresh bags and all its rows, and ranks them."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..features.arrays import Floats
from ..features.errors import InputError
from .arena import Arena
from .candidates import Candidate
from .judges import LearnerError, select, validate
from .metrics import spread, squared_error
from .picking import complementary
from .run import Run

#: Choosing among more than this many for each place only fits the noise better.
MOST_PER_PLACE = 16


@dataclass(frozen=True)
class Audition:
    """`predictions` are for the arena's scored rows; `loss` is as in the search."""

    candidate: Candidate
    predictions: Floats
    states: list[Any]
    loss: float


@dataclass(frozen=True)
class Ranking:
    """A fold's auditions, its picks first, and the threshold that suits those picks."""

    auditions: list[Audition]
    picks: int
    best: Audition
    threshold: float
    failures: int


def affordable(arena: Arena, quota: int, effort: float) -> int:
    """How many candidates can each be given a fair audition."""
    fair = 0.008 + 5e-6 * len(arena.target) * arena.target.width**0.5
    return int(min(max(effort / fair, 1.4 * quota), MOST_PER_PLACE * quota))


def audition(
    run: Run, arena: Arena, entrants: Iterable[Candidate], wanted: int, effort: float
) -> tuple[list[Audition], int]:
    """Return about `wanted` auditions, and the number of failures. A time limit sets the pace."""
    quota, deadline = run.quota(arena.fold), time.monotonic() + effort / run.workers.cores
    # Cheap learners leave effort over for dear ones.
    each = 1.5 * effort / wanted
    samples = {kind: replace(arena.sample(kind), effort=each) for kind in (False, True)}

    def entries() -> Iterator[tuple[int, Candidate]]:
        most = (
            max(wanted, min(2 * wanted, MOST_PER_PLACE * quota)) if run.schedule.timed else wanted
        )
        for number, candidate in zip(range(most), entrants, strict=False):
            if run.schedule.timed and number >= quota and time.monotonic() > deadline:
                return
            yield number, candidate

    def perform(entry: tuple[int, Candidate]) -> Audition | LearnerError:
        number, candidate = entry
        columns, anchored = arena.split(candidate.subset)
        sample, seed = select(samples[anchored], columns), run.seed("audition", arena.fold, number)
        try:
            found = validate(run.learners[candidate.learner], sample, candidate.params, seed)
        except LearnerError as error:
            return error
        scored = sample.is_scored()
        target, predictions = sample.target.take(scored), found.predictions[scored]
        loss = squared_error(target, predictions) / spread(target)
        return Audition(candidate._replace(params=found.params), predictions, found.states, loss)

    results = list(run.workers.map(perform, entries()))
    passed = [result for result in results if isinstance(result, Audition)]
    if not passed:
        raise InputError(f"Every learner failed on every subset ({results[0]}). Check `learners`.")
    return passed, len(results) - len(passed)


def rank(run: Run, arena: Arena, auditions: list[Audition], failures: int, keep: bool) -> Ranking:
    """Pick the fold's members by the user's metric; or, with `keep`, take them as they come."""
    sample, units, metric = arena.sample(False), run.problem.units, run.metric
    target = sample.target.take(sample.is_scored())
    truth = units.unscale(target)
    predictions = np.array([one.predictions for one in auditions])
    quota = len(auditions) if keep else run.quota(arena.fold)

    def threshold(chosen: Any) -> float:
        mean = units.restore(predictions[chosen[:quota]].mean(axis=0))
        return metric.best_threshold(truth, mean) if metric.on_labels else 0.5

    def loss(cut: float, mean: Floats) -> float:
        return metric.loss(truth, units.restore(mean), cut)

    judge = partial(loss, threshold(np.argsort([one.loss for one in auditions], kind="stable")))
    by_score = np.lexsort(([one.loss for one in auditions], [judge(one) for one in predictions]))
    if keep:
        order = list(range(len(auditions)))
    elif run.settings.ensemble.selection == "top":
        order = by_score.tolist()
    else:
        order = complementary(predictions, target, judge, quota)
    plain = [i for i in by_score if not arena.split(auditions[i].candidate.subset)[1]]
    best = auditions[(plain or order)[0]]
    ranked = [auditions[i] for i in order]
    return Ranking(ranked, min(quota, len(order)), best, threshold(order), failures)
