"""Measures choices of columns on one fold's training rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ...features.target import Target
from ..learners.base import Sample
from ..learners.binning import apply_edges, fit_edges
from ..learners.forest.bags import draw_bags
from ..learners.forest.forest import ForestShape, grow
from ..metrics.losses import best_constant
from .judge import MEASURING_ROUNDS, Judge
from .menu import Choice
from .teacher import teach

#: A feature of more items than this, such as a principal component, says little about any one.
WIDEST = 5
#: Stands for the item of a feature that needs none, such as a count of events.
FREE = -1
#: The loss of a choice that gives no feature.
EMPTY = 10.0
#: The share of the features that the forest tries at a split. With few, a useful column would
#: lose to a copy of the best one.
TRIED = 0.7
#: The nominal seconds of drawing one tree's bag, and of starting one booster.
BAG_COST, BOOSTER_COST = 8e-5, 1.5e-4


class Scorer:
    """A booster gives the losses. With a forest and least squares, it also screens the features.

    `spent` counts nominal seconds.

    Args:
        needs: For each of the sample's features, the items that it is made from.
    """

    def __init__(self, sample: Sample, needs: Sequence[Choice], seed: int) -> None:
        if sample.target.loss[0] != "squared":
            sample = sample.as_squares(sample.prior())
        self.sample, self.needs, self.rng = sample, needs, np.random.default_rng(seed)
        matrix, self.seed = sample.inputs.matrix, seed % (1 << 30)
        self.codes = apply_edges(matrix, fit_edges(matrix))
        self.judge, self.spent = Judge(sample, self.codes), 4e-8 * matrix.size
        self.balanced = target = _balanced(sample.target)
        # The less signal there is in a row, the more rows a leaf needs.
        rarest = (
            min(target.values.mean(), 1 - target.values.mean()) if target.task == "binary" else 0.5
        )
        leaf = len(sample) ** 0.5 / 8 / max(2 * rarest, 0.1) ** 0.5
        self.shape = ForestShape(leaf=int(max(2, leaf)), share=TRIED)
        self.roots = np.sqrt(target.weights / target.weights.sum()).astype(np.float32)
        truth = (target.matrix() - best_constant(target)) * self.roots[:, None]
        self.truth = (truth / (np.linalg.norm(truth) or 1)).astype(np.float32)
        self._lines: dict[int, Floats] = {}
        self._keep(range(len(needs)))

    def _keep(self, features: Iterable[int]) -> None:
        """Index the features by their first item, so that a choice need not look at them all."""
        self.representatives = sorted(features)
        self._by_item: dict[int, list[int]] = defaultdict(list)
        for feature in self.representatives:
            self._by_item[min(self.needs[feature], default=FREE)].append(feature)

    def redraw(self, trees: int) -> None:
        """Draw the bags of the forest that `gains` grows."""
        self.trees, seed = trees, int(self.rng.integers(1 << 31))
        self.bags = draw_bags(self.balanced, trees, seed, groups=self.sample.groups)
        self.spent += trees * (BAG_COST + 2e-8 * len(self.sample))

    def tree_cost(self, slots: float) -> float:
        """The nominal seconds of one tree on so many features."""
        return float(len(self.sample) * (1e-8 + 1e-9 * slots) * self.sample.target.width**0.5)

    def features(self, choice: Choice) -> Ints:
        near = (feature for item in (FREE, *choice) for feature in self._by_item[item])
        return np.array(sorted(f for f in near if self.needs[f] <= choice), np.int64)

    def gains(self, features: Ints) -> Floats:
        """Each feature's share of what a forest on all of them gains."""
        self.spent += 1.5 * self.trees * self.tree_cost(len(features))
        return grow(self.codes, features, self.bags, self.shape).gains

    def effects(self, features: Ints) -> Floats:
        """Each feature's share of how far shuffling moves a booster's margins."""
        shuffling = 1e-4 * min(len(features), 150)
        self.spent += 2 * MEASURING_ROUNDS * self.judge.round_cost() + shuffling
        return self.judge.effects(features, self.rng)

    def importance(self, choice: Choice, measure: Callable[[Ints], Floats]) -> dict[int, float]:
        """Each item's share by `gains` or `effects`. A feature's items divide its share equally."""
        shares = dict.fromkeys(choice, 0.0)
        if len(features := self.features(choice)):
            for feature, share in zip(features, measure(features), strict=True):
                for item in self.needs[feature]:
                    shares[item] += share / len(self.needs[feature])
        return shares

    def represent(self) -> None:
        """Let a few features stand for each item, so that one with many does not crowd a forest."""
        narrow = [f for f, own in enumerate(self.needs) if len(own) <= WIDEST]
        narrow = narrow or self.representatives
        gains = dict(zip(narrow, self.gains(np.array(narrow)), strict=True))
        groups: dict[Choice, list[int]] = defaultdict(list)
        for feature in narrow:
            groups[self.needs[feature]].append(feature)
        best = {need: max(map(gains.__getitem__, own)) for need, own in groups.items()}
        kept: set[int] = set()
        for need, own in groups.items():
            parts = [best.get(frozenset([item]), 0.0) for item in need if len(need) > 1]
            # A feature of several items must do better than its parts.
            bar = max(0.5 * best[need], 1.5 * min(parts, default=0), *parts)
            leaders = sorted(own, key=gains.__getitem__, reverse=True)[: len(own).bit_length()]
            kept.update(feature for feature in leaders if gains[feature] >= bar)
            # The bank lists a plain column before all that is made from it.
            kept.update(own[: len(need) == 1])
        self._keep(kept)

    def consult_teacher(self, short: Choice, effort: float) -> None:
        """From now on, judge by labels that a model of all the features has smoothed."""
        importance = self.gains(np.arange(len(self.needs))) + 1e-9
        if len(features := self.features(short)):
            importance[features] += self.gains(features)
        predictions, spent = teach(self.sample, importance, effort, self.seed)
        self.judge, self.spent = Judge(self.sample, self.codes, predictions), self.spent + spent

    def loss_cost(self, rounds: int) -> float:
        return len(self.judge.splits) * (BOOSTER_COST + rounds * self.judge.round_cost())

    def loss(self, choice: Choice, rounds: int) -> float:
        """The held-out loss, as a share of that of predicting the mean."""
        if not len(features := self.features(choice)):
            return EMPTY
        self.spent += self.loss_cost(rounds)
        return self.judge.loss(features, rounds, self.seed)

    def standard_error(self, choice: Choice, rounds: int) -> float:
        features = self.features(choice)
        return self.judge.standard_error(features, rounds, self.seed) if len(features) else 0.0

    def lines(self, features: Sequence[int] | Ints) -> Floats:
        """The features' ranks: centred, weighted and of unit length."""
        for feature in set(features).difference(self._lines):
            codes = self.codes[feature].astype(np.float32)
            known = self.roots * (codes > 0)
            line = (codes - codes @ known**2 / (known @ known or 1)) * known
            self._lines[feature] = line / (np.linalg.norm(line) or 1)
        return np.array([self._lines[feature] for feature in features])

    def likeness(self, items: Sequence[int], others: Sequence[int]) -> Floats:
        """For each item and each other, the greatest rank correlation of their own features."""

        def own(side: Sequence[int]) -> dict[int, int]:
            near = ((f, place) for place, item in enumerate(side) for f in self._by_item[item])
            return {feature: place for feature, place in near if len(self.needs[feature]) == 1}

        found, ours, theirs = np.zeros((len(items), len(others))), own(items), own(others)
        if ours and theirs:
            pairs = np.abs(self.lines(list(ours)) @ self.lines(list(theirs)).T)
            np.maximum.at(found, np.ix_(list(ours.values()), list(theirs.values())), pairs)
        return found

    def linear_leaders(self, count: int) -> list[int]:
        """The features that forward selection by least squares takes first."""
        lines, taken = self.lines(self.representatives), list[int]()
        self.spent += 2e-9 * count * lines.size + 2e-5 * len(lines)
        for _ in range(min(count, len(lines))):
            lengths = np.einsum("ij,ij->i", lines, lines)
            best = int((np.square(lines @ self.truth).sum(axis=1) / (lengths + 0.1)).argmax())
            taken.append(self.representatives[best])
            lines -= np.outer(lines @ lines[best] / (lengths[best] or 1), lines[best])
        return taken


def _balanced(target: Target) -> Target:
    """Two classes weigh the same, or a rare one would hide."""
    if target.task != "binary":
        return target
    weights = target.weights / np.bincount(target.values, target.weights).clip(1e-12)[target.values]
    return replace(target, weights=weights / weights.mean())
