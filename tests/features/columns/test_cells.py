from collections import Counter

import numpy as np
import polars as pl
import pytest

from covey.features.columns.cells import cells_of


@pytest.mark.parametrize("rows", [0, 7, 900])
@pytest.mark.parametrize(
    "values",
    [
        ["b", None, "a", "a long name with an é"],
        [0.0, -0.0, 2.5, None, np.inf],
        [2**62, 2**62 + 1, None],
        [None],
    ],
)
def test_cells_give_back_each_row_and_count_in_order_of_appearance(values, rows):
    listed = [values[place] for place in np.random.default_rng(0).integers(len(values), size=rows)]
    dtype = pl.String if values == [None] else pl.Series(values).dtype
    column = pl.concat([pl.Series(part, dtype=dtype) for part in (listed[:3], listed[3:])])
    cells = cells_of(column)
    assert cells.spread(np.array(cells.values, object)).tolist() == listed
    assert list(cells.counts().items()) == list(Counter(listed).items())
