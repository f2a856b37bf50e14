"""From loaded tables to all that a search needs: folds and a cross-fitted bank."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...features._utils.arrays import Array, Floats, Ints
from ...features.bank import Bank, TrainingMatrix, build_bank, unique_name
from ...features.cv.folds import Folds
from ...features.notices import Notice
from ...features.tables.loading import Training
from ...features.target import Target
from ..learners.catalog import resolve_learners
from ..metrics.links import TargetScale
from ..runtime.budget import Budget, ChainSize
from ..runtime.workers import Workers
from ..settings import Settings
from .splitting import identities, split_notices, split_rows
from .weights import weigh_target


@dataclass(frozen=True)
class Problem:
    """The training rows, ready to search.

    Attributes:
        truth: The target in its own units, with row and class weights.
        target: The target as models learn it.
        scale: Takes predictions of `target` to the units of `truth`.
        fingerprints: Hashes of each row's values and of its id, by which a refit knows it again.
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
    folds = split_rows(training, settings, hashes, groups, splits, known)
    bank, matrix = build_bank(
        training.data,
        target,
        folds.blocks,
        settings.features,
        seed=settings.search.seed,
        jobs=workers.cores,
    )
    chains = budget.chain_size(
        len(truth), len(folds.searched), settings.search.steps, workers.cores
    )
    notices = [*training.notices, *bank.notices, *split_notices(folds)]
    return Problem(bank, matrix, truth, target, scale, folds, chains, hashes, notices)


def bank_of(training: Training, settings: Settings, jobs: int) -> tuple[list[str], Floats]:
    """Return the names and the training rows' bank, cross-fitted once."""
    assert training.target is not None
    _, target, _ = weigh_target(training.target, settings)
    blocks = split_rows(training, settings, identities(training)).blocks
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
