"""Labels as a few numeric columns that an encoder can average."""

import numpy as np

from .._utils.arrays import Floats, Ints
from ..target import Target

#: With more classes than this, a response is a mix of classes rather than one class.
MAX_RESPONSES = 6


def response_names(
    name: str, target: Target, most: int = MAX_RESPONSES, mix: str = "class mix"
) -> list[str]:
    """One name for each class, or `most` numbered names where there are more classes."""
    if target.task != "multiclass":
        return [name]
    if target.width <= most:
        return [f"{name}[{label}]" for label in target.labels]
    return [f"{name}[{mix} {number + 1}]" for number in range(most)]


def centred_responses(target: Target, rows: Ints) -> tuple[Floats, Floats]:
    """Return (rows, responses) less their weighted mean, and weights that average 1 (or are 0)."""
    values, weights = target.values[rows], target.weights[rows].astype(np.float64)
    weights /= weights.mean() or 1
    responses = _class_codes(target.width)[values] if target.width > 1 else values[:, None]
    return responses - weights @ responses / len(rows), weights


def _class_codes(classes: int) -> Floats:
    """Cosine waves over the classes: fixed without a look at the labels, and no two rows alike."""
    if classes <= MAX_RESPONSES:
        return np.eye(classes)
    waves = np.linspace(1, classes - 1, MAX_RESPONSES).round()
    return np.cos(np.pi * np.outer((np.arange(classes) + 0.5) / classes, waves))
