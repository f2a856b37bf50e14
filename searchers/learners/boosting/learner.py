"""The compiled booster as a learner, with its number of rounds chosen by cross-validation."""

import math
from dataclasses import dataclass

import numpy as np

from ....features._utils.arrays import Floats, Ints
from ....features.target import Task
from ...metrics.links import from_margin, to_margin
from ...metrics.losses import FLOOR, fitting_loss, spread
from ..base import BaseSpec, Chooser, Inputs, Learner, Params, Sample, Validation, afford
from ..binning import apply_edges, fit_edges
from . import kernels
from .booster import BoostedTrees, Booster, lay_out
from .mixing import Mixing, draw_mixing, with_mixes

#: `leaf` is the fewest rows in a leaf, and `l2` the rows' worth by which its value is shrunk.
#: `tries` is the slots that a split tries, and `refine` tries 32 more cuts of the best one.
#: `mixes` adds so many random sums of columns.
DEFAULTS: Params = dict(leaves=16, leaf=5.0, l2=10.0, tries=32, refine=False, subsample=0.6)  # noqa: C408
MOST_ROUNDS = 8000
_GREEDY: Params = {"leaf": 4.0, "l2": 3.0, "refine": True, "subsample": 0.7}


@dataclass(frozen=True)
class BoosterState:
    """A prediction's margin is the summary's, or else `start`, plus `scale` times the trees'.

    With a `floor`, the trees give the logarithm of a factor instead.
    """

    task: Task
    start: Floats
    scale: float
    floor: float | None
    edges: Floats
    trees: BoostedTrees | None
    mixing: Mixing | None = None

    def finish(self, added: Floats, summary: Floats | None) -> Floats:
        base = self.start if summary is None else summary
        if self.floor is not None:
            return np.asarray(np.maximum(base, self.floor) * np.exp(added.clip(-20, 20)))
        return from_margin(self.task, base + self.scale * added.astype(np.float64))


