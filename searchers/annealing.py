"""One short chain of simulated annealing, run by simanneal."""

import math
import time
from collections.abc import Callable
from random import Random
from types import FunctionType, SimpleNamespace

from simanneal import Annealer

from .arena import Arena
from .judges import Judge
from .learners.catalog import resolve_learners
from .seeds import derive_seed
from .settings import SearchSettings
from .space import Space
from .units import Evaluation, Subset, Ticket, Unit

#: The first and last temperatures, as shares of the first loss.
HOTTEST, COLDEST = 0.01, 0.0005
#: The energy of a subset that the learner failed on.
FAILED = 1e9
#: Proposals that may all be old before a chain counts its surroundings as used up.
PATIENCE = 200


def run_chain(arena: Arena, ticket: Ticket, settings: SearchSettings) -> Unit:
    seed = derive_seed(settings.seed, "unit", ticket.number)
    space, rng = Space(arena, settings), Random(seed)
    start = space.draw(rng, ticket.size, ticket.anchored)
    judge = Judge(arena, start[-1] == space.summary, ticket.rows, seed)
    ((name, learner),) = resolve_learners([settings.scorer]).items()

    def by_learner(subset: Subset, give_up: float) -> float:
        return judge.by_learner(subset, learner, {})

    chain = Chain(start, space, judge.by_forest if name == "forest" else by_learner, rng)
    chain.run(ticket.evaluations, ticket.seconds)
    scored = [subset for subset, loss in chain.losses.items() if loss != FAILED]
    return Unit(
        ticket.number,
        ticket.fold,
        "annealing",
        ticket.evaluations,
        [Evaluation(subset, name, {}, chain.losses[subset]) for subset in scored],
        failures=len(chain.losses) - len(scored),
        path=[place for place, subset in enumerate(scored) if subset in chain.visited],
    )


class Chain(Annealer):  # type: ignore[misc]
    """The one adapter around simanneal. It scores no subset twice.

    `loss` takes a subset, and the loss above which the chain will reject it.
    """

    copy_strategy = "slice"
    updates = 0

    def __init__(
        self, start: Subset, space: Space, loss: Callable[[Subset, float], float], rng: Random
    ) -> None:
        # Annealer.__init__ is not called, since it takes over Ctrl-C for good.
        self.state, self.space, self.loss, self.rng = start, space, loss, rng
        self.losses: dict[Subset, float] = {}
        self.visited: set[Subset] = set()
        self.luck, self.give_up = 0.0, math.inf

    def run(self, evaluations: int, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        scale = max(min(self.energy(), 1.0), 1e-9)
        self.Tmax, self.Tmin, self.steps = HOTTEST * scale, COLDEST * scale, evaluations - 1
        # The library's loop draws from the global generator, which is the user's and which
        # threads share. Here it reads the number that `move` drew for it.
        private = {**Annealer.anneal.__globals__, "random": SimpleNamespace(random=self._luck)}
        FunctionType(Annealer.anneal.__code__, private)(self)
        self.visited.add(self.state)

    def move(self) -> None:
        current = self.state
        self.visited.add(current)
        proposals = (self.space.neighbour(self.rng, current) for _ in range(PATIENCE))
        self.state = next((subset for subset in proposals if subset not in self.losses), current)
        self.user_exit = self.state is current or time.monotonic() > self.deadline
        # Drawing the luck first tells the scorer when to give a candidate up.
        self.luck = 1 - self.rng.random()
        temperature = self.Tmax * (self.Tmin / self.Tmax) ** (len(self.losses) / self.steps)
        self.give_up = self.losses[current] - temperature * math.log(self.luck)

    def energy(self) -> float:
        if self.state not in self.losses:
            loss = self.loss(self.state, self.give_up)
            self.losses[self.state] = loss if loss < FAILED else FAILED
        return self.losses[self.state]

    def _luck(self) -> float:
        return self.luck
