"""Which rows each fold trains on, holds out and counts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._utils.arrays import Ints, Mask
from ..target import Target
from .crossfit import Blocks, Dealer
from .groups import join
from .splits import after_lead_in, first_learners, in_time_order, purge, renumber, stratified

INNER_BLOCKS = 4
#: A fold must leave two independent rows to train on, one to fit and one to score.
FEWEST_ROWS = 3
MANY_COPIES = 0.05


@dataclass(frozen=True)
class Folds:
    """Fold k holds block k out. In time order, block 0 is only ever trained on.

    Attributes:
        groups: Rows with the same number stay together in every split and bag; None where rows
            are independent.
        times: Each row's rank in time, where validation is by time.
        copies: Rows with the same number are exact or near copies. They share an outer fold only.
        seed: Decides how copies are dealt.
        ends: The first of the `times` by which each row's label window has ended. None where a
            label is known as soon as its row is.
        entities: Rows with the same number may have label windows that overlap.
    """

    blocks: Blocks
    groups: Ints | None = None
    times: Ints | None = None
    copies: Ints | None = None
    seed: int = 0
    ends: Ints | None = None
    entities: Ints | None = None

    @cached_property
    def purged(self) -> Blocks:
        """The blocks to cross-fit on. Under a horizon they are finer than the folds."""
        return self.blocks if self.times is None else purge(self.blocks, self.times, self.ends)

    @cached_property
    def units(self) -> Ints | None:
        """Numbers the rows that are held out together: groups, joined by their copies."""
        return self.groups if self.copies is None else join(self.groups, self.copies)

    @cached_property
    def copy_share(self) -> float:
        """The share of rows that have a copy from which `dealt` may part them."""
        if self.copies is None or self.units is None or self.blocks.forward:
            return 0.0
        own = 1 if self.groups is None else np.bincount(self.groups)[self.groups]
        return float(np.mean(np.bincount(self.units)[self.units] > own))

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
        if self.times is None or self.ends is None:
            return self.blocks.rows(*self.blocks.training_blocks(fold))
        return np.flatnonzero(first_learners(self.blocks, self.times, self.ends) <= fold)

    def counted(self) -> Mask:
        """The rows that the estimate counts: those whose group their fold never trained on."""
        numbers = self.blocks.numbers
        if not self.blocks.forward:
            return np.ones(len(numbers), bool)
        if self.units is None:
            return numbers > 0
        first = np.full(self.units.max() + 1, self.blocks.count)
        np.minimum.at(first, self.units, numbers)
        return np.asarray((numbers > 0) & (numbers == first[self.units]))

    def dealt(self, fold: int | None) -> Blocks:
        """The blocks, with the copies among a fold's training rows dealt among its training blocks.

        New rows often repeat old ones, and a model that is tuned as if they never did loses
        accuracy. The first of each set of copies stays, a group moves whole, and no label is read.
        With None, every row is a training row. In time order, these are the `purged` blocks.
        """
        if not self.copy_share or self.units is None:
            return self.purged
        numbers = self.blocks.numbers
        groups = np.arange(len(numbers)) if self.groups is None else self.groups
        firsts = np.unique(self.units, return_index=True)[1]
        moved = (groups != groups[firsts][self.units]) & (numbers != fold)
        places = [block for block in range(self.blocks.count) if block != fold]
        rng = np.random.default_rng([self.seed, 0 if fold is None else fold + 1])
        return Blocks(np.where(moved, rng.choice(places, groups.max() + 1)[groups], numbers))

    @property
    def dealer(self) -> Dealer | None:
        """How the bank is cross-fitted, where enough rows have copies to pay for twice the fits.

        Otherwise copies would share their target means, and a model would know them by those
        values, which no new row has.
        """
        return self.dealt if self.copy_share >= MANY_COPIES else None

    def inner(self, fold: int | None, rows: Ints, target: Target, seed: int) -> Blocks:
        """Split a fold's training rows again, given their target alone."""
        if self.times is not None:
            blocks = self._forward(self.times[rows], None if self.ends is None else self.ends[rows])
            return blocks or stratified(target, self.tied(rows, False), INNER_BLOCKS, seed)
        outer = renumber(self.dealt(fold).numbers[rows])
        # Label-using columns are constant within a level and a block. Holding whole blocks out
        # keeps a model from reading a block's labels back out of those constants.
        if outer.max() + 1 >= INNER_BLOCKS:
            return Blocks(outer % INNER_BLOCKS)
        return stratified(target, self.tied(rows, False), INNER_BLOCKS, seed)

    def tied(self, rows: Ints, forward: bool) -> Ints | None:
        """The groups of `rows` in inner splits and bags. Out of time order, entities count too."""
        groups = self.groups
        if self.entities is not None and not forward:
            groups = self.entities if groups is None else join(groups, self.entities)
        return None if groups is None else groups[rows]

    @staticmethod
    def _forward(times: Ints, ends: Ints | None) -> Blocks | None:
        """None for rows of one time or within one horizon, none of which can predict another."""
        if ends is None:
            return in_time_order(times, INNER_BLOCKS + 1) if np.ptp(times) else None
        blocks = after_lead_in(times, ends, INNER_BLOCKS + 1)
        return blocks and purge(blocks, times, ends)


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
    return rows, replace(target.take(rows), weights=weights / weights.mean())
