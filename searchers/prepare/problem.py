"""From loaded tables to all that a search needs: folds and a cross-fitted bank."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ...features._utils.arrays import Array, Floats, Ints
from ...features.bank import Bank, TrainingMatrix, build_bank
from ...features.cv.folds import Folds
from ...features.errors import InputError
from ...features.invented.expressions import Expression
from ...features.inventions import fit_inventions, invented_columns, with_inventions
from ...features.notices import Notice
from ...features.tables.loading import Training
from ...features.target import Target
from ..learners.base import Params
from ..learners.catalog import resolve_learners
from ..metrics.links import TargetScale
from ..runtime.budget import Budget, ChainSize
from ..runtime.workers import Workers
from ..settings import Settings
from ..subset import slot_names
from .dating import telling_date
from .identity import column_digests, identities
from .splitting import split_rows
from .weights import weigh_target


@dataclass(frozen=True)
class Problem:
    """The training rows, ready to search.

    Attributes:
        truth: The target in its own units, with row and class weights.
        target: The target as models learn it.
        scale: Takes predictions of `target` to the units of `truth`.
        fingerprints: Hashes of each row's values and of its id, by which a refit knows it again.
        digests: Hashes of the columns, by which a comparison knows the table.
        forward: The same rows in time order, where they are shuffled here and order matters.
        inherited: After a refit, each member's fold, features, use of the summary, learner and
            hyperparameters.
        inherited_evaluations: The budget that those were fitted with.
        blind: No inherited subset was chosen with the labels that its fold now holds out.
        inherited_inventions: After a refit, the features that each fold had invented.
    """

    bank: Bank
    matrix: TrainingMatrix
    truth: Target
    target: Target
    scale: TargetScale
    folds: Folds
    chains: ChainSize
    fingerprints: Array
    notices: list[Notice]
    digests: list[int] | None = None
    forward: "Problem | None" = None
    inherited: list[tuple[int, tuple[int, ...], bool, str, Params]] = field(default_factory=list)
    inherited_evaluations: int = 0
    blind: bool = True
    inherited_inventions: dict[int, list[Expression]] = field(default_factory=dict)

    @property
    def width(self) -> int:
        """The number of features in the bank that were not invented."""
        return self.bank.width

    @property
    def names(self) -> list[str]:
        """The bank's names, and last the summary's."""
        return slot_names(self.bank)

    def inventing(self, by_fold: dict[int, list[Expression]]) -> "Problem":
        """The same, with these invented features in its bank."""
        return replace(self, bank=with_inventions(self.bank, self.matrix, self.target, by_fold))

    def fitted(self, bank: Bank) -> "Problem":
        """The same with a bank that holds invented features, which are fitted to all the rows."""
        bank, matrix = fit_inventions(bank, self.matrix, self.target, self.folds.dealt(None))
        return replace(self, bank=bank, matrix=matrix)

    def view(self, fold: int | None) -> Callable[..., Floats]:
        """A function from rows, and optionally columns, to a fold's features; with None, to all."""
        own = (
            []
            if fold is None
            else invented_columns(self.bank, self.matrix, self.target, self.folds.dealt(fold), fold)
        )
        return partial(self.matrix.take, fold, more=own)


def build_problem(
    training: Training,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    *,
    groups: Any = None,
    splits: Iterable[tuple[Array, Array]] | None = None,
    known: tuple[Array, Ints] | None = None,
) -> Problem:
    """Check the settings against the data, split the rows and build the bank.

    Args:
        groups: A group for each row, beside those that the settings name.
        splits: scikit-learn's splits, in place of the settings' folds.
        known: Fingerprints and the folds that those rows must stay in.
    """
    assert training.target is not None
    resolve_learners([*settings.search.learners, settings.search.scorer])
    truth, target, scale = weigh_target(training.target, settings)
    hashes = identities(training)
    folds, told = split_rows(training, settings, hashes, groups, splits, known)
    bank, matrix = build_bank(
        training.data,
        target,
        folds.purged,
        settings.features,
        inventing=settings.search.invent,
        seed=settings.search.seed,
        jobs=workers.cores,
    )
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
    bank, matrix = build_bank(
        training.data,
        target,
        folds.purged,
        settings.features,
        inventing=settings.search.invent,
        seed=seed,
        jobs=workers.cores,
    )
    dated = Notice(
        f"Rows are harder to predict from earlier rows alone, by {clock.name!r}, so the estimate "
        "is for later rows. If new rows will be later, set `validation.time` to tune the model "
        "for them; if they will be of the same period, set it to false."
    )
    notices = [dated, *(notice for notice in told if notice not in problem.notices)]
    return replace(problem, bank=bank, matrix=matrix, folds=folds, notices=notices)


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
