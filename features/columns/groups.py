"""Statistics of a number within a category."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from .._utils.arrays import Floats, Ints
from ..dataset import Dataset
from ..encoders.means import one_hot
from ..family import Column, Memory
from .bounds import allowance, sample_rows
from .levels import groupings, levels_of
from .profile import clean_numbers, profile

MIN_VALUES = 20


def group_statistics(data: Dataset, memory: Memory) -> Iterator[Column]:
    for name, group in memory.learn("group statistics", _choose, data, memory):
        values, medians = group_medians(data, memory, name, group)
        typical = f"median({name} by {group})"
        description = f"median {name} of the training rows with the same {group}"
        # New rows need only the group, but a choice of columns must pay for the number too.
        yield Column(typical, f"The {description}", medians, [name, group])
        yield Column(
            f"{name} - {typical}", f"{name} less the {description}", values - medians, [name, group]
        )


def group_medians(data: Dataset, memory: Memory, name: str, group: str) -> tuple[Floats, Floats]:
    """Return a number's values and each row's group median. Rare levels share one median."""
    (values,) = clean_numbers(data, memory, [name])
    codes, width = levels_of(data, memory, group).pooled(memory.settings.columns.rare)
    return values, memory.learn(("medians", name, group), _medians, values, codes, width)[codes]


def best_groups(data: Dataset, memory: Memory) -> list[tuple[str, str, float]]:
    """Each number with the grouping that explains most of its ranks, and that share; best first."""
    numbers, every = profile(data, memory), groupings(data, memory)
    rows = sample_rows(data)
    ranks, known = numbers.standard_ranks.T, 1.0 - np.isnan(numbers.values.T)
    shares = np.zeros((len(every), len(numbers.names)))
    for place, levels in enumerate(every):
        codes, width = levels.pooled(memory.settings.columns.rare)
        members = one_hot(codes[rows], width).T
        sizes = members @ known
        explained = ((members @ ranks) ** 2 / np.maximum(sizes, 1)).sum(axis=0) / len(rows)
        by_chance = (sizes > 0).sum(axis=0) / np.maximum(numbers.known, 1)
        shares[place] = (explained - by_chance) * (np.array(numbers.names) != levels.name)
    found = [
        (name, every[column.argmax()].name, float(column.max()))
        for name, column in zip(numbers.names, shares.T, strict=True)
        if every
    ]
    return sorted(found, key=lambda item: -item[2])


def _choose(data: Dataset, memory: Memory) -> list[tuple[str, str]]:
    numbers = profile(data, memory)
    varied = numbers.take(numbers.distinct >= MIN_VALUES).names
    found = [
        (name, group)
        for name, group, share in best_groups(data, memory)
        if name in varied and 0.1 < share < 0.9
    ]
    return found[: allowance(data, memory.settings.columns.max_group_statistics)]


def _medians(values: Floats, codes: Ints, width: int) -> Floats:
    known = pl.DataFrame({"value": values, "code": codes}).drop_nans()
    groups = known.group_by("code").median()
    medians = np.full(width, known["value"].median(), np.float64)
    medians[groups["code"].to_numpy()] = groups["value"].to_numpy()
    return medians
