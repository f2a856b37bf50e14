"""Sizes far beyond real use, past which a table is refused before it exhausts the machine."""

import polars as pl

from ..errors import InputError

COLUMNS = 100_000
#: The cells of a sparse matrix, which is made dense: 8 GB of them.
DENSE_CELLS = 1_000_000_000
CLASSES = 1_000
#: Beyond this size, a target's squared errors overflow.
TARGET = 1e60
CELL_BYTES = 2_000_000
UNPACKED_BYTES = 20_000_000_000
#: Rows that an event table may grow to when it is repeated for each of its parents.
LINKED_ROWS = 200_000_000


def require_within(count: int, limit: int, culprit: str, unit: str, cure: str) -> None:
    if count > limit:
        raise InputError(f"{culprit} has {count:,} {unit}, and the limit is {limit:,}. {cure}")


def require_width(columns: int, table: str) -> None:
    require_within(columns, COLUMNS, table, "columns", "Check its line ends, or keep fewer.")


def require_dense(rows: int, columns: int = 1) -> None:
    cure = "Reduce it first, as with TruncatedSVD, or pass the text or categories that it encodes."
    require_within(columns, COLUMNS, "The sparse matrix", "columns", cure)
    require_within(rows * columns, DENSE_CELLS, "The sparse matrix", "cells once dense", cure)


def require_unpacked(size: int, table: str) -> None:
    require_within(size, UNPACKED_BYTES, table, "bytes or more unpacked", "Unpack it first.")


def require_short_cells(column: pl.Series, table: str) -> None:
    if isinstance(longest := column.str.len_bytes().max(), int):
        culprit = f"A cell in column {column.name!r} of {table}"
        require_within(longest, CELL_BYTES, culprit, "bytes", "Shorten it.")
