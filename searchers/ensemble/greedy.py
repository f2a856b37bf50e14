"""Orders validated subset models by what they add to an equally weighted mean."""

from collections.abc import Callable

import numpy as np

from ...features._utils.arrays import Floats
from ...features.target import Target

#: The user's metric chooses among this many that lower the squared error most. A rough metric
#: such as accuracy, left to choose among all, would fit the noise.
FINALISTS = 3


def complementary(
    predictions: Floats, target: Target, loss: Callable[[Floats], float], count: int
) -> list[int]:
    """Pick greedily, without replacement, whichever most improves the running mean.

    `predictions` has shape (candidates, rows, width). Returns every candidate: the `count`
    picks, and then the others by their squared error.
    """
    errors = (predictions - target.matrix()) * np.sqrt(target.weights)[:, None]
    errors = errors.reshape(len(errors), -1)
    products = errors @ errors.T
    added = products.diagonal().copy()
    picks: list[int] = []
    total = np.zeros_like(predictions[0])
    for size in range(1, min(count, len(errors)) + 1):
        finalists = np.argsort(added, kind="stable")[: min(FINALISTS, len(errors) - len(picks))]
        pick = int(finalists[np.argmin([loss((total + predictions[i]) / size) for i in finalists])])
        picks.append(pick)
        total += predictions[pick]
        added += 2 * products[pick]
        added[pick] = np.inf
    others = np.argsort(products.diagonal(), kind="stable")
    return [*picks, *(int(other) for other in others if other not in picks)]
