"""All that is known of a metric, in one record."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...features._utils.arrays import Array, Floats, Ints
from ...features._utils.plugins import naming_failures
from ...features.target import Target, Task
from .functions import accuracy
from .links import weigh

CLASSIFICATION: tuple[Task, ...] = ("binary", "multiclass")
REGRESSION: tuple[Task, ...] = ("regression",)


@dataclass(frozen=True)
class Metric:
    """A way to score predictions.

    Attributes:
        function: Takes the truth, the predictions and the row weights. Classes are numbered
            from 0, the positive one being 1. Predictions are a vector of numbers or of the
            positive class's probabilities, or a matrix with a column for each of many classes.
        on_labels: The function takes predicted classes in place of probabilities.
        tasks: Those that it suits, such as `REGRESSION`.
        bounds: The least and the greatest score, which an interval does not pass.
        class_weights: Set by a run whose rows are weighted by class and whose probabilities are
            not, so that the two are scored alike.
        title, meaning: Its name in a sentence and what it measures, for the report.
        threshold_by: For a metric of probabilities, the function of labels that sets the threshold.
        logarithmic: Models learn log(1 + target).
        fits: The loss that models fit under it, as `losses` lists them.
        relative: Models weigh each row by one over the size of its target.
        submits_labels: Competitions that are scored by it take labels, not probabilities.

    >>> from covey.features.target import Target
    >>> worst = Metric("worst", lambda y, guess, weights: abs(y - guess).max(), False)
    >>> target = Target("regression", np.array([1.0, 5.0]), np.ones(2), [])
    >>> worst.score(target, np.array([[2], [2]]))
    3.0
    """

    name: str
    function: Callable[[Array, Array, Floats], float]
    greater_is_better: bool = True
    on_labels: bool = False
    tasks: tuple[Task, ...] = CLASSIFICATION + REGRESSION
    bounds: tuple[float, float] = (-np.inf, np.inf)
    class_weights: Floats | None = None
    title: str = ""
    meaning: str = ""
    threshold_by: Callable[[Array, Array, Floats], float] = accuracy
    logarithmic: bool = False
    submits_labels: bool = False
    fits: tuple[str, float] = ("squared", 0.0)
    relative: bool = False

    def score(self, target: Target, predictions: Floats, threshold: float | Floats = 0.5) -> float:
        """Score predictions of shape (rows, width). NaN where the score is undefined."""
        if self.on_labels and target.task != "regression":
            given: Array = decide(predictions, threshold, self.class_weights)
        else:
            given = weigh(predictions, self.class_weights)
            given = given if target.task == "multiclass" else given[:, 0]
        with np.errstate(all="ignore"), naming_failures(f"The metric {self.name!r}"):
            return float(self.function(target.values, given, target.weights))

    def loss(self, target: Target, predictions: Floats, threshold: float = 0.5) -> float:
        """The score, turned so that less is better, and infinite where it is undefined."""
        score = self.score(target, predictions, threshold)
        return np.inf if np.isnan(score) else -score if self.greater_is_better else score

    def best_threshold(self, target: Target, predictions: Floats) -> float:
        """The probability from which calling a row positive suits this metric best."""
        if target.task != "binary":
            return 0.5
        metric = self if self.on_labels else Metric("", self.threshold_by, on_labels=True)
        values = np.unique(predictions)
        # Quantiles of the positive rows keep the grid fine where that class is rare.
        samples = values, predictions[target.values == 1]
        cuts = [np.quantile(part, np.linspace(0.02, 0.98, 33)) for part in samples if part.size]
        above = np.searchsorted(values, np.concatenate(cuts)).clip(0, len(values) - 1)
        grid = [0.5, *np.unique(values[above] + values[(above - 1).clip(0)]) / 2]
        return float(min(grid, key=lambda cut: metric.loss(target, predictions, cut)))


def decide(
    predictions: Floats, threshold: float | Floats, class_weights: Floats | None = None
) -> Ints:
    """Return each row's predicted class. With two classes, the threshold holds their weights."""
    if predictions.shape[1] > 1:
        return np.asarray(weigh(predictions, class_weights).argmax(axis=1))
    return np.asarray(predictions[:, 0] >= threshold, np.int64)
