"""Blanks filled from another column: a news desk from its section, an age from a class."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from .._utils.arrays import Ints
from ..dataset import Dataset
from ..family import Column, Evidence, Memory
from .bounds import allowance
from .groups import best_groups, group_medians
from .levels import Levels, groupings, levels_of
from .profile import profile

#: The share of a level's known rows that must agree before it fills the others.
MIN_AGREEMENT = 0.9
MIN_BLANK_SHARE = 0.01
MIN_EXPLAINED = 0.1

#: A category, its source, the level that each source level implies, and the counts once filled.
Fill: TypeAlias = tuple[str, str, Ints, Ints]


def fills(data: Dataset, memory: Memory) -> Iterator[Column | Evidence]:
    for name, group in memory.learn("number fills", _choose_numbers, data, memory):
        values, medians = group_medians(data, memory, name, group)
        description = f"{name}, or where it is missing its median for the same {group}"
        filled = np.where(np.isnan(values), medians, values)
        yield Column(f"filled({name} by {group})", description, filled, [name, group])
    for name, group, answers, counts in memory.learn("level fills", _choose_levels, data, memory):
        levels = levels_of(data, memory, name)
        codes = _filled(levels, levels_of(data, memory, group), answers)
        merged = Levels(f"filled({name} by {group})", codes, levels.places, counts, (name, group))
        yield merged.frequency()
        yield merged.target_mean()


def _choose_numbers(data: Dataset, memory: Memory) -> list[tuple[str, str]]:
    numbers = profile(data, memory)
    blank = np.isnan(numbers.values).mean(axis=1)
    holed = numbers.take((blank >= MIN_BLANK_SHARE) & (blank < 0.7)).names
    found = [
        (name, group)
        for name, group, share in (best_groups(data, memory) if holed else ())
        if name in holed and share > MIN_EXPLAINED
    ]
    return found[: allowance(data, memory.settings.columns.max_fills)]


def _choose_levels(data: Dataset, memory: Memory) -> list[Fill]:
    """For each category with blanks, the column that fills most of them."""
    options = memory.settings.columns
    every = groupings(data, memory)
    found: list[Fill] = []
    for levels in every:
        if data.kinds[levels.name] != "category" or None not in levels.places:
            continue
        best, most = None, data.rows * MIN_BLANK_SHARE
        for group in every:
            answers = _answers(levels, group, options.rare)
            codes = _filled(levels, group, answers)
            if (changed := int((codes != levels.codes).sum())) >= most:
                counts = np.bincount(codes[codes >= 0], minlength=len(levels))
                best, most = (levels.name, group.name, answers, counts), changed + 1
        if best:
            found.append(best)
    return found[: allowance(data, options.max_fills)]


def _answers(levels: Levels, group: Levels, rare: int) -> Ints:
    """The level that each of the group's levels implies, or else the blank."""
    blank = levels.places[None]
    table = (group.matrix().T @ levels.matrix()).multiply(np.arange(len(levels)) != blank).tocsr()
    known, top = table.sum(axis=1), table.max(axis=1).toarray()
    sure = (known >= rare) & (top >= MIN_AGREEMENT * known)
    # The group must halve the errors of always guessing the commonest level.
    informative = known.sum() - top.sum() < 0.5 * (known.sum() - table.sum(axis=0).max())
    return np.where(sure & informative, table.argmax(axis=1), blank)


def _filled(levels: Levels, group: Levels, answers: Ints) -> Ints:
    blank = levels.places[None]
    return np.where(levels.codes == blank, group.spread(answers, blank), levels.codes)
