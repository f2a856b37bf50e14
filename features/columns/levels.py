"""Columns as numbered levels, which is how categories, codes and crosses are all handled."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from .._utils.arrays import Array, Ints, Matrix
from ..dataset import Dataset
from ..encoders.means import LevelMean, one_hot
from ..family import Column, Evidence, Memory
from .cells import Cells, cells_of
from .names import usable
from .profile import profile

MAX_LEVELS = 200_000
#: The most columns that are tried as groups for others.
MAX_GROUPINGS = 24
#: Whole numbers with no more values than this can group rows, as hours or grades do.
FEW_VALUES = 24


@dataclass(frozen=True)
class Levels:
    """A column's levels, numbered from the commonest in training. Blank is the level None.

    Attributes:
        codes: Each row's level, or -1 for one that training did not see.
        places: The number of each level.
        counts: Each level's training rows.
        inputs: The columns that the levels are made from.
    """

    name: str
    codes: Ints
    places: dict[Any, int]
    counts: Ints
    inputs: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.counts)

    def spread(self, per_level: Array, unseen: float = np.nan) -> Array:
        """Give each row its level's value."""
        return np.where(self.codes >= 0, per_level[self.codes], unseen)

    def pooled(self, rare: int) -> tuple[Ints, int]:
        """Return codes and their number, with rare and unseen levels as one last level."""
        common = int((self.counts >= rare).sum())
        return np.where(self.codes < 0, common, np.minimum(self.codes, common)), common + 1

    def matrix(self) -> Matrix:
        return one_hot(self.codes, len(self))

    def frequency(self) -> Column:
        # An unseen level counts its own row, as the training rows do.
        description = f"Training rows with the same {self.name}"
        return Column(
            f"frequency({self.name})", description, self.spread(self.counts, 1), self.inputs
        )

    def target_mean(self) -> Evidence:
        description = f"Mean label of other rows with the same {self.name}, less the overall mean"
        return Evidence(
            f"target_mean({self.name})",
            description,
            self.codes,
            LevelMean(levels=len(self)),
            inputs=self.inputs,
        )


def number_levels(memory: Memory, key: tuple[str, ...], name: str, cells: Cells) -> Levels:
    """Number the cells by their training levels. `key` is a tag and then the input columns."""
    places, counts = memory.learn(("levels", *key), _count, cells)
    codes = np.fromiter(map(places.get, cells.values, repeat(-1)), np.int32, len(cells.values))
    return Levels(name, cells.spread(codes), places, counts, key[1:])


def levels_of(data: Dataset, memory: Memory, name: str) -> Levels:
    """The levels of a category, or of a number taken as one."""
    return data.shared(
        ("levels", name),
        lambda: number_levels(memory, ("column", name), name, cells_of(data[name])),
    )


def groupings(data: Dataset, memory: Memory) -> list[Levels]:
    """The categories and small whole numbers that split the training rows most evenly."""

    def choose() -> list[Levels]:
        numbers = profile(data, memory)
        few = numbers.take(numbers.whole & (numbers.distinct <= FEW_VALUES))
        names = [*usable(data, "category"), *few.names][: 4 * MAX_GROUPINGS]
        found = [levels_of(data, memory, name) for name in names]
        found = [levels for levels in found if 1 < len(levels) <= data.rows / 3]
        return sorted(found, key=lambda levels: levels.counts[0])[:MAX_GROUPINGS]

    return data.shared("groupings", choose)


def _count(cells: Cells) -> tuple[dict[Any, int], Ints]:
    counted = cells.counts().most_common(MAX_LEVELS)
    places = {level: place for place, (level, _) in enumerate(counted)}
    return places, np.array([count for _, count in counted])
