"""The parts of codes such as `C85` or `location 118`: a prefix and a number."""

import re
from collections.abc import Iterator

import numpy as np

from ..dataset import Dataset
from ..family import Column, Evidence, Memory
from .bounds import allowance
from .categories import FEW_LEVELS
from .cells import cells_of
from .levels import levels_of, number_levels
from .names import usable

MIN_LEVELS = 10
MAX_CODES = 8
#: Levels that are read to decide whether a column holds codes.
READ_LEVELS = 200

_LAST_NUMBER = re.compile(r"(\d{1,15})\D*$")
_PREFIX = re.compile(r"[^\W\d_]+|\d")


def codes(data: Dataset, memory: Memory) -> Iterator[Column | Evidence]:
    for name in filter(memory.needs, memory.learn("code columns", _choose, data, memory)):
        cells = cells_of(data[name])
        # Parts come from the cells rather than the levels, so that unseen codes have them too.
        parts = [_split(cell or "") for cell in cells.values]
        numbers = cells.spread([number for _, number in parts])
        yield Column(f"number({name})", f"The last number in {name}", numbers, [name])
        prefixes = cells._replace(values=[prefix for prefix, _ in parts])
        levels = number_levels(memory, ("prefix", name), f"prefix({name})", prefixes)
        yield levels.frequency()
        if len(levels) > FEW_LEVELS:
            yield levels.target_mean()


def _choose(data: Dataset, memory: Memory) -> list[str]:
    """Columns of many levels, most of which hold a number and share their prefix with others."""
    chosen: list[str] = []
    for name in usable(data, "category"):
        levels = levels_of(data, memory, name)
        if len(levels) >= MIN_LEVELS and len(chosen) < allowance(data, MAX_CODES):
            read = list(levels.places)[:READ_LEVELS]
            prefixes, numbers = zip(*(_split(level or "") for level in read), strict=True)
            if np.isnan(numbers).mean() < 0.2 and len(set(prefixes)) <= len(read) / 2:
                chosen.append(name)
    return chosen


def _split(code: str) -> tuple[str, float]:
    """The prefix is the first run of letters, or the first digit of a code that opens with one."""
    prefix, number = _PREFIX.search(code), _LAST_NUMBER.search(code)
    return prefix[0] if prefix else "", float(number[1]) if number else np.nan
