"""What every stage of building a model reads."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from .checkpoints import Checkpoints
from .learners.base import Learner
from .learners.catalog import resolve_learners
from .metrics import Metric, resolve_metric
from .plan import Schedule
from .problem import Problem
from .seeds import derive_seed
from .settings import Settings
from .work import Workers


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
