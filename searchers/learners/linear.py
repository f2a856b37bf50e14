"""Ridge regression for numbers, and logistic regression for classes."""

from dataclasses import dataclass

import numpy as np

from ...features._utils.arrays import Floats
from ...features._utils.scaling import SCALINGS, Scaler, fit_scaler
from ...features.target import Task
from ..metrics.links import from_margin
from ..metrics.losses import mean_loss, spread
from .base import BaseSpec, Chooser, Inputs, Learner, Params, Sample, Validation
from .solvers import descend, logistic, ridge, with_intercept

#: The intercept's penalty: just enough to keep a class that has no rows finite.
FREE = 0.01
#: A share of the loss of a constant.
NEARLY_EXACT = 0.1
#: About how many logistic regressions share one effort.
FITS = 8


@dataclass(frozen=True)
class LinearState:
    task: Task
    scaler: Scaler
    squares: bool
    coefficients: Floats


class Linear(Learner):
    """A feature drawn twice is penalised half as much. `squares` adds quadratic terms."""

    name, column_cost, row_cost, sizes_itself = "linear", 1e-7, 3e-6, True
    base_models = (BaseSpec({}, 0.05, 200, 0.3),)

    def suggest(self, trial: Chooser) -> Params:
        return {
            "alpha": trial.suggest_float("linear.alpha", 1, 100, log=True),
            "scaling": trial.suggest_categorical("linear.scaling", SCALINGS),
            "squares": trial.suggest_categorical("linear.squares", (False, True)),
        }

    def fit(self, sample: Sample, params: Params, seed: int) -> LinearState:
        state: LinearState = self._solve(sample, params, cross_validate=False).states[0]
        return state

    def validate(self, sample: Sample, params: Params, seed: int) -> Validation:
        return self._solve(sample, params, cross_validate=True)

    def predict(self, state: LinearState, inputs: Inputs) -> Floats:
        margins = _design(state.scaler, state.squares, inputs) @ state.coefficients
        return from_margin(state.task, margins + inputs.offset())

    def _solve(self, sample: Sample, params: Params, cross_validate: bool) -> Validation:
        target, inputs = sample.target, sample.inputs
        scaler = fit_scaler(inputs.joined(), params.get("scaling", "power"))
        squares, alpha = params.get("squares", False), params.get("alpha", 30.0)
        design, offset = _design(scaler, squares, inputs), inputs.offset()
        penalties = np.ones(design.shape[1])
        if sample.emphasis is not None:
            penalties[: len(sample.emphasis)] /= sample.emphasis
        if target.task == "regression":
            penalties[-1] = 0
            wanted = target.matrix() - offset
            mean = wanted.mean()
            margins, coefficients = ridge(design, wanted - mean, np.diag(penalties), sample, alpha)
            margins, coefficients[-1] = margins + mean, coefficients[-1] + mean
            if not squares and is_nearly_exact(sample, (margins + offset)[sample.is_scored()]):
                scaler = scaler.extrapolating(inputs.joined())
        else:
            if "alpha" not in params:
                params = {
                    **params,
                    "alpha": (alpha := _best_alpha(design, sample, penalties, alpha)),
                }
            penalties = np.append(alpha * penalties[:-1], FREE)
            margins = np.zeros((len(sample), target.width))
            for train, test in sample.splits() if cross_validate else ():
                given = design[train], target.take(train), offset[train], penalties
                fitted = logistic(*given, sample.effort / FITS)
                margins[test] = design[test] @ fitted
            coefficients = logistic(design, target, offset, penalties, sample.effort / FITS)
        state = LinearState(target.task, scaler, squares, coefficients)
        return Validation(from_margin(target.task, margins + offset), [state], params)


def is_nearly_exact(sample: Sample, predictions: Floats) -> bool:
    """Whether predictions for the scored rows err so little that a linear trend is trusted."""
    target = sample.target.take(sample.is_scored())
    return bool(target.weights.any()) and mean_loss(target, predictions) < NEARLY_EXACT * spread(
        target
    )


def _best_alpha(design: Floats, sample: Sample, penalties: Floats, start: float) -> float:
    """Choose logistic regression's penalty on one split, since each try is a fit of its own."""
    target, offset = sample.target, sample.inputs.offset()
    if not (splits := sample.splits()):
        return start
    (train, test), effort = splits[-1], sample.effort / FITS

    def loss(alpha: float) -> float:
        scaled = np.append(alpha * penalties[:-1], FREE)
        fitted = logistic(design[train], target.take(train), offset[train], scaled, effort)
        shares = from_margin(target.task, design[test] @ fitted + offset[test])
        return mean_loss(target.take(test), shares)

    return descend(loss, start, steps=3)


def _design(scaler: Scaler, squares: bool, inputs: Inputs) -> Floats:
    scaled = scaler.transform(inputs.joined())
    return with_intercept(scaled, (scaled**2 - 1) / 3) if squares else with_intercept(scaled)
