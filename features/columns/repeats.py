"""Numbers that behave as categories: integer codes, hours, or a fare that a family shares."""

from collections.abc import Iterator

import numpy as np

from .._utils.arrays import Floats
from ..dataset import Dataset
from ..family import Column, Evidence, Memory
from .bounds import allowance
from .categories import FEW_LEVELS
from .levels import levels_of
from .names import words
from .profile import profile

#: Last words of names that mark a code or a place in a cycle.
CODE_WORDS = {
    *("id", "code", "zip", "zipcode", "postcode", "type", "class", "category", "group", "region"),
    *("state", "store", "hour", "hr", "month", "mnth", "weekday", "dow"),
}
#: Sampling noise alone gives about 1, and measurements that favour round numbers a few.
MIN_ROUGHNESS = 8.0


def repeats(data: Dataset, memory: Memory) -> Iterator[Column | Evidence]:
    for name, whole in memory.learn("repeated numbers", _choose, data, memory):
        if not memory.needs(name):
            continue
        levels = levels_of(data, memory, name)
        yield levels.frequency()
        if whole:
            yield levels.target_mean()


def _choose(data: Dataset, memory: Memory) -> list[tuple[str, bool]]:
    numbers = profile(data, memory)
    found = []
    repeated = (numbers.distinct > FEW_LEVELS + 1) & (numbers.distinct < numbers.known * 0.7)
    for place in np.flatnonzero(repeated):
        name, whole = numbers.names[place], bool(numbers.whole[place])
        named = whole and not CODE_WORDS.isdisjoint(words(name)[-1:])
        roughness = _roughness(numbers.ordered[place, : numbers.known[place]])
        if named or roughness > MIN_ROUGHNESS:
            found.append((not named, -roughness, name, whole))
    limit = allowance(data, memory.settings.columns.max_repeats)
    return [(name, whole) for *_, name, whole in sorted(found)[:limit]]


def _roughness(values: Floats) -> float:
    """How much the values' counts zigzag. Those of a measured quantity rise and fall smoothly."""
    # The root of a count varies by about a half, whatever its size.
    steps = np.diff(2 * np.sqrt(np.unique(values, return_counts=True)[1]))
    turns = np.maximum(-steps[1:] * steps[:-1], 0)
    # Ignore the two sharpest turns: one spike, such as a default value, does not make a code.
    return float(np.sort(turns)[:-2].mean())
