"""Moves between predictions, the unbounded scale that models add on, and the user's units."""

from dataclasses import dataclass, replace

import numpy as np

from ...features._utils.arrays import Floats
from ...features.target import Target, Task

#: No model fitted to a finite sample is surer than this.
SUREST = 1e-4


def to_margin(task: Task, predictions: Floats) -> Floats:
    if task == "regression":
        return predictions
    shares = np.clip(predictions, SUREST, 1 - SUREST)
    return np.log(shares / (1 - shares) if task == "binary" else shares)


def from_margin(task: Task, margins: Floats) -> Floats:
    margins = np.asarray(margins, np.float64)
    if task == "regression":
        return margins
    if task == "binary":
        return 0.5 + 0.5 * np.tanh(0.5 * margins)
    odds = np.exp(margins - margins.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def per_class(predictions: Floats) -> Floats:
    """Give a binary prediction a column for each label."""
    if predictions.shape[-1] > 1:
        return predictions
    return np.concatenate([1 - predictions, predictions], axis=-1)


def weigh(predictions: Floats, class_weights: Floats | None) -> Floats:
    """The probabilities among rows that are weighted by class."""
    if class_weights is None:
        return predictions
    odds = per_class(predictions) * class_weights
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))[..., -predictions.shape[-1] :]


@dataclass(frozen=True)
class TargetScale:
    """Links the target that models learn to the one that they are scored against.

    Attributes:
        class_weights: Those that scores and decisions apply, and that models did not learn with.
        relative: Models learn with row weights that are divided by the size of the target.
        floor: The least prediction, under a deviance.
    """

    logarithmic: bool = False
    class_weights: Floats | None = None
    relative: bool = False
    floor: float | None = None

    def scale(self, target: Target) -> Target:
        if self.relative:
            weights = target.weights / np.abs(target.values)
            return replace(target, weights=weights / weights.mean())
        return replace(target, values=np.log1p(target.values)) if self.logarithmic else target

    def unscale(self, target: Target) -> Target:
        if self.relative:
            return replace(target, weights=target.weights * np.abs(target.values))
        if self.class_weights is not None:
            return replace(target, weights=target.weights * self.class_weights[target.values])
        return replace(target, values=np.expm1(target.values)) if self.logarithmic else target

    def restore(self, predictions: Floats) -> Floats:
        if self.logarithmic:
            return np.expm1(np.clip(predictions, 0, 700))
        if self.floor is not None:
            return np.maximum(predictions, self.floor)
        # Learners that work in single precision leave sums that are not quite 1.
        return predictions if predictions.shape[-1] == 1 else weigh(predictions, np.ones(1))
