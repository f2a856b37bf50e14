"""One suite for every learner."""

from dataclasses import replace

import numpy as np
import optuna
import pytest
from search_tasks import TASKS, flat
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor

from covey.features import InputError
from covey.features.cv.crossfit import Blocks
from covey.features.persist import archive
from covey.features.target import Target
from covey.searchers import Inputs, Sample
from covey.searchers.learners.catalog import BUILT_IN, resolve_learners

OWN = ["forest", "xgboost", "kernel_ridge", "linear"]
every_learner = pytest.mark.parametrize("name", BUILT_IN)
every_task = pytest.mark.parametrize("task", TASKS)


def sample_of(task, X, y, weights=None, classes=None):
    labels = [] if task == "regression" else list(range(classes or y.max() + 1))
    target = Target(task, y, np.ones(len(y)) if weights is None else weights, labels)
    blocks = Blocks(np.arange(len(y)) % 2)
    return Sample(Inputs(X.astype(np.float32)), target, blocks, (0, 1), effort=0.01)


def holed(task, seed=0):
    """A task with blanks, a blank column, a constant one and the bank's largest value."""
    X, y = flat(task, 150, 5, noise=0.3, seed=seed)
    X[np.random.default_rng(seed).random(X.shape) < 0.03] = np.nan
    X[:, 3], X[:, 4], X[0, 2] = np.nan, 7, 1e18
    return sample_of(task, X, y)


def share_of_error(sample, predictions):
    truth = sample.target.matrix()
    return np.square(truth - predictions).sum() / np.square(truth - truth.mean(axis=0)).sum()


def assert_well_formed(predictions, sample):
    assert predictions.shape == (len(sample), sample.target.width)
    assert np.isfinite(predictions).all()
    if sample.target.task != "regression":
        assert 0 <= predictions.min() <= predictions.max() <= 1
    if sample.target.task == "multiclass":
        np.testing.assert_allclose(predictions.sum(axis=1), 1, rtol=1e-5)


@every_task
@every_learner
def test_it_learns_and_loads_without_trust(name, task, tmp_path):
    learner, new = BUILT_IN[name], holed(task, seed=1)
    state = learner.fit(holed(task), {}, 0)
    predictions = learner.predict(state, new.inputs)
    assert_well_formed(predictions, new)
    # AdaBoost's probabilities stay near the prior, though it ranks rows well.
    assert share_of_error(new, predictions) < (0.97 if name == "adaboost" else 0.7)
    alone = learner.predict(state, new.inputs.take(slice(5, 6)))
    np.testing.assert_allclose(alone, predictions[5:6], rtol=1e-12)
    archive.save(state, tmp_path / "state.npz")
    loaded = learner.predict(archive.load(tmp_path / "state.npz"), new.inputs)
    np.testing.assert_array_equal(loaded, predictions)


@every_learner
def test_validation_cannot_predict_random_labels(name):
    X, _ = flat(rows=200, columns=10)
    sample = sample_of("binary", X, np.random.default_rng(3).integers(2, size=200))
    found = BUILT_IN[name].validate(sample, {}, 0)
    assert_well_formed(found.predictions, sample)
    assert share_of_error(sample, found.predictions) > 0.95


@pytest.mark.parametrize("task", ["binary", "regression"])
@every_learner
def test_weights_decide_between_rows_that_disagree(name, task):
    X, y = flat(task, 200, 2, noise=0.1)
    light = np.arange(200) % 4 < 2
    given = np.where(light, 1 - y, y)
    sample = sample_of(task, X, given, np.where(light, 0.001, 2.0))
    learner, new = BUILT_IN[name], sample_of(task, *flat(task, 200, 2, noise=0.1, seed=1))
    predictions = learner.predict(learner.fit(sample, {}, 0), new.inputs)
    assert np.corrcoef(predictions[:, 0], new.target.values)[0, 1] > 0.7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["adaboost", "bagged_svm", "neighbours"])
