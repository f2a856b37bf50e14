"""Which columns or features matter, by the held-out rows of all the folds."""

import numpy as np

from ...features._utils.arrays import Floats, Mask
from .assessment import Assessment

#: Bounds on the share of the importance that is left out.
LEAST_LEFT_OUT, MOST_LEFT_OUT = 0.01, 0.15


def supported(importance: Floats, found: Assessment) -> Mask:
    """Mark the most important, down to where the rest together are negligible.

    Negative importances count against the rest, since noise falls on both sides of zero.
    """
    ranked = np.sort(importance)[::-1]
    enough = np.cumsum(ranked) >= (1 - _negligible_share(found)) * ranked.sum()
    return np.asarray(importance >= ranked[enough.argmax()])


def _negligible_share(found: Assessment) -> float:
    """The share of the predictions' variance whose loss would cost one standard error.

    Both are measured on the held-out rows of all the folds, as squared errors.
    """
    counted = found.folds.counted()
    target, predictions = found.target.take(counted), found.held_out[counted]
    weights = (target.weights + 1e-12) / (target.weights + 1e-12).sum()
    errors = np.square(predictions - target.matrix()).sum(axis=1)
    error = np.linalg.norm(weights * (errors - weights @ errors))
    variance = weights @ np.square(predictions - weights @ predictions).sum(axis=1)
    return float(np.clip(error / (variance or 1), LEAST_LEFT_OUT, MOST_LEFT_OUT))
