from functools import partial

import numpy as np
import pandas as pd
import pytest
from search_tasks import PLAIN, estimator, flat
from sklearn import metrics as sk

from covey.features import InputError
from covey.features.target import Target
from covey.searchers import Metric
from covey.searchers.metrics.catalog import METRICS, resolve_metric


def case(task, weighted=True):
    """A target and predictions for it, full of ties."""
    rng = np.random.default_rng(0)
    weights = rng.integers(0, 5, 200) / 2 if weighted else np.ones(200)
    if task == "regression":
        values = rng.exponential(size=200).round(1) + 0.1
        return Target(task, values, weights, []), (values + rng.random(200)).round(1)[:, None]
    count = 2 if task == "binary" else 4
    values = rng.integers(count, size=200)
    votes = rng.integers(1, 4, (200, count)) + np.eye(count)[values]
    shares = votes / votes.sum(axis=1, keepdims=True)
    target = Target(task, values, weights, list("abcd")[:count])
    return target, shares[:, 1:] if task == "binary" else shares


def of_labels(function, **options):
    def score(y, p, **k):
        return function(y, p.argmax(axis=1) if p.ndim > 1 else (p >= 0.5) * 1, **options, **k)

    return score


TWINS = [
    ("binary", "auc", sk.roc_auc_score),
    ("binary", "average_precision", sk.average_precision_score),
    ("binary", "logloss", sk.log_loss),
    ("binary", "accuracy", of_labels(sk.accuracy_score)),
    ("binary", "balanced_accuracy", of_labels(sk.balanced_accuracy_score)),
    ("binary", "f1", of_labels(sk.f1_score)),
    ("multiclass", "auc", partial(sk.roc_auc_score, multi_class="ovr")),
    ("multiclass", "average_precision", sk.average_precision_score),
    ("multiclass", "logloss", sk.log_loss),
    ("multiclass", "accuracy", of_labels(sk.accuracy_score)),
    ("multiclass", "balanced_accuracy", of_labels(sk.balanced_accuracy_score)),
    ("multiclass", "f1", of_labels(sk.f1_score, average="macro")),
    ("regression", "rmse", sk.root_mean_squared_error),
    ("regression", "rmsle", sk.root_mean_squared_log_error),
    ("regression", "mae", sk.mean_absolute_error),
    ("regression", "r2", sk.r2_score),
    ("regression", "mape", sk.mean_absolute_percentage_error),
    ("regression", "pinball", sk.mean_pinball_loss),
    ("regression", "poisson", sk.mean_poisson_deviance),
    ("regression", "tweedie", partial(sk.mean_tweedie_deviance, power=1.5)),
]
SCORERS = [
    ("regression", "pinball(0.9)", partial(sk.mean_pinball_loss, alpha=0.9)),
    ("regression", "tweedie(2)", sk.mean_gamma_deviance),
    ("binary", "neg_brier_score", lambda *a, **k: -sk.brier_score_loss(*a, **k)),
    ("binary", "roc_auc", sk.roc_auc_score),
    ("binary", "matthews_corrcoef", of_labels(sk.matthews_corrcoef)),
    ("binary", sk.make_scorer(sk.fbeta_score, beta=2), of_labels(sk.fbeta_score, beta=2)),
    ("binary", sk.make_scorer(sk.f1_score, pos_label="a"), of_labels(sk.f1_score, pos_label=0)),
    ("multiclass", "f1_weighted", of_labels(sk.f1_score, average="weighted")),
    ("multiclass", "neg_log_loss", lambda *a, **k: -sk.log_loss(*a, **k)),
    ("regression", "explained_variance", sk.explained_variance_score),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("task", "given", "twin"), TWINS + SCORERS)
def test_a_metric_or_scorer_equals_scikit_learns(task, given, twin, weighted):
    target, predictions = case(task, weighted)
    expected = twin(target.values, predictions.squeeze(), sample_weight=target.weights)
    assert resolve_metric(given, target).score(target, predictions) == pytest.approx(expected)


@pytest.mark.parametrize(("task", "given", "_"), TWINS + SCORERS)
def test_perfect_predictions_have_the_lesser_loss(task, given, _):
    target, predictions = case(task)
    metric = resolve_metric(given, target)
    assert metric.loss(target, target.matrix()) < metric.loss(target, predictions)


def test_every_metric_has_a_twin():
    assert {name for _, name, _ in TWINS} == set(METRICS)


def test_an_auc_of_one_class_is_undefined():
    target, predictions = case("binary")
    rows = target.values == 1
    assert np.isnan(METRICS["auc"].score(target.take(rows), predictions[rows]))


@pytest.mark.parametrize(
    ("task", "given", "message"),
    [
        ("binary", "acuracy", "Did you mean 'accuracy'"),
        ("binary", "rmse", "does not suit a binary task"),
        ("regression", "auc", "Choose from rmse"),
        ("multiclass", "precision", "cannot score a multiclass task"),
        ("regression", "neg_log_loss", "cannot score a regression task"),
    ],
)
def test_a_metric_that_does_not_fit_is_refused(task, given, message):
    with pytest.raises(InputError, match=message):
        resolve_metric(given, case(task)[0])


def test_a_scorer_that_takes_no_weights_works_with_class_weights_or_says_why_not():
    def hits(estimator, X, y):
        return (estimator.predict(X) == y).mean()

    X, y = flat()
    assert estimator(scoring=hits).fit(X, y).estimate_ > 0.8
    with pytest.raises(InputError, match="sample_weight"):
        estimator(scoring=hits, class_weight={0: 1, 1: 3}).fit(X, y)


