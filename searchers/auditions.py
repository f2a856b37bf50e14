"""Validates a fold's candidates on fresh bags and all its rows, and ranks them."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, takewhile
from typing import Any

import numpy as np

from ..features.arrays import Floats
from ..features.errors import InputError
from .arena import Arena
from .candidates import Candidate, Entrants, Role
from .judges import LearnerError, select, validate
from .metrics import spread, squared_error
from .picking import complementary
from .plan import MOST_PER_PLACE, fair_effort
from .run import Run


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


def hold_auditions(run: Run, arena: Arena, entrants: Entrants, effort: float) -> Ranking:
    """Try every learner with and without the summary; then try more of those that help.

    Every pick weighs the same, so a fold needs enough good candidates to fill all its places.
    """
    quota, timed = run.quota(arena.fold), run.schedule.timed
    deadline = time.monotonic() + effort / run.workers.cores if timed else math.inf
    fair = fair_effort(len(arena.target), arena.target.width)
    wanted = int(min(max(effort / fair, 1.6 * quota), MOST_PER_PLACE * quota))
    # Cheap learners leave effort over for dear ones.
    stage = Stage(run, arena, 1.5 * effort / wanted)
    roles = entrants.roles
    stage.hear(islice(entrants.cast(roles), max(len(roles), wanted // 3)))
    favoured = roles if entrants.top or not stage.passed else stage.helpful_roles()
    # Where the favoured run out of subsets, the others fill the places.
    later = chain(entrants.cast(favoured), entrants.cast(roles))
    stage.hear(islice(later, max(0, wanted * (3 if timed else 1) - stage.heard)), deadline)
    return rank(stage, keep=False)


class Stage:
    """Validates candidates on one fold's arena, and keeps those that pass."""

    def __init__(self, run: Run, arena: Arena, effort: float) -> None:
        self.run, self.arena = run, arena
        self.samples = {kind: replace(arena.sample(kind), effort=effort) for kind in (False, True)}
        self.scored = self.samples[False].is_scored()
        self.target = arena.target.take(self.scored)
        self.passed: list[Audition] = []
        self.errors: list[LearnerError] = []

    @property
    def heard(self) -> int:
        return len(self.passed) + len(self.errors)

    def hear(self, candidates: Iterable[Candidate], deadline: float = math.inf) -> None:
        """Stop at the deadline, once the fold can fill its places though others share a pick."""
        enough = self.run.quota(self.arena.fold) + 2
        entries = takewhile(
            lambda entry: entry[0] < enough or time.monotonic() < deadline,
            enumerate(candidates, self.heard),
        )
        for result in self.run.workers.map(self._perform, entries):
            if isinstance(result, Audition):
                self.passed.append(result)
            else:
                self.errors.append(result)

    def helpful_roles(self) -> list[Role]:
        """The roles of the first greedy picks, each as often as it was picked."""
        predictions = np.array([one.predictions for one in self.passed])
        count, loss = max(3, len(predictions) // 4), partial(squared_error, self.target)
        picks = complementary(predictions, self.target, loss, count)[:count]
        chosen = [self.passed[pick].candidate for pick in picks]
        return [(one.learner, self.arena.split(one.subset)[1]) for one in chosen]

    def _perform(self, entry: tuple[int, Candidate]) -> Audition | LearnerError:
        number, candidate = entry
        columns, anchored = self.arena.split(candidate.subset)
        sample = select(self.samples[anchored], columns)
        learner, seed = self.run.learners[candidate.learner], self.run.seed(self.arena.fold, number)
        try:
            found = validate(learner, sample, candidate.params, seed)
        except LearnerError as error:
            return error
        predictions = found.predictions[self.scored]
        loss = squared_error(self.target, predictions) / spread(self.target)
        return Audition(candidate._replace(params=found.params), predictions, found.states, loss)


def rank(stage: Stage, keep: bool) -> Ranking:
    """Pick the fold's members by the user's metric; or, with `keep`, take them as they come."""
    run, arena, auditions, target = stage.run, stage.arena, stage.passed, stage.target
    if not auditions:
        raise InputError(
            f"Every learner failed on every subset ({stage.errors[0]}). Check `learners`."
        )
    units, metric = run.problem.units, run.metric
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
    return Ranking(ranked, min(quota, len(order)), best, threshold(order), len(stage.errors))
