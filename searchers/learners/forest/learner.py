"""The compiled forest as a learner. Its out-of-bag rows validate it at no extra cost."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ....features._utils.arrays import Floats
from ....features.target import Target, Task
from ...metrics.links import from_margin
from ..base import BaseSpec, Chooser, Inputs, Learner, Params, Sample, Validation, afford
from ..binning import apply_edges, fit_edges
from .bags import draw_bags
from .forest import ForestShape, Grown, Trees, grow, predict

TREE_ROWS = 20_000
#: The trees that an ensemble of forests keeps in all.
ENSEMBLE_TREES = 2400
#: The same for forests that hold the summary, which has done most of the work, and their leaves.
CORRECTING_TREES, CORRECTING_LEAVES = 900, 64
#: The prior's share in a base model's probabilities, since a stack takes their logarithms.
SMOOTHING = 0.04


@dataclass(frozen=True)
class ForestState:
    """`step` is the share of the trees' correction to add to the summary, if they make one."""

    task: Task
    edges: Floats
    trees: Trees
    step: float | None

    def finish(self, output: Floats, inputs: Inputs) -> Floats:
        if self.step is None:
            return output
        return from_margin(self.task, inputs.offset() + self.step * output)


class Forest(Learner):
    name, column_cost, row_cost, sizes_itself = "forest", 5e-8, 2e-6, True
    base_models = (BaseSpec({"leaf": 1, "share": 0.4, "random_cuts": True}, 0.07, 60),)

    def suggest(self, trial: Chooser) -> Params:
        leaf = trial.suggest_int("forest.leaf", 1, 8, log=True)
        share = trial.suggest_float("forest.share", 0.2, 0.5)
        # One random cut for each slot needs more slots to find as good a split.
        random_cuts = trial.suggest_categorical("forest.random_cuts", (False, True))
        return {"leaf": leaf, "share": share * (1 + random_cuts), "random_cuts": random_cuts}

    def fit(self, sample: Sample, params: Params, seed: int) -> ForestState:
        return self.grow(sample, params, seed)[0]

    def validate(self, sample: Sample, params: Params, seed: int) -> Validation:
        if sample.blocks.forward:
            return super().validate(sample, params, seed)
        state, grown = self.grow(sample, params, seed)
        return Validation(state.finish(grown.out_of_bag, sample.inputs), [state], params)

    def predict(self, state: ForestState, inputs: Inputs) -> Floats:
        codes = apply_edges(inputs.joined(), state.edges)
        return state.finish(predict(state.trees, codes, np.arange(len(codes))), inputs)

    def grow(self, sample: Sample, params: Params, seed: int) -> tuple[ForestState, Grown]:
        matrix, target = sample.inputs.joined(), forest_target(sample)
        corrects = target is not sample.target
        shape = ForestShape(**{"max_leaves": 4096, "cuts": 16, "sample": None, **params})
        if corrects:
            # What the summary leaves is mostly noise, which only large leaves average out.
            shape = replace(shape, leaf=4 + 4 * shape.leaf)
        if beside := sample.inputs.summary is not None:
            shape = replace(shape, max_leaves=min(shape.max_leaves, CORRECTING_LEAVES))
        edges = fit_edges(matrix)
        rows, slots = min(len(sample), TREE_ROWS), matrix.shape[1]
        tries = max(4, math.sqrt(slots) if shape.share is None else shape.share * slots)
        depth = math.log2(2 + rows / shape.leaf)
        per_try = (depth * 0.4e-9 + 1e-8 / shape.leaf) * sample.target.width**0.5
        trees = afford(sample.effort, rows * tries * per_try + len(sample) * depth * 1e-9, 24, 300)
        bags = draw_bags(target, trees, seed, groups=sample.groups, max_rows=TREE_ROWS, parts=3)
        grown = grow(apply_edges(matrix, edges), np.arange(slots), bags, shape)
        if sample.emphasis is not None and target.task != "regression":
            grown = _smoothed(grown, sample.prior()[0])
        step = _best_step(target, grown.out_of_bag[:, 0]) if corrects else None
        fewest, in_all = (12, CORRECTING_TREES) if beside else (24, ENSEMBLE_TREES)
        kept = grown.trees.first(max(fewest, in_all // sample.company))
        return ForestState(sample.target.task, edges, kept, step), grown


def forest_target(sample: Sample) -> Target:
    """The target itself; or, beside a summary of one column, a Newton step from its margin."""
    target, summary = sample.target, sample.inputs.summary
    if summary is None or target.width > 1:
        return target
    fitted = from_margin(target.task, summary)[:, 0]
    # The constant damps the step on rows that the summary is sure of.
    curvature = fitted * (1 - fitted) + 0.02 if target.task == "binary" else np.ones(len(target))
    return Target(
        "regression", (target.values - fitted) / curvature, target.weights * curvature, []
    )


def _smoothed(grown: Grown, prior: Floats) -> Grown:
    trees = grown.trees
    leaves = (1 - SMOOTHING) * trees.leaves + SMOOTHING * (prior - trees.centre) / trees.scale
    out_of_bag = (1 - SMOOTHING) * grown.out_of_bag + SMOOTHING * prior
    return Grown(replace(trees, leaves=leaves.astype(np.float32)), out_of_bag, grown.gains)


def _best_step(wanted: Target, corrections: Floats) -> float:
    weighted = corrections * wanted.weights
    return float(np.clip(weighted @ wanted.values / (weighted @ corrections or 1), 0.1, 1))
