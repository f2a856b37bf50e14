"""The booster and the Gaussian process, beside independent models."""

import numpy as np
import pytest
from search_tasks import SMALL, estimator
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error as rmse

from covey.features.cv.crossfit import Blocks
from covey.features.target import Target
from covey.searchers import Inputs, Sample
from covey.searchers.learners.base import BaseSpec
from covey.searchers.learners.catalog import BUILT_IN
from covey.searchers.learners.patches import cut_patches, nearest_centres
from covey.searchers.learners.stack.powers import choose_power
from covey.searchers.learners.stack.validating import StackBuilder


def sample_of(X, y, effort=0.3):
    target = Target("regression", y, np.ones(len(y)), [])
    blocks = Blocks(np.arange(len(y)) % 4)
    return Sample(Inputs(X.astype(np.float32)), target, blocks, (0, 1, 2, 3), effort=effort)


def smooth(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 8))
    return X, np.sin(4 * X[:, 0]) * X[:, 1] + X[:, 2] + rng.normal(0, 0.05, rows)


@pytest.mark.parametrize(("name", "bound"), [("boosting", 1.0), ("gaussian_process", 0.5)])
def test_a_smooth_function_is_learned_as_well_as_by_scikit_learns_booster(name, bound):
    (X, y), (new_X, new_y), learner = smooth(500, 0), smooth(2000, 1), BUILT_IN[name]
    peer = rmse(new_y, HistGradientBoostingRegressor(max_iter=200).fit(X, y).predict(new_X))
    found = learner.validate(sample_of(X, y), {}, 0)
    error = rmse(
        new_y, learner.predict(learner.fit(sample_of(X, y), found.params, 0), Inputs(new_X))
    )
    assert error < bound * peer
    assert error < rmse(y, found.predictions) < 1.6 * error


def test_the_process_gives_idle_columns_long_lengths():
    stretch = BUILT_IN["gaussian_process"].fit(sample_of(*smooth(400, 0)), {}, 0).stretch
    assert stretch[:2].min() > 4 * stretch[3:].max()


def test_the_booster_reads_blanks_and_predicts_as_it_trained():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = np.where(blank := rng.random(3000) < 0.2, 5.0, X[:, 0])
    X[blank, 0] = np.nan
    sample, booster = sample_of(X, y), BUILT_IN["boosting"]
    found = booster.validate(sample, {"refine": True}, 0)
    assert rmse(y, found.predictions) < 0.15
    for state, (_, rows) in zip(found.states, sample.splits(), strict=True):
        again = booster.predict(state, sample.inputs.take(rows))
        np.testing.assert_allclose(again, found.predictions[rows], atol=1e-4)


def test_a_nearly_exact_trend_goes_on_beyond_the_training_range():
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(0, 10, 400), rng.normal(size=(400, 2))]
    model = estimator("regression", SMALL).fit(X, 3 * X[:, 0] + X[:, 1] + rng.normal(0, 0.3, 400))
    assert model.predict([[25, 0, 0], [-10, 1, 0]]) == pytest.approx([75, -29], rel=0.05)


def amounts(rows, seed):
    """Four factors multiply, and so does the noise."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 4))
    return X, np.exp(X.sum(axis=1) + rng.normal(0, 0.1, rows))


def stack_error(sample, learner, spec, X, y, derived=()):
    builder = StackBuilder(sample, np.ones(X.shape[1]), 0, derived)
    builder.trials.append(builder.run(BUILT_IN[learner], spec, 0.1))
    predictions = builder.stack().margins(X, {})[:, 0]
    return rmse(y, predictions), predictions


def test_a_root_of_a_skewed_amount_is_learned_better_and_within_its_range():
    sample, (X, y), spec = sample_of(*amounts(400, 0)), amounts(4000, 1), BaseSpec({}, 1, 10)
    error = stack_error(sample, "linear", spec._replace(unskews=True), X, y)[0]
    assert error < 0.7 * stack_error(sample, "linear", spec, X, y)[0]
    far = stack_error(sample, "linear", spec._replace(unskews=True), X + 10, y)[1]
    assert far.max() <= sample.target.values.max()


def test_undoing_a_root_gives_the_mean_and_not_the_median():
    X, y = amounts(2000, 0)
    y *= np.random.default_rng(1).lognormal(0, 1, len(y))
    predictions = stack_error(sample_of(X, y), "linear", BaseSpec({}, 1, 10, unskews=True), X, y)[1]
    assert predictions.mean() == pytest.approx(y.mean(), rel=0.02)


@pytest.mark.parametrize("change", [np.log, np.negative, np.zeros_like, lambda y: np.log(y) + 9])
def test_a_target_that_is_no_skewed_amount_is_left_alone(change):
    X, y = amounts(400, 0)
    assert choose_power(sample_of(X, y).target)
    assert choose_power(sample_of(X, change(y)).target) is None


def test_a_plain_model_reads_no_derived_feature():
    (X, y), spec = amounts(400, 0), BaseSpec({}, 1, 10, plain=True)
    sample, changed = sample_of(X, y), X * [1, 0, 1, -1]
    found = [stack_error(sample, "linear", spec, rows, y, [1, 3])[1] for rows in (X, changed)]
    np.testing.assert_array_equal(*found)
    assert np.corrcoef(found[0], X[:, 0] + X[:, 2])[0, 1] > 0.95


def test_learners_with_no_base_model_still_fit():
    class Aloof(type(BUILT_IN["linear"])):
        base_models = ()

    X, y = smooth(120, 0)
    model = estimator("regression", SMALL, learners=[Aloof()]).fit(X, y)
    assert rmse(y, model.predict(X)) < 0.8 * y.std()


def rugged(rows, seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (rows, 2))
    return X, np.sin(25 * X[:, 0]) * np.cos(25 * X[:, 1])


def test_patches_follow_a_rugged_function_that_landmarks_miss():
    (X, y), (new_X, new_y), learner = rugged(4000, 0), rugged(1000, 1), BUILT_IN["gaussian_process"]
    errors = []
    for local in (True, False):
        found = learner.validate(sample_of(X, y, 0.1), {"local": local}, 0)
        assert (found.states[0].patches is not None) == local
        predictions = learner.predict(found.states[0], Inputs(new_X))
        errors.append(rmse(new_y, predictions))
        assert errors[-1] < 1.1 * rmse(y, found.predictions)
        alone = learner.predict(found.states[0], Inputs(new_X[:1]))
        np.testing.assert_allclose(alone, predictions[:1], atol=1e-9)
    assert errors[0] < 0.3 * errors[1]


def test_patches_cope_with_more_equal_rows_than_one_can_hold():
    X, y = smooth(3000, 0)
    X[:1500], y[:1500] = X[0], 2 + y[:1500] / 100
    found = BUILT_IN["gaussian_process"].validate(sample_of(X, y, 0.05), {"local": True}, 0)
    assert found.states[0].patches is not None
    np.testing.assert_allclose(found.predictions[:1500], 2, atol=0.1)


def test_copies_of_a_row_are_answered_by_one_patch_in_any_batch():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        distinct, kinds = 3 * rng.normal(size=(6, 20)), rng.integers(6, size=3001)
        (centres, held), homes = cut_patches(distinct[kinds], 256, seed)
        alone = np.concatenate([nearest_centres(row[None], centres) for row in distinct])
        np.testing.assert_array_equal(homes, alone[kinds])
        assert all(patch in homes[rows] for patch, rows in enumerate(held))
