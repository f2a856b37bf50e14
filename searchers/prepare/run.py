"""What every stage of building a model reads."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..learners.base import Learner
from ..learners.catalog import resolve_learners
from ..metrics.metric import Metric
from ..runtime.budget import Budget
from ..runtime.checkpoints import Checkpoints
from ..runtime.seeds import derive_seed
from ..runtime.workers import Workers
from ..settings import Settings
from .problem import Problem


@dataclass(frozen=True)
class Run:
    problem: Problem
    settings: Settings
    budget: Budget
    workers: Workers
    checkpoints: Checkpoints

    @cached_property
    def learners(self) -> dict[str, Learner]:
        return resolve_learners(self.settings.search.learners)

    @cached_property
    def metric(self) -> Metric:
        return self.problem.metric(self.settings)

    @property
    def company(self) -> int:
        """What a member is sized for. A compact model's are as small as if they were many more."""
        return self.settings.ensemble.members * (1 if self.settings.select is None else 3)

    def seed(self, *path: str | int) -> int:
        return derive_seed(self.settings.search.seed, *path)

    def quota(self, fold: int) -> int:
        """The members that a fold picks."""
        folds = self.problem.folds
        sharing = folds.deciding if fold in folds.deciding else folds.held_out
        return -(-self.settings.ensemble.members // len(sharing))

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker is sent the time that is left, and no state that serves new rows."""
        assert self.workers.cluster
        sent, budget = self.workers.cluster.now(), self.budget
        seconds = None if budget.seconds is None else budget.seconds - budget.spent()
        bank = replace(self.problem.bank, learned={}, states={})
        problem = replace(self.problem, bank=bank, forward=None, wide=None)
        budget = replace(budget, seconds=seconds, progress=None)
        return _on_worker, (problem, self.settings, budget, sent)


def _on_worker(problem: Problem, settings: Settings, budget: Budget, sent: float) -> Run:
    """The run as a task has it: with one core, no disk, and the budget on the worker's clock."""
    from ..runtime.cluster import seconds_since

    budget = replace(budget, started=time.monotonic() - seconds_since(sent))
    return Run(problem, settings, budget, Workers(1), Checkpoints())


def start_run(
    problem: Problem,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    checkpoints: Checkpoints | None = None,
) -> Run:
    """Share what is left of the budget among the stages."""
    truth, cores = problem.truth, workers.cores
    if workers.cluster:
        # A fold's task has one core. Only the search, which goes by the clock, can use more.
        cores = min(workers.cluster.cores().total(), len(problem.folds.searched))
    budget = budget.shared_out(
        len(truth),
        truth.width,
        settings.ensemble.members,
        cores,
        settings.search.stacks(problem.width),
    )
    return Run(problem, settings, budget, workers, checkpoints or Checkpoints())
