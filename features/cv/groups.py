"""Which rows must stay together: the user's groups, rows of one entity, and exact copies."""

import numpy as np
import polars as pl

from .._utils.arrays import Array, Ints
from ..dataset import Dataset
from .splits import renumber


def fingerprints(data: Dataset) -> Array:
    """Hash each row's values and entities, in a way that holds from one release to the next."""
    from pandas.util import hash_array

    words = [data[name] for name in data.columns("category", "text")]
    words += [events.row_keys for events in data.events]
    numbers = [data[name].cast(pl.Float64) for name in data.columns("number", "datetime")]
    columns = [column.to_numpy() for column in (*numbers, *(w.fill_null("") for w in words))]
    hashes = np.zeros(data.rows, np.uint64)
    for column in columns:
        hashes = hashes * np.uint64(1_000_003) + hash_array(column, categorize=False)
    return hashes


def find_groups(
    data: Dataset, named: list[pl.Series], hashes: Array, by_entity: bool
) -> Ints | None:
    """Number the groups of `tied_rows`, with exact copies joined too."""
    copies = renumber(hashes)
    copied = copies.max() + 1 < data.rows and not repeats_by_chance(data)
    return join(tied_rows(data, named, by_entity), copies if copied else None)


def tied_rows(data: Dataset, named: list[pl.Series], by_entity: bool) -> Ints | None:
    """Number the groups, joining rows that share any value. None if every row stands alone.

    With `by_entity`, the event tables' keys serve where no column is `named`.
    """
    return join(*([codes_of(one) for one in named] or (_entities(data) if by_entity else [])))


def join(*numberings: Ints | None) -> Ints | None:
    """Join the rows that share a number in any numbering. None if every row stands alone."""
    links = [codes for codes in numberings if codes is not None and codes.max() + 1 < len(codes)]
    return _connect(links) if links else None


def _entities(data: Dataset) -> list[Ints]:
    """The event keys that repeat, the finest first, for as long as their groups can fill folds.

    A key with a handful of values names a kind of row, and keys that cross, such as users and
    products, would join nearly all rows into one group.
    """
    links: list[Ints] = []
    for codes in sorted((codes_of(events.row_keys) for events in data.events), key=np.max)[::-1]:
        sizes = np.bincount(_connect([*links, codes]))
        if 5 <= len(sizes) < data.rows and (not links or sizes.max() <= data.rows / 3):
            links.append(codes)
    return links


def codes_of(column: pl.Series) -> Ints:
    """Number a column's values. A blank is shared with no other row."""
    ranks = column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    return renumber(np.where(ranks == 0, -1 - np.arange(len(ranks)), ranks))


def repeats_by_chance(data: Dataset) -> bool:
    """Whether so few rows are possible that new rows will repeat the training rows as well."""
    partners = float(data.rows)
    for column in [*data.frame, *(events.row_keys for events in data.events)]:
        counts = column.unique_counts().to_numpy()
        # With a column of many values, equal rows are copies rather than coincidences.
        if len(counts) > data.rows / 10:
            return False
        partners *= float(np.sum((counts / data.rows) ** 2))
        if partners < 0.05:
            return False
    return True


def components(first: Ints, second: Ints, rows: int) -> Ints:
    """Number the rows so that each of `first` has the number of its partner in `second`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first)), (first, second)), shape=(rows, rows))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _connect(links: list[Ints]) -> Ints:
    rows = len(links[0])
    firsts = [np.unique(codes, return_index=True)[1][codes] for codes in links]
    return components(np.tile(np.arange(rows), len(links)), np.concatenate(firsts), rows)
