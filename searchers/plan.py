"""Sizes every cost from the data's shape and the budget.

Work is counted in nominal seconds of one core. Learners turn such an `effort` into trees, rounds
or landmarks by fixed formulas, so that without a time limit the clock decides nothing.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ..features.archive import storable
from .budget import Budget

#: Each stage's share of the work, in the order they run. The search takes what others leave.
SHARES = {
    "preparing": 0.36,
    "summarising": 0.11,
    "searching": 0.16,
    "auditioning": 0.26,
    "assessing": 0.01,
    "fitting": 0.1,
}
#: Chains shorten until each fold has this many: every size, with and without the summary.
ROUNDS = 10
#: Auditioning more than this many candidates for each place gains little.
MOST_PER_PLACE = 16
DEFAULT_WORK = 60.0
DEFAULT_EVALUATIONS = 20_000


class Progress(NamedTuple):
    """`fraction` is of the whole run. `best` is the search's own loss, which is optimistic."""

    stage: str
    fraction: float
    best: float | None = None


@storable
@dataclass(frozen=True)
class Plan:
    """The bounds that are fixed when a study starts.

    Attributes:
        evaluations: The budget of a study that was given none.
        steps: Evaluations in one annealing chain.
        chain_rows: The most rows that a chain scores on.
    """

    evaluations: int
    steps: int
    chain_rows: int


def make_plan(rows: int, folds: int, steps: int, budget: Budget, jobs: int) -> Plan:
    default = round(min(DEFAULT_EVALUATIONS, max(8000, 24e6 / rows)), -3)
    work = total_work(rows, default, budget, jobs)
    chain_rows = int(min(8000, max(1000, 500 * math.sqrt(work))))
    evaluations = budget.evaluations or default
    if budget.seconds is not None and budget.evaluations is None:
        cost = 5e-5 + 2e-7 * min(rows, chain_rows)
        evaluations = max(SHARES["searching"] * work / cost, 20 * ROUNDS * folds)
    steps = int(min(steps, max(4, evaluations // (ROUNDS * folds))))
    return Plan(int(default), steps, chain_rows)


def fold_rows(work: float) -> int:
    """The most rows that a fold's whole-bank models learn from."""
    return int(max(3000, 1000 * work))


def arena_rows(work: float) -> int:
    """The rows that members audition on, where there are as many."""
    return int(max(1500, 100 * work))


def fair_effort(rows: int, width: int) -> float:
    """What one subset model needs to show its worth."""
    return float(0.008 + 5e-6 * rows * width**0.5)


def total_work(rows: int, default_evaluations: float, budget: Budget, jobs: int) -> float:
    """The work to share among the stages. Past a ceiling, only the search can use more."""
    if budget.seconds is not None:
        work = budget.left() * jobs
    else:
        scale = (budget.evaluations or default_evaluations) / default_evaluations
        work = DEFAULT_WORK * max(1.0, rows / 50_000) ** 0.5 * min(scale**0.5, 10 * scale)
    return min(max(work, 0.5), 600 + rows / 100)


class Schedule:
    """Hands each stage its effort and its deadline, and reports progress.

    `ceilings` holds the most work that some stages can use, which on few rows is soon reached.
    """

    def __init__(
        self,
        work: float,
        ceilings: dict[str, float],
        budget: Budget,
        jobs: int,
        listener: Callable[[Progress], None] | None,
    ) -> None:
        self.work, self.budget, self.jobs, self.listener = work, budget, jobs, listener
        self.allowed = {s: min(share * work, ceilings.get(s, work)) for s, share in SHARES.items()}
        self.timed = budget.seconds is not None
        self.best: float | None = None

    def left(self, stage: str) -> float:
        """Seconds until the stage must end; infinite without a time limit."""
        later = list(self.allowed.values())[list(SHARES).index(stage) + 1 :]
        return self.budget.left() - sum(later) / self.jobs

    def effort(self, stage: str, task: int = 0, tasks: int = 1, abreast: bool = False) -> float:
        """The effort for one of a stage's tasks. Under a time limit, late ones make up time.

        Tasks that run `abreast` have a core each. Others use every core in turn.
        """
        share = self.allowed[stage] / tasks
        turns = math.ceil((tasks - task) / self.jobs) if abreast else (tasks - task) / self.jobs
        return max(min(share * (2 if self.timed else 1), self.left(stage) / turns), 1e-3)

    def report(self, stage: str, done: float) -> None:
        if self.listener is None:
            return
        if self.budget.seconds is None:
            earlier = list(SHARES.values())[: list(SHARES).index(stage)]
            fraction = sum(earlier) + SHARES[stage] * done
        else:
            fraction = self.budget.spent() / self.budget.seconds
        self.listener(Progress(stage, min(fraction, 1.0), self.best))
