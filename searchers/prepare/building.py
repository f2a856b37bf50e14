"""From loaded tables to a `Problem`: splits the rows, builds the bank and chooses columns."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ...features._utils.arrays import Array, Floats, Ints
from ...features.bank import Bank, TrainingMatrix, build_bank
from ...features.cv.folds import Folds
from ...features.errors import InputError
from ...features.notices import Notice
from ...features.tables.loading import Training
from ...features.target import Target
from ..column_choice import ColumnChoice
from ..columns.menu import read_menu, trace_origins
from ..learners.catalog import resolve_learners
from ..runtime.budget import Budget
from ..runtime.workers import Workers
from ..settings import Settings
from .choosing import Chooser
from .dating import telling_date
from .identity import column_digests, identities
from .problem import Problem
from .splitting import split_rows
from .weights import weigh_target

#: The share of a study's budget that choosing its columns takes.
CHOOSING = 0.36
FEWER_COLUMNS = Notice(
    "The new tables lack some of the columns among which the model's were chosen, so the folds "
    "cannot repeat that choice. On rows that took part in it, the estimate is optimistic.",
    prominent=True,
)


def build_problem(
    training: Training,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    *,
    groups: Any = None,
    splits: Iterable[tuple[Array, Array]] | None = None,
    known: tuple[Array, Ints] | None = None,
    chosen: ColumnChoice | None = None,
    choosing: float = CHOOSING,
) -> Problem:
    """Check the settings against the data, split the rows, build the bank and choose its columns.

    Args:
        groups: A group for each row, beside those that the settings name.
        splits: scikit-learn's splits, in place of the settings' folds.
        known: Fingerprints and the folds that those rows must stay in.
        chosen: An earlier choice of columns, which stands.
        choosing: The share of the budget for choosing columns.
    """
    resolve_learners([*settings.search.learners, settings.search.scorer])
    if settings.select is None:
        return _of_all_columns(training, settings, budget, workers, groups, splits, known)
    origins = trace_origins(training)
    menu = read_menu(settings.select, training, origins, strict=chosen is None)
    problem = _of_all_columns(training, settings, budget, workers, groups, splits, known)
    wide = replace(problem.forward or problem, origins=origins)
    choice = Chooser(wide, settings, menu, budget, workers, choosing).choose(chosen)
    lacking = chosen is not None and not set(chosen["stability"]).issubset(menu.columns)
    return replace(
        replace(problem, origins=origins).narrowed(choice["chosen"]),
        notices=problem.notices
        + (wide.notices if problem.forward else [])
        + [FEWER_COLUMNS] * lacking,
        forward=None,
        column_choice=choice,
        wide=wide,
    )


def _of_all_columns(
    training: Training,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    groups: Any,
    splits: Iterable[tuple[Array, Array]] | None,
    known: tuple[Array, Ints] | None,
) -> Problem:
    assert training.target is not None
    truth, target, scale = weigh_target(training.target, settings)
    hashes = identities(training)
    folds, told = split_rows(training, settings, hashes, groups, splits, known)
    bank, matrix = _bank_for(folds, training, target, settings, workers)
    chains = budget.chain_size(
        len(truth),
        len(folds.searched),
        settings.search.steps,
        workers.cores,
        settings.search.stacks(bank.width),
    )
    notices, digests = [*training.notices, *bank.notices, *told], column_digests(training)
    problem = Problem(bank, matrix, truth, target, scale, folds, chains, hashes, notices, digests)
    validation = settings.validation
    chosen = splits is not None or validation.time or isinstance(validation.folds, str)
    if chosen or not validation.check_dates:
        return problem
    return replace(problem, forward=_in_time_order(problem, training, settings, groups, workers))


def _in_time_order(
    problem: Problem, training: Training, settings: Settings, groups: Any, workers: Workers
) -> Problem | None:
    """The problem with forward folds, if the rows are dated and shuffling them would flatter."""
    target, seed = problem.target, settings.search.seed
    if (clock := telling_date(training, target, problem.folds, seed)) is None:
        return None
    try:
        folds, told = split_rows(training, settings, problem.fingerprints, groups, clock=clock)
    except InputError:  # No group is new to any later period.
        return None
    bank, matrix = _bank_for(folds, training, target, settings, workers)
    dated = Notice(
        f"Rows are harder to predict from earlier rows alone, by {clock.name!r}, so the estimate "
        "is for later rows. If new rows will be later, set `validation.time` to tune the model "
        "for them; if they will be of the same period, set it to false."
    )
    notices = [dated, *(notice for notice in told if notice not in problem.notices)]
    return replace(problem, bank=bank, matrix=matrix, folds=folds, notices=notices)


def _bank_for(
    folds: Folds, training: Training, target: Target, settings: Settings, workers: Workers
) -> tuple[Bank, TrainingMatrix]:
    return build_bank(
        training.data,
        target,
        folds.purged,
        settings.features,
        dealer=folds.dealer,
        inventing=settings.search.invent,
        seed=settings.search.seed,
        jobs=workers.cores,
    )


def bank_of(training: Training, settings: Settings, jobs: int) -> tuple[list[str], Floats]:
    """Return the names and the training rows' bank, cross-fitted once."""
    assert training.target is not None
    _, target, _ = weigh_target(training.target, settings)
    blocks = split_rows(training, settings, identities(training))[0].purged
    bank, matrix = build_bank(
        training.data,
        target,
        blocks,
        settings.features,
        nested=False,
        seed=settings.search.seed,
        jobs=jobs,
    )
    return bank.names, matrix.take()
