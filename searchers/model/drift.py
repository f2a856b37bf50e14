"""How the training rows' features are spread, to compare new rows with."""

import math
from dataclasses import dataclass

import numpy as np

from ...features._utils.arrays import Array, Floats, Ints, Mask
from ...features.bank import Bank, TrainingMatrix
from ...features.invented.expressions import CROSSES

WATCHED, SAMPLE_ROWS = 40, 2000
#: The least Kolmogorov-Smirnov distance that is worth a notice, and the multiple of the
#: sampling noise that it must pass, so that forty features raise no alarm by chance.
LEAST_SHIFT, NOISE_MULTIPLE = 0.15, 2.3
#: The multiple that shows a trend among the training rows: the test's 5% level.
TREND_MULTIPLE = 1.36


@dataclass(frozen=True)
class DriftReference:
    """A sample of the training rows.

    Attributes:
        medians: Of every feature.
        features: The bank positions of the most important features, in that order.
        values: Those features, of shape (rows, features), for the training `rows`.
        watched: Which of them are compared with new rows. Cross-fitted ones always differ,
            and so do those that grow with time.
    """

    medians: Floats
    features: Ints
    rows: Ints
    values: Floats
    watched: Ints

    def shifts(self, matrix: Floats, among: Ints | None = None) -> list[tuple[int, float]]:
        """Return the bank positions that shifted, and how far, the furthest first."""
        # No distance passes 1, so a few rows can show nothing.
        if (limit := _limit(len(matrix), len(self.values), NOISE_MULTIPLE)) >= 1:
            return []
        distances = {
            int(self.features[i]): _distance(self.values[:, i], matrix[:, self.features[i]])
            for i in self.watched
            if among is None or self.features[i] in among
        }
        return sorted((item for item in distances.items() if item[1] > limit), key=lambda i: -i[1])


def drift_reference(
    bank: Bank, matrix: TrainingMatrix, importance: Floats, clock: str | None, times: Ints | None
) -> DriftReference:
    """Sample the training rows.

    Args:
        clock: The column that orders validation.
        times: Each row's rank by it.
    """
    rows = np.sort(np.random.default_rng(0).permutation(matrix.plain.shape[1])[:SAMPLE_ROWS])
    sample = matrix.take(None, rows)
    known = (~np.isnan(sample)).sum(axis=0)
    medians = np.sort(sample, axis=0)[(known - 1).clip(0) // 2, np.arange(sample.shape[1])]
    features = np.argsort(-importance, kind="stable")[:WATCHED]
    steady = np.array([not one.uses_labels for one in bank.features])
    # An invented frequency reads no label, and yet is cross-fitted.
    for place, (expression, _) in enumerate(bank.invented, bank.width):
        steady[place] &= expression[0] not in CROSSES
    ageing = _ageing(bank, sample, features, clock, None if times is None else times[rows])
    watched = np.flatnonzero(steady[features] & ~ageing)
    return DriftReference(medians, features, rows, sample[:, features], watched)


def _ageing(
    bank: Bank, sample: Floats, features: Ints, clock: str | None, times: Ints | None
) -> Mask:
    """Which of the `features` move as time merely passes, and so would differ at any later date.

    They read the clock or a cutoff, and either read nothing else, or change with the rows' `times`
    or with the age of their histories, as a running total does.
    """
    ages = {
        f"{one.name.removeprefix('age(').removesuffix(')')}.": place
        for place, one in enumerate(bank.features)
        if one.family == "event_times" and one.name.startswith("age(")
    }
    # Beside its event table's columns, an age reads only the cutoff.
    read = {name for place in ages.values() for name in bank.features[place].inputs or ()}
    clocks = {clock, *(name for name in read if not name.startswith(tuple(ages)))} - {None}
    orders = [*sample[:, list(ages.values())].T, *([] if times is None else [times])]

    def is_ageing(place: int) -> bool:
        one = bank.features[place]
        inputs = clocks if one.inputs is None else set(one.inputs)
        if clocks.isdisjoint(inputs):
            return False
        is_time = (one.inputs and clocks >= inputs) or one.name.startswith("last_time(")
        return bool(is_time) or any(_changes_along(sample[:, place], order) for order in orders)

    return np.array([is_ageing(place) for place in features])


def _changes_along(values: Floats, order: Array) -> bool:
    """Whether the values of the last quarter of the rows in an `order` differ from the first's."""
    if np.isnan(order).all():
        return False
    first, last = np.nanquantile(order, [0.25, 0.75])
    early, late = values[order <= first], values[order >= last]
    return _distance(early, late) > _limit(len(early), len(late), TREND_MULTIPLE)


def _limit(rows: int, others: int, multiple: float) -> float:
    """The distance past which two samples of these sizes count as different."""
    return max(LEAST_SHIFT, multiple * math.sqrt(1 / max(1, rows) + 1 / others))


def _distance(first: Floats, second: Floats) -> float:
    """The largest gap between two cumulative distributions, blanks counting as the greatest."""
    points = np.concatenate([first, second])
    one, other = (np.searchsorted(np.sort(v), points, "right") / len(v) for v in (first, second))
    return float(np.abs(one - other).max())
