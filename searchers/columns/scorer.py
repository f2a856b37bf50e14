"""Scores a choice of columns on one fold's training rows, by a forest and a linear model."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ..learners.base import Sample
from ..learners.binning import apply_edges, fit_edges
from ..learners.boosting.kernels import COLUMN
from ..learners.boosting.learner import Boosting
from ..learners.forest.bags import draw_bags
from ..learners.forest.forest import ForestShape, grow, score
from ..metrics.losses import spread
from .menu import Choice

#: A feature of more items than this, such as a principal component, says little about any one.
WIDEST = 5
#: Stands for the item of a feature that needs none, such as a count of events.
FREE = -1
#: The loss of a choice that gives no feature.
EMPTY = 10.0
#: Shrinks the linear model's coefficients, on features of unit variance.
RIDGE = 0.02
#: The linear model's greatest share of the loss, which it has where it is as good as the forest.
LINEAR_SHARE = 0.5
#: The share of the features that a forest tries at a split. With few, a useful column would
#: lose to a copy of the best one.
TRIED = 0.7
#: The nominal seconds of drawing one tree's bag.
BAG_COST = 8e-5
#: The booster whose importances count, and the rows on which they are measured.
BOOSTER = {"rounds": 40, "eta": 0.12, "leaves": 10, "tries": 64, "leaf": 10.0}
SHUFFLED_ROWS = 512


class Scorer:
    """Losses are shares of that of predicting the mean. `spent` counts nominal seconds.

    The forest sees interactions and thresholds. The linear model sees small smooth effects, which
    the forest's noise hides.

    Args:
        needs: For each of the sample's features, the items that it is made from.
    """

    def __init__(self, sample: Sample, needs: Sequence[Choice], seed: int) -> None:
        self.given, sample = sample, _as_squares(sample)
        self.sample, self.needs, self.rng = sample, needs, np.random.default_rng(seed)
        matrix, target = sample.inputs.matrix, sample.target
        self.codes = apply_edges(matrix, fit_edges(matrix))
        self.spent, self.linear_share = 4e-8 * matrix.size, 0.0
        # In time order, the forest learns from the earlier rows and is scored on the later.
        later = sample.blocks.numbers > (sample.blocks.count - 1) * 0.6
        forward = sample.blocks.forward and later.any() and target.weights[~later].any()
        self.scored = later if forward and target.weights[later].any() else None
        self.spread = spread(target if self.scored is None else target.take(self.scored))
        # The less signal there is in a row, the more rows a leaf needs.
        rarest = (
            min(target.values.mean(), 1 - target.values.mean()) if target.task == "binary" else 0.5
        )
        leaf = len(sample) ** 0.5 / 8 / max(2 * rarest, 0.1) ** 0.5
        self.shape = ForestShape(leaf=int(max(2, leaf)), share=TRIED)
        self.roots = np.sqrt(target.weights / target.weights.sum()).astype(np.float32)
        truth = (target.matrix() - sample.prior()) * self.roots[:, None]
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
        """Draw new bags. Losses compare best when they come from the same bags."""
        self.trees, seed = trees, int(self.rng.integers(1 << 31))
        sample = self.sample
        self.bags = draw_bags(sample.target, trees, seed, groups=sample.groups, scored=self.scored)
        self.spent += trees * (BAG_COST + 2e-8 * len(sample))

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
        sample = replace(self.given.select(features), effort=math.inf, company=100)
        trees = Boosting().fit(sample, BOOSTER, int(self.rng.integers(1 << 30))).trees
        assert trees is not None
        rows = self.rng.permutation(len(sample))[:SHUFFLED_ROWS]
        codes, effects = (
            np.ascontiguousarray(self.codes[features][:, rows]),
            np.zeros(len(features)),
        )
        margins = trees.predict(codes)
        for place in (used := np.unique(trees.splits[:, COLUMN])):
            own = codes[place]
            own[:] = np.roll(own, 1)
            effects[place] = np.square(trees.predict(codes) - margins).sum()
            own[:] = np.roll(own, -1)
        self.spent += (
            2e-3 + 1e-6 * len(sample) + 1.5e-4 * len(used) + 3e-8 * sample.inputs.matrix.size
        )
        return np.asarray(effects / (effects.sum() or 1))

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

    def weigh_models(self, choice: Choice) -> None:
        """Give the linear model less of a say, the less of the forest's gain it matches."""
        if len(features := self.features(choice)):
            forest, linear = self._by_forest(features), self._by_line(features)
            behind = (linear - forest) / max(min(forest, 1 - forest), 0.02)
            self.linear_share = LINEAR_SHARE * float(np.clip(1.2 - 2 * behind, 0.1, 1))

    def loss(self, choice: Choice) -> float:
        if not len(features := self.features(choice)):
            self.spent += 1e-4
            return EMPTY
        share = self.linear_share
        return (1 - share) * self._by_forest(features) + share * self._by_line(features)

    def standard_error(self, choice: Choice) -> float:
        """Of the loss, over the sampling of the rows."""
        if not len(features := self.features(choice)):
            return 0.0
        target, scored = self.sample.target, self.bags.scored_rows
        found = grow(self.codes, features, self.bags, self.shape).out_of_bag
        errors, weights = np.square(found - target.matrix()).sum(axis=1), target.weights * scored
        deviations = (errors - np.average(errors, weights=weights)) * weights / weights.sum()
        return float(np.linalg.norm(deviations) / self.spread)

    def lines(self, features: Sequence[int] | Ints) -> Floats:
        """The features as the linear model reads them: centred, weighted and of unit length."""
        for feature in set(features).difference(self._lines):
            codes = self.codes[feature].astype(np.float32)
            known = self.roots * (codes > 0)
            line = (codes - codes @ known**2 / (known @ known or 1)) * known
            self._lines[feature] = line / (np.linalg.norm(line) or 1)
        return np.array([self._lines[feature] for feature in features])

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

    def _by_forest(self, features: Ints) -> float:
        self.spent += 2e-4 + self.trees * self.tree_cost(len(features))
        return score(self.codes, features, self.bags, self.shape, math.inf) / self.spread

    def _by_line(self, features: Ints) -> float:
        """Ridge regression's error on new rows, by generalised cross-validation."""
        lines = self.lines(features.tolist())
        products = lines @ self.truth
        slopes = np.linalg.solve(lines @ lines.T + RIDGE * np.eye(len(lines)), products)
        left = 1 - np.sum(slopes * (products + RIDGE * slopes))
        return float(left / max(1 - len(lines) / len(self.sample), 0.5) ** 2)


def _as_squares(sample: Sample) -> Sample:
    """Weigh the rows for least squares. Two classes weigh the same, or a rare one would hide."""
    target = sample.target
    if target.task == "binary":
        weights = (
            target.weights / np.bincount(target.values, target.weights).clip(1e-12)[target.values]
        )
        return replace(sample, target=replace(target, weights=weights / weights.mean()))
    return sample if target.loss[0] == "squared" else sample.as_squares(sample.prior())
