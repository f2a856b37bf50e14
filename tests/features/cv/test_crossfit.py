"""Which labels each block's cross-fitted columns may see."""

import numpy as np
from numpy.testing import assert_array_equal

from covey.features.cv.crossfit import Blocks, cross_fit
from covey.features.family import Evidence
from covey.features.target import Target


class LabelSum:
    def outputs(self, name, target):
        return [name]

    def fit(self, matrix, target, training_rows):
        return [target.values[rows].sum() for rows in training_rows]

    def apply(self, state, matrix):
        return np.full((len(matrix), 1), state)


def sums(forward):
    """With one row in each block, the digits of a sum show which blocks it was fitted on."""
    target = Target("regression", np.array([1.0, 10.0, 100.0]), np.ones(3), [])
    evidence = Evidence("sum", "The sum of the labels", np.zeros((3, 1)), LabelSum())
    views, state = cross_fit(evidence, target, Blocks(np.arange(3), forward), nested=True)
    assert state == 111
    return views[:, 0]


def test_a_block_sees_neither_its_own_labels_nor_the_held_out_ones():
    assert_array_equal(sums(False), [[110, 100, 10], [100, 101, 1], [10, 1, 11], [110, 101, 11]])


def test_in_time_order_a_block_sees_only_earlier_labels():
    assert_array_equal(sums(True), [[np.nan, 1, 11]])


def test_a_dealer_gives_each_view_its_own_blocks():
    """The last two rows are copies, which are held out together and parted otherwise."""
    target = Target("regression", np.array([1.0, 10.0, 100.0, 1000.0]), np.ones(4), [])
    evidence = Evidence("sum", "The sum of the labels", np.zeros((4, 1)), LabelSum())
    homes = {0: 1, 1: 0, 2: 2, None: 0}

    def dealer(view):
        return Blocks(np.array([0, 1, 2, homes[view]]))

    views, state = cross_fit(evidence, target, dealer(2), nested=True, dealer=dealer)
    wanted = [[1110, 100, 1010, 100], [100, 1101, 1001, 100], [10, 1, 11, 11]]
    assert_array_equal(views[:, 0], [*wanted, [110, 1101, 1011, 110]])
    assert state == 1111
