"""The annealing searcher: one short chain over subsets."""

from random import Random

from ..learners.catalog import resolve_learners
from ..prepare.fold_data import FoldData
from ..runtime.chain import FAILED, Chain
from ..runtime.seeds import derive_seed
from ..settings import SearchSettings
from ..subset import Subset
from .objective import Objective
from .space import Space
from .tasks import Evaluation, SearchResult, SearchTask

#: The first and last temperatures, as shares of the first loss.
HOTTEST, COLDEST = 0.01, 0.0005


def run_chain(data: FoldData, task: SearchTask, settings: SearchSettings) -> SearchResult:
    seed = derive_seed(settings.seed, "unit", task.number)
    space, rng = Space(data, settings), Random(seed)
    start = space.draw(rng, task.size, task.with_summary)
    objective = Objective(data, start.summary, task.rows, seed)
    ((name, learner),) = resolve_learners([settings.scorer]).items()

    def by_learner(subset: Subset, give_up: float) -> float:
        return objective.by_learner(subset, learner, {})

    chain = Chain(
        start, space.neighbour, objective.by_forest if name == "forest" else by_learner, rng
    )
    scale = max(min(chain.energy(), 1.0), 1e-9)
    chain.run(task.evaluations, task.seconds, HOTTEST * scale, COLDEST * scale)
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
