"""The work loop: numbers the units, runs those that are missing and stores each as it ends."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from .annealing import run_chain
from .arena import Arena
from .ledger import Ledger
from .plan import Plan, Schedule
from .settings import SearchSettings
from .space import Space
from .tuning import make_sampler, run_trials
from .units import Ticket, Unit
from .work import Workers

#: A searcher runs one unit, and reads nothing but its arguments.
SEARCHERS: dict[str, Callable[[Arena, Ticket, SearchSettings], Unit]] = {
    "annealing": run_chain,
    "optuna": run_trials,
}
TRIALS = 20
#: Beside annealing, Optuna takes every so many rounds of the folds, from its first.
OPTUNA_FIRST, OPTUNA_EVERY = 8, 40


@dataclass(frozen=True)
class Shared:
    """What every unit reads. A cluster's workers are sent it once."""

    arenas: dict[int, Arena]
    settings: SearchSettings


def run_search(
    shared: Shared,
    plan: Plan,
    names: Sequence[str],
    schedule: Schedule,
    workers: Workers,
    ledger: Ledger,
) -> None:
    """Search until the budget is spent."""
    make_sampler(shared.settings.sampler, 0)  # A mistake shows now, not when its turn comes.
    spaces = {fold: Space(arena, shared.settings) for fold, arena in shared.arenas.items()}
    budget = schedule.budget.evaluations or (math.inf if schedule.timed else plan.evaluations)
    # A small space is used up once each fold has had a few times as many tries as it has subsets.
    budget = min(budget, sum(4 * space.count() + 20 * plan.steps for space in spaces.values()))
    planned = {unit.number: unit.planned for unit in ledger.units()}
    tickets = _tickets(spaces, shared.settings, plan, budget, planned, schedule)
    spent = sum(planned.values())
    for unit in workers.spread(_run_unit, shared, tickets):
        ledger.add(unit, names)
        spent += unit.planned
        schedule.best = next((best["loss"] for best in ledger.summary().best), None)
        schedule.report("searching", spent / budget)


def _run_unit(shared: Shared, ticket: Ticket) -> Unit:
    return SEARCHERS[ticket.searcher](shared.arenas[ticket.fold], ticket, shared.settings)


def _tickets(
    spaces: dict[int, Space],
    settings: SearchSettings,
    plan: Plan,
    budget: float,
    stored: dict[int, int],
    schedule: Schedule,
) -> Iterator[Ticket]:
    """Units rotate through the folds; rounds alternate the summary and cycle through the sizes."""
    folds, spent = list(spaces), 0
    for number in count():
        turn, place = divmod(number, len(folds))
        left = schedule.left("searching")
        if spent >= budget or (left <= 0 and turn > 0):
            return
        if number in stored:
            spent += stored[number]
            continue
        searcher = settings.searchers[0]
        if len(set(settings.searchers)) > 1:
            searcher = "optuna" if turn % OPTUNA_EVERY == OPTUNA_FIRST else "annealing"
        # Alone, Optuna takes whole studies, since a sampler's first ten trials are random.
        most = plan.steps if "annealing" in settings.searchers else budget / len(folds)
        wanted = plan.steps if searcher == "annealing" else math.ceil(min(TRIALS, most))
        evaluations = int(min(wanted, budget - spent))
        spent += evaluations
        sizes = spaces[folds[place]].sizes
        size = sizes[(turn // 2 + place) % len(sizes)]
        # Each fold gets its part of the time that is left, however slow the scorer.
        seconds = left / math.ceil((len(folds) - place) / schedule.jobs)
        anchored = turn % 2 == 1
        yield Ticket(
            number, folds[place], searcher, size, anchored, evaluations, plan.chain_rows, seconds
        )
