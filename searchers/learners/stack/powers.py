"""Lets a base model learn a root of a skewed target, on which effects tend to add up."""

from dataclasses import dataclass, replace

import numpy as np

from ....features._utils.arrays import Floats
from ....features.target import Target

EXPONENTS = (1.0, 0.5, 0.25)
#: A root must lower the skewness by this much.
LEAST_GAIN = 0.25
#: The share of the mean that is added first, since a root is very steep near 0.
SHIFT = 0.02


@dataclass(frozen=True)
class Power:
    """Models learn `(y + shift) ** exponent`.

    Attributes:
        highest: The greatest target that was seen. Undoing a root would magnify any excess.
        factor: Makes up for the mean of a root being less than the root of the mean.
    """

    exponent: float
    shift: float
    highest: float
    factor: float = 1.0

    def apply(self, target: Target) -> Target:
        return replace(target, values=(target.values + self.shift).clip(0) ** self.exponent)

    def undo(self, predictions: Floats) -> Floats:
        shifted = self.factor * predictions.clip(0) ** (1 / self.exponent)
        return np.asarray(np.minimum(shifted - self.shift, self.highest))

    def unbiased(self, predictions: Floats, target: Target) -> "Power":
        """The same, with the factor that gives cross-fitted `predictions` the target's mean."""
        found, wanted = (
            (values + self.shift) @ target.weights
            for values in (self.undo(predictions[:, 0]), target.values)
        )
        return replace(self, factor=float(wanted / found) if found > 0 else 1.0)


def choose_power(target: Target) -> Power | None:
    """The root that leaves an amount least skewed. Other losses have their own way with skew."""
    values = target.values[target.weights > 0]
    if target.task != "regression" or target.loss[0] != "squared":
        return None
    if not len(values) or values.min() < 0 or not np.ptp(values):
        return None
    shift, highest = SHIFT * float(values.mean()), float(values.max())

    def skewness(exponent: float) -> float:
        roots = ((values + shift) / highest) ** exponent
        deviations = (roots - roots.mean()) / (roots.std() or 1)
        return float(abs(np.mean(deviations**3)) + LEAST_GAIN * (exponent < 1))

    exponent = min(EXPONENTS, key=skewness)
    return Power(exponent, shift, highest) if exponent < 1 else None
