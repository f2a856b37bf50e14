"""Boosters and small forests as one list of splits, over columns that are binned once.

The splits are as in `boosting.kernels`. All the thresholds that any model uses in a column are
sorted and cut into *pages*, each short enough for one byte to place a value among them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import int64, uint8, uint64

from ....features._utils.arrays import Array, Floats, Ints, writable
from ....features._utils.compiling import kernel
from ..binning import EDGES
from ..boosting.kernels import COLUMN, CUT, LEAF, MOST_LEAVES, SHIFT
from ..forest import kernels as forests
from ..forest.learner import ForestState
from ..lanes import LANES, aligned, full, inlined, load, loader, look_up, store, where
from .fitted import BLOCK, Fitted

#: Thresholds in a page. Two codes are kept for a missing value, first or last.
PAGE = 254
#: The leaves' values that one register holds.
FEW = 16
#: Up to this many rows are quicker one by one than as a block that is mostly padding.
LONE_ROWS = 3
_load_block, _load_few = loader(BLOCK), loader(FEW)


class _Splits(NamedTuple):
    """The arrays that the kernel reads. Each of the `ends` marks off the next finer unit.

    Attributes:
        columns: Each page's column.
        rules: Each split's leaf, shift, cut and new leaf.
        pages: Each split's page.
        values: Of shape (width, all leaves and `FEW` more).
    """

    columns: Ints
    page_ends: Ints
    thresholds: Floats
    model_ends: Ints
    tree_ends: Ints
    rules: Array
    pages: Array
    values: Floats


def is_small(state: ForestState) -> bool:
    """Whether a byte can number the leaves of each tree."""
    return bool(np.diff(state.trees.starts).max() < 2 * MOST_LEAVES)


class FusedTrees:
    """Sums each model's trees, in the order and precision of its own learner."""

    def __init__(self, models: Sequence[Fitted]) -> None:
        parts = [_listed(model.state) for model in models]
        splits = np.concatenate([part[0] for part in parts])
        sizes = np.concatenate([part[2] for part in parts])
        columns, thresholds = [], []
        for model, (own, _, _) in zip(models, parts, strict=True):
            # A cut below all the edges parts the missing values from the rest, in any page.
            edge = (own[:, CUT] + own[:, SHIFT]).astype(np.int64) - 1
            found = model.state.edges[own[:, COLUMN], edge.clip(0, EDGES - 1)]
            thresholds.append(np.where(edge < EDGES, found, np.inf))
            columns.append(model.slots[own[:, COLUMN]])
        paged = _paginate(np.concatenate(columns), np.concatenate(thresholds))
        pages, places = paged[3:]
        shifts = (splits[:, SHIFT] > 0) & (splits[:, CUT] < 255)
        cuts = np.where(splits[:, CUT] + splits[:, SHIFT] > 0, places + 1 - shifts, 0)
        ends = np.r_[0, sizes.cumsum()]
        made = np.arange(len(splits)) - np.repeat(ends[:-1], sizes) + 1
        values = [part[1] for part in parts]
        self.width = len(values[0])
        arrays = (
            *paged[:3],
            np.cumsum([0, *(len(part[2]) for part in parts)]),
            ends,
            np.column_stack([splits[:, LEAF], shifts, cuts, made]).astype(uint8, order="C"),
            pages.astype(np.uint32),
            np.hstack([*values, np.zeros((self.width, FEW))]).astype(np.float32, order="C"),
        )
        self.splits = _Splits(*map(writable, arrays))

    def sums(self, table: Floats, rows: int) -> Floats:
        """Of shape (models, width, rows), for a padded `table` of shape (columns, rows)."""
        shape = len(self.splits.model_ends) - 1, self.width, table.shape[1]
        sums = np.empty(shape, np.float32)
        _sum_trees(table, rows, sums, *self.splits)
        return sums[..., :rows]


def _listed(state: Any) -> tuple[Array, Floats, Ints]:
    """A model's splits, its leaves' values and its trees' sizes, as a booster keeps them."""
    trees = state.trees
    if not isinstance(state, ForestState):
        return trees.splits, trees.values, trees.sizes
    sizes = np.diff(trees.starts) // 2
    splits, order = np.empty((sizes.sum(), 4), np.uint16), np.empty(len(trees.leaves), np.int64)
    _list_splits(writable(trees.nodes), writable(trees.starts), splits, order)
    return splits, trees.leaves[order].T, sizes


def _paginate(columns: Ints, thresholds: Floats) -> tuple[Ints, Ints, Floats, Ints, Ints]:
    """The pages' columns, ends and thresholds; then each split's page, and its place there."""
    levels, ranks = np.unique(thresholds, return_inverse=True)
    count = max(1, len(levels))
    keys, chosen = np.unique(columns.astype(np.int64) * count + ranks, return_inverse=True)
    owners = keys // count
    places = (np.arange(len(keys)) - np.searchsorted(owners, owners)) % PAGE
    firsts, pages = np.flatnonzero(places == 0), np.cumsum(places == 0) - 1
    ordered = levels[keys % count].astype(np.float32)
    return owners[firsts], np.r_[firsts, len(keys)], ordered, pages[chosen], places[chosen]


