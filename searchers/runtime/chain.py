"""One short chain of simulated annealing, run by simanneal."""

import math
import time
from collections.abc import Callable
from random import Random
from typing import Any

from simanneal import Annealer

#: The energy of a state whose loss is not a number.
FAILED = 1e9
#: Proposals that may all be old before a chain counts its surroundings as used up.
PATIENCE = 200


class Chain(Annealer):  # type: ignore[misc]
    """The one adapter around simanneal. It scores no state twice.

    `loss` takes a state, and the loss above which the chain will reject it.
    """

    updates = 0

    def __init__(
        self,
        start: Any,
        neighbour: Callable[[Random, Any], Any],
        loss: Callable[[Any, float], float],
        rng: Random,
    ) -> None:
        # Annealer.__init__ is not called, since it takes over Ctrl-C for good.
        self.state, self.neighbour, self.loss, self.rng = start, neighbour, loss, rng
        self.losses: dict[Any, float] = {}
        self.visited: set[Any] = set()
        self.limit = math.inf

    def run(self, evaluations: int, seconds: float, hottest: float, coldest: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.Tmax, self.Tmin, self.steps = hottest, coldest, evaluations - 1
        self.anneal()
        self.visited.add(min(self.losses, key=self.losses.__getitem__))

    def copy_state(self, state: Any) -> Any:
        return state

    def move(self) -> float:
        """Propose a state, and accept or reject it by Metropolis's rule.

        simanneal would decide with the global generator, which is the user's and which threads
        share. It draws nothing when it is told that the energy did not rise.
        """
        current = self.state
        self.visited.add(current)
        proposals = (self.neighbour(self.rng, current) for _ in range(PATIENCE))
        self.state = next((state for state in proposals if state not in self.losses), current)
        self.user_exit = self.state is current or time.monotonic() > self.deadline
        # Drawing the limit first lets the scorer give a poor candidate up early.
        temperature = self.Tmax * (self.Tmin / self.Tmax) ** (len(self.losses) / self.steps)
        self.limit = self.losses[current] - temperature * math.log(1 - self.rng.random())
        if self.energy() > self.limit:
            self.state = current
        return min(self.losses[self.state] - self.losses[current], 0.0)

    def energy(self) -> float:
        if self.state not in self.losses:
            loss = self.loss(self.state, self.limit)
            self.losses[self.state] = loss if loss < FAILED else FAILED
        return self.losses[self.state]
