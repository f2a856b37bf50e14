from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from covey.features.encoders.means import Blacklist, TargetMean, one_hot
from covey.features.encoders.nearest import NearestMean
from covey.features.target import Target

ROWS = 120


def make_target(classes, values, weights=None):
    task = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    weights = np.ones(len(values)) if weights is None else np.asarray(weights, float)
    return Target(task, np.asarray(values), weights, list(range(classes)))


def random_labels(rng, classes):
    return rng.integers(0, classes, ROWS) if classes else rng.normal(size=ROWS)


def fit_all(encoder, matrix, target):
    return encoder.fit(matrix, target, [np.arange(len(target))])[0]


@pytest.fixture(params=["mean", "max", "min", "blacklist", "nearest"])
def case(request):
    rng = np.random.default_rng(0)
    if request.param == "nearest":
        return NearestMean(np.arange(ROWS), [2, 5]), rng.integers(-1, ROWS, (ROWS, 10))
    encoder = Blacklist() if request.param == "blacklist" else TargetMean(request.param)
    return encoder, sparse.random_array((ROWS, 80), density=0.05, format="csr", rng=rng)


@pytest.mark.parametrize("classes", [0, 2, 3, 40])
def test_a_fit_ignores_held_out_labels_and_rows_ignore_their_batch(case, classes):
    encoder, matrix = case
    rng = np.random.default_rng(1)
    target = make_target(classes, random_labels(rng, classes), rng.uniform(0, 2, ROWS))
    training_rows = [np.arange(80), np.arange(ROWS)]
    changed = np.where(np.arange(ROWS) < 80, target.values, random_labels(rng, classes))
    state, _ = encoder.fit(matrix, target, training_rows)
    assert (
        state.tobytes()
        == encoder.fit(matrix, replace(target, values=changed), training_rows)[0].tobytes()
    )

    columns = encoder.apply(state, matrix)
    assert columns.shape == (ROWS, len(encoder.outputs("x", target)))
    assert columns.shape[1] <= 12
    assert np.isfinite(columns).all()
    assert_array_equal(
        np.vstack([encoder.apply(state, matrix[[row]]) for row in range(ROWS)]), columns
    )


def test_the_scale_of_the_weights_does_not_matter(case):
    encoder, matrix = case
    rng = np.random.default_rng(2)
    target = make_target(2, random_labels(rng, 2), rng.uniform(0.5, 2, ROWS))
    scaled = replace(target, weights=target.weights * 1000)
    assert_allclose(fit_all(encoder, matrix, target), fit_all(encoder, matrix, scaled), atol=1e-6)


def test_one_hot_leaves_a_negative_code_empty():
    assert one_hot(np.array([2, -1, 0]), 3).toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("pool", "expected"), [("mean", [4, -2, 0, 0]), ("max", [4, 4, 0, 0]), ("min", [0, -4, 0, 0])]
)
def test_target_means_by_hand(pool, expected):
    # Eight rows lie 5 above the mean and eight 5 below. Two average rows join each: 40 / 10.
    target = make_target(0, [10.0] * 8 + [0.0] * 8)
    encoder = TargetMean(pool)
    state = fit_all(encoder, one_hot(np.repeat([0, 1], 8), 3), target)
    rows = sparse.csr_array([[1, 0, 0], [0.25, 0.75, 0], [0, 0, 1], [0, 0, 0]])
    assert_allclose(encoder.apply(state, rows)[:, 0], expected)


def test_values_that_mean_nothing_are_shrunk_harder():
    rng = np.random.default_rng(0)
    codes, labels = np.arange(1000) % 200, rng.normal(size=1000)
    raw = np.bincount(codes, labels) / 5
    state = fit_all(TargetMean(), one_hot(codes, 200), make_target(0, labels))
    assert state.std() < 0.25 * raw.std()


def test_a_row_of_no_weight_teaches_nothing():
    matrix, weights = one_hot(np.array([0, 0, 1, 1, 1]), 2), [1, 1, 1, 1, 0]
    first, second = (make_target(0, [1.0, 2, 5, 6, last], weights) for last in (0, 1000))
    assert_array_equal(fit_all(TargetMean(), matrix, first), fit_all(TargetMean(), matrix, second))


def test_many_classes_stay_distinguishable():
    codes = np.arange(400) % 40
    state = fit_all(TargetMean(), one_hot(codes, 40), make_target(40, codes))
    assert len(np.unique(state.round(3), axis=0)) == 40


def test_the_blacklist_holds_what_positives_favour():
    # Everyone uses value 0, the five positives value 1, and the negatives value 2.
    positive = np.arange(50) < 5
    matrix = sparse.csr_array(np.column_stack([np.ones(50), positive * 3, ~positive]) / 4)
    state = fit_all(Blacklist(), matrix, make_target(2, positive * 1))
    assert np.flatnonzero(Blacklist().leading(state)).tolist() == [1]
    assert_allclose(Blacklist().apply(state, matrix)[:, 0], positive * 0.75)


def test_nearest_means_skip_held_out_neighbours():
    encoder = NearestMean(np.arange(4), [1, 2])
    (state,) = encoder.fit(None, make_target(0, [99.0, 1, 2, 6]), [np.array([1, 2, 3])])
    columns = encoder.apply(state, np.array([[0, 3, 1, 2], [0, -1, -1, -1]]))
    assert columns.tolist() == [[3, 0.5], [0, 0]]
