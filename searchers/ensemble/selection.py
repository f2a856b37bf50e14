"""Validates a fold's candidates on fresh bags and all its rows, and ranks them."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, takewhile
from typing import Any

import numpy as np

from ...features._utils.arrays import Floats
from ...features.errors import InputError
from ..learners.base import LearnerError, validate
from ..learners.fused.costs import prediction_cost
from ..metrics.links import from_margin
from ..metrics.losses import mean_loss, spread
from ..model.predictor import Member
from ..prepare.fold_data import FoldData
from ..prepare.run import Run
from ..runtime.budget import MOST_PER_MEMBER, fair_effort
from ..subset import slot_names
from .candidates import Candidate, CandidatePool, Role
from .greedy import complementary


@dataclass(frozen=True, eq=False)
class Validated:
    """A candidate, its models of the fold's short list, and their cross-fitted predictions."""

    candidate: Candidate
    predictions: Floats
    member: Member


@dataclass(frozen=True)
class Ranking:
    """A fold's validated candidates, its picks first, and the threshold that suits those picks."""

    validated: list[Validated]
    picks: int
    best: Validated
    threshold: float
    failures: int


def select_members(run: Run, data: FoldData, pool: CandidatePool, effort: float) -> Ranking:
    """Try every learner with and without the summary; then try more of those that help.

    Every pick weighs the same, so a fold needs enough good candidates to fill all its places.
    """
    quota, timed = run.quota(data.fold), run.budget.timed
    deadline = time.monotonic() + effort / run.workers.cores if timed else math.inf
    fair = fair_effort(len(data.target), data.target.width)
    wanted = int(min(max(effort / fair, 1.6 * quota), MOST_PER_MEMBER * quota))
    # Cheap learners use less than their effort, so each is offered more than an equal part.
    validator = Validator(run, data, 1.5 * effort / wanted)
    roles = pool.roles
    validator.validate(pool.inherited)
    validator.validate(islice(pool.offer(roles), max(len(roles), wanted // 3)))
    favoured = roles if pool.top or not validator.passed else validator.helpful_roles()
    # Where the favoured run out of subsets, the others fill the places.
    later = chain(pool.offer(favoured), pool.offer(roles))
    # However late it is, a weak subset without the summary must not be needed to fill a place.
    kinds = {with_summary for _, with_summary in favoured}
    weak = sum(one.candidate.subset.summary not in kinds for one in validator.passed)
    most = max(0, wanted * (3 if timed else 1) - validator.tried)
    validator.validate(islice(later, most), deadline, spare=max(2, weak))
    return rank(validator, keep=False)


class Validator:
    """Validates candidates on one fold's data, and keeps those that pass."""

    def __init__(self, run: Run, data: FoldData, effort: float) -> None:
        self.run, self.data, self.names = run, data, slot_names(run.problem.bank, data.fold)
        self.samples = {
            kind: replace(data.sample(kind), effort=effort, company=run.company)
            for kind in (False, True)
        }
        self.scored = self.samples[False].is_scored()
        self.target = data.target.take(self.scored)
        self.summary = (
            None
            if data.summary is None
            else from_margin(data.target.task, data.summary[self.scored])
        )
        self.passed: list[Validated] = []
        self.errors: list[LearnerError] = []

    @property
    def tried(self) -> int:
        return len(self.passed) + len(self.errors)

    def validate(
        self, candidates: Iterable[Candidate], deadline: float = math.inf, spare: int = 0
    ) -> None:
        """Stop at the deadline, but not before the fold has its quota and some to `spare`."""
        enough = self.run.quota(self.data.fold) + spare
        entries = takewhile(
            lambda entry: entry[0] < enough or time.monotonic() < deadline,
            enumerate(candidates, self.tried),
        )
        for result in self.run.workers.map(self._validate_one, entries):
            if isinstance(result, Validated):
                self.passed.append(result)
            else:
                self.errors.append(result)

    def helpful_roles(self) -> list[Role]:
        """The roles of the first greedy picks, each as often as it was picked."""
        predictions = np.array([one.predictions for one in self.passed])
        count, loss = max(3, len(predictions) // 4), partial(mean_loss, self.target)
        picks = complementary(predictions, self.target, loss, count, self.summary, self.costs())
        chosen = [self.passed[pick].candidate for pick in picks[:count]]
        return [(one.learner, one.subset.summary) for one in chosen]

    def costs(self) -> Floats:
        return np.array([prediction_cost(one.member.states[0]) for one in self.passed])

    def _validate_one(self, entry: tuple[int, Candidate]) -> Validated | LearnerError:
        number, candidate = entry
        columns = self.data.columns(candidate.subset)
        sample = self.samples[candidate.subset.summary].select(columns)
        learner, seed = self.run.learners[candidate.learner], self.run.seed(self.data.fold, number)
        try:
            found = validate(learner, sample, candidate.params, seed)
        except LearnerError as error:
            return error
        predictions = found.predictions[self.scored]
        loss = mean_loss(self.target, predictions) / spread(self.target)
        names, fold = candidate.subset.named(self.names), self.data.fold
        member = Member(learner.name, names, found.params, fold, loss, columns, found.states)
        return Validated(candidate._replace(params=found.params), predictions, member)


def rank(validator: Validator, keep: bool) -> Ranking:
    """Pick the fold's members by the user's metric; or, with `keep`, take them as they come."""
    run, data, validated, target = validator.run, validator.data, validator.passed, validator.target
    if not validated:
        raise InputError(
            f"Every learner failed on every subset ({validator.errors[0]}). Check `learners`."
        )
    scale, metric = run.problem.scale, run.metric
    truth = scale.unscale(target)
    predictions = np.array([one.predictions for one in validated])
    quota = len(validated) if keep else run.quota(data.fold)

    def threshold(chosen: Any) -> float:
        mean = scale.restore(predictions[chosen[:quota]].mean(axis=0))
        return metric.best_threshold(truth, mean) if metric.on_labels else 0.5

    def loss(cut: float, mean: Floats) -> float:
        return metric.loss(truth, scale.restore(mean), cut)

    objective = partial(
        loss, threshold(np.argsort([one.member.loss for one in validated], kind="stable"))
    )
    by_score = np.lexsort(
        ([one.member.loss for one in validated], [objective(one) for one in predictions])
    )
    if keep:
        order = list(range(len(validated)))
    elif run.settings.ensemble.selection == "top":
        order = by_score.tolist()
    else:
        order = complementary(
            predictions, target, objective, quota, validator.summary, validator.costs()
        )
    plain = [i for i in by_score if not validated[i].candidate.subset.summary]
    best = validated[(plain or order)[0]]
    ranked = [validated[i] for i in order]
    return Ranking(ranked, min(quota, len(order)), best, threshold(order), len(validator.errors))
