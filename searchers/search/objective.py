"""Scores subsets for a searcher, on the same rows and bags throughout a task."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..learners.base import Learner, LearnerError, Params, validate
from ..learners.binning import apply_edges, fit_edges
from ..learners.forest.bags import draw_bags
from ..learners.forest.forest import ForestShape, score
from ..learners.forest.learner import forest_target
from ..metrics.links import from_margin
from ..metrics.losses import mean_loss, spread
from ..prepare.fold_data import FoldData
from ..subset import Subset

CHAIN_TREES = 24
#: The nominal seconds of one evaluation by any learner but the compiled forest.
EFFORT = 0.006


class Objective:
    """Returns losses as a share of that of predicting the mean, and NaN where a learner fails."""

    def __init__(
        self, data: FoldData, with_summary: bool, rows: int, seed: int, blocks: int = 0
    ) -> None:
        """`blocks` is how many of the inner blocks are scored; 0 is all."""
        self.data, self.seed = data, seed
        sample = data.sample(with_summary).bounded(rows, seed)
        self.sample = replace(sample, scored=sample.scored[-blocks:], effort=EFFORT)
        self.scored = self.sample.is_scored()
        self.target = self.sample.target.take(self.scored)
        self.spread = spread(self.target)

    def by_learner(self, subset: Subset, learner: Learner, params: Params) -> float:
        sample = self.sample.select(self.data.columns(subset))
        try:
            predictions = validate(learner, sample, params, self.seed).predictions
        except LearnerError:
            return math.nan
        return mean_loss(self.target, predictions[self.scored]) / self.spread

    @cached_property
    def by_forest(self) -> "_ForestObjective":
        return _ForestObjective(self)


class _ForestObjective:
    """The compiled scorer, with all that does not depend on the subset done once."""

    def __init__(self, objective: Objective) -> None:
        sample, features = objective.sample, objective.data.features.tolist()
        if sample.target.loss[0] != "squared":
            reference = sample.prior() if sample.inputs.summary is None else sample.inputs.summary
            sample = sample.as_squares(reference)
        matrix, target = sample.inputs.joined(), forest_target(sample)
        self.codes = apply_edges(matrix, fit_edges(matrix))
        self.columns = {feature: column for column, feature in enumerate(features)}
        self.summary_columns = list(range(len(features), len(self.codes)))
        scored = objective.scored if sample.blocks.forward and not objective.scored.all() else None
        self.bags = draw_bags(
            target, CHAIN_TREES, objective.seed, groups=sample.groups, scored=scored
        )
        self.shape, self.scale = (
            ForestShape(leaf=5),
            1 / spread(sample.target.take(objective.scored)),
        )
        if target is not sample.target:
            self.shape = ForestShape(leaf=max(10, len(sample) // 60))
            summary = from_margin(sample.target.task, sample.inputs.offset()[objective.scored])
            rest = target.take(objective.scored)
            self.scale = mean_loss(objective.target, summary) / objective.spread / spread(rest)

    def __call__(self, subset: Subset, give_up: float) -> float:
        columns = np.array(
            [self.columns[feature] for feature in subset.features] + self.summary_columns
        )
        limit = give_up / self.scale if self.scale else math.inf
        return score(self.codes, columns, self.bags, self.shape, limit) * self.scale
