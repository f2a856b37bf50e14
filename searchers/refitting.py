"""Fits a model's subsets to new data, with no search."""

from collections.abc import Callable

from ..features.errors import InputError
from ..features.notices import Notice
from ..features.tables.loading import Training
from ..features.threads import one_thread_each
from .arena import Arena
from .auditions import Ranking, Stage, rank
from .budget import Budget
from .candidates import Candidate
from .model import Model
from .plan import Progress
from .problem import Problem, build_problem
from .run import start_run
from .stages import build_model, prepare_folds, settle_folds
from .whole import prepare_whole
from .work import Workers


def refit_model(
    model: Model,
    training: Training,
    budget: Budget,
    workers: Workers,
    progress: Callable[[Progress], None] | None = None,
) -> tuple[Problem, Model]:
    """Rebuild the bank, and refit each member's learner and hyperparameters on its features.

    Rows that the model was trained on return to their old folds. Each fold's subsets were chosen
    without them, so the new estimate is honest too.
    """
    old = model.assessment
    known = old.fingerprints, old.folds.blocks.numbers
    problem = build_problem(training, model.settings, budget, workers, known=known)
    if (problem.truth.task == "regression") != (model.task == "regression"):
        raise InputError(f"The new target is not that of a {model.task} task. Check the table.")
    summarised = model.summary is not None and problem.summary > min(model.settings.search.sizes)
    places = {name: place for place, name in enumerate(problem.names[: None if summarised else -1])}
    by_fold: dict[int, list[Candidate]] = {}
    for member in model.members:
        subset = tuple(sorted(places[name] for name in member.features if name in places))
        if subset and subset[0] != problem.summary:
            params = {k: v for k, v in member.params.items() if k not in ("rounds", "eta")}
            by_fold.setdefault(member.fold, []).append(Candidate(subset, member.learner, params))
    if not by_fold:
        raise InputError("The new data yields none of the model's features. Run a new study.")

    notices = []
    if lost := sorted({name for m in model.members for name in m.features} - set(places)):
        text = f"The new data no longer yields {len(lost):,} of the features, such as {lost[0]}."
        notices.append(Notice(f"{text} Members do without them."))
    everyone = [candidate for own in by_fold.values() for candidate in own]
    if set(by_fold) != set(problem.folds.searched):
        text = "The subsets were chosen with labels that the new folds may hold out"
        notices.append(Notice(f"{text}, so this estimate may be optimistic.", prominent=True))
        by_fold = dict.fromkeys(problem.folds.searched, everyone)
    subsets = [(fold, candidate.subset) for fold, own in by_fold.items() for candidate in own]
    run = start_run(problem, model.settings, budget, workers, progress)

    def keep(arena: Arena, effort: float) -> Ranking:
        stage = Stage(run, arena, effort / len(by_fold[arena.fold]))
        stage.hear(by_fold[arena.fold])
        return rank(stage, keep=True)

    with one_thread_each():
        prepared = prepare_folds(run, subsets)
        whole = prepare_whole(run, prepared)
        outcomes = settle_folds(run, prepared, keep)
        return problem, build_model(run, prepared, whole, outcomes, notices)
