"""Keys and ids of one column or several."""

from collections.abc import Sequence
from typing import TypeAlias

import polars as pl

from ..errors import InputError
from .cells import EXACT, as_keys

Key: TypeAlias = str | list[str]


def columns_of(key: Key | None) -> list[str]:
    return [] if key is None else [key] if isinstance(key, str) else list(key)


def key_of(columns: Sequence[str]) -> Key:
    return columns[0] if len(columns) == 1 else list(columns)


def spell_key(columns: Sequence[pl.Series], table: str) -> pl.Series:
    """One string for each row, named as the first column. It is null if any part is."""
    for column in columns:
        if column.dtype.is_float() and (column.fill_nan(None).abs() >= EXACT).any():
            raise InputError(
                f"The key {column.name!r} of {table} holds long numbers as floats, which has "
                "rounded them. Read or store it as text."
            )
    *firsts, key = map(as_keys, columns)
    for part in reversed(firsts):
        # Commas are escaped, so that different parts never join into the same string.
        key = part.str.replace_all(r"[\\,]", r"\${0}") + ", " + key
    return key


def pack_ids(columns: Sequence[pl.Series]) -> pl.Series:
    """An id of several columns is a struct of them."""
    if len(columns) == 1:
        return columns[0]
    return pl.DataFrame(columns).to_struct(", ".join(column.name for column in columns))


def join_ids(ids: pl.Series) -> pl.Series:
    """One plain value for each row, with the parts of an id of several columns joined."""
    if ids.dtype != pl.Struct:
        return ids
    joined = pl.concat_str(pl.all(), separator=", ", ignore_nulls=True)
    return ids.struct.unnest().select(joined.alias(ids.name)).to_series()


def unpack_ids(ids: pl.Series | None) -> list[pl.Series]:
    if ids is None:
        return []
    return ids.struct.unnest().get_columns() if ids.dtype == pl.Struct else [ids]