@kernel
def _list_splits(nodes: Array, starts: Ints, splits: Array, order: Ints) -> None:
    """Fill a forest's `splits`, and the `order` of its leaves. A node comes before its children."""
    numbers, made = np.zeros(2 * MOST_LEAVES, np.int64), 0
    for tree in range(len(starts) - 1):
        first, own = made, nodes[starts[tree] : starts[tree + 1]]
        for at in range(len(own)):
            slot, child = own[at, forests.SLOT], own[at, forests.CHILD]
            if child:
                shift = own[at, forests.SIDES] & forests.MISSING_RIGHT
                splits[made, LEAF], splits[made, COLUMN] = numbers[at], slot
                splits[made, SHIFT], splits[made, CUT] = shift, uint8(own[at, forests.CUT] - shift)
                made += 1
                numbers[child], numbers[child + 1] = numbers[at], made - first
            else:
                order[first + tree + numbers[at]] = first + tree + slot


@inlined
def _bin(table: Floats, start: Any, thresholds: Floats, codes: Array, to: Any) -> None:
    """Count the thresholds below some values. In vectors, that is quicker than bisection."""
    values, one = load(table, start), full(uint8(1))
    counts = where(values == values, one, one - 1)
    for at in range(uint64(len(thresholds))):
        counts = where(full(thresholds[at]) < values, counts + one, counts)
    store(codes, to, counts)


@inlined
def _leaf(codes: Array, row: Any, rules: Array, pages: Array, first: Any, stop: Any) -> Any:
    """One row's leaf, found with no branch. A split's new leaf has the highest number so far."""
    leaf = uint8(0)
    for s in range(uint64(first), uint64(stop)):
        shifted = uint8(codes[uint64(pages[s] * BLOCK + row)] - rules[s, 1])
        moves = (leaf == rules[s, 0]) & (shifted > rules[s, 2])
        leaf = uint8(max(leaf, uint8(rules[s, 3] * moves)))
    return leaf


@inlined
def _add(values: Floats, first: Any, size: Any, leaves: Array, sums: Floats, to: Any) -> None:
    """Add its leaf's value to each row's sum, for as many rows as there are `leaves`."""
    if size < FEW:
        known = _load_few(values, first)
        for at in range(0, len(leaves), FEW):
            store(sums, to + at, _load_few(sums, to + at) + look_up(known, _load_few(leaves, at)))
    else:
        for row in range(uint64(len(leaves))):
            sums[uint64(to) + row] += values[uint64(first) + leaves[row]]


@kernel
def _sum_trees(
    table: Floats,
    rows: int,
    sums: Floats,
    columns: Ints,
    page_ends: Ints,
    thresholds: Floats,
    model_ends: Ints,
    tree_ends: Ints,
    rules: Array,
    pages: Array,
    values: Floats,
) -> None:
    """A block's leaves stay in registers while it goes down a tree."""
    codes, reached = aligned(len(columns) * BLOCK, uint8), aligned(BLOCK, uint8)
    roots, width, padded = aligned(BLOCK, uint8), len(values), table.shape[1]
    flat, totals = values.reshape(-1), aligned(width * BLOCK, np.float32)
    for start in range(0, rows, BLOCK):
        count = min(BLOCK, rows - start)
        for page in range(len(columns)):
            own = thresholds[page_ends[page] : page_ends[page + 1]]
            for at in range(0, count, LANES):
                _bin(table, columns[page] * padded + start + at, own, codes, page * BLOCK + at)
        counted = reached[:count]
        for model in range(len(sums)):
            totals[:] = 0
            for tree in range(uint64(model_ends[model]), uint64(model_ends[model + 1])):
                first, stop = tree_ends[tree], tree_ends[tree + uint64(1)]
                if count <= LONE_ROWS:
                    for row in range(count):
                        own_leaf = (
                            uint64(first) + tree + _leaf(codes, row, rules, pages, first, stop)
                        )
                        for k in range(width):
                            totals[uint64(k * BLOCK + row)] += values[uint64(k), own_leaf]
                    continue
                leaves = _load_block(roots, 0)
                for s in range(uint64(first), uint64(stop)):
                    shifted = _load_block(codes, pages[s] * BLOCK) - rules[s, 1]
                    moves = (leaves == rules[s, 0]) & (shifted > rules[s, 2])
                    leaves = where(moves, leaves * 0 + rules[s, 3], leaves)
                store(reached, 0, leaves)
                for k in range(width):
                    leaf = k * values.shape[1] + first + int64(tree)
                    _add(flat, leaf, stop - first, counted, totals, k * BLOCK)
            for k in range(width):
                store(sums, (model * width + k) * padded + start, _load_block(totals, k * BLOCK))
