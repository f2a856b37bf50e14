"""The estimate, and what it should be compared with."""

from typing import NamedTuple

import numpy as np

from ...features._utils.arrays import Floats
from ...features.target import Target
from ...searchers.metrics.catalog import named_metric
from ...searchers.model.assessment import Assessment
from ...searchers.model.model import Model
from .charts import Plot, Score, Scores, Series, axis, scores
from .curves import thin


class Overview(NamedTuple):
    """Held-out scores.

    Attributes:
        guess: The best score of predicting the same for every row; None for a user's metric.
        beats_guess: Whether the whole interval is better than that.
    """

    metric: str
    meaning: str | None
    guess: float | None
    beats_guess: bool
    baselines: Scores
    learners: Scores
    members: Plot


def overview(model: Model) -> Overview:
    found = model.assessment
    known = named_metric(found.metric)
    metric, meaning = (known.title or known.name, known.meaning) if known else (found.metric, None)
    title = f"Held-out {metric}, {'higher' if found.greater_is_better else 'lower'} is better"
    own = Score("This ensemble", found.estimate, found.interval)
    baselines = [Score(name.capitalize(), value, tone=5) for name, value in found.baselines.items()]
    learners = [Score(name, value, tone=5) for name, value in found.learners.items()]
    learners.sort(key=lambda row: row.value, reverse=found.greater_is_better)
    guess, (low, high) = _guess(model), found.interval
    return Overview(
        metric,
        meaning,
        guess,
        guess is None or (low > guess if found.greater_is_better else high < guess),
        scores([own, *baselines], title),
        scores([own, *learners], title),
        _by_members(found, title),
    )


def _guess(model: Model) -> float | None:
    found = model.assessment
    if (metric := named_metric(found.metric)) is None:
        return None
    rows = np.flatnonzero(found.folds.counted())
    if model.task == "regression":
        target = found.target.take(rows)
        guesses = [model.scale.restore(_mean(model.scale.scale(target))), np.median(target.values)]
    else:
        # A row for each class, with all of its weight, scores a constant exactly.
        target = thin(found.target, rows, most=0)[1]
        # Calling every row positive is the best guess for F1.
        guesses = [_mean(target), *([1.0] if model.task == "binary" else [])]
    values = [metric.score(target, np.tile(guess, (len(target), 1))) for guess in guesses]
    return max(values) if metric.greater_is_better else min(values)


def _mean(target: Target) -> Floats:
    return np.asarray(np.average(target.matrix(), 0, target.weights))


def _by_members(found: Assessment, title: str) -> Plot:
    counts, values = list(found.by_members), list(found.by_members.values())
    x = axis([0, *counts], "Members", 0.02, whole=True)
    # Without the interval, the axis would blow noise up to look like a trend.
    band = Series("band", [x.low, x.high, x.high, x.low], np.repeat(found.interval, 2))
    series = [band, Series("line", counts, values), Series("dots", counts, values)]
    return Plot(x, axis([*values, *found.interval], title, 0.1), series)
