"""Scores subsets for a searcher, on the same rows and bags throughout a unit."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..features.arrays import Ints
from .arena import Arena
from .forest.bags import draw_bags
from .forest.binning import apply_edges, fit_edges
from .forest.forest import ForestShape, score
from .learners.base import Inputs, Learner, Params, Sample, Validation
from .learners.forest import forest_target
from .links import from_margin
from .metrics import spread, squared_error
from .units import Subset

CHAIN_TREES = 24
#: The nominal seconds of one evaluation by any learner but the compiled forest.
EFFORT = 0.006


class LearnerError(Exception):
    """A learner raised, or predicted something that is not a number."""


def validate(learner: Learner, sample: Sample, params: Params, seed: int) -> Validation:
    """Validate, turning every way that a learner can fail into `LearnerError`."""
    try:
        found = learner.validate(sample, params, seed)
    except Exception as error:
        raise LearnerError(f"{learner.name}: {type(error).__name__}: {error}") from error
    if not np.isfinite(found.predictions).all():
        raise LearnerError(f"{learner.name} predicted NaN or infinity")
    return found


def select(sample: Sample, columns: Ints) -> Sample:
    return replace(sample, inputs=Inputs(sample.inputs.matrix[:, columns], sample.inputs.summary))


class Judge:
    """Returns losses as a share of that of predicting the mean, and NaN where a learner fails."""

    def __init__(self, arena: Arena, anchored: bool, rows: int, seed: int, blocks: int = 0) -> None:
        """`blocks` is how many of the inner blocks are scored; 0 is all."""
        self.arena, self.seed = arena, seed
        sample = arena.sample(anchored).bounded(rows, seed)
        self.sample = replace(sample, scored=sample.scored[-blocks:], effort=EFFORT)
        self.scored = self.sample.is_scored()
        self.target = self.sample.target.take(self.scored)
        self.spread = spread(self.target)

    def by_learner(self, subset: Subset, learner: Learner, params: Params) -> float:
        sample = select(self.sample, self.arena.split(subset)[0])
        try:
            predictions = validate(learner, sample, params, self.seed).predictions
        except LearnerError:
            return math.nan
        return squared_error(self.target, predictions[self.scored]) / self.spread

    @cached_property
    def by_forest(self) -> "_ForestJudge":
        return _ForestJudge(self)


class _ForestJudge:
    """The compiled scorer, with all that does not depend on the subset done once."""

    def __init__(self, judge: Judge) -> None:
        sample, features = judge.sample, judge.arena.features.tolist()
        matrix, target = sample.inputs.joined(), forest_target(sample)
        self.codes = apply_edges(matrix, fit_edges(matrix))
        self.columns = dict(
            zip([*features, judge.arena.summary_slot], range(len(matrix.T)), strict=False)
        )
        self.further = list(range(len(features) + 1, len(self.codes)))
        scored = judge.scored if sample.blocks.forward and not judge.scored.all() else None
        self.bags = draw_bags(target, CHAIN_TREES, judge.seed, groups=sample.groups, scored=scored)
        self.shape, self.scale = ForestShape(leaf=5), 1 / judge.spread
        if target is not sample.target:
            self.shape = ForestShape(leaf=max(10, len(sample) // 60))
            summary = from_margin(sample.target.task, sample.inputs.offset()[judge.scored])
            rest = target.take(judge.scored)
            self.scale *= squared_error(judge.target, summary) / spread(rest)

    def __call__(self, subset: Subset, give_up: float) -> float:
        columns = np.array([self.columns[feature] for feature in subset] + self.further)
        limit = give_up / self.scale if self.scale else math.inf
        return score(self.codes, columns, self.bags, self.shape, limit) * self.scale
