import numpy as np
import pytest
from slow_forest import bags_and_judges, make_target

from covey.features.errors import InputError
from covey.searchers.learners.forest.bags import VOTES, draw_bags

LABELS = (np.arange(600) % 50 == 7).astype(int)
TARGET = make_target("binary", LABELS)


@pytest.mark.parametrize(("parts", "trees"), [(2, 10), (3, 12)])
def test_every_row_is_out_of_bag_once_a_round_and_rare_rows_are_shared_out(parts, trees):
    drawn = bags_and_judges(draw_bags(TARGET, 10, 0, parts=parts))
    assert len(drawn) == len({tuple(bag) for bag, _ in drawn}) == trees
    assert (np.bincount(np.concatenate([judges for _, judges in drawn])) == trees // parts).all()
    for bag, judges in drawn:
        assert sorted([*bag, *judges]) == list(range(600))
        assert LABELS[judges].sum() == 12 // parts


def test_the_seed_decides_the_bags():
    first, again, other = (draw_bags(TARGET, 4, seed).lists for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("count", [2, 37])
@pytest.mark.parametrize("max_rows", [None, 50])
def test_groups_are_dealt_whole(count, max_rows):
    groups = 1000 * np.random.default_rng(0).integers(count, size=600)
    bags = draw_bags(TARGET, 9, 0, groups=groups, max_rows=max_rows, parts=3)
    for bag, judges in bags_and_judges(bags):
        assert len(bag) and len(judges)
        assert not set(groups[bag]) & set(groups[judges])


def test_a_single_group_is_dealt_by_row():
    bags = draw_bags(TARGET, 4, 0, groups=np.zeros(600, int))
    assert (bags.lists == draw_bags(TARGET, 4, 0).lists).all()


def test_scored_rows_judge_every_tree_and_grow_none():
    for bag, judges in bags_and_judges(draw_bags(TARGET, 6, 0, scored=np.arange(600) >= 450)):
        assert len(bag) == 225
        assert bag.max() < 450
        assert judges.tolist() == list(range(450, 600))


def test_max_rows_bounds_bags_and_votes():
    drawn = bags_and_judges(draw_bags(TARGET, 4 * VOTES, 0, max_rows=100))
    assert {len(set(bag)) for bag, _ in drawn} == {100}
    assert {LABELS[bag].sum() for bag, _ in drawn} <= {1, 2, 3}
    assert (np.bincount(np.concatenate([judges for _, judges in drawn])) == VOTES).all()


def test_rows_of_no_weight_never_leave_a_bag_empty():
    weights = np.zeros(600)
    weights[[3, 500]] = 1
    for bag, _ in bags_and_judges(
        draw_bags(make_target("binary", LABELS, weights), 20, 0, parts=3)
    ):
        assert bag.tolist() in ([3], [500])
    with pytest.raises(InputError, match="weight above zero"):
        draw_bags(make_target("binary", LABELS, np.zeros(600)), 2, 0)
