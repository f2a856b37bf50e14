"""Lets a scikit-learn scorer, which expects an estimator, score bare predictions."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from ...features._utils.arrays import Array, Floats
from ...features.errors import InputError
from ...features.target import Target
from .links import per_class
from .metric import Metric


class _Numbers(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Takes its predictions as its input."""

    def predict(self, predictions: Array) -> Array:
        return predictions


class _Classes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes predicted classes or probabilities as its input, and notes which were asked for."""

    def __init__(self, labels: Array) -> None:
        self.labels = labels
        self.classes_ = np.sort(labels)
        self.gave_probabilities = False

    def predict(self, predictions: Array) -> Array:
        if predictions.dtype.kind == "f":
            predictions = per_class(predictions.reshape(len(predictions), -1)).argmax(axis=1)
        return self.labels[predictions]

    def predict_proba(self, predictions: Array) -> Array:
        self.gave_probabilities = True
        return per_class(predictions.reshape(len(predictions), -1))[:, np.argsort(self.labels)]


def scorer_names() -> list[str]:
    return list(get_scorer_names())


def from_scorer(given: Any, target: Target) -> Metric:
    """Wrap a scorer, after trying it once so that a misfit shows before the search."""
    scorer = get_scorer(given)
    name = given if isinstance(given, str) else getattr(given, "__name__", repr(given))
    # Scorers take 1 for the positive class, unless they name a label of their own.
    named = target.width > 1 or ("pos_label" in repr(scorer) and not isinstance(given, str))
    labels = np.array(target.labels) if named else np.arange(len(target.labels))
    estimator = _Numbers() if target.task == "regression" else _Classes(labels)
    function = partial(_score, scorer, estimator)
    try:
        Metric(name, function).score(target, target.matrix())
    except InputError as error:
        raise InputError(
            f"The metric {name!r} cannot score a {target.task} task ({error.__cause__}). "
            "Choose another."
        ) from error
    on_labels = isinstance(estimator, _Classes) and not estimator.gave_probabilities
    metric = Metric(name, partial(_or_undefined, function), on_labels=on_labels)
    return replace(metric, **_best_fit(repr(scorer))) if target.task == "regression" else metric


def _best_fit(scorer: str) -> dict[str, Any]:
    """How models should learn under one of scikit-learn's metrics, from its scorer's `repr`."""

    def argument(key: str, default: float) -> float:
        match = re.search(rf"\b{key}=(?:np\.float\d+\()?([\d.]+)", scorer)
        return float(match[1]) if match else default

    if "absolute" in scorer or "pinball" in scorer:
        return {"fits": ("quantile", argument("alpha", 0.5)), "relative": "percentage" in scorer}
    power = argument("power", 1 if "poisson" in scorer else 2 if "gamma_dev" in scorer else 0)
    if power >= 1 and ("deviance" in scorer or "tweedie" in scorer):
        return {"fits": ("tweedie", min(power, 2))}
    return {"logarithmic": "squared_log_error" in scorer}


def _score(scorer: Any, estimator: Any, truth: Array, given: Array, weights: Floats) -> float:
    truth = estimator.labels[truth] if isinstance(estimator, _Classes) else truth
    weighted = {"sample_weight": weights} if np.ptp(weights) else {}
    return float(scorer(estimator, given, truth, **weighted))


def _or_undefined(function: Any, truth: Array, given: Array, weights: Floats) -> float:
    """Some scorers refuse rows among which a class is missing."""
    try:
        return float(function(truth, given, weights))
    except ValueError:
        return np.nan
