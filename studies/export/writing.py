"""Writes result tables as CSV, Parquet or Excel, with text that stays text in a spreadsheet."""

import io
import math
import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from ...features.errors import InputError
from ...features.notices import Notice
from ...features.persist.archive import replacing
from ..config.study_file import Place

SUFFIXES = (".csv", ".parquet", ".xlsx")
SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384
CSV_CELLS = 2_000_000

#: What a spreadsheet would run: "=" and anything, or a sign or "@" and then a call, a link to
#: another program or a sum. Values such as -5, -1e+5, -abc and @name do not match.
FORMULA = r"(?s)^\s*(=.|[-+@].*[(|!=]|[-+][\d.\s]+[+*/^&])"


def require_writable(out: Place | None, inputs: Iterable[object]) -> None:
    """Refuse, before any work, a file that cannot be written or that is among `inputs`."""
    if out is None:
        return
    path, files = Path(out), [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise InputError(f"Cannot write {path}. Name a file that ends in {', '.join(SUFFIXES)}.")
    if path.exists() and any(file.exists() and file.samefile(path) for file in files):
        raise InputError(f"{path} is one of the inputs and would be lost. Choose another --out.")


def write_table(table: pl.DataFrame, path: Path) -> list[Notice]:
    """Write the table whole or not at all, and say if any cell had to be changed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        if path.suffix.lower() == ".csv":
            if escaped := _write_csv(table, partial):
                text = f"{escaped:,} cells of {path.name} would run as formulas in a spreadsheet, "
                return [
                    Notice(text + "so they start with an apostrophe. Parquet keeps them exact.")
                ]
        elif path.suffix.lower() == ".xlsx":
            partial.write_bytes(_workbook(table, path))
        else:
            # Polars reports a full disk as an error of its own, where Python raises OSError.
            table.write_parquet(buffer := io.BytesIO())
            partial.write_bytes(buffer.getbuffer())
    return []


def _write_csv(table: pl.DataFrame, path: Path) -> int:
    """Return the number of cells that were escaped."""
    header, escaped = _escape(pl.Series(table.columns))
    columns = []
    for name, column in zip(header, table.get_columns(), strict=True):
        safe, count = _escape(column) if column.dtype == pl.String else (column, 0)
        columns.append(safe.alias(name))
        escaped += count
    table = pl.DataFrame(columns)
    with path.open("wb") as file:
        file.write(table.clear().write_csv().encode())
        for part in table.iter_slices(max(1, CSV_CELLS // table.width)):
            file.write(part.write_csv(include_header=False).encode())
    return escaped


def _escape(cells: pl.Series) -> tuple[pl.Series, int]:
    runs = cells.str.contains(FORMULA).fill_null(False)
    return ("'" + cells).zip_with(runs, cells), int(runs.sum())


def _workbook(table: pl.DataFrame, path: Path) -> bytes:
    import xlsxwriter

    if table.height > SHEET_ROWS or table.width > SHEET_COLUMNS:
        raise InputError(
            f"{path.name} would have {table.height:,} rows and {table.width:,} columns, which is "
            "more than a sheet holds. Write .csv or .parquet."
        )
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for place, column in enumerate(table.get_columns()):
            for row, cell in enumerate([column.name, *column]):
                if _fits_a_number(cell):
                    sheet.write_number(row, place, cell)
                elif cell is not None:
                    sheet.write_string(row, place, str(cell))
    return buffer.getvalue()


def _fits_a_number(cell: object) -> bool:
    """Excel keeps 15 digits, so a longer whole number is written as text."""
    if type(cell) is int:
        return abs(cell) < 10**15
    return isinstance(cell, float) and math.isfinite(cell)
