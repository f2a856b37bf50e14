"""The kernels against their slow twin, and on the smallest inputs."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
import slow_forest as slow

from covey.searchers.learners.forest import forest
from covey.searchers.learners.forest.bags import draw_bags
from covey.searchers.learners.forest.forest import ForestShape, grow, predict, score

TASKS = ["binary", "multiclass", "regression"]


def make_problem(task, rows, slots, seed=0):
    """Return codes with missing values and both extremes, and a target with uneven weights."""
    random = np.random.default_rng(seed)
    codes = random.choice([0, 1, 2, 60, 61, 130, 254, 255], (slots, rows)).astype(np.uint8)
    signal = codes[0] / 100 + (codes[-1] == 0) + random.normal(size=rows)
    classes = {"binary": [1.5], "multiclass": [0, 1, 2, 3]}
    values = signal if task == "regression" else np.digitize(signal, classes[task])
    weights = random.choice([0, 0.3, 1, 8], rows)
    weights[0] = 1
    return codes, slow.make_target(task, values, weights)


def test_a_tree_worked_by_hand():
    codes = np.array([[1, 2, 3, 4, 0, 0] * 4 + [1, 4, 0]], np.uint8)
    values = [10, 20, 70, 70, 70, 100] * 4 + [11, 75, 82]
    weights = np.array([3, 1, 1, 1, 1, 2] * 4 + [1, 1, 2])
    target = slow.make_target("regression", values, weights)
    bags = draw_bags(target, 1, 0, scored=np.arange(27) >= 24, parts=1)
    shape = ForestShape(max_leaves=2, cuts=256)
    trees, out_of_bag, _ = grow(codes, [0], bags, shape)
    # Codes 1 and 2 average (3 * 10 + 20) / 4. The rest, with the missing, (3 * 70 + 2 * 100) / 5.
    assert trees.nodes[0].tolist() == [0, 2, 1, 1]
    assert out_of_bag[24:, 0] == pytest.approx([12.5, 82, 82])
    assert out_of_bag[:24] == pytest.approx(460 / 9)
    assert score(codes, [0], bags, shape) == pytest.approx((1.5**2 + 7**2) / 4, rel=1e-5)


@pytest.mark.parametrize("task", TASKS)
def test_with_cuts_enough_every_split_is_the_best(task):
    codes, target = make_problem(task, 160, 3)
    bags = draw_bags(target, 2, 0)
    grown = grow(codes, [0, 1, 2], bags, ForestShape(leaf=3, cuts=4096))
    gains = np.zeros(3)
    pairs = zip(slow.split_trees(grown.trees), slow.bags_and_judges(bags), strict=True)
    for (nodes, _), (bag, _) in pairs:
        for slot, rows, left in slow.visit(nodes, codes, bag):
            gain = 0 if left is None else slow.gain(target, rows, left)
            assert gain == pytest.approx(slow.best_gain(codes, target, rows, 3), 1e-4, 1e-5)
            if left is not None:
                gains[slot] += gain
    assert grown.gains == pytest.approx(gains / gains.sum(), abs=1e-4)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("slots", "shape"),
    [
        (1, ForestShape(leaf=1)),
        (7, ForestShape(leaf=4, share=1.0, random_cuts=True)),
        (45, ForestShape(leaf=2, max_leaves=9, sample=8)),
    ],
)
def test_leaves_predictions_and_score_agree_with_the_twin(task, slots, shape, monkeypatch):
    monkeypatch.setattr(forest, "BLOCK", 70)
    codes, target = make_problem(task, 200, slots)
    subset, bags = np.arange(slots), draw_bags(target, 6, 1, parts=3)
    trees, out_of_bag, _ = grow(codes, subset, bags, shape)
    each, expected = slow.predict_each(trees, codes), np.zeros_like(out_of_bag)
    pairs = zip(slow.split_trees(trees), slow.bags_and_judges(bags), each, strict=True)
    for (nodes, leaves), (bag, judges), predictions in pairs:
        assert 2 < len(leaves) <= shape.max_leaves
        for slot, rows, left in slow.visit(nodes, codes, bag):
            assert len(rows) >= shape.leaf
            if left is None:
                assert leaves[slot] == pytest.approx(slow.mean(target, rows), abs=1e-5)
        expected[judges] += predictions[judges] / 2
    np.testing.assert_allclose(out_of_bag, expected, atol=1e-5)
    np.testing.assert_allclose(predict(trees, codes, subset), each.mean(axis=0), atol=1e-5)
    loss = np.average(((expected - target.matrix()) ** 2).sum(axis=1), weights=target.weights)
    assert score(codes, subset, bags, shape) == pytest.approx(loss, rel=1e-5)


@pytest.mark.parametrize("task", TASKS)
def test_the_smallest_tables_predict_within_the_targets_range(task):
    shapes = [ForestShape(leaf=1, sample=1), ForestShape(leaf=1, max_leaves=1), ForestShape()]
    for rows, slots, shape in itertools.product([1, 2, 3, 9, 33], [1, 5, 33], shapes):
        codes, target = make_problem(task, rows, slots, seed=rows)
        subset, truth = np.arange(slots), target.matrix()
        trees, out_of_bag, _ = grow(codes, subset, draw_bags(target, 3, 0), shape)
        for predictions in out_of_bag, predict(trees, codes[:, :1], subset):
            assert (
                truth.min() - 1e-6 <= predictions.min() <= predictions.max() <= truth.max() + 1e-6
            )
        assert predict(trees, codes[:, :0], subset).shape == (0, target.width)


def test_no_kernel_reads_out_of_bounds(tmp_path):
    binning = __file__.replace("test_forest_twin", "test_forest_binning")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, binning]
    result = subprocess.run(
        [*command, "-k", "not out_of_bounds"],
        env={**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout
