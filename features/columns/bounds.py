"""Limits that keep the families' cost in step with a table's shape."""

from collections import Counter

import numpy as np

from .._utils.arrays import Floats, Ints, some_of
from ..dataset import Dataset

#: Rows up to which a family gets the whole of its limit. Longer tables get as little as a quarter.
FULL_ROWS = 50_000
SAMPLE_ROWS = 3000
#: Rows taken at a time where all at once would need much memory.
STEP_ROWS = 50_000


def allowance(data: Dataset, limit: int) -> int:
    """How many of the `limit` columns a table of this length can afford."""
    return int(np.ceil(limit * np.clip(FULL_ROWS / data.rows, 0.25, 1)))


def sample_rows(data: Dataset, count: int = SAMPLE_ROWS) -> Ints:
    """The rows from which columns are chosen. No seed moves them, so all seeds share names."""
    return some_of(data.rows, count)


def best_pairs(scores: Floats, count: int, uses: int) -> list[tuple[int, int]]:
    """The places of the highest positive scores in a square matrix, each index `uses` times."""
    places = np.argwhere(scores > 0)
    ranked = places[np.argsort(-scores[scores > 0], kind="stable")].tolist()
    used: Counter[int] = Counter()
    pairs: list[tuple[int, int]] = []
    for first, second in ranked:
        if len(pairs) == count:
            break
        if max(used[first], used[second]) < uses:
            pairs.append((first, second))
            used.update((first, second))
    return pairs
