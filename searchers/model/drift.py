"""How the training rows' features are spread, to compare new rows with."""

from dataclasses import dataclass

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ...features.bank import Bank, TrainingMatrix
from ...features.invented.expressions import CROSSES

WATCHED, SAMPLE_ROWS = 40, 2000
#: The least Kolmogorov-Smirnov distance that is worth a notice, and the multiple of the
#: sampling noise that it must pass, so that forty features raise no alarm by chance.
LEAST_SHIFT, NOISE_MULTIPLE = 0.15, 2.3


@dataclass(frozen=True)
class DriftReference:
    """A sample of the training rows.

    Attributes:
        medians: Of every feature.
        features: The bank positions of the most important features, in that order.
        values: Those features, of shape (rows, features), for the training `rows`.
        watched: Which of them are compared with new rows. Cross-fitted ones always differ.
    """

    medians: Floats
    features: Ints
    rows: Ints
    values: Floats
    watched: Ints

    def shifts(self, matrix: Floats, among: Ints | None = None) -> list[tuple[int, float]]:
        """Return the bank positions that shifted, and how far, the furthest first."""
        noise = np.sqrt(1 / max(1, len(matrix)) + 1 / len(self.values))
        # No distance passes 1, so a few rows can show nothing.
        if (limit := max(LEAST_SHIFT, NOISE_MULTIPLE * noise)) >= 1:
            return []
        distances = {
            int(self.features[i]): _distance(self.values[:, i], matrix[:, self.features[i]])
            for i in self.watched
            if among is None or self.features[i] in among
        }
        return sorted((item for item in distances.items() if item[1] > limit), key=lambda i: -i[1])


def drift_reference(
    bank: Bank, matrix: TrainingMatrix, importance: Floats, clock: str | None = None
) -> DriftReference:
    """Sample the training rows. What the `clock` alone gives is not watched, as it always moves."""
    rows = np.sort(np.random.default_rng(0).permutation(matrix.plain.shape[1])[:SAMPLE_ROWS])
    sample = matrix.take(None, rows)
    known = (~np.isnan(sample)).sum(axis=0)
    medians = np.sort(sample, axis=0)[(known - 1).clip(0) // 2, np.arange(sample.shape[1])]
    features = np.argsort(-importance, kind="stable")[:WATCHED]
    steady = [not one.uses_labels and one.inputs != (clock,) for one in bank.features]
    # An invented frequency reads no label, and yet is cross-fitted.
    for place, (expression, _) in enumerate(bank.invented, bank.width):
        steady[place] &= expression[0] not in CROSSES
    watched = np.flatnonzero([steady[feature] for feature in features])
    return DriftReference(medians, features, rows, sample[:, features], watched)


def _distance(first: Floats, second: Floats) -> float:
    """The largest gap between two cumulative distributions, blanks counting as the greatest."""
    points = np.concatenate([first, second])
    one, other = (np.searchsorted(np.sort(v), points, "right") / len(v) for v in (first, second))
    return float(np.abs(one - other).max())
