"""One short chain of simulated annealing, run by simanneal."""

import math
import time
from collections.abc import Callable
from random import Random

from simanneal import Annealer

from ..learners.catalog import resolve_learners
from ..prepare.fold_data import FoldData
from ..runtime.seeds import derive_seed
from ..settings import SearchSettings
from ..subset import Subset
from .objective import Objective
from .space import Space
from .tasks import Evaluation, SearchResult, SearchTask

#: The first and last temperatures, as shares of the first loss.
HOTTEST, COLDEST = 0.01, 0.0005
#: The energy of a subset that the learner failed on.
FAILED = 1e9
#: Proposals that may all be old before a chain counts its surroundings as used up.
PATIENCE = 200


def run_chain(data: FoldData, task: SearchTask, settings: SearchSettings) -> SearchResult:
    seed = derive_seed(settings.seed, "unit", task.number)
    space, rng = Space(data, settings), Random(seed)
    start = space.draw(rng, task.size, task.with_summary)
    objective = Objective(data, start.summary, task.rows, seed)
    ((name, learner),) = resolve_learners([settings.scorer]).items()

    def by_learner(subset: Subset, give_up: float) -> float:
        return objective.by_learner(subset, learner, {})

    chain = Chain(start, space, objective.by_forest if name == "forest" else by_learner, rng)
    chain.run(task.evaluations, task.seconds)
    scored = [subset for subset, loss in chain.losses.items() if loss != FAILED]
    return SearchResult(
        task.number,
        task.fold,
        "annealing",
        task.evaluations,
        [Evaluation(subset, name, {}, chain.losses[subset]) for subset in scored],
        failures=len(chain.losses) - len(scored),
        path=[place for place, subset in enumerate(scored) if subset in chain.visited],
    )


class Chain(Annealer):  # type: ignore[misc]
    """The one adapter around simanneal. It scores no subset twice.

    `loss` takes a subset, and the loss above which the chain will reject it.
    """

    updates = 0

    def __init__(
        self, start: Subset, space: Space, loss: Callable[[Subset, float], float], rng: Random
    ) -> None:
        # Annealer.__init__ is not called, since it takes over Ctrl-C for good.
        self.state, self.space, self.loss, self.rng = start, space, loss, rng
        self.losses: dict[Subset, float] = {}
        self.visited: set[Subset] = set()
        self.limit = math.inf

    def run(self, evaluations: int, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        scale = max(min(self.energy(), 1.0), 1e-9)
        self.Tmax, self.Tmin, self.steps = HOTTEST * scale, COLDEST * scale, evaluations - 1
        self.anneal()
        self.visited.add(min(self.losses, key=self.losses.__getitem__))

    def copy_state(self, state: Subset) -> Subset:
        return state

    def move(self) -> float:
        """Propose a subset, and accept or reject it by Metropolis's rule.

        simanneal would decide with the global generator, which is the user's and which threads
        share. It draws nothing when it is told that the energy did not rise.
        """
        current = self.state
        self.visited.add(current)
        proposals = (self.space.neighbour(self.rng, current) for _ in range(PATIENCE))
        self.state = next((subset for subset in proposals if subset not in self.losses), current)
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
