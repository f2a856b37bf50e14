import numpy as np
import pytest
from column_banks import dataset

from covey.features.cv.copies import find_copies
from covey.features.cv.crossfit import Blocks
from covey.features.cv.folds import Folds
from covey.features.cv.groups import fingerprints
from covey.features.target import Target


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def copies_in(matrix, labels, **others):
    data = dataset({f"x{place}": column for place, column in enumerate(matrix.T)} | others)
    return find_copies(
        data, fingerprints(data), Target("regression", labels, np.ones(data.rows), [])
    )


@pytest.mark.parametrize(
    ("width", "times", "jitter"), [(2, 3, 1e-4), (6, 2, 0.03), (6, 25, 0.01), (60, 4, 0.1)]
)
def test_jittered_rows_are_traced_to_their_originals(rng, width, times, jitter):
    origins = rng.permutation(1000) // times
    matrix = rng.normal(size=(1000, width))[origins] + jitter * rng.normal(size=(1000, width))
    found = copies_in(matrix, origins % 7, kind=[f"kind {origin % 4}" for origin in origins])
    pairs = len(set(zip(found, origins, strict=True)))
    assert pairs <= 1.02 * len(set(origins))
    assert len(set(found)) >= 0.98 * len(set(origins))


@pytest.mark.parametrize("shape", ["line", "curve", "plane", "skewed", "cells"])
def test_independent_rows_are_no_copies(rng, shape):
    x = rng.normal(size=(2000, 4))
    matrix = {
        "line": x[:, :1],
        "curve": x[:, :1] ** np.arange(1, 5),
        "plane": x[:, :2],
        "skewed": np.exp(3 * x),
        "cells": np.c_[x[:, 0], rng.integers(4, size=(2000, 5))],
    }[shape]
    assert copies_in(matrix, x[:, 0]) is None


def test_like_rows_with_labels_of_their_own_are_no_copies(rng):
    matrix = rng.normal(size=(200, 6)).repeat(3, axis=0) + 0.001 * rng.normal(size=(600, 6))
    assert copies_in(matrix, rng.normal(size=600)) is None


@pytest.mark.parametrize("fold", [None, 2])
def test_copies_are_dealt_among_the_training_blocks_and_groups_move_whole(fold):
    rows = np.arange(1000)
    copies, groups = np.where(rows < 800, rows // 8, rows - 700), rows // 2
    numbers = np.where(rows < 800, copies, groups) % 5
    folds = Folds(Blocks(numbers), groups, copies=copies)
    dealt = folds.dealt(fold).numbers
    assert folds.copy_share == 0.8
    np.testing.assert_array_equal(dealt == fold, numbers == fold)
    np.testing.assert_array_equal(dealt[800:], numbers[800:])
    np.testing.assert_array_equal(dealt[::2], dealt[1::2])
    training = rows[numbers != fold]
    target = Target("regression", 1.0 * training, np.ones(len(training)), [])
    inner = folds.inner(fold, training, target, 0).numbers
    assert np.mean(np.ptp(inner[training < 800].reshape(-1, 8), axis=1) > 0) > 0.9
