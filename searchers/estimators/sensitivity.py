"""How much a model's predictions depend on each column of the table that it was given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ...features._utils.arrays import Floats, Ints
from ...features.tables.layout import Layout, key_columns
from ..model.importance import shuffle_effects
from ..model.model import Model

#: The rows predicted in all, and the bounds on those for one column.
PREDICTED_ROWS, FEWEST_ROWS, MOST_ROWS = 30_000, 16, 500
#: Bounds the memory of the rows that are predicted at once.
CELLS = 10_000_000


def draw_rows(table: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Draw training rows in a random order, with the columns that the model reads."""
    read = {*layout.schema.readings, *key_columns(layout.links, None).values()} - set(layout.unread)
    count = min(max(PREDICTED_ROWS // len(read), FEWEST_ROWS), MOST_ROWS)
    places = np.random.default_rng(0).permutation(table.height)[:count]
    return table[places, [name for name in table.columns if name in read]]


@dataclass(frozen=True)
class Sensitivity:
    """Shuffles the raw columns, since a feature may be built from any number of them.

    That takes many predictions, and so waits until it is asked for.
    """

    model: Model
    layout: Layout
    events: list[Any]
    rows: pl.DataFrame
    jobs: int

    @cached_property
    def shares(self) -> Floats:
        """Each column's share of the squared change. Event features count for their key."""
        names = self.rows.columns
        step = max(1, CELLS // (self.rows.height * len(names)))
        changes = np.concatenate(
            [self._changes(names[start : start + step]) for start in range(0, len(names), step)]
        )
        shares = dict(zip(names, changes / (changes.sum() or 1), strict=True))
        return np.array([shares.get(name, 0.0) for name in self.layout.schema.columns])

    def _changes(self, names: list[str]) -> Floats:
        """The squared change in the predictions from shuffling each of some columns."""

        def predict(sources: Ints) -> Floats:
            table = pl.DataFrame(
                [c.gather(own) for c, own in zip(self.rows, sources.T, strict=True)]
            )
            return self.model.predict(self.layout.load(table, self.events).data, self.jobs)

        places = np.array([names.index(n) if n in names else -1 for n in self.rows.columns])
        effects = shuffle_effects(predict, self.rows.height, places)
        return np.asarray(np.square(effects).sum(axis=(1, 2)))
