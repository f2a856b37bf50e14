"""Fits a model's subsets to new data, with no search."""

from collections import Counter
from dataclasses import replace

from ...features._utils.threads import one_thread_each
from ...features.cv.folds import Folds
from ...features.errors import InputError
from ...features.notices import Notice
from ...features.tables.loading import Training
from ..model.assessment import Assessment
from ..model.model import Model
from ..prepare.final_data import prepare_final
from ..prepare.fold_data import FoldData
from ..prepare.problem import Problem, build_problem
from ..prepare.run import start_run
from ..runtime.budget import Budget
from ..runtime.workers import Workers
from ..subset import Subset
from .candidates import Candidate
from .rehearsal import rehearse
from .selection import Ranking, Validator, rank
from .stages import build_model, prepare_folds, settle_folds

#: The share of the old rows that must be back in their folds for those folds to give the estimate.
LEAST_RETURNED = 0.98


def refit_model(
    model: Model,
    training: Training,
    budget: Budget,
    workers: Workers,
) -> tuple[Problem, Model]:
    """Rebuild the bank, and refit each member's learner and hyperparameters on its features.

    Rows that the model was trained on return to their old folds. Each fold's subsets were chosen
    without them, so the new estimate is honest too. Where rows cannot be traced or returned, a
    rehearsal gives the estimate.
    """
    old = model.assessment
    known = old.fingerprints, (old.search_folds or old.folds).blocks.numbers
    problem = build_problem(training, model.settings, budget, workers, known=known)
    if (problem.truth.task == "regression") != (model.task == "regression"):
        raise InputError(f"The new target is not that of a {model.task} task. Check the table.")
    summarised = model.stack is not None and problem.width > min(model.settings.search.sizes)
    places = {name: place for place, name in enumerate(problem.bank.names)}
    by_fold: dict[int, list[Candidate]] = {}
    for member in model.members:
        if features := sorted(places[name] for name in member.features if name in places):
            subset = Subset(tuple(features), summarised and member.with_summary)
            params = {k: v for k, v in member.params.items() if k not in ("rounds", "eta")}
            by_fold.setdefault(member.fold, []).append(Candidate(subset, member.learner, params))
    if not by_fold:
        raise InputError("The new data yields none of the model's features. Run a new study.")

    notices = []
    if lost := sorted(
        {name for m in model.members for name in m.features[: len(m.columns)]} - set(places)
    ):
        text = f"The new data no longer yields {len(lost):,} of the features, such as {lost[0]}."
        notices.append(Notice(f"{text} Members do without them."))
    folds = problem.folds
    blind = old.blind and set(by_fold) == set(folds.searched) and _returned(old, problem)
    if set(by_fold) != set(folds.searched):
        everyone = [candidate for own in by_fold.values() for candidate in own]
        by_fold = dict.fromkeys(folds.searched, everyone[:1])
        for place, fold in enumerate(folds.deciding):
            by_fold[fold] = everyone[place :: len(folds.deciding)] or everyone[:1]
    inherited = [
        (fold, subset.features, subset.summary, learner, params)
        for fold, own in by_fold.items()
        for subset, learner, params in own
    ]
    evaluations = budget.evaluations or 0
    problem = replace(problem, inherited=inherited, inherited_evaluations=evaluations, blind=blind)
    rehearsed = rehearse(problem, model.settings, budget, workers)
    subsets = [(fold, candidate.subset) for fold, own in by_fold.items() for candidate in own]
    run = start_run(problem, model.settings, budget, workers)

    def keep(data: FoldData, effort: float) -> Ranking:
        validator = Validator(run, data, effort / len(by_fold[data.fold]))
        validator.validate(by_fold[data.fold])
        return rank(validator, keep=True)

    with one_thread_each():
        prepared = prepare_folds(run, subsets)
        final = prepare_final(run, prepared)
        outcomes = settle_folds(run, prepared, keep)
        new = build_model(run, prepared, final, outcomes, notices, rehearsed)
    # Members keep their places, as their columns in an export do.
    order = {tuple(sorted(member.features)): place for place, member in enumerate(model.members)}
    members = sorted(new.members, key=lambda m: order.get(tuple(sorted(m.features)), len(order)))
    return problem, replace(new, members=members)


def _returned(old: Assessment, problem: Problem) -> bool:
    """Whether the old rows are in their old folds, known by their values or by id and label."""

    def tallies(found: Assessment | Problem, folds: Folds) -> list[Counter[tuple[float, ...]]]:
        (values, ids), numbers = found.fingerprints.tolist(), folds.blocks.numbers.tolist()
        labels = found.target.values.tolist()
        keys = zip(values, numbers, strict=True), zip(ids, labels, numbers, strict=True)
        return [Counter(one) for one in keys]

    before, now = tallies(old, old.search_folds or old.folds), tallies(problem, problem.folds)
    returned = max((one & other).total() for one, other in zip(before, now, strict=True))
    return returned >= LEAST_RETURNED * len(old.target)
