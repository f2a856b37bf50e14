"""Two related columns taken as one category."""

from collections.abc import Iterator
from itertools import chain, combinations

import numpy as np

from .._utils.arrays import Ints
from ..dataset import Dataset
from ..family import Column, Evidence, Memory
from .bounds import allowance, best_pairs, sample_rows
from .cells import cells_of
from .levels import MAX_GROUPINGS, Levels, groupings, levels_of, number_levels
from .names import require_usable

#: A cross's entropy must exceed that of either of its columns by this many nats.
MIN_ADDED_ENTROPY = 0.15
#: The means of a short table's crosses are mostly noise.
ROWS_PER_CROSS = 1000


def crosses(data: Dataset, memory: Memory) -> Iterator[Column | Evidence]:
    for first, second in memory.learn("crosses", _choose, data, memory):
        if not memory.needs(first, second):
            continue
        cells = cells_of(_joined(levels_of(data, memory, first), levels_of(data, memory, second)))
        key = ("cross", first, second)
        yield number_levels(memory, key, f"{first} & {second}", cells).target_mean()


def _choose(data: Dataset, memory: Memory) -> list[tuple[str, str]]:
    """The user's pairs, then those that share most information while each adds some."""
    options = memory.settings.columns
    require_usable(data, "crosses", chain(*options.crosses), "category", "number")
    every, rows = groupings(data, memory), sample_rows(data)
    if len(data.columns("number")) > MAX_GROUPINGS:
        # Among many measurements, a small whole number is a count rather than a code.
        every = [levels for levels in every if data.kinds[levels.name] == "category"]
    codes = [levels.codes[rows].astype(np.int64) for levels in every]
    alone = [_entropy(column) for column in codes]
    scores = np.zeros((len(every), len(every)))
    for a, b in combinations(range(len(every)), 2):
        joint = _entropy(codes[a] * (len(every[b]) + 1) + codes[b])
        if max(alone[a], alone[b]) + MIN_ADDED_ENTROPY < joint < np.log(data.rows / options.rare):
            scores[a, b] = (alone[a] + alone[b]) / joint
    limit = min(allowance(data, options.max_crosses), data.rows // ROWS_PER_CROSS)
    pairs = best_pairs(scores, limit, uses=3)
    found = [(every[a].name, every[b].name) for a, b in pairs]
    return list(dict.fromkeys([*options.crosses, *found]))


def _joined(first: Levels, second: Levels) -> Ints:
    return first.codes.astype(np.int64) * (len(second) + 1) + second.codes


def _entropy(codes: Ints) -> float:
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return float(-shares @ np.log(shares))
