import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from slow_forest import make_target

from covey.features.persist import archive
from covey.searchers.learners import binning
from covey.searchers.learners.binning import apply_edges, fit_edges
from covey.searchers.learners.forest import kernels
from covey.searchers.learners.forest.bags import draw_bags
from covey.searchers.learners.forest.forest import ForestShape, grow, predict, score

SHAPE = ForestShape()
RANDOM = np.random.default_rng(0)
MATRIX = RANDOM.normal(size=(1500, 30)).astype(np.float32)
VALUES = 2 * MATRIX[:, 0] + MATRIX[:, 1] + RANDOM.normal(size=1500) / 2
TARGET = make_target("regression", VALUES)
SUBSET = np.arange(8)


def binned(matrix):
    return apply_edges(matrix, fit_edges(matrix))


@pytest.fixture(scope="module")
def codes():
    return binned(MATRIX)


@pytest.fixture(scope="module")
def bags():
    return draw_bags(TARGET, 24, 0)


@pytest.mark.parametrize(
    ("task", "load"),
    [
        ("binary", datasets.load_breast_cancer),
        ("multiclass", datasets.load_digits),
        ("regression", datasets.load_diabetes),
    ],
)
def test_it_predicts_new_rows_as_well_as_scikit_learn(task, load):
    matrix, values = load(return_X_y=True)
    matrix[np.random.default_rng(0).random(matrix.shape) < 0.05] = np.nan
    target, subset = make_target(task, values), np.arange(matrix.shape[1])
    train, test = np.arange(0, len(values), 2), np.arange(1, len(values), 2)
    codes = apply_edges(matrix, fit_edges(matrix[train]))
    bags = draw_bags(target.take(train), 100, 0, parts=3)
    ours = predict(grow(codes[:, train], subset, bags, ForestShape(cuts=16)).trees, codes, subset)

    kind = RandomForestRegressor if task == "regression" else RandomForestClassifier
    peer = kind(100, min_samples_leaf=5, max_features="sqrt", random_state=0)
    peer.fit(matrix[train], values[train])
    theirs = peer.predict(matrix)[:, None] if task == "regression" else peer.predict_proba(matrix)
    truth = target.matrix()[test]
    errors = [((each[test, -target.width :] - truth) ** 2).sum() for each in (ours, theirs)]
    assert errors[0] < 1.05 * errors[1]


