"""A booster in training, and the binned table that boosters share."""

from dataclasses import dataclass

import numpy as np

from ....features._utils.arrays import Array, Floats, Ints, writable
from ..lanes import LANES
from . import kernels
from .kernels import DRAWS, Rule, Table


@dataclass(frozen=True)
class BoostedTrees:
    """Trees end to end, as `kernels` describes them. `sizes` counts each one's splits."""

    splits: Array
    values: Floats
    sizes: Ints

    def predict(self, codes: Array) -> Floats:
        """The trees' sum, of shape (rows, width)."""
        margins = np.zeros((len(self.values), codes.shape[1]), np.float32)
        splits, values, sizes = map(writable, (self.splits, self.values, self.sizes))
        kernels.sum_trees(codes, splits, values, sizes, margins)
        return margins.T.astype(np.float64)


def lay_out(codes: Array, emphasis: Floats | None, seed: int) -> Table:
    """Give every column a slot, and the spare slots to the columns in proportion to `emphasis`."""
    rng, count = np.random.default_rng(seed), len(codes)
    groups = -(-max(2 * LANES, 3 * count // 2) // LANES)
    shares = np.cumsum(np.ones(count) if emphasis is None else emphasis)
    spare = groups * LANES - count
    extra = np.searchsorted(shares, (np.arange(spare) + 0.5) / spare * shares[-1])
    # Dealing the sorted slots gives each group its part of a column's slots.
    slots = np.sort(np.r_[np.arange(count), extra]).reshape(LANES, groups).T.ravel()
    complete, last = codes.min(axis=1) > 0, codes.max(axis=1).clip(1) - 1
    first = np.minimum(complete, last)

    def cuts(columns: Ints, fractions: Floats) -> Array:
        return np.asarray(first[columns] + fractions * (last - first + 1.0)[columns], np.uint8)

    by_group, shape = slots.reshape(groups, 1, LANES), (groups, DRAWS, LANES)
    shifts = (rng.random(shape) < 0.5) & ~complete[by_group]
    steps = (np.arange(LANES) + rng.random((DRAWS, LANES))) / LANES
    return Table(
        codes,
        np.ascontiguousarray(codes[slots].reshape(groups, LANES, -1).transpose(0, 2, 1)),
        slots,
        last[slots],
        np.stack([shifts, cuts(by_group, rng.random(shape))], axis=2),
        cuts(np.arange(count)[:, None, None], steps),
        complete,
    )


class Booster:
    """Learns from the rows that have any weight, and keeps the `margins` of all rows."""

    def __init__(
        self, table: Table, rule: Rule, truth: Floats, weights: Floats, start: Floats, seed: int
    ) -> None:
        self.table, self.rule, self.seed, self.rounds = table, rule, seed, 0
        self.truth, self.margins = (np.array(a.T, np.float32, order="C") for a in (truth, start))
        self.weights = weights.astype(np.float32)
        self.first = self.margins.copy()
        self.parts: list[BoostedTrees] = []

    def boost(self, rounds: int) -> Floats:
        """Return all that the trees so far add to the margins, of shape (width, rows)."""
        leaves, width = self.rule.leaves, len(self.truth)
        splits = np.empty((rounds, leaves - 1, 4), np.uint16)
        values, sizes = np.empty((rounds, width, leaves), np.float32), np.empty(rounds, np.int64)
        given = self.table, self.rule, self.truth, self.weights, self.margins
        kernels.boost(*given, self.seed + self.rounds, splits, values, sizes)
        used = np.arange(leaves) <= sizes[:, None]
        self.parts.append(BoostedTrees(splits[used[:, 1:]], values.swapaxes(0, 1)[:, used], sizes))
        self.rounds += rounds
        return np.asarray(self.margins - self.first)

    def trees(self, calls: int | None = None) -> BoostedTrees:
        """The trees of the first calls to `boost`; by default, all."""
        parts = self.parts[:calls]
        return BoostedTrees(
            np.concatenate([part.splits for part in parts]),
            np.ascontiguousarray(np.hstack([part.values for part in parts])),
            np.concatenate([part.sizes for part in parts]),
        )
