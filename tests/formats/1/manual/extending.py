"""The examples of docs/extending.md in release 0.1."""

# ruff: noqa: E402

from covey.features import Column


def distances(data, memory):
    for name in data.columns("number"):
        middle = memory.learn(("middle", name), data[name].median)
        values = (data[name] - middle).abs()
        yield Column(f"distance({name})", f"How far {name} is from its median", values)


import numpy as np

from covey.searchers import Learner


class LeastSquares(Learner):
    def fit(self, sample, params, seed):
        root = np.sqrt(sample.target.weights)[:, None]
        return np.linalg.lstsq(root * design(sample.inputs), root * sample.target.matrix())[0]

    def predict(self, state, inputs):
        return design(inputs) @ state


def design(inputs):
    return np.c_[np.nan_to_num(inputs.joined()), np.ones(len(inputs))]


from covey.searchers import Metric


def pinball(truth, predictions, weights):
    errors = truth - predictions
    return np.average(np.maximum(0.8 * errors, -0.2 * errors), weights=weights)


shortfall = Metric("shortfall", pinball, greater_is_better=False)

from sklearn.datasets import load_diabetes
from sklearn.linear_model import BayesianRidge

from covey.searchers import SubsetEnsembleRegressor

X, y = load_diabetes(return_X_y=True, as_frame=True)
model = SubsetEnsembleRegressor(
    features={"custom": [distances]},
    learners=[LeastSquares(), BayesianRidge(), "forest"],
    scoring=shortfall,
    time="10s",
).fit(X, y)
