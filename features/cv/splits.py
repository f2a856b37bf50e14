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


def after_lead_in(times: Ints, ends: Ints, count: int) -> Blocks | None:
    """Cut rows in time order, with a first block so long that the second has rows to learn from.

    A row can be learned from once the time in `ends` has come. None if that is never.
    """
    starts = np.unique(times)
    known = np.sort(ends).searchsorted(starts, "right")
    if not known[-1]:
        return None
    later = len(times) - np.sort(times).searchsorted(starts)
    held = times >= starts[known * (count - 1) >= later].min(initial=starts[-1])
    numbers = np.zeros(len(times), np.int64)
    numbers[held] = 1 + in_time_order(times[held], count - 1).numbers
    return Blocks(numbers, forward=True)


def first_learners(blocks: Blocks, times: Ints, ends: Ints) -> Ints:
    """For each row, the first later block that starts once the row's label window has ended."""
    starts = np.full(blocks.count, times.max())
    np.minimum.at(starts, blocks.numbers, times)
    starts = np.minimum.accumulate(starts[::-1])[::-1]
    return np.maximum(starts.searchsorted(ends), blocks.numbers + 1)


def purge(blocks: Blocks, times: Ints, ends: Ints | None) -> Blocks:
    """Cut forward blocks finer, so that each learns only from windows that ended before it."""
    if ends is None:
        return blocks
    pairs = np.column_stack([blocks.numbers, first_learners(blocks, times, ends)])
    parts, numbers = np.unique(pairs, axis=0, return_inverse=True)
    reach = np.maximum.accumulate(parts[:, 1]).searchsorted(parts[:, 0], "right")
    return Blocks(numbers.ravel(), True, tuple(reach.tolist()))


def from_splits(splits: Iterable[tuple[Array, Array]], rows: int) -> Blocks:
    """Read scikit-learn splits as blocks to cross-fit on."""
    blocks, times, ends = read_splits(splits, rows)
    return blocks if times is None else purge(blocks, times, ends)


def read_splits(
    splits: Iterable[tuple[Array, Array]], rows: int
) -> tuple[Blocks, Ints | None, Ints | None]:
    """Read splits that hold each row out once, or that chain forward with or without a gap.

    Returns the blocks, the rows' times if the splits chain, and their windows' ends if there
    is a gap.
    """
    pairs = [(np.arange(rows)[train], np.arange(rows)[test]) for train, test in splits]
    numbers = np.zeros(rows, np.int64)
    for fold, (_, test) in enumerate(pairs, 1):
        numbers[test] = fold
    blocks = Blocks(renumber(numbers), forward=not numbers.all())
    others = [blocks.rows(*blocks.training_blocks(b)) for b in range(blocks.forward, blocks.count)]
    times, gap = renumber(np.arange(rows) + rows * blocks.numbers), 0
    if blocks.forward and others:
        gap = max(0, len(others[0]) - len(pairs[0][0]))
        others = [own[times[own] < len(own) - gap] for own in others]
    if len(pairs) != len(others) or not all(
        np.array_equal(np.sort(train), own) for own, (train, _) in zip(others, pairs, strict=True)
    ):
        raise InputError(
            "The splits in `cv` must hold each row out once and train on all the others, as "
            "KFold does, or train on all earlier rows but for a gap, as TimeSeriesSplit does."
        )
    return blocks, times if blocks.forward else None, times + 1 + gap if gap else None