def test_rows_of_no_weight_are_as_good_as_absent(name):
    X, y = flat(rows=60, columns=2)
    sample, learner = sample_of("binary", X, y, np.arange(60) % 2 * 1.0), BUILT_IN[name]
    whole, half = (learner.fit(s, {}, 0) for s in (sample, sample.take(np.arange(1, 60, 2))))
    np.testing.assert_array_equal(*(learner.predict(s, sample.inputs) for s in (whole, half)))


@every_learner
def test_a_multiclass_task_of_two_labels_has_two_columns(name):
    sample, learner = sample_of("multiclass", *flat(rows=40, columns=2)), BUILT_IN[name]
    assert_well_formed(learner.predict(learner.fit(sample, {}, 0), sample.inputs), sample)


@pytest.mark.parametrize("present", [(0, 2), (1, 1)], ids=["two of three", "one of three"])
@every_learner
def test_a_class_with_no_rows_keeps_its_column(name, present):
    X, y = flat(rows=60, columns=2, noise=0.1)
    sample, learner = sample_of("multiclass", X, np.array(present)[y], classes=3), BUILT_IN[name]
    predictions = learner.predict(learner.fit(sample, {}, 0), sample.inputs)
    assert_well_formed(predictions, sample)
    assert (predictions.argmax(axis=1) == sample.target.values).mean() > 0.85


@every_task
@pytest.mark.parametrize("name", OWN)
def test_suggested_settings_work_and_repeat(name, task):
    learner, sample = BUILT_IN[name], holed(task)
    for seed in range(2):
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
        params = learner.suggest(study.ask())
        first, second = (learner.validate(sample, params, seed) for _ in range(2))
        np.testing.assert_array_equal(first.predictions, second.predictions)
        assert share_of_error(sample, first.predictions) < 0.9
        assert_well_formed(learner.predict_mean(first.states, sample.inputs), sample)


@every_task
@pytest.mark.parametrize("name", OWN)
def test_a_good_summary_survives_useless_features(name, task):
    def summarised(seed):
        X, y = flat(task, 200, seed=seed)
        sample = sample_of(task, X[:, 2:], y)
        signal = 2 * X[:, :1] - X[:, 1:2]
        margins = {"binary": 3 * signal, "multiclass": 3 * signal * [-1, 0, 1] - [3, 0, 3]}
        return replace(sample, inputs=Inputs(sample.inputs.matrix, margins.get(task, signal)))

    learner, new = BUILT_IN[name], summarised(1)
    assert (
        share_of_error(new, learner.predict(learner.fit(summarised(0), {}, 0), new.inputs)) < 0.45
    )


@pytest.mark.parametrize("name", OWN)
def test_the_targets_scale_does_not_matter(name):
    X, y = flat("regression")
    learner = BUILT_IN[name]
    for shift, scale in [(1e9, 1), (0, 1e-9), (0, 1e12)]:
        sample = sample_of("regression", X, shift + scale * y)
        assert share_of_error(sample, learner.validate(sample, {}, 0).predictions) < 0.5


@pytest.mark.parametrize(
    ("task", "given"),
    [
        ("multiclass", LogisticRegression()),
        ("binary", RidgeClassifier()),
        ("regression", KNeighborsRegressor()),
    ],
)
def test_any_estimator_is_a_learner_and_is_left_unfitted(task, given):
    (learner,), new = resolve_learners([given]).values(), holed(task, seed=1)
    predictions = learner.predict(learner.fit(holed(task), {}, 0), new.inputs)
    assert_well_formed(predictions, new)
    assert share_of_error(new, predictions) < 0.6
    assert not hasattr(given, "n_features_in_")


def test_two_estimators_of_one_class_stay_apart():
    assert len(resolve_learners([LogisticRegression(), LogisticRegression(tol=1), "linear"])) == 3


@pytest.mark.parametrize(("given", "message"), [("forrest", "mean 'forest'"), (3, "no learner")])
def test_an_unknown_learner_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        resolve_learners([given])
