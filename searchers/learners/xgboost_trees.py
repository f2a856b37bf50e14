"""XGBoost, with its number of rounds chosen by cross-validation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...features._utils.arrays import Floats
from ...features.target import Task
from ..metrics.links import from_margin, to_margin
from ..metrics.losses import fitting_loss
from .base import BaseSpec, Chooser, Inputs, Learner, Params, Sample, Validation, afford

_OBJECTIVES = {
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
    "regression": "reg:squarederror",
}
#: Validation looks at its loss this many times, and stops after so many looks without a gain.
_LOOKS, _PATIENCE = 25, 3


@dataclass(frozen=True)
class BoostedState:
    """A prediction's margin is the summary's, or else `start`, plus `scale` times the trees'."""

    task: Task
    start: Floats
    scale: float
    ubjson: bytes = b""

    @cached_property
    def booster(self) -> Any:
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.ubjson))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "booster"}

    def base(self, inputs: Inputs) -> Floats:
        return np.tile(self.start, (len(inputs), 1)) if inputs.summary is None else inputs.summary

    def output(self, booster: Any, inputs: Inputs, rounds: tuple[int, int] = (0, 0)) -> Floats:
        """What the trees of a range of rounds add to the margins."""
        zeros = np.zeros((len(inputs), len(self.start)), np.float32)
        added = booster.inplace_predict(
            inputs.joined(),
            iteration_range=rounds,
            predict_type="margin",
            validate_features=False,
            base_margin=zeros,
        )
        return np.asarray(self.scale * added.reshape(zeros.shape).astype(np.float64))


