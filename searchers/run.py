"""What every stage of building a model reads."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from .budget import Budget
from .checkpoints import Checkpoints
from .learners.base import Learner
from .learners.catalog import resolve_learners
from .metrics import Metric, resolve_metric
from .plan import MOST_PER_PLACE, Progress, Schedule, arena_rows, fair_effort, total_work
from .problem import Problem
from .seeds import derive_seed
from .settings import Settings
from .work import Workers

#: The smallest useful search takes this long, whatever the bank has left.
LEAST_SECONDS = 1.5


@dataclass(frozen=True)
class Run:
    problem: Problem
    settings: Settings
    schedule: Schedule
    workers: Workers
    checkpoints: Checkpoints = field(default_factory=Checkpoints)

    @cached_property
    def learners(self) -> dict[str, Learner]:
        return resolve_learners(self.settings.search.learners)

    @cached_property
    def metric(self) -> Metric:
        metric = resolve_metric(self.settings.validation.metric, self.problem.truth)
        return replace(metric, class_weights=self.problem.units.class_weights)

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
    progress: Callable[[Progress], None] | None,
) -> Run:
    """Share what is left of the budget among the stages."""
    rows, cores = len(problem.truth), workers.cores
    # Every row is predicted once when it is held out, however few are learned from.
    budget = replace(budget, reserve=budget.reserve + 1e-5 * rows / cores)
    if budget.seconds is not None and (short := LEAST_SECONDS - budget.left()) > 0:
        budget = replace(budget, seconds=budget.seconds + short)
    work = total_work(rows, problem.plan.evaluations, budget, cores)
    members, width = settings.ensemble.members, problem.truth.width
    audition = fair_effort(min(rows, arena_rows(work)), width)
    ceilings = {
        "auditioning": 1.5 * MOST_PER_PLACE * members * audition,
        "fitting": 2 * members * fair_effort(rows, width),
    }
    return Run(problem, settings, Schedule(work, ceilings, budget, cores, progress), workers)
