"""From loaded tables to all that a search needs: folds and a cross-fitted bank."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ...features._utils.arrays import Array, Floats, Ints
from ...features.bank import Bank, TrainingMatrix, build_bank, unique_name
from ...features.cv.folds import Folds
from ...features.errors import InputError
from ...features.notices import Notice
from ...features.tables.loading import Training
from ...features.target import Target
from ..learners.base import Params
from ..learners.catalog import resolve_learners
from ..metrics.links import TargetScale
from ..runtime.budget import Budget, ChainSize
from ..runtime.workers import Workers
from ..settings import Settings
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

    @property
    def width(self) -> int:
        """The number of features in the bank."""
        return len(self.bank.features)

    @property
    def names(self) -> list[str]:
        """The bank's names, and last the summary's."""
        return [*self.bank.names, unique_name("summary(bank)", set(self.bank.names))]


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
        seed=settings.search.seed,
        jobs=workers.cores,
    )
    chains = budget.chain_size(
        len(truth), len(folds.searched), settings.search.steps, workers.cores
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
        training.data, target, folds.purged, settings.features, seed=seed, jobs=workers.cores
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