class Boosting(Learner):
    """The effort sets the learning rate: the more rounds it affords, the smaller the steps."""

    name, column_cost, row_cost, sizes_itself = "boosting", 4e-8, 0, True
    follows_loss = tuned = True
    base_models = (
        BaseSpec({"leaves": 64, "leaf": 2.0, "l2": 5.0}, 0.18, 100, 0.5),
        BaseSpec(_GREEDY | {"leaves": 24, "tries": 96}, 0.18, 300, 0.2, unskews=True),
        BaseSpec(_GREEDY | {"leaves": 6, "leaf": 8.0, "tries": 192}, 0.1, 300, plain=True),
        BaseSpec({"leaves": 24, "mixes": 48}, 0.14, 80, 0.5),
        BaseSpec({"leaves": 3, "l2": 30.0, "tries": 16}, 0.08, 200, 0.3),
    )

    def suggest(self, trial: Chooser) -> Params:
        return {
            "leaves": trial.suggest_int("boosting.leaves", 2, 128, log=True),
            "leaf": trial.suggest_float("boosting.leaf", 1, 40, log=True),
            "l2": trial.suggest_float("boosting.l2", 1, 200, log=True),
            "tries": trial.suggest_categorical("boosting.tries", (8, 16, 32, 64, 128)),
            "refine": trial.suggest_categorical("boosting.refine", (False, True)),
            "subsample": trial.suggest_float("boosting.subsample", 0.3, 1),
        }

    def validate(self, sample: Sample, params: Params, seed: int) -> Validation:
        if not (splits := sample.splits()):
            return super().validate(sample, {"eta": 0.1, **params, "rounds": 10}, seed)
        setup, cost = _Setup(sample, params, seed), len(splits) * _round_cost(sample, params)
        most = afford(sample.effort - _setup_cost(sample), cost, 10, MOST_ROUNDS)
        # Small trees need more rounds, and a correction to the summary needs few.
        distance = (
            100 / (DEFAULTS | params)["leaves"] ** 0.5 if sample.inputs.summary is None else 2
        )
        finest = min(0.15, 0.04 * sample.company**0.3)
        params = {"eta": min(0.4, max(finest, distance / most)), **params}
        boosters = [setup.booster(params, own[0], seed + 7919 * n) for n, own in enumerate(splits)]
        rows = np.concatenate([test for _, test in splits])
        target, summary = sample.target.take(rows), sample.inputs.take(rows).summary
        least, calls, rounds, done, predictions = math.inf, 1, 1, 0, sample.prior()
        while done < min(most, 1.4 * rounds + 0.6 / params["eta"]):
            step = min(most - done, max(3, round(0.2 / params["eta"]), done // 8))
            added = [b.boost(step)[:, own[1]] for b, own in zip(boosters, splits, strict=True)]
            found, done = setup.state().finish(np.hstack(added).T, summary), done + step
            if (loss := fitting_loss(target, found)) < least:
                least, calls, rounds, predictions[rows] = loss, len(boosters[0].parts), done, found
        kept = boosters[-1:] if sample.blocks.forward else boosters
        states = [setup.state(booster.trees(calls)) for booster in kept]
        # A loss that was still falling at the end would have gone on for some way.
        params["rounds"] = rounds if rounds < 0.85 * most else 2 * rounds
        return Validation(predictions, states, params, _setup_cost(sample) + done * cost)

    def fit(self, sample: Sample, params: Params, seed: int) -> BoosterState:
        if "rounds" not in params:
            params = self.validate(sample, params, seed).params
        # More rows bear more boosting; spare effort goes into smaller steps over that distance.
        distance = 1.45 * params["rounds"] * params["eta"]
        finest = min(0.15, 0.015 * sample.company**0.5)
        least, most = (min(MOST_ROUNDS, max(1, int(distance / eta))) for eta in (0.5, finest))
        rounds = afford(sample.effort, _round_cost(sample, params), least, most)
        setup = _Setup(sample, params, seed)
        booster = setup.booster({**params, "eta": min(0.5, distance / rounds)}, slice(None), seed)
        booster.boost(rounds)
        return setup.state(booster.trees())

    def predict(self, state: BoosterState, inputs: Inputs) -> Floats:
        assert state.trees is not None
        added = state.trees.predict(
            apply_edges(with_mixes(inputs.joined(), state.mixing), state.edges)
        )
        return state.finish(added, inputs.summary)


class _Setup:
    """What the boosters of one sample share. They work in single precision, on scaled numbers."""

    def __init__(self, sample: Sample, params: Params, seed: int) -> None:
        mixes, emphasis = params.get("mixes", 0), sample.emphasis
        self.mixing = draw_mixing(sample, mixes, seed) if mixes else None
        emphasis = None if emphasis is None else np.r_[emphasis, np.full(mixes, 0.5)]
        target, prior = sample.target, sample.prior()
        matrix = with_mixes(sample.inputs.joined(), self.mixing)
        self.task, self.edges, (kind, self.shape) = target.task, fit_edges(matrix), target.loss
        self.table = lay_out(apply_edges(matrix, self.edges), emphasis, seed)
        self.start, self.scale, self.floor = to_margin(self.task, prior[0]), 1.0, None
        base = (
            to_margin(self.task, prior) if sample.inputs.summary is None else sample.inputs.summary
        )
        # On this scale, weights add up to the number of equal rows that would be as informative.
        self.weights = (
            target.weights * target.weights.sum() / (np.square(target.weights).sum() or 1)
        )
        self.truth, self.first, self.curvature = target.matrix(), np.zeros_like(base), 1.0
        if self.task != "regression":
            self.loss = kernels.LOGISTIC if self.task == "binary" else kernels.SOFTMAX
            self.first, self.curvature = base, float(np.mean(prior[0] * (1 - prior[0]))) + 1e-4
        elif kind == "tweedie":
            mean = float(prior[0, 0]) or 1.0
            self.loss, self.floor, self.truth = kernels.TWEEDIE, FLOOR * mean, self.truth / mean
            self.first = np.log(np.maximum(base / mean, FLOOR))
        else:
            self.loss = kernels.QUANTILE if kind == "quantile" else kernels.SQUARED
            self.scale = spread(target) ** (1 if kind == "quantile" else 0.5)
            self.truth = (self.truth - base) / self.scale

    def booster(self, params: Params, rows: Ints | slice, seed: int) -> Booster:
        given, weights = DEFAULTS | params, np.zeros_like(self.weights)
        weights[rows] = self.weights[rows]
        leaves = min(int(given["leaves"]), kernels.MOST_LEAVES)
        rule = kernels.Rule(
            loss=self.loss,
            shape=float(self.shape),
            eta=float(given["eta"]),
            leaves=leaves,
            depth=int(2 * math.log2(leaves)),
            leaf=float(given["leaf"]),
            l2=float(given["l2"] * self.curvature),
            tries=int(given["tries"]),
            refine=bool(given["refine"]),
            subsample=float(given["subsample"]),
        )
        return Booster(self.table, rule, self.truth, weights, self.first, seed)

    def state(self, trees: BoostedTrees | None = None) -> BoosterState:
        return BoosterState(
            self.task, self.start, self.scale, self.floor, self.edges, trees, self.mixing
        )


def _setup_cost(sample: Sample) -> float:
    return 1e-3 + 1.5e-8 * (sample.inputs.matrix.size + 8 * len(sample))


def _round_cost(sample: Sample, params: Params) -> float:
    """Nominal seconds for one tree."""
    given, rows = DEFAULTS | params, len(sample)
    passes = max(1, given["tries"] // 32) + given["refine"]
    leaves = min(given["leaves"], 2 + rows * given["subsample"] / given["leaf"] / 3)
    per_row = 3.5 * sample.target.width + given["subsample"] * math.log2(leaves) * (1.4 + passes)
    return float(1e-9 * rows * per_row + leaves * passes * 2e-7 + 1e-6)
