"""Which rows each tree grows on, and which rows score it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....features._utils.arrays import Array, Floats, Ints, Mask
from ....features.errors import InputError
from ....features.target import Target

#: Where `max_rows` leaves many rows out of each bag, a row is predicted by about this many trees.
VOTES = 24
#: What a row adds to a leaf, side by side so that one read from memory brings both. The amount is
#: its weight times its value or, with many classes, its weight again.
TERM = np.dtype([("weight", np.float32), ("amount", np.float32)], align=True)


class Truth(NamedTuple):
    """The target as the kernels read it, row by row."""

    #: Class positions, or numbers less a centre and over a scale, so that float32 holds them.
    values: Floats
    terms: Array
    #: Each row's share in the loss.
    stakes: Floats
    width: int
    #: Whether any row that trees grow on has a weight other than 1.
    weighted: bool


@dataclass(frozen=True)
class Bags:
    """The target and every tree's rows. They serve any subset, in any number of threads.

    Draw them in the process that uses them: a read-only copy would be compiled for anew.
    """

    truth: Truth
    centre: float
    scale: float
    #: The rows that are out of bag once in every round. The others are given `prior`.
    scored_rows: Mask
    prior: Floats
    #: `spans[round, tree]` gives the start and stop in `lists` of a bag, then of its held-out rows.
    lists: Array
    spans: Ints
    seed: int


def draw_bags(
    target: Target,
    trees: int,
    seed: int,
    *,
    groups: Ints | None = None,
    scored: Mask | None = None,
    max_rows: int | None = None,
    parts: int = 2,
) -> Bags:
    """Draw bags in rounds, without replacement. `trees` is rounded up to whole rounds.

    A round deals the rows into `parts` with like targets. Each part scores a tree that grows on
    the others, or on `max_rows` of them. So every row is out of bag equally often, and rows of no
    weight always. Halves give the steadiest score for the time; thirds predict a little better.

    `groups` are dealt whole, unless there is only one. With `scored`, trees grow on the other rows
    alone, and these score every tree.
    """
    weights = (target.weights / (target.weights.max(initial=0) or 1)).astype(np.float32)
    scored_rows = np.ones(len(target), bool) if scored is None else np.array(scored, bool)
    usable = weights > 0 if scored is None else (weights > 0) & ~scored_rows
    if not usable.any():
        raise InputError("No row with a weight above zero is left to learn from. Add such rows.")
    values, centre, scale = _standardise(target, usable)
    if max_rows and scored is None:
        parts = max(parts, min(int(usable.sum()) // max_rows, trees // VOTES))
    random = np.random.default_rng(seed)
    dealer = _Dealer(values, usable, groups, parts)
    lists, spans = _list_rows(dealer, random, trees, scored, max_rows)
    stakes = np.where(scored_rows, weights, 0).astype(np.float64)
    amounts = weights if target.width > 1 else weights * values
    terms = np.column_stack([weights, amounts]).view(TERM).ravel()
    weighted = bool(weights[usable].min() < 1)
    truth = Truth(values, terms, stakes / (stakes.sum() or 1), target.width, weighted)
    outputs = values[usable].astype(int) * (target.width > 1)
    prior = np.bincount(outputs, amounts[usable], target.width) / weights[usable].sum(dtype=float)
    return Bags(
        truth, centre, scale, scored_rows, prior, lists, spans, int(random.integers(1 << 62))
    )


def _standardise(target: Target, usable: Mask) -> tuple[Floats, float, float]:
    if target.task != "regression":
        return target.values.astype(np.float32), 0.0, 1.0
    values = target.values.astype(np.float64)
    # The median, since one outlier would drag a mean away and cost the other rows their digits.
    centre = float(np.median(values[usable]))
    scale = float(np.abs(values[usable] - centre).max()) or 1.0
    return ((values - centre) / scale).clip(-1e30, 1e30).astype(np.float32), centre, scale


class _Dealer:
    """Deals rows, or whole groups, into parts with like targets."""

    def __init__(self, values: Floats, usable: Mask, groups: Ints | None, parts: int) -> None:
        if groups is None or np.ptp(groups[usable]) == 0:
            units = np.arange(len(values))
        else:
            units = np.unique(groups, return_inverse=True)[1]
        sizes = np.bincount(units, usable)
        means = np.bincount(units, values * usable) / np.maximum(sizes, 1)
        # Units with no usable row rank last, so that every part gets a usable one.
        self.ranks = np.argsort(np.lexsort((means, sizes == 0)))[units]
        self.parts = min(parts, int(np.count_nonzero(sizes)))
        self.blocks = np.tile(np.arange(self.parts), (len(sizes) // self.parts + 1, 1))
        self.growing = np.flatnonzero(usable)[np.argsort(values[usable], kind="stable")]

    def deal(self, random: np.random.Generator) -> Ints:
        """Return each row's part."""
        return random.permuted(self.blocks, axis=1).take(self.ranks)


def _list_rows(
    dealer: _Dealer,
    random: np.random.Generator,
    trees: int,
    scored: Mask | None,
    max_rows: int | None,
) -> tuple[Array, Ints]:
    lists = [] if scored is None else [np.flatnonzero(scored).astype(np.uint32)]
    end = shared = sum(map(len, lists))
    spans = []
    rows, growing = np.arange(len(dealer.ranks), dtype=np.uint32), dealer.growing.astype(np.uint32)
    for _ in range(-(-trees // dealer.parts)):
        dealt = dealer.deal(random)
        in_order = dealt.take(dealer.growing)
        for part in range(dealer.parts):
            bag = growing.compress(in_order != part) if dealer.parts > 1 else growing
            if max_rows and len(bag) > max_rows:
                bag = bag[(np.arange(max_rows) * len(bag) + random.integers(len(bag))) // max_rows]
            held_out = rows.compress(dealt == part) if scored is None else rows[:0]
            lists += [bag, held_out]
            start, middle, end = end, end + len(bag), end + len(bag) + len(held_out)
            spans.append((start, middle, *((middle, end) if scored is None else (0, shared))))
    per_round = dealer.parts if scored is None else 1
    return np.concatenate(lists), np.array(spans, np.int64).reshape(-1, per_round, 4)
