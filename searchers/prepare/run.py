"""What every stage of building a model reads."""

from dataclasses import dataclass
from functools import cached_property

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

    def seed(self, *path: str | int) -> int:
        return derive_seed(self.settings.search.seed, *path)

    def quota(self, fold: int) -> int:
        """The members that a fold picks."""
        folds = self.problem.folds
        sharing = folds.deciding if fold in folds.deciding else folds.held_out
        return -(-self.settings.ensemble.members // len(sharing))


def start_run(
    problem: Problem,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    checkpoints: Checkpoints | None = None,
) -> Run:
    """Share what is left of the budget among the stages."""
    truth = problem.truth
    budget = budget.shared_out(
        len(truth),
        truth.width,
        settings.ensemble.members,
        workers.cores,
        settings.search.stacks(problem.width),
    )
    return Run(problem, settings, budget, workers, checkpoints or Checkpoints())
