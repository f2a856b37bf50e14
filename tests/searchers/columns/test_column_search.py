"""The search's losses and choices, against answers that follow from how the rows were made."""

import math

import numpy as np
import pytest

from covey.features.cv.crossfit import Blocks
from covey.features.target import Target
from covey.searchers.columns.menu import Menu
from covey.searchers.columns.scorer import Scorer
from covey.searchers.columns.search import ColumnSearch
from covey.searchers.columns.teacher import teach
from covey.searchers.learners.base import Inputs, Sample


def sample_of(X, y, task="regression", forward=False):
    rows, labels = len(y), [] if task == "regression" else np.unique(y).tolist()
    blocks = Blocks(np.arange(rows) * 4 // rows, forward=forward)
    target = Target(task, y, np.ones(rows), labels)
    return Sample(Inputs(X.astype(np.float32)), target, blocks, blocks.predictable)


def scorer_of(sample):
    return Scorer(sample, [frozenset([n]) for n in range(sample.inputs.matrix.shape[1])], 0)


def test_a_loss_is_the_share_of_the_variance_that_the_columns_leave():
    X = np.random.default_rng(0).normal(size=(3000, 4))
    scorer = scorer_of(sample_of(X[:, :3], 1e6 * (50 + X @ [2, 1, 0, 1])))
    losses = [scorer.loss(frozenset(choice), 40) for choice in ([0, 1], [0], [1], [2])]
    assert losses == pytest.approx([1 / 6, 2 / 6, 5 / 6, 1], abs=0.06)
    # Squares of normal errors vary by the root of 2 times their mean.
    expected = losses[1] * (2 / 3000) ** 0.5
    assert scorer.standard_error(frozenset([0]), 40) == pytest.approx(expected, rel=0.1)


def test_a_rare_class_weighs_as_much_as_the_other():
    """Half of the rare rows are told apart. The rest are a third of the weight where they lie."""
    place = np.random.default_rng(0).permutation(4000)
    scorer = scorer_of(sample_of(1.0 * (place < 100)[:, None], 1 * (place < 200), "binary"))
    assert scorer.loss(frozenset([0]), 40) == pytest.approx(3 / 4 * 2 / 9 / (1 / 4), abs=0.02)


@pytest.mark.parametrize("forward", [False, True])
def test_the_teacher_is_nearer_the_truth_than_the_labels_are(forward):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    truth = X[:, 0] + np.abs(X[:, 1])
    y = truth + rng.normal(size=600)
    found = teach(sample_of(X, y, forward=forward), np.ones(6), 0.05, 0)[0][:, 0]
    assert np.std((found - truth)[150:]) < 0.6
    assert np.array_equal(found[:150], y[:150]) == forward


def test_each_cause_is_taken_once_by_its_least_noisy_reading():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(1000, 3))
    X = np.repeat(causes, 4, axis=1) + rng.normal(size=(1000, 12)) * np.tile([0.7, 0.1, 0.6, 1], 3)
    y = np.digitize(causes @ [3, 1.5, 1] + rng.normal(size=1000), [-1.5, 1.5])
    names = [f"c{n}" for n in range(12)]
    menu = Menu(names, [(name,) for name in names], [1.0] * 12, frozenset(), math.inf)
    search = ColumnSearch(scorer_of(sample_of(X, y, "multiclass")), menu, 0.3, math.inf)
    assert search.run([1, 3], 3) == {1: {1}, 3: {1, 5, 9}}
