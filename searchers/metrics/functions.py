"""The metrics' formulas, in NumPy because picking members calls them thousands of times."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...features._utils.arrays import Array, Floats
from .links import per_class


def ranking(area: Callable[[Array, Array], Any]) -> Callable[[Array, Array, Floats], float]:
    """Make a metric from the weights of the hits and misses at each score, the highest first."""

    def one(hit: Array, scores: Array, weights: Floats) -> float:
        ranks = np.unique(-scores, return_inverse=True)[1]
        return float(area(np.bincount(ranks, weights * hit), np.bincount(ranks, weights * ~hit)))

    def function(truth: Array, scores: Array, weights: Floats) -> float:
        if scores.ndim == 1:
            return one(truth == 1, scores, weights)
        return float(np.mean([one(truth == c, scores[:, c], weights) for c in np.unique(truth)]))

    return function


def auc(hits: Floats, misses: Floats) -> Any:
    return (np.cumsum(hits) - hits / 2) @ misses / (hits.sum() * misses.sum())


def average_precision(hits: Floats, misses: Floats) -> Any:
    return np.nansum(hits * np.cumsum(hits) / np.cumsum(hits + misses)) / hits.sum()


def _mean(values: Array, weights: Floats) -> float:
    return float(values @ weights / weights.sum())


def logloss(truth: Array, predictions: Array, weights: Floats) -> float:
    right = per_class(predictions.reshape(len(truth), -1))[np.arange(len(truth)), truth]
    return _mean(-np.log(right.clip(1e-15)), weights)


def accuracy(truth: Array, labels: Array, weights: Floats) -> float:
    return _mean(truth == labels, weights)


def balanced_accuracy(truth: Array, labels: Array, weights: Floats) -> float:
    recalls = np.bincount(truth, weights * (truth == labels)) / np.bincount(truth, weights)
    return float(np.nanmean(recalls))


def f1(truth: Array, labels: Array, weights: Floats) -> float:
    classes = max(truth.max(), labels.max(), 1) + 1
    right = np.bincount(truth, weights * (truth == labels), classes)
    named = np.bincount(truth, weights, classes) + np.bincount(labels, weights, classes)
    return float(2 * right[1] / named[1] if classes == 2 else np.nanmean(2 * right / named))


def rmse(truth: Array, predictions: Array, weights: Floats) -> float:
    return float(np.sqrt(_mean(np.square(truth - predictions), weights)))


def rmsle(truth: Array, predictions: Array, weights: Floats) -> float:
    return rmse(np.log1p(truth), np.log1p(predictions.clip(0)), weights)


def mae(truth: Array, predictions: Array, weights: Floats) -> float:
    return _mean(np.abs(truth - predictions), weights)


def r2(truth: Array, predictions: Array, weights: Floats) -> float:
    deviations = truth - _mean(truth, weights)
    return float(1 - np.square(truth - predictions) @ weights / (deviations**2 @ weights))


def mape(truth: Array, predictions: Array, weights: Floats) -> float:
    return _mean(np.abs(truth - predictions) / np.abs(truth), weights)


def pinball(truth: Array, predictions: Array, weights: Floats, level: float) -> float:
    errors = truth - predictions
    return _mean(np.maximum(level * errors, (level - 1) * errors), weights)


def tweedie(truth: Array, predictions: Array, weights: Floats, power: float) -> float:
    """The mean deviance, for a power from 1 (Poisson) to 2 (gamma)."""

    def integral(exponent: float) -> Array:
        """Of t to the power `exponent - 1`, from the prediction to the truth."""
        if exponent:
            return np.asarray((ends**exponent - predictions**exponent) / exponent)
        return np.asarray(np.log(ends / predictions))

    ends = np.maximum(truth, 1e-100)
    return _mean(2 * (truth * integral(1 - power) - integral(2 - power)), weights)
