"""Small generated tasks, and estimators with budgets to match."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from covey.searchers import Learner, SubsetEnsembleClassifier, SubsetEnsembleRegressor

TASKS = ["binary", "multiclass", "regression"]
#: Every stage and every default learner, on a small budget.
SMALL = {"evaluations": 12, "members": 4, "cv": 3, "n_jobs": 1}
#: For tests of what happens around the search.
QUICK = SMALL | {"evaluations": 4, "cv": 2, "members": 2, "summaries": False}
QUICK |= {"learners": ["linear"]}
#: A bank that is the table's own numbers.
PLAIN = {"features": {"only": ["numbers"]}}


def estimator(task="binary", base=QUICK, **params):
    kind = SubsetEnsembleRegressor if task == "regression" else SubsetEnsembleClassifier
    return kind(**base | params)


def scores(model, X, **arguments):
    return getattr(model, "predict_proba", model.predict)(X, **arguments)


def labels_for(task, signal):
    if task == "regression":
        return signal
    return np.digitize(signal, np.quantile(signal, [0.5] if task == "binary" else [1 / 3, 2 / 3]))


def flat(task="binary", rows=120, columns=8, noise=0.5, seed=0):
    """The first two columns decide the label, and the others are noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, labels_for(task, 2 * X[:, 0] - X[:, 1] + noise * rng.normal(size=rows))


def fixed_folds(rows, count):
    numbers = np.arange(rows) % count
    return numbers, list(PredefinedSplit(numbers).split())


@dataclass
class Shop:
    """Customers and their visits. Each kind of column tells a little about `signal`."""

    customers: pd.DataFrame
    visits: pd.DataFrame
    signal: np.ndarray


def shop(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    age, mood, habit = rng.normal(size=(3, rows))
    town = rng.integers(12, size=rows)
    words = ["".join(rng.choice(list("bdgklmaeiou"), 6)) for _ in range(80)]
    verdicts = np.where(mood > 0, "really lovely", "rather awful")
    customers = pd.DataFrame(
        {
            "customer": [f"c{seed}-{row}" for row in range(rows)],
            "age": np.where(rng.random(rows) < 0.1, np.nan, 40 + 10 * age),
            "town": [f"town {chr(97 + number)}" for number in town],
            "review": [f"It was {v} and {' '.join(rng.choice(words, 5))}" for v in verdicts],
            "joined": pd.Timestamp("2021-01-01")
            + pd.to_timedelta(rng.integers(99, size=rows), "D"),
        }
    )
    owners = np.repeat(np.arange(rows), rng.poisson(4 * np.exp(0.6 * habit)))
    visits = pd.DataFrame(
        {
            "customer": customers["customer"].to_numpy()[owners],
            "time": rng.integers(10**6, size=len(owners)),
            "page": [f"/{words[number]}" for number in rng.integers(60, size=len(owners))],
            "spent": rng.exponential(size=len(owners)).round(2),
        }
    )
    return Shop(customers, visits, age + np.sign(mood) + town % 2 + 2 * habit)


class LeastSquares(Learner):
    """A learner with no randomness, whose results a test can work out for itself."""

    name = "least_squares"

    def fit(self, sample, params, seed):
        return np.linalg.lstsq(self.design(sample.inputs), sample.target.matrix())[0]

    def predict(self, state, inputs):
        return self.design(inputs) @ state

    def design(self, inputs):
        return np.c_[np.nan_to_num(inputs.joined()), np.ones(len(inputs))]
