"""Models fit the metric's own loss. The best predictions for these data are known exactly."""

import numpy as np
import pytest
from scipy.stats import norm
from search_tasks import PLAIN, SMALL, estimator
from sklearn import metrics as sk

from covey.features import InputError

SPREAD = 1.0


def skewed(rows, seed):
    """Log-normal amounts, whose median, quantiles and mean lie far apart."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 3))
    return X, np.exp(X[:, 0] + rng.normal(0, SPREAD, rows))


def ninth_decile(y, predictions):
    return sk.mean_pinball_loss(y, predictions, alpha=0.9)


@pytest.mark.parametrize(
    ("scoring", "error", "shift", "params"),
    [
        ("mae", sk.mean_absolute_error, 0, {}),
        ("neg_mean_absolute_error", sk.mean_absolute_error, 0, {"learners": ["linear"]}),
        ("mape", sk.mean_absolute_percentage_error, -(SPREAD**2), {}),
        ("pinball(0.9)", ninth_decile, norm.ppf(0.9), {}),
        (
            "pinball(0.9)",
            ninth_decile,
            norm.ppf(0.9),
            {"learners": ["kernel_ridge"], "summaries": False},
        ),
        (
            sk.make_scorer(sk.mean_pinball_loss, alpha=0.9, greater_is_better=False),
            ninth_decile,
            norm.ppf(0.9),
            {"learners": ["boosting"]},
        ),
        ("poisson", sk.mean_poisson_deviance, SPREAD**2 / 2, {}),
    ],
)
def test_the_error_is_near_the_least_possible(scoring, error, shift, params):
    model = estimator("regression", SMALL | PLAIN, scoring=scoring, cv=2, **params)
    X, y = skewed(20_000, 1)
    found = error(y, model.fit(*skewed(1500, 0)).predict(X))
    assert found < 1.08 * error(y, np.exp(X[:, 0] + shift))


@pytest.mark.parametrize(
    ("scoring", "least", "cause"),
    [
        ("mape", 0, "divides by the target"),
        ("poisson", -1, "least value"),
        ("pinball(2)", 1, "level"),
    ],
)
def test_a_metric_that_cannot_apply_is_refused(scoring, least, cause):
    X, y = skewed(50, 0)
    with pytest.raises(InputError, match=cause):
        estimator("regression", scoring=scoring).fit(X, np.r_[least, y[1:]])
