"""Splits rows into blocks by strata, by group, by time or as scikit-learn does."""

import heapq
from collections.abc import Iterable

import numpy as np

from .._utils.arrays import Array, Ints
from ..errors import InputError
from ..target import Target
from .crossfit import Blocks


def renumber(values: Array) -> Ints:
    """Replace values by their ranks among the distinct ones."""
    return np.unique(values, return_inverse=True)[1]


def stratified(target: Target, groups: Ints | None, count: int, seed: int) -> Blocks:
    """Deal rows, or whole groups, into at most `count` blocks of like size and like labels."""
    rng = np.random.default_rng(seed)
    units = np.arange(len(target)) if groups is None else renumber(groups)
    sizes = np.bincount(units)
    labels = np.bincount(units, target.values) / sizes
    order = np.lexsort((rng.random(len(sizes)), labels, -sizes))
    numbers = np.empty(len(sizes), np.int64)
    if groups is None:
        numbers[order] = np.arange(len(order)) % count
    else:
        smallest = [(0, block) for block in range(count)]
        for unit in order:
            size, numbers[unit] = smallest[0]
            heapq.heapreplace(smallest, (size + sizes[unit], smallest[0][1]))
    return Blocks(numbers[units])


def in_time_order(times: Ints, count: int) -> Blocks:
    """Cut rows into at most `count` blocks of like size. Equal times stay together."""
    ranks = renumber(times)
    sizes = np.bincount(ranks)
    middles = (np.cumsum(sizes) - sizes / 2) / len(times)
    return Blocks(renumber((middles * count).astype(int))[ranks], forward=True)


def from_splits(splits: Iterable[tuple[Array, Array]], rows: int) -> Blocks:
    """Read scikit-learn splits that hold each row out once, or that chain forward in time."""
    pairs = [(np.arange(rows)[train], np.arange(rows)[test]) for train, test in splits]
    numbers = np.zeros(rows, np.int64)
    for fold, (_, test) in enumerate(pairs, 1):
        numbers[test] = fold
    blocks = Blocks(renumber(numbers), forward=not numbers.all())
    held_out = range(blocks.forward, blocks.count)
    if len(pairs) != len(held_out) or not all(
        np.array_equal(np.sort(train), blocks.rows(*blocks.training_blocks(block)))
        for block, (train, _) in zip(held_out, pairs, strict=True)
    ):
        raise InputError(
            "The splits in `cv` must hold each row out once and train on all the others, as "
            "KFold does, or train on all earlier rows, as TimeSeriesSplit does."
        )
    return blocks
