"""A column's cells as Python objects, with one object for each value however many rows hold it."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from .._utils.arrays import Array, Ints

#: Up to this many cells are quicker to list than to search for repeats.
FEW_CELLS = 200


class Cells(NamedTuple):
    """`values` are in order of appearance, and may repeat. `places` finds each row's among them."""

    values: list[Any]
    places: Ints | slice

    def spread(self, per_value: ArrayLike) -> Array:
        """Give each row the result for its value."""
        return np.asarray(per_value)[self.places]

    def counts(self) -> Counter[Any]:
        """The rows that hold each value, in order of appearance."""
        sizes = np.bincount(self.spread(np.arange(len(self.values))))
        counts: Counter[Any] = Counter()
        for value, size in zip(self.values, sizes.tolist(), strict=True):
            counts[value] += size
        return counts


def cells_of(column: pl.Series | Ints) -> Cells:
    """A blank is the value None."""
    if len(column) <= FEW_CELLS:
        values = column.tolist() if isinstance(column, np.ndarray) else column.to_list()
        return Cells(values, slice(None))
    encoded = pl.Series(column).to_arrow().dictionary_encode(null_encoding="encode")
    return Cells(pl.Series(encoded.dictionary).to_list(), pl.Series(encoded.indices).to_numpy())
