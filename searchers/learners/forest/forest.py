"""Score a subset with a random forest, grow that forest, and predict with it.

It differs from scikit-learn's forest in that bags are drawn without replacement, columns are
binned, a slot is tried at a few cuts that follow the node's own rows and not at all of them, and
large nodes are searched on a sample. One squared error serves every task: for classes it is Gini.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ....features._utils.arrays import Array, Floats, Ints
from . import kernels
from .bags import Bags

#: Nodes hold slots and children in 16 bits.
LIMIT = 1 << 16
#: Rows that go down a tree together: enough to share each node's cost, and few enough for cache.
BLOCK = 50_000


@dataclass(frozen=True)
class ForestShape:
    """How trees grow. The defaults suit scoring. More cuts, rows and leaves predict better.

    leaf: the fewest rows in a leaf.
    share: of the slots tried at a split. None is their square root, but at least four.
    max_leaves: in one tree, up to 32,768.
    random_cuts: try one cut a slot, as extra trees do.
    cuts: tried a slot otherwise, in multiples of eight.
    sample: the fewest rows on which a larger node is searched. None is all, up to 16,384.
    """

    leaf: int = 5
    share: float | None = None
    max_leaves: int = 512
    random_cuts: bool = False
    cuts: int = kernels.CUTS
    sample: int | None = 256


@dataclass(frozen=True)
class Trees:
    """Trees end to end: `starts` holds each one's first node, and then the number of nodes.

    `kernels` describes the columns of `nodes`. A leaf predicts `centre + scale * leaves[leaf]`.
    """

    nodes: Array
    leaves: Floats
    starts: Ints
    slots: int
    centre: float
    scale: float

    def first(self, count: int) -> "Trees":
        """Copy the first trees. A tree has one more leaf than it has splits."""
        starts = self.starts[: count + 1].copy()
        nodes, leaves = self.nodes[: starts[-1]], self.leaves[: (starts[-1] + len(starts) - 1) // 2]
        return replace(self, nodes=nodes.copy(), leaves=leaves.copy(), starts=starts)


class Grown(NamedTuple):
    """`out_of_bag` is (rows, width), with the mean target for rows that were not to be scored.

    `gains` is each slot's share in the fall of the squared error, or zeros if nothing was split.
    """

    trees: Trees
    out_of_bag: Floats
    gains: Floats


def score(
    codes: Array, subset: Ints, bags: Bags, shape: ForestShape, give_up: float = math.inf
) -> float:
    """Return the weighted out-of-bag squared error of the forest that `grow` would give.

    Once the first trees make it unlikely that the error will be within `give_up`, return an
    estimate above it. The order of `subset` is immaterial, and a repeated column counts twice.
    """
    return _run(codes, subset, bags, shape, give_up, keep=False)[0]


def grow(codes: Array, subset: Ints, bags: Bags, shape: ForestShape) -> Grown:
    """Grow one tree a bag on the columns `subset` of `codes`."""
    nodes, leaves, starts, gains, sums = _run(codes, subset, bags, shape, math.inf, keep=True)[1]
    trees = Trees(nodes, leaves, starts, len(subset), bags.centre, bags.scale).first(len(starts))
    nodes = trees.nodes
    # A column with no missing value teaches no side, so later ones follow most rows.
    complete = _choose(codes, subset).all(axis=1)
    untaught = complete.take(nodes[:, kernels.SLOT], mode="clip")
    sides = nodes[:, kernels.SIDES]
    sides[:] = np.where(untaught, sides // kernels.MOST_RIGHT, sides & kernels.MISSING_RIGHT)
    means = np.where(bags.scored_rows[:, None], sums.T / np.float64(len(bags.spans)), bags.prior)
    return Grown(trees, bags.centre + bags.scale * means, gains / (gains.sum() or 1))


def predict(trees: Trees, codes: Array, subset: Ints) -> Floats:
    """Return the trees' mean, of shape (rows, width). `subset` is in the order it was grown in."""
    chosen = _choose(codes, subset)
    if len(chosen) != trees.slots:
        raise ValueError(f"The trees grew on {trees.slots} slots, not {len(chosen)}.")
    nodes, leaves, starts = (
        array if array.flags.writeable else array.copy()
        for array in (trees.nodes, trees.leaves, trees.starts)
    )
    sums = np.zeros((leaves.shape[1], chosen.shape[1]), np.float32)
    rows = np.empty(2 * min(chosen.shape[1], BLOCK), np.uint32)
    stack = np.empty((len(rows), 3), np.int64)
    kernels.sum_trees(chosen, nodes, leaves, starts, rows, stack, sums)
    means: Floats = sums.T.astype(np.float64, order="C") / (len(starts) - 1)
    return trees.centre + trees.scale * means


def _choose(codes: Array, subset: Ints) -> Array:
    """Copy a subset's columns. Numba would compile anew for read-only or strided ones."""
    return np.ascontiguousarray(codes[np.asarray(subset)], np.uint8)


@lru_cache
def _rule(shape: ForestShape, slots: int, rows: int) -> kernels.Rule:
    leaf = max(1, int(shape.leaf))
    tries = max(4, math.isqrt(slots)) if shape.share is None else round(shape.share * slots)
    tries = max(1, min(tries, slots))
    passes = 1 if shape.random_cuts else max(1, int(shape.cuts) // kernels.CUTS)
    sample = max(int(shape.sample or rows), 4 * leaf)
    leaves = max(1, min(int(shape.max_leaves), rows // leaf, LIMIT // 2))
    return kernels.Rule(leaf, tries, passes, bool(shape.random_cuts), sample, leaves)


def _run(
    codes: Array, subset: Ints, bags: Bags, shape: ForestShape, give_up: float, keep: bool
) -> tuple[float, kernels.Output]:
    subset = np.array(subset, np.int64)
    chosen = _choose(codes, subset)
    (slots, rows), width, scale = chosen.shape, bags.truth.width, bags.scale
    if rows != len(bags.scored_rows) or not 0 < slots <= LIMIT:
        raise ValueError(
            f"Expected 1 to {LIMIT} slots of {len(bags.scored_rows)} rows: {chosen.shape}."
        )
    rule = _rule(shape, slots, rows)
    room = kernels.Room(
        np.empty(2 * rows, np.uint32),
        np.empty((2 * rule.leaves, 3), np.int64),
        np.empty((slots, kernels.DECKS), np.uint64),
        np.zeros(len(codes), np.int64),
    )
    trees = bags.spans.size // 4 if keep else 1
    output = kernels.Output(
        np.empty((trees * 2 * rule.leaves, 4), np.uint16),
        np.empty((trees * rule.leaves, width), np.float32),
        np.zeros(trees + 1 if keep else 0, np.int64),
        np.zeros(slots),
        np.zeros((width, rows), np.float32),
    )
    drawn = bags.truth, bags.lists, bags.spans, bags.seed
    loss = kernels.grow_forest(chosen, subset, *drawn, rule, room, output, give_up / scale / scale)
    return loss * scale * scale, output
