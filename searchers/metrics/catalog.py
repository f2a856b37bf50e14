"""The built-in metrics, and finding one by name."""

import re
from functools import partial
from typing import Any

import numpy as np

from ...features.errors import InputError, suggest
from ...features.target import Target
from . import functions as f
from .metric import CLASSIFICATION, REGRESSION, Metric

_share = partial(Metric, tasks=CLASSIFICATION, bounds=(0.0, 1.0))
_error = partial(Metric, greater_is_better=False, tasks=REGRESSION, bounds=(0.0, np.inf))
MEDIAN = "quantile", 0.5


def pinball(level: float, name: str) -> Metric:
    if not 0 < level < 1:
        raise InputError(f"The level of {name!r} must lie between 0 and 1, as in pinball(0.9).")
    function, fits = partial(f.pinball, level=level), ("quantile", level)
    meaning = f"a penalty that is least where {level:.0%} of the truths lie below their predictions"
    return _error(name, function, meaning=meaning, fits=fits)


def tweedie(power: float, name: str) -> Metric:
    if not 1 <= power <= 2:
        raise InputError(f"The power of {name!r} must lie from 1 to 2, as in tweedie(1.5).")
    function, fits = partial(f.tweedie, power=power), ("tweedie", power)
    meaning = "an error for counts and amounts, which forgives more where the target is large"
    return _error(name, function, title=f"{name} deviance", meaning=meaning, fits=fits)


METRICS = {
    metric.name: metric
    for metric in (
        _share(
            "auc",
            f.ranking(f.auc),
            title="AUC",
            meaning="the chance that a row with a given label is ranked above a row without it",
            threshold_by=f.balanced_accuracy,
        ),
        _share(
            "average_precision",
            f.ranking(f.average_precision),
            title="average precision",
            meaning="how pure the top of the ranking is",
            threshold_by=f.f1,
        ),
        _error(
            "logloss",
            f.logloss,
            tasks=CLASSIFICATION,
            title="log loss",
            meaning="a penalty for giving the true label a low probability",
        ),
        _share(
            "accuracy",
            f.accuracy,
            on_labels=True,
            meaning="the share of rows that get the right label",
            submits_labels=True,
        ),
        _share(
            "balanced_accuracy",
            f.balanced_accuracy,
            on_labels=True,
            title="balanced accuracy",
            meaning="the mean share of each class that is found",
        ),
        _share(
            "f1",
            f.f1,
            on_labels=True,
            title="F1",
            meaning="a balance of how many rows are found and how many of those are right",
            submits_labels=True,
        ),
        _error(
            "rmse",
            f.rmse,
            title="RMSE",
            meaning="the size of a typical error in the target's units, large ones counting more",
        ),
        _error(
            "rmsle",
            f.rmsle,
            title="RMSLE",
            meaning="the size of a typical error, roughly as a share of the true value",
            logarithmic=True,
        ),
        _error(
            "mae",
            f.mae,
            title="MAE",
            meaning="the mean size of an error, in the target's units",
            fits=MEDIAN,
        ),
        _error(
            "mape",
            f.mape,
            title="MAPE",
            meaning="the mean size of an error, as a share of the true value",
            fits=MEDIAN,
            relative=True,
        ),
        pinball(0.5, "pinball"),
        tweedie(1, "poisson"),
        tweedie(1.5, "tweedie"),
        Metric(
            "r2",
            f.r2,
            tasks=REGRESSION,
            bounds=(-np.inf, 1.0),
            title="R²",
            meaning="the share of the target's variance that the model explains",
        ),
    )
}
DEFAULT_METRICS = {"binary": "auc", "multiclass": "logloss", "regression": "rmse"}


def named_metric(name: str) -> Metric | None:
    """A built-in metric, such as `mae`, `pinball(0.9)` or `tweedie(1.2)`."""
    if match := re.fullmatch(r"(pinball|tweedie)\(\s*(\d*\.?\d+)\s*\)", name):
        return (pinball if match[1] == "pinball" else tweedie)(float(match[2]), name)
    return METRICS.get(name)


def resolve_metric(given: Any, target: Target) -> Metric:
    """Find the metric for a name, a scikit-learn scorer or its name, a `Metric` or None."""
    given = DEFAULT_METRICS[target.task] if given is None else given
    metric = named_metric(given) if isinstance(given, str) else given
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