def test_a_score_depends_on_the_multiset_alone_in_any_thread(codes, bags):
    orders = [np.random.default_rng(seed).permutation([0, 0, 1, 4, 4, 9, 20]) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        scores = set(pool.map(lambda subset: score(codes, subset, bags, SHAPE), orders))
    assert scores == {score(codes, (0, 0, 1, 4, 4, 9, 20), bags, SHAPE)}


def test_a_column_drawn_twice_has_twice_the_chance():
    matrix = np.random.default_rng(1).normal(size=(1500, 2))
    subset, shape = np.array([0, 1, 1]), ForestShape(share=1 / 3)
    shares = []
    for seed in range(10):
        nodes = grow(binned(matrix), subset, draw_bags(TARGET, 4, seed), shape).trees.nodes
        shares.append(subset[nodes[nodes[:, kernels.CHILD] > 0, kernels.SLOT]].mean())
    assert np.mean(shares) == pytest.approx(2 / 3, abs=0.04)


def test_changing_one_slot_leaves_most_roots_alone(codes):
    bags, roots = draw_bags(TARGET, 200, 0), []
    for subset in np.arange(2, 14), np.arange(3, 15):
        trees = grow(codes, subset, bags, ForestShape(max_leaves=2)).trees
        roots.append(subset[trees.nodes[trees.starts[:-1], kernels.SLOT]])
    assert (roots[0] == roots[1]).mean() > 0.6


def test_only_hopeless_subsets_are_given_up(codes, bags):
    good, useless = score(codes, SUBSET, bags, SHAPE), SUBSET + 2
    assert score(codes, SUBSET, bags, SHAPE, give_up=1.05 * good) == good
    whole, estimate = (score(codes, useless, bags, SHAPE, limit) for limit in (np.inf, good))
    assert estimate != whole
    assert estimate == pytest.approx(whole, rel=0.1)


@pytest.mark.parametrize(("shift", "scale"), [(1e12, 1), (0, 1e100), (0, 1e-100)])
def test_regression_is_blind_to_the_targets_units(codes, bags, shift, scale):
    moved = draw_bags(make_target("regression", shift + scale * VALUES), 24, 0)
    expected = score(codes, SUBSET, bags, SHAPE)
    assert score(codes, SUBSET, moved, SHAPE) / scale**2 == pytest.approx(expected, rel=0.05)


def test_an_outlier_leaves_the_other_rows_their_digits(codes):
    values = np.append(VALUES[:-1], 1e12)
    bags = draw_bags(make_target("regression", values), 24, 0)
    errors = grow(codes, SUBSET, bags, SHAPE).out_of_bag[:, 0] - values
    assert np.median(np.abs(errors)) < 0.6


@pytest.mark.parametrize("way", ["weightless", "scored"])
def test_rows_that_grow_no_tree_do_not_shape_the_forest(codes, way):
    late, found = np.arange(1500) >= 1000, []
    for values in VALUES, np.where(late, 1e200, VALUES):
        target = make_target("regression", values, 1.0 * ~late if way == "weightless" else None)
        bags = draw_bags(target, 8, 0, scored=late if way == "scored" else None)
        found.append(grow(codes, SUBSET, bags, SHAPE).out_of_bag)
    assert (found[0] == found[1]).all()


def test_groups_keep_copies_of_a_row_from_flattering_the_score(codes):
    rows = np.repeat(np.arange(150), 10)
    target, useless = TARGET.take(rows), SUBSET + 2
    by_row, by_group = (
        score(codes[:, rows], useless, draw_bags(target, 24, 0, groups=groups), SHAPE)
        for groups in (None, rows)
    )
    assert by_row < 0.5 * target.values.var() < 0.5 * by_group


@pytest.mark.parametrize("cut", [-1, 1])
def test_a_missing_value_never_met_follows_most_rows(codes, cut):
    labels = (MATRIX[:, 0] > cut).astype(int)
    trees = grow(codes, [0], draw_bags(make_target("binary", labels), 24, 0), SHAPE).trees
    assert predict(trees, np.zeros((1, 1), np.uint8), [0]) == pytest.approx(int(cut < 0), abs=0.1)


def test_a_rare_class_is_found_in_a_long_table():
    matrix = np.random.default_rng(2).random((150_000, 2))
    labels = (matrix > 0.98).all(axis=1).astype(int)
    bags = draw_bags(make_target("binary", labels), 8, 0)
    assert score(binned(matrix), [0, 1], bags, SHAPE) < 0.4 * labels.var()


def test_gains_find_the_useful_columns_among_many_constant_and_useless_ones():
    matrix = np.random.default_rng(3).normal(size=(400, 2000))
    matrix[:, ::2] = 0
    target = make_target("binary", (matrix[:, 77] + matrix[:, 1999] > 0).astype(int))
    gains = grow(binned(matrix), np.arange(2000), draw_bags(target, 100, 0), SHAPE).gains
    assert set(np.argsort(gains)[-2:]) == {77, 1999}
    assert not gains[::2].any()


def test_saved_trees_predict_a_row_alone_as_in_any_batch(codes, bags, tmp_path):
    trees = grow(codes, SUBSET, bags, SHAPE).trees
    archive.save(trees, tmp_path / "trees.npz")
    loaded = archive.load(tmp_path / "trees.npz")
    alone = [predict(loaded, codes[:, [row]], SUBSET)[0] for row in range(20)]
    assert (alone == predict(trees, codes, SUBSET)[:20]).all()


def test_read_only_and_strided_arrays_need_no_second_compiling(codes, bags):
    def read_only(value):
        buffers = []
        data = pickle.dumps(value, 5, buffer_callback=buffers.append)
        return pickle.loads(data, buffers=[buffer.raw().tobytes() for buffer in buffers])

    matrix, subset = read_only((np.asfortranarray(MATRIX), SUBSET.astype(np.int32)))
    frozen = read_only(np.asfortranarray(apply_edges(matrix, read_only(fit_edges(matrix)))))
    assert not frozen.flags.writeable
    shape = replace(SHAPE, leaf=np.int32(5))
    trees = read_only(grow(frozen, subset, draw_bags(read_only(TARGET), 24, 0), shape).trees)
    expected = predict(grow(codes, SUBSET, bags, SHAPE).trees, codes, SUBSET)
    assert (predict(trees, frozen, subset) == expected).all()
    for kernel in kernels.grow_forest, kernels.sum_trees, binning._search, binning._place_edges:
        assert len(kernel.signatures) == 1


def test_codes_of_the_wrong_shape_are_refused(codes, bags):
    with pytest.raises(ValueError, match="1500 rows"):
        score(codes[:, :10], SUBSET, bags, SHAPE)
    with pytest.raises(ValueError, match="8 slots"):
        predict(grow(codes, SUBSET, bags, SHAPE).trees, codes, [0])