def test_a_scorer_sees_labels_that_are_amounts():
    X, grades = flat("multiclass", noise=1.5)
    y = np.array([1, 2, 10])[grades]
    model = estimator(scoring="neg_mean_absolute_error").fit(X, y)
    held_out = model.classes_[model.held_out_.argmax(axis=1)]
    assert model.estimate_ == pytest.approx(-sk.mean_absolute_error(y, held_out))


def rare(rows, seed):
    """One row in ten is positive, with chances that are known."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    chances = 1 / (1 + np.exp(3 - 1.5 * X[:, 0]))
    return X, (rng.random(rows) < chances) * 1, chances


def test_the_threshold_is_nearly_the_best_one():
    _, y, chances = rare(3000, 0)
    target = Target("binary", y, np.ones(3000), [0, 1])
    precision, recall, _ = sk.precision_recall_curve(y, chances)
    best = np.max(2 * precision * recall / (precision + recall + 1e-12))
    cut = METRICS["f1"].best_threshold(target, chances[:, None])
    assert best - 0.005 < sk.f1_score(y, chances >= cut) > sk.f1_score(y, chances >= 0.5) + 0.05


def test_a_metric_of_labels_sets_the_threshold_of_predict():
    (X, y, _), (new_X, new_y, _) = rare(1000, 0), rare(4000, 1)
    plain, tuned = (estimator(scoring=name, **PLAIN).fit(X, y) for name in ("auc", "f1"))
    np.testing.assert_array_equal(plain.predict(new_X), plain.predict_proba(new_X).argmax(axis=1))
    score = sk.f1_score(new_y, tuned.predict(new_X))
    assert score > sk.f1_score(new_y, plain.predict(new_X)) + 0.08
    assert tuned.interval_[0] < score < tuned.interval_[1]


@pytest.mark.parametrize("learner", ["linear", "xgboost", "forest"])
def test_class_weights_move_labels_and_leave_probabilities_calibrated(learner):
    (X, y, _), (new_X, new_y, chances) = rare(1000, 0), rare(2000, 1)
    model = estimator(class_weight="balanced", learners=[learner], **PLAIN).fit(X, y)
    predicted = model.predict_proba(new_X)[:, 1]
    assert predicted.mean() == pytest.approx(chances.mean(), abs=0.025)
    assert model.held_out_[:, 1].mean() == pytest.approx(y.mean(), abs=0.025)
    assert sk.recall_score(new_y, model.predict(new_X)) > 0.6
    model.set_params(ensemble={"calibrated": False}).fit(X, y)
    assert model.predict_proba(new_X)[:, 1].mean() > 2 * chances.mean()


def test_class_weights_do_not_worsen_the_weighted_log_loss():
    X, y, _ = rare(1000, 0)
    model = estimator(class_weight="balanced", scoring="logloss", **PLAIN).fit(X, y)
    # Answering a half for every row scores log 2 when the classes weigh the same.
    assert model.estimate_ < np.log(2)


def test_class_weights_reach_the_labels_of_many_classes():
    X, signal = flat("regression", 900, noise=2)
    y = np.digitize(signal, np.quantile(signal, [0.8, 0.95]))
    model = estimator(scoring="balanced_accuracy", **PLAIN)
    plain = model.fit(X, y).estimate_
    assert model.set_params(class_weight="balanced").fit(X, y).estimate_ > plain + 0.05


def test_rmsle_models_a_skewed_target_on_the_log_scale():
    (X, signal), (new_X, new_signal) = (flat("regression", 200, noise=0.2, seed=s) for s in (0, 1))
    model = estimator("regression", scoring="rmsle", evaluations=20, **PLAIN).fit(
        X, np.exp(signal + 9)
    )
    assert sk.root_mean_squared_log_error(np.exp(new_signal + 9), model.predict(new_X)) < 0.3
    expected = sk.root_mean_squared_log_error(np.exp(signal + 9), model.held_out_)
    assert model.estimate_ == pytest.approx(expected)
    with pytest.raises(InputError, match="never negative"):
        model.fit(X, signal)


def test_the_metric_steers_the_choice_of_members():
    X, y = flat("regression", columns=10)
    worst = Metric("worst", METRICS["rmse"].function, greater_is_better=True)
    params = {"sizes": [2], "selection": "top", "evaluations": 40, **PLAIN}
    usual, perverse = (estimator("regression", scoring=m, **params) for m in ("rmse", worst))
    assert perverse.fit(X, y).estimate_ > 1.5 * usual.fit(X, y).estimate_


def test_balancing_does_not_favour_a_class_of_no_weight():
    X, y = flat("multiclass")
    model = estimator("multiclass", class_weight="balanced", **PLAIN)
    predicted = model.fit(X, y, sample_weight=y != 1).predict(X)
    assert np.mean((predicted == y)[y != 1]) > 0.9


def test_in_time_order_the_latest_rows_may_weigh_nothing():
    X, y = flat("regression", rows=400)
    X = pd.DataFrame(X).add_prefix("x").assign(day=np.arange(400))
    model = estimator("regression", learners=["boosting"], summaries=True, **PLAIN)
    model.set_params(validation={"time": "day"}).fit(X, y, sample_weight=X.day < 280)
    assert model.score(X[280:], y[280:]) > 0.7
    assert not model.notices_
