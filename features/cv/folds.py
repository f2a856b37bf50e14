"""Which rows each fold trains on, holds out and counts."""

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Ints, Mask
from ..target import Target
from .crossfit import Blocks
from .splits import in_time_order, renumber, stratified

INNER_BLOCKS = 4
#: A fold must leave two independent rows to train on, one to fit and one to score.
FEWEST_ROWS = 3


@dataclass(frozen=True)
class Folds:
    """Fold k holds block k out. In time order, block 0 is only ever trained on.

    Attributes:
        groups: Rows with the same number stay together; None where rows are independent.
        times: Each row's rank in time, where validation is by time.
    """

    blocks: Blocks
    groups: Ints | None = None
    times: Ints | None = None

    @property
    def held_out(self) -> list[int]:
        return list(range(int(self.blocks.forward), self.blocks.count))

    @property
    def searched(self) -> list[int]:
        """The folds that run a search. In time order, a last one trains on every row."""
        return [*self.held_out, self.blocks.count] if self.blocks.forward else self.held_out

    @property
    def deciding(self) -> list[int]:
        """The folds whose members make up the model."""
        return [self.blocks.count] if self.blocks.forward else self.held_out

    def training_rows(self, fold: int) -> Ints:
        return self.blocks.rows(*self.blocks.training_blocks(fold))

    def counted(self) -> Mask:
        """The rows that the estimate counts: those whose group their fold never trained on."""
        numbers = self.blocks.numbers
        if not self.blocks.forward:
            return np.ones(len(numbers), bool)
        if self.groups is None:
            return numbers > 0
        first = np.full(self.groups.max() + 1, self.blocks.count)
        np.minimum.at(first, self.groups, numbers)
        return np.asarray((numbers > 0) & (numbers == first[self.groups]))

    def inner(self, rows: Ints, target: Target, seed: int) -> Blocks:
        """Split a fold's training rows again, given their target alone."""
        # Rows of a single time, such as the first of a few snapshots, have no order to keep.
        if self.times is not None and np.ptp(self.times[rows]):
            return in_time_order(self.times[rows], INNER_BLOCKS + 1)
        outer = renumber(self.blocks.numbers[rows])
        # Label-using columns are constant within a level and a block. Holding whole blocks out
        # keeps a model from reading a block's labels back out of those constants.
        if outer.max() + 1 >= INNER_BLOCKS:
            return Blocks(outer % INNER_BLOCKS)
        groups = None if self.groups is None else self.groups[rows]
        return stratified(target, groups, INNER_BLOCKS, seed)


def bounded_rows(target: Target, limit: int, rng: np.random.Generator) -> tuple[Ints, Target]:
    """Draw about `limit` rows, sparing rare classes, with weights that undo the sparing."""
    if len(target) <= limit:
        return np.arange(len(target)), target
    chance = np.full(len(target), limit / len(target))
    if target.task != "regression":
        spared = limit / (4 * len(target.labels)) / np.bincount(target.values)[target.values]
        chance = np.clip(spared, chance, 1)
    rows = np.flatnonzero(rng.random(len(target)) < chance)
    weights = target.weights[rows] / chance[rows]
    return rows, Target(target.task, target.values[rows], weights / weights.mean(), target.labels)
