"""Metrics, written in NumPy because picking members calls them thousands of times."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..features.arrays import Array, Floats, Ints
from ..features.errors import InputError, suggest
from ..features.target import Target, Task
from .links import per_class, weigh

CLASSIFICATION: tuple[Task, ...] = ("binary", "multiclass")
REGRESSION: tuple[Task, ...] = ("regression",)


@dataclass(frozen=True)
class Metric:
    """A way to score predictions.

    Attributes:
        function: Takes the truth, the predictions and the row weights. Classes are numbered
            from 0, the positive one being 1. Predictions are a vector of numbers or of the
            positive class's probabilities, or a matrix with a column for each of many classes.
        on_labels: The function takes predicted classes in place of probabilities.
        bounds: The least and the greatest score, which an interval does not pass.
        class_weights: Set by a run whose rows are weighted by class and whose probabilities are
            not, so that the two are scored alike.
    """

    name: str
    function: Callable[[Array, Array, Floats], float]
    greater_is_better: bool = True
    on_labels: bool = False
    tasks: tuple[Task, ...] = CLASSIFICATION + REGRESSION
    bounds: tuple[float, float] = (-np.inf, np.inf)
    class_weights: Floats | None = None

    def score(self, target: Target, predictions: Floats, threshold: float | Floats = 0.5) -> float:
        """Score predictions of shape (rows, width). NaN where the score is undefined."""
        if self.on_labels and target.task != "regression":
            given: Array = decide(predictions, threshold, self.class_weights)
        else:
            given = weigh(predictions, self.class_weights)
            given = given if target.task == "multiclass" else given[:, 0]
        with np.errstate(all="ignore"):
            return float(self.function(target.values, given, target.weights))

    def loss(self, target: Target, predictions: Floats, threshold: float = 0.5) -> float:
        """The score, turned so that less is better, and infinite where it is undefined."""
        score = self.score(target, predictions, threshold)
        return np.inf if np.isnan(score) else -score if self.greater_is_better else score

    def best_threshold(self, target: Target, predictions: Floats) -> float:
        """The probability from which calling a row positive suits this metric best."""
        if target.task != "binary":
            return 0.5
        judge = self if self.on_labels else METRICS[_LABEL_JUDGES.get(self.name, "accuracy")]
        values = np.unique(predictions)
        # Quantiles of the positive rows keep the grid fine where that class is rare.
        samples = values, predictions[target.values == 1]
        cuts = [np.quantile(part, np.linspace(0.02, 0.98, 33)) for part in samples if part.size]
        above = np.searchsorted(values, np.concatenate(cuts)).clip(0, len(values) - 1)
        grid = [0.5, *np.unique(values[above] + values[(above - 1).clip(0)]) / 2]
        return float(min(grid, key=lambda cut: judge.loss(target, predictions, cut)))


def decide(
    predictions: Floats, threshold: float | Floats, class_weights: Floats | None = None
) -> Ints:
    """Return each row's predicted class. With two classes, the threshold holds their weights."""
    if predictions.shape[1] > 1:
        return np.asarray(weigh(predictions, class_weights).argmax(axis=1))
    return np.asarray(predictions[:, 0] >= threshold, np.int64)


def squared_error(target: Target, predictions: Floats) -> float:
    """The search's loss, for every task: the Brier score, or the mean squared error."""
    errors = np.square(predictions - target.matrix()).sum(axis=1)
    return float(errors @ target.weights / target.weights.sum())


def spread(target: Target) -> float:
    """The squared error of predicting the mean. Losses are stored as a share of it."""
    return squared_error(target, np.average(target.matrix(), 0, target.weights)) or 1.0


def _ranking(area: Callable[[Array, Array], Any]) -> Callable[[Array, Array, Floats], float]:
    """Make a metric from the weights of the hits and misses at each score, the highest first."""

    def one(hit: Array, scores: Array, weights: Floats) -> float:
        ranks = np.unique(-scores, return_inverse=True)[1]
        return float(area(np.bincount(ranks, weights * hit), np.bincount(ranks, weights * ~hit)))

    def function(truth: Array, scores: Array, weights: Floats) -> float:
        if scores.ndim == 1:
            return one(truth == 1, scores, weights)
        return float(np.mean([one(truth == c, scores[:, c], weights) for c in np.unique(truth)]))

    return function


