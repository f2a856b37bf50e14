"""The scikit-learn models that can be asked for by name."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...features._utils.arrays import Floats
from ...features.cv.crossfit import Blocks
from ...features.target import Target
from .base import Inputs, Learner, Params, Sample

NAMES = ("random_forest", "cart", "adaboost", "bagged_svm", "neighbours")
#: Bounds the rows that a member stores.
MOST_ROWS = 20_000


@dataclass(frozen=True)
class Recipe:
    """A member's training rows and seed, from which its model is fitted on first use.

    A fitted scikit-learn model cannot be stored without a pickle, or read by later releases.
    """

    name: str
    matrix: Floats
    target: Target
    seed: int

    @cached_property
    def fitted(self) -> tuple[Learner, Any]:
        from .estimator import Estimator

        learner = Estimator(_build(self.name, self.target))
        blocks = Blocks(np.zeros(len(self.target), np.int64))
        sample = Sample(Inputs(self.matrix), self.target, blocks, ())
        return learner, learner.fit(sample, {}, self.seed)


class Named(Learner):
    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, sample: Sample, params: Params, seed: int) -> Recipe:
        sample = sample.bounded(MOST_ROWS, seed)
        return Recipe(self.name, sample.inputs.joined(), sample.target, seed)

    def predict(self, state: Recipe, inputs: Inputs) -> Floats:
        learner, fitted = state.fitted
        return learner.predict(fitted, inputs)


def _build(name: str, target: Target) -> Any:
    from sklearn import compose, ensemble, neighbors, preprocessing, svm, tree

    numbers, rows = target.task == "regression", max(1, int(np.count_nonzero(target.weights)))
    kind = "Regressor" if numbers else "Classifier"

    def leaves_of(size: int) -> dict[str, float]:
        """Rows of nearly no weight must not fill a leaf."""
        return {"min_samples_leaf": size, "min_weight_fraction_leaf": min(0.5, size / rows / 2)}

    match name:
        case "random_forest":
            return getattr(ensemble, f"RandomForest{kind}")(**leaves_of(2))
        case "cart":
            return getattr(tree, f"DecisionTree{kind}")(**leaves_of(max(2, rows // 100)))
        case "adaboost":
            return getattr(ensemble, f"AdaBoost{kind}")()
        case "neighbours":
            return getattr(neighbors, f"KNeighbors{kind}")(max(1, round(rows**0.4)))
    machine = svm.SVC()
    if numbers:
        scaler = preprocessing.StandardScaler()
        machine = compose.TransformedTargetRegressor(svm.SVR(), transformer=scaler)
    return getattr(ensemble, f"Bagging{kind}")(machine, 15, max_samples=min(rows, 1000))
