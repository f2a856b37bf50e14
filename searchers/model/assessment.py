"""The honest score: measured on rows that no search, pick or label-using feature saw."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...features._utils.arrays import Array, Floats, Ints, Mask
from ...features.cv.folds import Folds
from ...features.cv.splits import in_time_order, stratified
from ...features.errors import InputError
from ...features.target import Target
from ..metrics.catalog import resolve_metric


@dataclass(frozen=True)
class Assessment:
    """Held-out results. Predictions and the target are in the target's own units.

    Attributes:
        interval: 95% for the sampling of the rows; it does not cover a different search.
        baselines: The scores of a forest on the whole bank, and of the best single subset.
        learners: The score of each learner's best few subset models.
        by_members: The score as members are added, one from each fold at a time.
        threshold: The probability from which a new row is labelled positive.
        held_out: Of shape (rows, width). NaN for the oldest block in time order.
        thresholds: Each row's threshold in the estimate, which its fold chose without it.
        picks: For each fold, the features of each of its picks.
        class_weights: Those that the target's weights hold and the predictions do not.
    """

    metric: str
    greater_is_better: bool
    estimate: float
    interval: tuple[float, float]
    baselines: dict[str, float]
    learners: dict[str, float]
    by_members: dict[int, float]
    threshold: float
    held_out: Floats
    thresholds: Floats
    target: Target
    folds: Folds
    fingerprints: Array
    picks: list[list[list[str]]]
    class_weights: Floats | None = None


class Difference(NamedTuple):
    """`difference` is the second score less the first, on the same rows."""

    metric: str
    first: float
    second: float
    difference: float
    interval: tuple[float, float]


def compare(first: Assessment, second: Assessment, metric: Any = None) -> Difference:
    """Compare two studies of the same rows, by `metric` or else by the first study's."""
    ours, theirs = first.target, second.target
    if ours.task != theirs.task or not np.array_equal(ours.values, theirs.values):
        raise InputError(
            "The two studies were not trained on the same rows and labels, so their errors "
            "cannot be paired. Run both on one training table."
        )
    measure = replace(
        resolve_metric(metric or first.metric, ours), class_weights=first.class_weights
    )
    counted = first.folds.counted() & second.folds.counted()

    def scores(rows: Mask) -> tuple[float, float]:
        target = ours.take(rows)
        one, other = (
            measure.score(target, a.held_out[rows], a.thresholds[rows]) for a in (first, second)
        )
        return one, other

    folds = first.folds if first.folds.units is not None else second.folds
    one, other = scores(counted)
    margin = margin_of_error(lambda rows: -np.subtract(*scores(rows)), ours, folds, counted)
    return Difference(
        measure.name, one, other, other - one, (other - one - margin, other - one + margin)
    )


def margin_of_error(
    statistic: Callable[[Mask], float], target: Target, folds: Folds, counted: Mask
) -> float:
    """Half of a 95% interval, by a jackknife over whole groups or stretches of time."""
    from scipy.special import stdtrit

    parts = _parts(target, folds, counted)
    kept = (counted & (parts != part) for part in range(parts.max() + 1))
    values = np.array([statistic(rows) for rows in kept if rows.any()])
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return np.inf
    student = stdtrit(len(values) - 1, 0.975)
    return float(student * np.sqrt((len(values) - 1) * values.var()))


def _parts(target: Target, folds: Folds, counted: Mask) -> Ints:
    rows = np.flatnonzero(counted)
    parts = np.full(len(target), -1)
    if folds.times is not None:
        parts[rows] = in_time_order(folds.times[rows], 20).numbers
    else:
        # Stratifying here would hide how much the labels vary from one sample to the next.
        unlabelled = Target("regression", np.zeros(len(rows)), target.weights[rows], [])
        groups = None if folds.units is None else folds.units[rows]
        parts[rows] = stratified(unlabelled, groups, 100 if len(rows) < 5000 else 40, 0).numbers
    return parts
