"""Cells as strings: categories, text and keys."""

from collections.abc import Iterable

import polars as pl

#: What people and programs write for a missing number or date, in lower case.
MARKERS = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none"}
    | {"nil", "missing", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
#: Floats hold every whole number below this one.
EXACT = 2**53
#: Up to this many cells, Python is quicker than starting a Polars query.
FEW = 200


def sample(column: pl.Series, size: int) -> pl.Series:
    """At least `size` cells, or all, spread evenly down the column."""
    return column if len(column) < 2 * size else column.gather_every(len(column) // size)


def spell(column: pl.Series) -> pl.Series:
    """Any column as String. Whole floats lose their `.0`; strings stay as they are."""
    if column.dtype == pl.Boolean:
        return column.cast(pl.String).str.to_titlecase()
    column = whole_as_integers(column)
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def whole_as_integers(column: pl.Series) -> pl.Series:
    """Floats as Int64 if all are whole, as a spreadsheet shows them. Other columns are kept."""
    if not column.dtype.is_float():
        return column
    whole = column.cast(pl.Int64, strict=False)
    return whole if whole.cast(column.dtype).eq_missing(column).all() else column


def tidy(column: pl.Series) -> pl.Series:
    """As String, with no outer spaces, accents composed, and null for a blank."""
    column = spell(column)
    if _is_tidy(column):
        return column
    return column.str.normalize("NFC").str.strip_chars(" \u00a0\u3000").replace("", None)


def _is_tidy(column: pl.Series) -> bool:
    """A quick test, as cleaning copies a column three times and most need none."""
    if len(column) <= FEW:
        cells = (cell for cell in column.to_list() if cell is not None)
        return all(cell.isascii() and cell == cell.strip(" ") != "" for cell in cells)
    sizes = column.str.len_bytes()
    if sizes.min() == 0 or (sizes != column.str.len_chars()).any():
        return False
    return not (column.str.starts_with(" ").any() or column.str.ends_with(" ").any())


def as_keys(column: pl.Series) -> pl.Series:
    """One spelling for each key: 2, "2" and "2.0" are alike, while "007" and "7" are not."""
    if column.dtype.is_numeric():
        return spell(column)
    keys = tidy(column)
    if keys.str.contains(".0", literal=True).any():
        return keys.str.replace(r"^(-?\d+)\.0+$", "${1}")
    return keys


def unread(cells: pl.Series, values: pl.Series, markers: Iterable[str] = ()) -> pl.Series:
    """The cells that gave no value though they are not markers of a missing one."""
    if values.null_count() == cells.null_count():
        return cells.clear()
    failed = cells.filter(values.is_null()).drop_nulls()
    return failed.filter(~failed.str.strip_chars().str.to_lowercase().is_in([*MARKERS, *markers]))


def examples(column: pl.Series, count: int = 3) -> str:
    """A few distinct values, for a message."""
    shown = spell(column.drop_nulls().head(1000)).unique(maintain_order=True).head(count)
    return ", ".join(repr(cell if len(cell) <= 40 else f"{cell[:40]}…") for cell in shown)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
