"""Prediction intervals: normalised conformal prediction from the held-out residuals.

A small forest learns the size of the residuals from the prediction and the leading features. An
interval is that size times a quantile of how far other rows' residuals passed theirs.
"""

from dataclasses import dataclass

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ...features.cv.crossfit import Blocks
from ...features.errors import InputError
from ...features.target import Target
from ..learners.base import Inputs, Sample
from ..learners.forest.learner import Forest, ForestState
from .assessment import Assessment
from .drift import DriftReference

#: With fewer residuals, every interval has the same width.
FEWEST_ROWS = 100
#: The forest's size is raised to whichever power gives the narrowest intervals at these levels.
POWERS, LEVELS = (0.0, 0.25, 0.5, 0.75, 1.0), np.linspace(0.8, 0.95, 7)
#: The least size, as a share of the mean residual.
FLOOR = 0.05


@dataclass(frozen=True)
class Intervals:
    """How far the truth may lie from a prediction.

    Attributes:
        scores: The held-out residuals over their expected sizes, rising.
        shares: The share of the rows' weight up to each score.
        features: The bank positions that the `forest` reads, after the prediction.
    """

    scores: Floats
    shares: Floats
    features: Ints
    forest: ForestState | None = None
    power: float = 0.0

    def half_widths(self, matrix: Floats, predictions: Floats, level: float) -> Floats:
        """For rows of the bank and their predictions, of shape (rows,)."""
        count = len(self.scores)
        if not 0 < level < 1:
            raise InputError(
                f"An interval's level is {level}. Give one between 0 and 1, as in 0.9."
            )
        # A new row counts as one more, whose score may be the greatest.
        if (share := level * (count + 1) / max(count, 1)) > 1 + 1e-12 or not count:
            raise InputError(
                f"{count:,} held-out rows are too few for an interval of level {level}. "
                "Give a lower level, or train on more rows."
            )
        quantile = self.scores[np.searchsorted(self.shares[:-1], share - 1e-12)]
        if self.forest is None or not len(matrix):
            return np.full(len(matrix), quantile)
        sizes = Forest().predict(self.forest, _inputs(predictions, matrix[:, self.features]))
        return np.asarray(quantile * (sizes[:, 0] + FLOOR) ** self.power)


def fit_intervals(assessment: Assessment, sample: DriftReference, used: Ints) -> Intervals:
    """Fit to the `sample` of training rows that a model keeps, by the features that it `used`."""
    predictions, weights = assessment.held_out[:, 0], assessment.target.weights
    errors = np.abs(assessment.target.values - predictions)
    known = np.isfinite(errors) & (weights > 0) & assessment.folds.counted()
    kept, read = known[sample.rows], np.isin(sample.features, used)
    rows, features = sample.rows[kept], sample.features[read]
    if len(rows) >= FEWEST_ROWS and errors[rows].any():
        # Clipping keeps a few wild rows from drawing all the forest's attention.
        sizes = (errors[rows] / errors[rows].mean()).clip(max=10)
        learned = Sample(
            _inputs(predictions[rows], sample.values[kept][:, read]),
            Target("regression", sizes, np.ones(len(rows)), []),
            Blocks(np.zeros(len(rows), np.int64)),
            scored=(0,),
            effort=1.0,
        )
        shape = {"leaf": 10, "share": 0.5, "random_cuts": True}
        forest, grown = Forest().grow(learned, shape, seed=0)
        expected = grown.out_of_bag[:, 0] + FLOOR

        def width(power: float) -> float:
            scores = errors[rows] / expected**power
            return float(np.quantile(scores, LEVELS).mean() * np.mean(expected**power))

        if power := min(POWERS, key=width):
            scores = errors[rows] / expected**power
            return Intervals(*_ranked(scores, weights[rows]), features, forest, power)
    return Intervals(*_ranked(errors[known], weights[known]), features)


def _inputs(predictions: Floats, columns: Floats) -> Inputs:
    return Inputs(np.column_stack([predictions.clip(-1e18, 1e18), columns]).astype(np.float32))


def _ranked(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(scores)
    return scores[order], np.cumsum(weights[order]) / weights.sum()
