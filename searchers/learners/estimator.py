"""Any scikit-learn estimator as a learner."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from ...features._utils.arrays import Floats
from ...features._utils.scaling import fit_scaler
from .base import Inputs, Learner, Params, Sample


class Estimator(Learner):
    """A user's estimator. One that refuses blanks gets scaled columns with the blanks filled."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.name = type(estimator).__name__

    def fit(self, sample: Sample, params: Params, seed: int) -> Any:
        if sample.target.weights.any():  # Some estimators fail on rows that weigh nothing.
            sample = sample.take(sample.target.weights > 0)
        target, matrix = sample.target, sample.inputs.joined()
        model = clone(self.estimator)
        unseeded = [key for key, value in model.get_params().items() if value is None]
        model.set_params(**{key: seed for key in unseeded if key.endswith("random_state")})
        scaler = None if get_tags(model).input_tags.allow_nan else fit_scaler(matrix, "plain")
        matrix = matrix if scaler is None else scaler.transform(matrix)
        # Some estimators insist on classes numbered without gaps.
        classes, values = None, target.values
        if target.task != "regression":
            classes, values = np.unique(values, return_inverse=True)
            model = model if len(classes) > 1 else DummyClassifier()
        if not np.ptp(target.weights):
            model.fit(matrix, values)
        elif has_fit_parameter(model, "sample_weight"):
            model.fit(matrix, values, sample_weight=target.weights)
        else:
            chances = target.weights / target.weights.sum()
            rows = np.random.default_rng(seed).choice(len(values), len(values), p=chances)
            model.fit(matrix[rows], values[rows])
        return model, scaler, classes, target.width

    def predict(self, state: Any, inputs: Inputs) -> Floats:
        model, scaler, classes, width = state
        matrix = inputs.joined() if scaler is None else scaler.transform(inputs.joined())
        if classes is None:
            return np.asarray(model.predict(matrix), np.float64).reshape(-1, 1)
        shares = np.zeros((len(matrix), max(2, width)))
        if is_classifier(model) and hasattr(model, "predict_proba"):
            shares[:, classes[model.classes_]] = model.predict_proba(matrix)
        else:
            shares[np.arange(len(matrix)), classes[model.predict(matrix)]] = 1
        return shares[:, -width:]
