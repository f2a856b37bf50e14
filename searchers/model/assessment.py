"""The honest score: measured on rows that no search, pick or label-using feature saw."""

import zlib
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

RESAMPLES = 2000


@dataclass(frozen=True)
class Assessment:
    """Held-out results. Predictions and the target are in the target's own units.

    Attributes:
        interval: 95% for the sampling of the rows; it does not cover a different search.
        baselines: The scores of a forest on the whole bank, of the best single subset, and of
            the stack without the search.
        learners: The score of each learner's best few subset models.
        by_members: The score as members are added, one from each fold at a time.
        threshold: The probability from which a new row is labelled positive.
        held_out: Of shape (rows, width). NaN for the oldest block in time order.
        thresholds: Each row's threshold in the estimate, which its fold chose without it.
        picks: For each fold, the features of each of its picks.
        class_weights: Those that the target's weights hold and the predictions do not.
        digests: Hashes of the table's columns; None in format 1.
        search_folds: Those that chose the members, where others gave the estimate.
        blind: Each member was chosen without the labels that its fold holds out.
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
    digests: list[int] | None = None
    search_folds: Folds | None = None
    blind: bool = True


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
    same_labels = ours.task == theirs.task and np.array_equal(ours.values, theirs.values)
    if not same_labels or not _same_rows(first, second):
        raise InputError(
            "The two studies were not trained on the same rows and labels, so their errors "
            "cannot be paired. Run both on one training table, with an id if they share no column."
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
    below, above = margins_of_error(lambda rows: -np.subtract(*scores(rows)), ours, folds, counted)
    gain = other - one
    return Difference(measure.name, one, other, gain, (gain - below, gain + above))


def _same_rows(first: Assessment, second: Assessment) -> bool:
    """Whether equal labels are no accident: they are in no simple order, or a column is equal."""
    values = first.target.values
    shuffled = np.random.default_rng(0).permutation(values)
    if len(zlib.compress(values.tobytes())) > 0.8 * len(zlib.compress(shuffled.tobytes())):
        return True
    if first.digests is None or second.digests is None:
        return bool((first.fingerprints == second.fingerprints).any())
    equal_rows = np.array_equal(first.fingerprints[0], second.fingerprints[0])
    return equal_rows or not set(first.digests).isdisjoint(second.digests)


def margins_of_error(
    statistic: Callable[[Mask], float], target: Target, folds: Folds, counted: Mask
) -> tuple[float, float]:
    """How far a 95% interval reaches below and above, by a jackknife over groups or periods.

    Where a few rows make most of the error, a sample usually holds too few of them, and so
    understates both the error and its spread. A bootstrap of Student's t lengthens that side.
    """
    margins = _jackknife(statistic, _parts(target, folds, counted), counted)
    if folds.entities is None:
        return margins
    # Periods that hold the same entities agree too well, so the entities' own spread is added.
    by_entity = _parts(target, Folds(folds.blocks, folds.entities), counted)
    below, above = np.hypot(margins, _jackknife(statistic, by_entity, counted))
    return float(below), float(above)


def _jackknife(
    statistic: Callable[[Mask], float], parts: Ints, counted: Mask
) -> tuple[float, float]:
    from scipy.special import stdtrit

    kept = (counted & (parts != part) for part in range(parts.max() + 1))
    values = np.array([statistic(rows) for rows in kept if rows.any()])
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return np.inf, np.inf
    if not (spread := values.std()):
        return 0.0, 0.0
    root, student = (len(values) - 1) ** 0.5, stdtrit(len(values) - 1, 0.975)
    draws = np.random.default_rng(0).choice(values - values.mean(), (RESAMPLES, len(values)))
    # The floor bounds the ratio in draws that hold one value only.
    ratios = root * draws.mean(axis=1) / draws.std(axis=1).clip(spread / 20)
    low, high = np.quantile(ratios, [0.025, 0.975]) if len(values) >= 10 else (0, 0)
    return float(max(student, -low) * root * spread), float(max(student, high) * root * spread)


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