def _auc(hits: Floats, misses: Floats) -> Any:
    return (np.cumsum(hits) - hits / 2) @ misses / (hits.sum() * misses.sum())


def _average_precision(hits: Floats, misses: Floats) -> Any:
    return np.nansum(hits * np.cumsum(hits) / np.cumsum(hits + misses)) / hits.sum()


def _mean(values: Array, weights: Floats) -> float:
    return float(values @ weights / weights.sum())


def _logloss(truth: Array, predictions: Array, weights: Floats) -> float:
    right = per_class(predictions.reshape(len(truth), -1))[np.arange(len(truth)), truth]
    return _mean(-np.log(right.clip(1e-15)), weights)


def _accuracy(truth: Array, labels: Array, weights: Floats) -> float:
    return _mean(truth == labels, weights)


def _balanced_accuracy(truth: Array, labels: Array, weights: Floats) -> float:
    recalls = np.bincount(truth, weights * (truth == labels)) / np.bincount(truth, weights)
    return float(np.nanmean(recalls))


def _f1(truth: Array, labels: Array, weights: Floats) -> float:
    classes = max(truth.max(), labels.max(), 1) + 1
    right = np.bincount(truth, weights * (truth == labels), classes)
    named = np.bincount(truth, weights, classes) + np.bincount(labels, weights, classes)
    return float(2 * right[1] / named[1] if classes == 2 else np.nanmean(2 * right / named))


def _rmse(truth: Array, predictions: Array, weights: Floats) -> float:
    return float(np.sqrt(_mean(np.square(truth - predictions), weights)))


def _rmsle(truth: Array, predictions: Array, weights: Floats) -> float:
    return _rmse(np.log1p(truth), np.log1p(predictions.clip(0)), weights)


def _mae(truth: Array, predictions: Array, weights: Floats) -> float:
    return _mean(np.abs(truth - predictions), weights)


def _r2(truth: Array, predictions: Array, weights: Floats) -> float:
    deviations = truth - _mean(truth, weights)
    return float(1 - np.square(truth - predictions) @ weights / (deviations**2 @ weights))


_SHARE, _ERROR = (0.0, 1.0), (0.0, np.inf)
METRICS = {
    metric.name: metric
    for metric in (
        Metric("auc", _ranking(_auc), True, False, CLASSIFICATION, _SHARE),
        Metric(
            "average_precision", _ranking(_average_precision), True, False, CLASSIFICATION, _SHARE
        ),
        Metric("logloss", _logloss, False, False, CLASSIFICATION, _ERROR),
        Metric("accuracy", _accuracy, True, True, CLASSIFICATION, _SHARE),
        Metric("balanced_accuracy", _balanced_accuracy, True, True, CLASSIFICATION, _SHARE),
        Metric("f1", _f1, True, True, CLASSIFICATION, _SHARE),
        Metric("rmse", _rmse, False, False, REGRESSION, _ERROR),
        Metric("rmsle", _rmsle, False, False, REGRESSION, _ERROR),
        Metric("mae", _mae, False, False, REGRESSION, _ERROR),
        Metric("r2", _r2, True, False, REGRESSION, (-np.inf, 1.0)),
    )
}
DEFAULT_METRICS = {"binary": "auc", "multiclass": "logloss", "regression": "rmse"}
#: A metric of probabilities has no threshold of its own, and borrows that of its nearest kin.
_LABEL_JUDGES = {"auc": "balanced_accuracy", "average_precision": "f1"}


def resolve_metric(given: Any, target: Target) -> Metric:
    """Find the metric for a name, a scikit-learn scorer or its name, a `Metric` or None."""
    given = DEFAULT_METRICS[target.task] if given is None else given
    metric = METRICS.get(given) if isinstance(given, str) else given
    if not isinstance(metric, Metric):
        from .scorers import from_scorer, scorer_names

        if isinstance(given, str) and given not in scorer_names():
            choices = f"Choose from {', '.join(METRICS)} or scikit-learn's scorers."
            cure = suggest(given, [*METRICS, *scorer_names()], choices)
            raise InputError(f"Unknown metric {given!r}. {cure}")
        metric = from_scorer(given, target)
    if target.task not in metric.tasks:
        fitting = ", ".join(name for name, known in METRICS.items() if target.task in known.tasks)
        raise InputError(
            f"The metric {metric.name!r} does not suit a {target.task} task. "
            f"Choose from {fitting}, or set `task`."
        )
    return metric
