"""The loss that models fit. A `Target` names it, and the metric decides which it is.

("squared", 0)        the squared error, which for classes is the Brier score
("quantile", level)   the pinball loss; at level 0.5, half the absolute error
("tweedie", power)    the deviance; at power 1, Poisson's
"""

import numpy as np

from ...features._utils.arrays import Array, Floats
from ...features.target import Target
from .functions import logloss, pinball, tweedie

#: The pinball loss is rounded off within this share of its mean, so that it has a curvature.
ROUNDING = 0.02
#: A mean under a deviance is at least this share of the target's.
FLOOR = 1e-3


def mean_loss(target: Target, predictions: Floats) -> float:
    """The loss of predictions of shape (rows, width), or of one prediction for all."""
    kind, shape = target.loss
    if kind == "squared":
        errors = np.square(predictions - target.matrix()).sum(axis=1)
        return float(errors @ target.weights / target.weights.sum())
    values, weights = predictions[..., 0], target.weights
    if kind == "quantile":
        return pinball(target.values, values, weights, shape)
    return tweedie(target.values, _positive(target, values), weights, shape)


def fitting_loss(target: Target, predictions: Floats) -> float:
    """The same, but for classes the log loss, which tells small probabilities apart."""
    if target.task == "regression":
        return mean_loss(target, predictions)
    return logloss(target.values, predictions, target.weights)


def best_constant(target: Target) -> Floats:
    """The one prediction, of shape (width,), that suits all rows best."""
    (kind, level), weights = target.loss, target.weights + 1e-12
    if kind == "quantile":
        return np.quantile(target.values, [level], weights=weights, method="inverted_cdf")
    return np.asarray(np.average(target.matrix(), 0, weights))


def spread(target: Target) -> float:
    """The loss of the best constant. Losses are stored as a share of it."""
    return mean_loss(target, best_constant(target)) or 1.0


def curvatures(target: Target, predictions: Floats) -> Floats:
    """Row weights under which least squares is a step from `predictions` towards the least loss."""
    (kind, shape), values = target.loss, predictions[:, 0]
    if kind == "quantile":
        rest = target.values - values
        width = ROUNDING * (mean_loss(target, predictions) or 1)
        return np.where(rest > 0, shape, 1 - shape) / np.maximum(np.abs(rest), width)
    if kind == "tweedie":
        return np.asarray((_positive(target, values) + 0.1 * best_constant(target)) ** -shape)
    return np.ones(len(target))


def gradients(target: Target, predictions: Floats) -> Floats:
    """Which way, and how hard, each row pulls its prediction. The shape is (rows, width)."""
    pulls = target.weights * curvatures(target, predictions)
    return np.asarray((target.matrix() - predictions) * pulls[:, None])


def _positive(target: Target, values: Array) -> Floats:
    return np.asarray(np.maximum(values, FLOOR * (target.values.mean() or 1)))
