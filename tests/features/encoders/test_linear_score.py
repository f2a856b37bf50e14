import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from covey.features.encoders.linear import REGRESSION_CURVATURE, LinearScore
from covey.features.target import Target

ROWS = 240
TRAINING_ROWS = [np.arange(160), np.arange(80, ROWS), np.arange(ROWS)]


def problem(task, classes=3, seed=0):
    random = np.random.default_rng(seed)
    matrix = random.random((ROWS, 30)) * (random.random((ROWS, 30)) < 0.2)
    signal = matrix @ random.normal(size=30) + random.normal(size=ROWS) / 2
    ranks = signal.argsort().argsort() / ROWS
    values, labels = {
        "binary": ((ranks > 0.8).astype(int), [0, 1]),
        "multiclass": ((ranks * classes).astype(int), list(range(classes))),
        "regression": (1000 + 50 * np.round(4 * ranks), []),
    }[task]
    return matrix, Target(task, values, random.uniform(0.5, 4, ROWS), labels)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_agrees_with_scikit_learn_but_for_the_mean(task, layout):
    matrix, target = problem(task)
    encoder = LinearScore(steps=30)
    states = encoder.fit(layout(matrix), target, TRAINING_ROWS)
    for rows, state in zip(TRAINING_ROWS, states, strict=True):
        weights = target.weights[rows] / target.weights[rows].mean()
        scores = encoder.apply(state, layout(matrix))
        assert scores.shape == (ROWS, len(encoder.outputs("x", target)))
        for score, goal in zip(scores.T, target.matrix().T, strict=True):
            model = LogisticRegression(C=encoder.variance, tol=1e-8)
            if task == "regression":
                model = Ridge(1 / (encoder.variance * REGRESSION_CURVATURE))
            expected = matrix @ model.fit(matrix[rows], goal[rows], weights).coef_.ravel()
            expected -= np.average(expected[rows], weights=weights)
            np.testing.assert_allclose(score, expected, atol=0.02 * expected.std())


def test_bayes_is_logistic_regression_on_columns_scaled_by_their_log_ratio():
    matrix, target = problem("binary")
    target = Target("binary", target.values, np.ones(ROWS), [0, 1])
    high, low = ((matrix[target.values == label] > 0).sum(axis=0) + 1 for label in (1, 0))
    ratios = np.log(high / high.sum() / (low / low.sum()))
    model = LogisticRegression(C=4, tol=1e-8).fit(matrix * ratios, target.values)
    encoder = LinearScore(bayes=True)
    (state,) = encoder.fit(sparse.csr_array(matrix), target, TRAINING_ROWS[-1:])
    np.testing.assert_allclose(encoder.leading(state), model.coef_[0] * ratios, atol=0.02)


@pytest.mark.parametrize("bayes", [False, True])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_held_out_labels_change_no_bit_of_a_fit(task, layout, bayes):
    matrix, target = problem(task)
    values = np.concatenate([target.values[:160], problem(task, seed=1)[1].values[160:]])
    changed = Target(task, values, target.weights, target.labels)
    before, after = (
        LinearScore(bayes=bayes).fit(layout(matrix), labels, TRAINING_ROWS)
        for labels in (target, changed)
    )
    np.testing.assert_array_equal(before[0], after[0])
    assert not np.array_equal(before[1], after[1])


def test_a_matrix_that_says_nothing_does_not_give_away_the_training_mean():
    _, target = problem("binary")
    matrix, encoder = np.ones((ROWS, 1)), LinearScore()
    for state in encoder.fit(matrix, target, TRAINING_ROWS):
        np.testing.assert_allclose(encoder.apply(state, matrix), 0, atol=1e-5)


def test_many_classes_get_a_bounded_number_of_scores():
    matrix, target = problem("multiclass", classes=60)
    encoder = LinearScore()
    (state,) = encoder.fit(matrix, target, TRAINING_ROWS[:1])
    assert encoder.apply(state, matrix).shape[1] == len(set(encoder.outputs("x", target))) == 20


@pytest.mark.parametrize(
    "task, values, weights",
    [
        ("binary", np.zeros(ROWS, int), np.ones(ROWS)),
        ("binary", np.arange(ROWS) % 2, np.zeros(ROWS)),
        ("regression", np.full(ROWS, 3.0), np.ones(ROWS)),
        ("regression", np.arange(ROWS) * 1e200, np.ones(ROWS)),
    ],
)
def test_degenerate_labels_give_finite_scores(task, values, weights):
    matrix, _ = problem(task)
    encoder = LinearScore()
    for state in encoder.fit(matrix, Target(task, values, weights, [0, 1]), TRAINING_ROWS):
        assert np.isfinite(encoder.apply(state, matrix)).all()
