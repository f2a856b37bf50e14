"""A task of the search: one annealing chain or one private Optuna study, on one fold."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from ..subset import Subset


class Evaluation(NamedTuple):
    """`loss` is the squared error, as a share of that of predicting the mean."""

    subset: Subset
    learner: str
    params: dict[str, Any]
    loss: float


@dataclass(frozen=True)
class SearchTask:
    """Everything that decides a task's result, beside its fold's data and the settings.

    Attributes:
        with_summary: A chain's subsets hold the summary.
        seconds: When to cut the task short; infinite without a time limit.
    """

    number: int
    fold: int
    searcher: str
    size: int
    with_summary: bool
    evaluations: int
    rows: int
    seconds: float


@dataclass(frozen=True)
class SearchResult:
    """A finished task.

    Attributes:
        planned: The evaluations that it took from the budget.
        path: The evaluations that a chain moved to.
        trials: Optuna's own trials, which are published and not read back.
        period: When it started and ended, which is likewise only published.
    """

    number: int
    fold: int
    searcher: str
    planned: int
    evaluations: list[Evaluation]
    failures: int
    path: list[int] = field(default_factory=list)
    trials: list[Any] = field(default_factory=list)
    period: tuple[datetime, datetime] | None = field(default=None, compare=False)

    def best(self) -> Evaluation | None:
        return min(self.evaluations, key=lambda evaluation: evaluation.loss, default=None)
