"""How much work a study may do, and how it is shared among the stages.

Work is counted in nominal seconds of one core. Learners turn such an `effort` into trees, rounds
or landmarks by fixed formulas, so that without a time limit the clock decides nothing.
"""

import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...features.errors import InputError

STAGES = "preparing", "summarising", "searching", "selecting", "assessing", "fitting"
#: Each stage's share of the work, in the order they run, with a stack and without one.
SHARES = {True: (0.58, 0.2, 0.05, 0.1, 0.01, 0.06), False: (0.2, 0, 0.3, 0.34, 0.01, 0.15)}
#: Chains shorten until each fold has this many: every size, with and without the summary.
ROUNDS = 10
#: Validating more than this many candidates for each member gains little.
MOST_PER_MEMBER = 16
#: The smallest useful search takes this long, whatever time the bank has left.
LEAST_SECONDS = 1.5
DEFAULT_WORK, DEFAULT_EVALUATIONS = 60.0, 20_000
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration(duration: str | float) -> float:
    """Return the seconds in `30s`, `5m`, `2h` or a bare number of seconds."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([smhd]?)", str(duration).strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"{duration!r} is not a length of time. Write it like 30s, 5m or 2h.")
    return float(match[1]) * _UNITS[match[2]]


class Progress(NamedTuple):
    """`fraction` is of the whole run. `best` is the search's own loss, which is optimistic."""

    stage: str
    fraction: float
    best: float | None = None


@dataclass(frozen=True)
class ChainSize:
    """An annealing chain's evaluations and most rows, which are fixed when a study starts."""

    steps: int
    rows: int


@dataclass(frozen=True)
class Budget:
    """With neither `evaluations` nor `seconds`, the data's shape sets the evaluations.

    Attributes:
        evaluations: The study's total, stored ones included.
        started: When `seconds` began, on the monotonic clock.
        reserve: Seconds that the caller needs once the model is built.
        progress: Hears how far the run is.
        cores, work, allowed: Set by `shared_out`. `allowed` is each stage's part of the `work`.
    """

    evaluations: int | None = None
    seconds: float | None = None
    started: float = field(default_factory=time.monotonic)
    reserve: float = 0.0
    progress: Callable[[Progress], None] | None = None
    cores: int = 1
    work: float = 0.0
    allowed: dict[str, float] = field(default_factory=dict)

    @property
    def timed(self) -> bool:
        return self.seconds is not None

    def spent(self) -> float:
        """Seconds since the start, but for compiling, which only a first run pays."""
        # Numba is slow to import, and commands that only read a duration do not need it.
        from ...features._utils.compiling import compiling_seconds

        return time.monotonic() - self.started - compiling_seconds(self.started)

    def left(self, stage: str = "fitting") -> float:
        """Seconds until a stage must end, by default the last; infinite without a time limit."""
        if self.seconds is None:
            return math.inf
        later = list(self.allowed.values())[STAGES.index(stage) + 1 :]
        return self.seconds - self.reserve - self.spent() - sum(later) / self.cores

    def chain_size(self, rows: int, folds: int, steps: int, cores: int, stacked: bool) -> ChainSize:
        """Shorten chains of `steps` until every fold can afford a round of them."""
        work = self._total_work(rows, cores)
        chain_rows = int(min(8000, max(1000, 500 * math.sqrt(work))))
        evaluations: float = self.evaluations or default_evaluations(rows)
        if self.timed and self.evaluations is None:
            cost = 5e-5 + 2e-7 * min(rows, chain_rows)
            evaluations = max(
                SHARES[stacked][STAGES.index("searching")] * work / cost, 20 * ROUNDS * folds
            )
        return ChainSize(int(min(steps, max(4, evaluations // (ROUNDS * folds)))), chain_rows)

    def shared_out(
        self, rows: int, width: int, members: int, cores: int, stacked: bool
    ) -> "Budget":
        """Share what is left among the stages, for a target of `width` columns."""
        # Every row is predicted once when it is held out, however few are learned from.
        budget = replace(self, reserve=self.reserve + 1e-5 * rows / cores, cores=cores)
        if budget.seconds is not None and (short := LEAST_SECONDS - budget.left()) > 0:
            budget = replace(budget, seconds=budget.seconds + short)
        work = budget._total_work(rows, cores)
        # On few rows, these stages soon have all the work that they can use.
        candidate = fair_effort(min(rows, search_rows(work)), width)
        most = {
            "selecting": 1.5 * MOST_PER_MEMBER * members * candidate,
            "fitting": 2 * members * fair_effort(rows, width),
        }
        allowed = {
            s: min(share * work, most.get(s, work))
            for s, share in zip(STAGES, SHARES[stacked], strict=True)
        }
        if stacked and budget.timed:
            # However late it is, every member must be validated and fitted.
            for stage, least in ("selecting", 0.8), ("fitting", 0.5):
                short = min(least * members * candidate, 2.5 * allowed[stage]) - allowed[stage]
                allowed[stage] += max(short, 0)
                allowed["preparing"] -= max(short, 0)
        return replace(budget, work=work, allowed=allowed)

    def effort(self, stage: str, task: int = 0, tasks: int = 1, abreast: bool = False) -> float:
        """The effort for one of a stage's tasks. Under a time limit, late ones make up time.

        Tasks that run `abreast` have a core each. Others use every core in turn.
        """
        share, turns = self.allowed[stage] / tasks, (tasks - task) / self.cores
        turns = math.ceil(turns) if abreast else turns
        # Beside a stack, more effort for the members gains nothing.
        stretches = self.timed and (stage in STAGES[:2] or not self.allowed["summarising"])
        return max(min(share * (2 if stretches else 1), self.left(stage) / turns), 1e-3)

    def report(self, stage: str, done: float, best: float | None = None) -> None:
        """Tell `progress` that a share of a stage is `done`."""
        if self.progress is not None:
            shares = list(self.allowed.values())
            work = sum(shares[: STAGES.index(stage)]) + self.allowed[stage] * done
            fraction = self.spent() / self.seconds if self.seconds else work / sum(shares)
            self.progress(Progress(stage, min(fraction, 1.0), best))

    def _total_work(self, rows: int, cores: int) -> float:
        """The work to share among the stages. Past a ceiling, only the search can use more."""
        scale = self.evaluations / default_evaluations(rows) if self.evaluations else 1.0
        by_evaluations = DEFAULT_WORK * max(1.0, rows / 50_000) ** 0.5 * min(scale**0.5, 10 * scale)
        work = self.left() * cores if self.timed else by_evaluations
        return min(max(work, 0.5), 3600 + rows / 100)


def default_evaluations(rows: int) -> int:
    """The budget of a study that was given none."""
    return int(round(min(DEFAULT_EVALUATIONS, max(8000, 24e6 / rows)), -3))


def fold_rows(work: float, width: int) -> int:
    """The most rows that a fold's whole-bank models learn from. Many classes make each costly."""
    return int(max(3000, 2500 * work * min(1, 6 / width)))


def search_rows(work: float) -> int:
    """The rows on which a fold scores subsets, where there are as many."""
    return int(max(1500, 100 * work))


def fair_effort(rows: int, width: int) -> float:
    """What one subset model needs to show its worth."""
    return float(0.008 + 5e-6 * rows * width**0.5)
