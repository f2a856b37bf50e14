"""The numbers behind the pictures of held-out predictions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...features._utils.arrays import Floats, Ints, Mask, some_of
from ...features.target import Target

#: A curve is drawn from about this many rows at most.
CURVE_ROWS = 40_000
CALIBRATION_BINS = 10


class Calibration(NamedTuple):
    """For each tenth of probability that holds rows. `low` and `high` bound `observed` at 95%."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def thin(target: Target, rows: Ints, most: int = CURVE_ROWS) -> tuple[Ints, Target]:
    """Sample the common classes among `rows`, and weigh what is kept so that it stands for all."""
    classes = target.values[rows]
    by_class = np.split(rows[np.argsort(classes)], np.cumsum(np.bincount(classes))[:-1])
    quota = len(rows) if len(rows) <= most else 1 + most // len(by_class)
    kept = np.concatenate([np.sort(own)[some_of(len(own), quota)] for own in by_class])
    sample = target.take(kept)
    whole = np.bincount(classes, target.weights[rows])
    factors = whole / np.bincount(sample.values, sample.weights).clip(1e-300)
    return kept, replace(sample, weights=sample.weights * factors[sample.values])


def roc(hit: Mask, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The false and the true positive rate at every threshold, from (0, 0)."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    false, true = (np.cumsum(np.bincount(ranks + 1, weights * side)) for side in (~hit, hit))
    return false / false[-1], true / true[-1]


def gains(hit: Mask, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The share of all rows, and of the hits, at or above every threshold, from (0, 0)."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    rows, hits = (np.cumsum(np.bincount(ranks + 1, mass)) for mass in (weights, weights * hit))
    return rows / rows[-1], hits / hits[-1]


def calibration(hit: Mask, probabilities: Floats, weights: Floats) -> Calibration:
    """The interval is Wilson's, for the number of equal rows that the weights are worth."""
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], probabilities)
    mass = np.bincount(bins, weights)
    predicted, observed, mean_weight = (
        np.bincount(bins, weights * values)[mass > 0] / mass[mass > 0]
        for values in (probabilities, hit, weights)
    )
    doubt = 1.96**2 * mean_weight / mass[mass > 0]
    middle = (observed + doubt / 2) / (1 + doubt)
    half = np.sqrt(doubt * observed * (1 - observed) + doubt**2 / 4) / (1 + doubt)
    return Calibration(predicted, observed, middle - half, middle + half)


def confusion(truth: Ints, decided: Ints, classes: int) -> Ints:
    """Count rows by their true class, down, and their predicted class, across."""
    return np.bincount(truth * classes + decided, minlength=classes**2).reshape(classes, classes)
