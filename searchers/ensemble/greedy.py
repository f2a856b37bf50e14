"""Orders validated subset models by what they add to an equally weighted mean."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...features._utils.arrays import Floats
from ...features.target import Target
from ..metrics.losses import curvatures, mean_loss

#: The user's metric chooses among this many that lower the fitted loss most. A rough metric
#: such as accuracy, left to choose among all, would fit the noise.
FINALISTS = 3
#: With this many rows, the labels count as much as the summary.
TRUSTED_ROWS = 5000
#: The share of the loss that a pick must save for each microsecond that it adds to a row.
PRICE = 0.003


def complementary(
    predictions: Floats,
    target: Target,
    loss: Callable[[Floats], float],
    count: int,
    summary: Floats | None,
    costs: Floats | None = None,
) -> list[int]:
    """Pick greedily, without replacement, whichever most improves the running mean.

    `predictions` has shape (candidates, rows, width). Returns every candidate: the `count`
    picks, and then the others by their own loss.

    The best of many candidates fits some noise. So the target is drawn towards the `summary`'s
    predictions, and more so on few rows: a departure from them must show a clear gain.
    Beside a summary, so must a candidate that `costs` many microseconds a row to predict with.
    """
    # Around the best candidate, any loss is nearly a weighted squared error.
    best, wanted = min(predictions, key=partial(mean_loss, target)), target.matrix()
    weights = target.weights * curvatures(target, best)
    if summary is not None:
        wanted = summary + (wanted - summary) * len(target) / (len(target) + TRUSTED_ROWS)
    errors = (predictions - wanted) * np.sqrt(weights)[:, None]
    errors = errors.reshape(len(errors), -1)
    products = errors @ errors.T
    added = products.diagonal().copy()
    if summary is not None and costs is not None:
        added += PRICE * costs * count**2 * added.min()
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
