"""Hashes by which a refit knows a row again, and a comparison a table."""

import zlib

import numpy as np
import polars as pl

from ...features._utils.arrays import Array, some_of
from ...features.cv.groups import fingerprints
from ...features.tables.loading import Training

DIGESTED_ROWS, DIGESTED_COLUMNS = 200, 500


def identities(training: Training) -> Array:
    """Hash each row's values, and its id or else its values again. The shape is (2, rows)."""
    from pandas.util import hash_array

    values, ids = fingerprints(training.data), training.ids
    if ids is None:
        return np.array([values, values])
    return np.array([values, hash_array(ids.cast(pl.String).fill_null("").to_numpy())])


def column_digests(training: Training) -> list[int]:
    """Hash each column, less those that any table may hold: row numbers and near constants."""
    data, digests = training.data, []
    rows = some_of(data.rows, DIGESTED_ROWS)
    ids = [] if training.ids is None else [training.ids]
    # A hash of their names picks the same columns of a wide table, in whatever order they come.
    columns = sorted(data.frame, key=lambda one: zlib.crc32(one.name.encode()))[:DIGESTED_COLUMNS]
    for column in (*ids, *columns, *(events.row_keys for events in data.events)):
        cells = column.gather(rows)
        numbers = cells.cast(pl.Float64, strict=False).to_numpy()
        counts_rows = np.isfinite(numbers).all() and not np.ptp(numbers - rows)
        if not counts_rows and cells.unique_counts().to_numpy().max() <= 0.9 * len(rows):
            digests.append(zlib.crc32(repr(cells.to_list()).encode()))
    return digests
