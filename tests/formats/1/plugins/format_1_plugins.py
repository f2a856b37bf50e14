"""A user's own family, learner and metric."""

import numpy as np

from covey.features import Column
from covey.searchers import Learner, Metric


def distances(data, memory):
    for name in data.columns("number"):
        middle = memory.learn(("middle", name), data[name].median)
        values = (data[name] - middle).abs()
        yield Column(f"distance({name})", f"How far {name} is from its median", values)


class LeastSquares(Learner):
    def fit(self, sample, params, seed):
        root = np.sqrt(sample.target.weights)[:, None]
        return np.linalg.lstsq(root * design(sample.inputs), root * sample.target.matrix())[0]

    def predict(self, state, inputs):
        return design(inputs) @ state


def design(inputs):
    return np.c_[np.nan_to_num(inputs.joined()), np.ones(len(inputs))]


def pinball(truth, predictions, weights):
    errors = truth - predictions
    return np.average(np.maximum(0.8 * errors, -0.2 * errors), weights=weights)


shortfall = Metric("shortfall", pinball, greater_is_better=False)
