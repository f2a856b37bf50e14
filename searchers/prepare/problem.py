"""All that a search needs: folds and a cross-fitted bank."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...features._utils.arrays import Array, Floats, Ints
from ...features.bank import Bank, TrainingMatrix
from ...features.catalog import DERIVED
from ...features.cv.folds import FEWEST_ROWS, Folds, bounded_rows
from ...features.invented.expressions import Expression
from ...features.inventions import fit_inventions, invented_columns, with_inventions
from ...features.notices import Notice
from ...features.target import Target
from ..column_choice import ColumnChoice
from ..columns.menu import Origins
from ..columns.narrowing import narrow_bank
from ..learners.base import Inputs, Params, Sample
from ..metrics.catalog import resolve_metric
from ..metrics.links import TargetScale
from ..metrics.metric import Metric
from ..runtime.budget import ChainSize
from ..settings import Settings
from ..subset import slot_names

#: Bounds the memory of a slice of the whole bank.
CELLS = 20_000_000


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
        column_choice: Under `select`, the input columns to which the bank was cut down.
        wide: Under `select`, the problem of all the columns, whose folds give the estimate.
        origins: In such a wide problem, the input columns behind each of the features' inputs.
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
    column_choice: ColumnChoice | None = None
    wide: "Problem | None" = None
    origins: Origins = field(default_factory=dict)

    @property
    def width(self) -> int:
        """The number of features in the bank that were not invented."""
        return self.bank.width

    @property
    def names(self) -> list[str]:
        """The bank's names, and last the summary's."""
        return slot_names(self.bank)

    @property
    def derived(self) -> list[int]:
        """The positions of the features that only recombine others, invented ones apart."""
        return [i for i, feature in enumerate(self.bank.features) if feature.family in DERIVED]

    def metric(self, settings: Settings) -> Metric:
        metric = resolve_metric(settings.validation.metric, self.truth)
        return replace(metric, class_weights=self.scale.class_weights)

    def narrowed(self, columns: list[str]) -> "Problem":
        """The same, with only the features that these input columns give."""
        bank, matrix = narrow_bank(self.bank, self.matrix, self.origins, columns)
        return replace(self, bank=bank, matrix=matrix)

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

    def learned_from(self, rows: Ints) -> Ints:
        """In time order, rows of no weight are left out, or they could fill the scored block."""
        weighty = rows[self.target.weights[rows] > 0]
        return rows if self.folds.times is None or len(weighty) < FEWEST_ROWS else weighty

    def draw(self, fold: int | None, rows: Ints, limit: int, seed: int) -> tuple[Ints, Sample]:
        """Draw from `rows` of the whole bank, in the view that has seen no label of `fold`."""
        folds, rng = self.folds, np.random.default_rng(seed)
        limit = min(limit, max(1000, 5 * CELLS // len(self.bank.features)))
        rows = self.learned_from(rows)
        drawn, target = bounded_rows(self.target.take(rows), limit, rng)
        rows = rows[drawn]
        blocks = folds.inner(fold, rows, target, seed)
        scored, groups = blocks.predictable, folds.tied(rows, blocks.forward)
        return rows, Sample(Inputs(self.matrix.take(fold, rows)), target, blocks, scored, groups)