class XGBoost(Learner):
    """The effort sets the learning rate: the more rounds it affords, the smaller the steps."""

    name, column_cost, sizes_itself = "xgboost", 2e-7, True
    base_models = (BaseSpec({"max_depth": 5, "colsample_bytree": 0.35, "subsample": 1}, 0.3, 100),)

    def suggest(self, trial: Chooser) -> Params:
        return {
            "max_depth": trial.suggest_int("xgboost.max_depth", 2, 6),
            "min_child_weight": trial.suggest_float("xgboost.min_child_weight", 1, 8, log=True),
            "colsample_bytree": trial.suggest_float("xgboost.colsample_bytree", 0.4, 0.9),
        }

    def validate(self, sample: Sample, params: Params, seed: int) -> Validation:
        splits, state = sample.splits(), _untrained(sample)
        if not splits:
            return super().validate(sample, {"eta": 0.1, **params, "rounds": 10}, seed)
        trained = sum(len(train) for train, _ in splits) / len(splits)
        cost = len(splits) * _round_cost(sample, params, trained)
        most = afford(sample.effort, cost, max(3, 10 // sample.target.width), 2000)
        distance = 15 if sample.inputs.summary is None else 2
        params = {
            "eta": min(0.3 if sample.target.width < 5 else 0.5, max(0.02, distance / most)),
            **params,
        }
        runs = [_Run(state, sample.take(train), params, seed) for train, _ in splits]
        tests = [sample.inputs.take(test) for _, test in splits]

        margins, scored = state.base(sample.inputs).copy(), sample.is_scored()
        step, target = max(min(5, most), most // _LOOKS), sample.target.take(scored)
        best: tuple[float, int, Floats] = (np.inf, step, margins)
        for done in range(step, most + 1, step):
            for run, inputs, (_, test) in zip(runs, tests, splits, strict=True):
                margins[test] += state.output(run.boost(step), inputs, (done - step, done))
            predictions = from_margin(state.task, margins)
            if (loss := fitting_loss(target, predictions[scored])) < best[0]:
                best = loss, done, predictions
            elif done - best[1] >= _PATIENCE * step:
                break
        kept = runs[-1:] if sample.blocks.forward else runs
        states = [(state, run.booster, best[1]) for run in kept]
        # A loss that was still falling at the end would have gone on for some way.
        rounds = best[1] if done - best[1] >= step else 3 * best[1] // 2
        return Validation(best[2], states, {**params, "rounds": rounds})

    def fit(self, sample: Sample, params: Params, seed: int) -> BoostedState:
        if "rounds" not in params:
            params = self.validate(sample, params, seed).params
        # More rows bear more boosting; spare effort goes into smaller steps over that distance.
        distance = 1.2 * params["rounds"] * params["eta"]
        finest = min(0.1, 0.02 * sample.company**0.5)
        least, most = (max(1, int(distance / eta)) for eta in (0.5, finest))
        rounds = afford(sample.effort, _round_cost(sample, params, len(sample)), least, most)
        state = _untrained(sample)
        booster = _Run(state, sample, {**params, "eta": distance / rounds}, seed).boost(rounds)
        return BoostedState(state.task, state.start, state.scale, bytes(booster.save_raw("ubj")))

    def predict(
        self, state: BoostedState | tuple[BoostedState, Any, int], inputs: Inputs
    ) -> Floats:
        # Validation's boosters are never stored, and so are not serialised.
        state, booster, rounds = state if isinstance(state, tuple) else (state, state.booster, 0)
        added = state.output(booster, inputs, (0, rounds))
        return from_margin(state.task, state.base(inputs) + added)


class _Run:
    """A booster in training."""

    def __init__(self, state: BoostedState, sample: Sample, params: Params, seed: int) -> None:
        import xgboost

        target, base = sample.target, state.base(sample.inputs)
        labels = target.values
        if target.task == "regression":
            labels, base = (labels - base[:, 0]) / state.scale, np.zeros_like(base)
        settings: Params = {
            "objective": _OBJECTIVES[target.task],
            "num_class": target.width if target.width > 1 else 0,
            "base_score": 0.5,
            "max_bin": 32 if len(sample) < 2000 else 64 if len(sample) < 50_000 else 255,
            "subsample": 0.8,
            "lambda": 2.0,
            "nthread": 1,
            "verbosity": 0,
            "seed": seed,
            # XGBoost's generator belongs to the thread, which other boosters share.
            "seed_per_iteration": True,
            **{name: value for name, value in params.items() if name != "rounds"},
        }
        # Each of many classes has little curvature, which is what these two are measured in.
        for name in ("lambda", "min_child_weight"):
            settings[name] = settings.get(name, 1) * min(1, 3 / target.width)
        # On this scale, weights add up to the number of equal rows that would be as informative.
        weights = target.weights * target.weights.sum() / (np.square(target.weights).sum() or 1)
        self.data = xgboost.DMatrix(
            sample.inputs.joined(), labels, weight=weights, base_margin=base, nthread=1
        )
        self.booster = xgboost.Booster(settings, [self.data])
        self.rounds = 0

    def boost(self, rounds: int) -> Any:
        for _ in range(rounds):
            self.booster.update(self.data, self.rounds)
            self.rounds += 1
        return self.booster


def _untrained(sample: Sample) -> BoostedState:
    """XGBoost works in single precision, so numbers are centred and scaled for it."""
    target = sample.target
    scale = float(target.values.std()) if target.task == "regression" else 1.0
    return BoostedState(target.task, to_margin(target.task, sample.prior()[0]), scale or 1.0)


def _round_cost(sample: Sample, params: Params, rows: float) -> float:
    """Nominal seconds for one round: its overhead, its passes over rows, and its histograms."""
    depth, columns = params.get("max_depth", 6), sample.inputs.matrix.shape[1]
    nodes = min(2**depth, rows / 20)
    per_row = 2e-8 + depth * (2e-9 + columns * 2.5e-10)
    per_node = 1e-6 + columns * (8e-8 + 2.5e-7 * params.get("colsample_bytree", 1))
    return float(5e-5 + sample.target.width * (rows * per_row + nodes * per_node))
