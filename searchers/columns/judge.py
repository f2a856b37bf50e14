"""Scores features by a small cross-validated booster."""

import numpy as np

from ...features._utils.arrays import Array, Floats, Ints
from ..learners.base import Sample
from ..learners.boosting import kernels
from ..learners.boosting.booster import Booster, lay_out
from ..metrics.links import from_margin, per_class, to_margin, weigh
from ..metrics.losses import spread

#: A booster's rounds times its learning rate. More rounds take smaller steps, and are less noisy.
DISTANCE = 5.5
#: Its trees. With smaller leaves, it would favour columns that single out a few rows.
TREES = kernels.Rule(
    loss=kernels.SQUARED,
    shape=0.0,
    eta=0.1,
    leaves=10,
    depth=6,
    leaf=10.0,
    l2=10.0,
    tries=32,
    refine=False,
    subsample=0.6,
)
#: The rounds of a booster that measures importance, and the rows on which it does.
MEASURING_ROUNDS, SHUFFLED_ROWS = 60, 400
#: The share of each label that gives way to the teacher's prediction.
TAUGHT = 0.5


class Judge:
    """Losses are squared errors, as shares of that of predicting the mean.

    In them two classes weigh the same, or a rare one would hide.

    Args:
        codes: The sample's binned features.
        teacher: Cross-fitted predictions for the sample, which stand in for a part of its labels.
    """

    def __init__(self, sample: Sample, codes: Array, teacher: Floats | None = None) -> None:
        target, prior = sample.target, sample.prior()
        self.codes, self.task, self.labels = codes, target.task, target.matrix()
        self.weights = target.weights / target.weights.mean()
        every = np.arange(len(sample))
        splits = sample.splits() or [(every, every)]
        self.splits = [(self.weights * np.isin(every, train), test) for train, test in splits]
        self.stakes = self.weights * np.isin(every, np.concatenate([test for _, test in splits]))
        self.truth = self.labels
        if teacher is not None:
            self.truth = TAUGHT * teacher + (1 - TAUGHT) * self.labels
        self.start, self.balance = to_margin(self.task, prior), None
        kind, curvature = kernels.SOFTMAX, float(np.mean(prior[0] * (1 - prior[0]))) + 1e-4
        if self.task == "binary":
            kind, self.balance = kernels.LOGISTIC, 1 / per_class(prior[0]).clip(1e-6)
        elif self.task == "regression":
            kind, curvature, self.start = kernels.SQUARED, 1.0, np.zeros_like(prior)
            self.labels, self.truth = (
                (values - prior) / spread(target) ** 0.5 for values in (self.labels, self.truth)
            )
        self.rule = TREES._replace(loss=kind, l2=TREES.l2 * curvature)
        self.spread = float(self.stakes @ self._errors(self.start, self.truth)) or 1.0

    def round_cost(self) -> float:
        """The nominal seconds of one tree."""
        return 2e-6 + 1e-9 * (3.5 * len(self.truth) + 3 * self.truth.size)

    def loss(self, features: Ints, rounds: int, seed: int) -> float:
        errors = self._errors(self._held_out(features, rounds, seed), self.truth)
        return float(self.stakes @ errors / self.spread)

    def standard_error(self, features: Ints, rounds: int, seed: int) -> float:
        """Of the loss on the labels alone, over the sampling of the rows."""
        errors = self._errors(self._held_out(features, rounds, seed), self.labels)
        mean = self.stakes @ errors / (self.stakes.sum() or 1)
        return float(np.linalg.norm(self.stakes * (errors - mean)) / self.spread)

    def effects(self, features: Ints, rng: np.random.Generator) -> Floats:
        """Each feature's share of how far shuffling moves a booster's margins."""
        codes, seed = self.codes[features], int(rng.integers(1 << 30))
        rule = self.rule._replace(eta=DISTANCE / MEASURING_ROUNDS, tries=64)
        table = lay_out(codes, None, seed)
        booster = Booster(table, rule, self.truth, self.weights, self.start, seed)
        booster.boost(MEASURING_ROUNDS)
        trees, effects = booster.trees(), np.zeros(len(features))
        codes = np.ascontiguousarray(codes[:, rng.permutation(len(self.truth))[:SHUFFLED_ROWS]])
        margins = trees.predict(codes)
        for place in np.unique(trees.splits[:, kernels.COLUMN]):
            own = codes[place]
            own[:] = np.roll(own, 1)
            effects[place] = np.square(trees.predict(codes) - margins).sum()
            own[:] = np.roll(own, -1)
        return np.asarray(effects / (effects.sum() or 1))

    def _held_out(self, features: Ints, rounds: int, seed: int) -> Floats:
        table, margins = lay_out(self.codes[features], None, seed), self.start.copy()
        rule = self.rule._replace(eta=DISTANCE / rounds)
        for place, (weights, test) in enumerate(self.splits):
            booster = Booster(table, rule, self.truth, weights, self.start, seed + place * rounds)
            margins[test] += booster.boost(rounds).T[test]
        return margins

    def _errors(self, margins: Floats, truth: Floats) -> Floats:
        """Each row's errors from its label and from the teacher, mixed as they are in `truth`."""
        if self.task == "regression":
            # No prediction can be near both the label and the teacher, where those differ.
            apart = np.square(self.labels - truth) * (1 - TAUGHT) / TAUGHT
            return np.asarray((np.square(margins - truth) + apart)[:, 0])
        shares = per_class(weigh(from_margin(self.task, margins), self.balance))
        by_class = 1 - 2 * shares + np.square(shares).sum(axis=1, keepdims=True)
        chances = per_class(truth) * (1 if self.balance is None else self.balance)
        return np.asarray((chances * by_class).sum(axis=1))
