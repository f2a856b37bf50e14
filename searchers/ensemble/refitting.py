"""Fits a model's subsets to new data, with no search."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...features._utils.threads import one_thread_each
from ...features.bank import Bank
from ...features.cv.folds import Folds
from ...features.errors import InputError
from ...features.invented.expressions import Expression
from ...features.notices import Notice
from ...features.tables.loading import Training
from ...features.target import Target
from ..model.assessment import Assessment
from ..model.model import Model
from ..model.predictor import Member
from ..prepare.building import build_problem
from ..prepare.final_data import prepare_final
from ..prepare.fold_data import FoldData
from ..prepare.problem import Problem
from ..prepare.run import Run, start_run
from ..runtime.budget import Budget
from ..runtime.workers import Workers
from ..subset import Subset, slot_names
from .candidates import Candidate
from .rehearsal import rehearse
from .selection import Ranking, Validator, rank
from .stages import Unsettled, build_model, prepare_folds, settle_folds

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
    rehearsal gives the estimate. Chosen columns stay.
    """
    old = model.assessment
    known = old.fingerprints, (old.search_folds or old.folds).blocks.numbers
    problem = build_problem(
        training, model.settings, budget, workers, known=known, chosen=model.column_choice
    )
    if (problem.truth.task == "regression") != (model.task == "regression"):
        raise InputError(f"The new target is not that of a {model.task} task. Check the table.")
    summarised = model.stack is not None and model.settings.search.stacks(problem.width)
    folds, by_fold = problem.folds, _members_by_fold(model, problem.folds)
    same_folds = {member.fold for member in model.members} == set(folds.searched)
    inventions = _inventions(model, problem, same_folds)
    bank, candidates = problem.inventing(inventions).bank, dict[int, list[Candidate]]()
    for fold, members in by_fold.items():
        places = {name: place for place, name in enumerate(slot_names(bank, fold)[:-1])}
        for member in members:
            if features := sorted(places[name] for name in member.features if name in places):
                subset = Subset(tuple(features), summarised and member.with_summary)
                params = {k: v for k, v in member.params.items() if k not in ("rounds", "eta")}
                candidates.setdefault(fold, []).append(Candidate(subset, member.learner, params))
    if len(candidates) < len(by_fold):
        raise InputError(
            "The new data yields none of the model's features for some fold. Run a new study."
        )

    notices = []
    if lost := sorted(
        {name for m in model.members for name in m.features[: len(m.columns)]} - set(bank.names)
    ):
        text = f"The new data no longer yields {len(lost):,} of the features, such as {lost[0]}."
        notices.append(Notice(f"{text} Members do without them."))
    blind = old.blind and same_folds and _returned(old, problem)
    inherited = [
        (fold, subset.features, subset.summary, learner, params)
        for fold, own in candidates.items()
        for subset, learner, params in own
    ]
    evaluations = budget.evaluations or 0
    problem = replace(
        problem,
        inherited=inherited,
        inherited_evaluations=evaluations,
        blind=blind,
        inherited_inventions=inventions,
    )
    rehearsed = rehearse(problem, model.settings, budget, workers)
    subsets = [(fold, candidate.subset) for fold, own in candidates.items() for candidate in own]
    run = start_run(problem, model.settings, budget, workers)

    def keep(run: Run, data: FoldData, effort: float) -> Ranking:
        validator = Validator(run, data, effort / len(candidates[data.fold]))
        validator.validate(candidates[data.fold])
        return rank(validator, keep=True)

    with one_thread_each():
        kept = {fold: (math.inf, inventions.get(fold, [])) for fold in folds.searched}
        run, prepared = prepare_folds(run, subsets, kept)
        final = prepare_final(run, prepared)
        outcomes = settle_folds(run, [Unsettled(run, one, keep) for one in prepared.values()])
        new = build_model(run, prepared, final, outcomes, notices, rehearsed)
    # Members keep their places, as their columns in an export do.
    order = {tuple(sorted(member.features)): place for place, member in enumerate(model.members)}
    members = sorted(new.members, key=lambda m: order.get(tuple(sorted(m.features)), len(order)))
    return problem, replace(new, members=members)


def _members_by_fold(model: Model, folds: Folds) -> dict[int, list[Member]]:
    """Each member returns to its fold. Where the folds have changed, the members are dealt out."""
    members, count = model.members, len(folds.deciding)
    if {member.fold for member in members} == set(folds.searched):
        return {fold: [m for m in members if m.fold == fold] for fold in folds.searched}
    dealt = {fold: members[place::count] for place, fold in enumerate(folds.deciding)}
    return {fold: dealt.get(fold) or members[:1] for fold in folds.searched}


def _inventions(model: Model, problem: Problem, same_folds: bool) -> dict[int, list[Expression]]:
    """Each fold's invented features that the new tables can give. New folds get them all."""

    def listed(bank: Bank, places: Iterable[int]) -> list[Expression]:
        return [bank.invented[place - bank.width][0] for place in places]

    old, every = model.bank, range(model.bank.width, len(model.bank.features))
    wanted = {}
    for fold in problem.folds.searched:
        own = listed(old, old.found.get(fold, ()) if same_folds else every)
        wanted[fold] = list(_relabelled(own, model.assessment.target, problem.truth))
    new = problem.inventing(wanted).bank
    return {fold: listed(new, places) for fold, places in new.found.items()}


def _relabelled(expressions: list[Expression], old: Target, new: Target) -> Iterator[Expression]:
    """A target mean follows its class to that class's new position, and is lost with it."""
    before, now = (target.labels[-target.width :] for target in (old, new))
    for expression in expressions:
        if expression[0] != "target_mean" or old.width == new.width == 1:
            yield expression
        elif (label := before[expression[2]]) in now:
            yield *expression[:2], now.index(label)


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
