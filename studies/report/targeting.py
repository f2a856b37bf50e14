"""What acting on the highest scores would gain, and how the score holds from period to period."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ...features.cv.splits import in_time_order
from ...searchers.metrics.catalog import resolve_metric
from ...searchers.model.model import Model
from .charts import Plot, Series, share_axis
from .curves import gains

TOP_SHARES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5)
MOST_PERIODS = 24
#: Where rows have more times than there can be periods, a period takes at least this many rows.
PERIOD_ROWS = 100


class Top(NamedTuple):
    """The `share` of rows with the highest scores holds the share `found` of the positive ones."""

    share: float
    found: float
    rate: float
    lift: float


class Gains(NamedTuple):
    plot: Plot
    tops: list[Top]


class Period(NamedTuple):
    """`level` is the base rate or the mean target. A period that is not held out has no `score`."""

    first: Any
    last: Any
    rows: int
    level: float | None
    predicted: float | None
    score: float | None


def gains_of(model: Model) -> Gains | None:
    """None but for a binary task."""
    found = model.assessment
    rows = found.folds.counted()
    target = found.target.take(rows)
    if model.task != "binary" or not target.values.any():
        return None
    weights = target.weights
    if found.class_weights is not None:
        weights = weights / found.class_weights[target.values]
    shares, caught = gains(target.values == 1, found.held_out[rows, 0], weights)
    base, drawn = np.average(target.values, weights=weights), np.linspace(0, 1, 201)
    held = np.interp(TOP_SHARES, shares, caught).tolist()
    tops = [Top(s, f, base * f / s, f / s) for s, f in zip(TOP_SHARES, held, strict=True)]
    lines = [
        Series("guide", [0, 1], [0, 1]),
        Series("line", drawn, np.interp(drawn, shares, caught)),
    ]
    axes = share_axis("Rows, from the highest score"), share_axis("Positive rows found")
    return Gains(Plot(*axes, lines), tops)


def periods_of(model: Model, times: pl.Series | None) -> list[Period]:
    """`times` holds the distinct values of the column that orders validation, ascending."""
    found = model.assessment
    if times is None or (ranks := found.folds.times) is None:
        return []
    metric = resolve_metric(model.settings.validation.metric, found.target)
    metric, counted = replace(metric, class_weights=found.class_weights), found.folds.counted()
    count = min(MOST_PERIODS, max(2, len(ranks) // PERIOD_ROWS))
    numbers = ranks if len(times) <= 2 * MOST_PERIODS else in_time_order(ranks, count).numbers
    periods = []
    for number in range(numbers.max() + 1):
        rows = numbers == number
        held, level, predicted, score = rows & counted, None, None, None
        if model.task != "multiclass":
            level = float(found.target.values[rows].mean())
            predicted = float(found.held_out[held, 0].mean()) if held.any() else None
        if held.any() and found.target.weights[held].any():
            score = metric.score(
                found.target.take(held), found.held_out[held], found.thresholds[held]
            )
        first, last = (times[int(rank)] for rank in (ranks[rows].min(), ranks[rows].max()))
        periods.append(Period(first, last, int(rows.sum()), level, predicted, score))
    return periods
