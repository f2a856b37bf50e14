"""Any source as a Polars frame, with nothing lost to a reader's guess at types."""

import codecs
import csv
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from .._utils.arrays import Mask
from ..errors import InputError, suggest
from . import limits
from .cells import spell, whole_as_integers
from .frames import declared_categories, has_names, to_frame
from .names import Names, distinct_names, find_header

#: Picks from a text file's names the columns that may come back as floats, if all are plain
#: numbers. Strings take several times the memory, and typing them one by one takes long.
Numeric: TypeAlias = Callable[[Names], Sequence[str]]


@dataclass(frozen=True)
class Raw:
    """A table as it was read.

    Attributes:
        name: What messages call it.
        named: Whether the source had column names, as an array has not.
        decimal_comma: Whether its cells show that 1,234 is a little over one.
        categories: The columns that the source itself marks as categorical.
        empty_rows: The positions of the rows that a file left empty in every cell.
        numbers: Each row's number in the source, from 1, once some have been left out.
        tidy: The columns of strings that are known to need no cleaning.
    """

    frame: pl.DataFrame
    name: str
    named: bool = True
    decimal_comma: bool = False
    categories: Sequence[str] = field(default_factory=list)
    empty_rows: Sequence[int] = ()
    numbers: pl.Series | None = None
    tidy: frozenset[str] = frozenset()

    @cached_property
    def names(self) -> Names:
        return Names(self.frame.columns, self.name)

    def __getitem__(self, name: str) -> pl.Series:
        return self.frame.get_column(name)

    def filter(self, kept: Mask) -> "Raw":
        numbers = (
            pl.Series("row", np.arange(len(kept)) + 1) if self.numbers is None else self.numbers
        )
        frame = self.frame.filter(kept)
        return replace(self, frame=frame, empty_rows=(), numbers=numbers.filter(kept))

    def without_empty_rows(self) -> "Raw":
        if not self.empty_rows:
            return self
        return self.filter(~np.isin(np.arange(self.frame.height), self.empty_rows))


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def listed(tables: Any) -> Sequence[Any]:
    """One table stands for a list of one, and None for no table."""
    return tables if isinstance(tables, list | tuple) else [] if tables is None else [tables]


def parquet_parts(folder: Path) -> list[Path]:
    """The files of a table that is stored as a folder, less its writer's hidden ones."""
    parts = (part.relative_to(folder) for part in folder.rglob("*.parquet") if part.is_file())
    return sorted(folder / part for part in parts if not any(n[0] in "._" for n in part.parts))


def read_table(source: Any) -> pl.DataFrame:
    """Read a path, a pandas or Polars frame or a 2-D array. Text files give String columns."""
    return read_raw(source).without_empty_rows().frame


def read_raw(
    source: Any,
    name: str = "the table",
    numeric: Numeric = lambda _: (),
    encoding: str | None = None,
) -> Raw:
    """Read a table. `name` serves where there is no file name."""
    if isinstance(source, Raw):
        return source
    if not is_path(source):
        frame = to_frame(source)
        limits.require_width(frame.width, name)
        return Raw(frame, name, has_names(source), categories=declared_categories(source))
    path = Path(source).expanduser()
    if not path.is_file() and not parquet_parts(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder with no Parquet files. Name a table's file.")
        beside = [file.name for file in path.parent.glob("*") if file.is_file()]
        raise InputError(
            f"There is no file {path}. {suggest(path.name, beside, 'Check the path.')}"
        )
    try:
        return _read_file(path, numeric, encoding)
    except (
        *(OSError, EOFError, UnicodeError, RuntimeError, csv.Error, zlib.error),
        *(zipfile.BadZipFile, pl.exceptions.PolarsError),
    ) as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path.name} cannot be read ({str(error).splitlines()[0]}). Check that it is whole, and "
        "in the format that its name says. If it is text, give its `encoding`."
    )


def _read_file(path: Path, numeric: Numeric, encoding: str | None) -> Raw:
    match ".parquet" if path.is_dir() else path.suffix.lower():
        case ".parquet" | ".pq":
            parts = parquet_parts(path) or [path]
            table = pl.scan_parquet(parts, glob=False, hive_partitioning=path.is_dir())
            table = table.drop("__index_level_0__", strict=False)
            limits.require_width(table.collect_schema().len(), path.name)
            return Raw(to_frame(table), path.name)
        case ".jsonl" | ".ndjson" | ".json":
            return read_raw(_read_json(path), path.name)
        case ".arff":
            return _read_arff(path)
        case ".xlsx" | ".xlsm" | ".xls" | ".ods":
            frame = _read_workbook(path)
            is_empty = frame.select(pl.all_horizontal(pl.all().is_null())).to_series()
            raw = Raw(frame, path.name, empty_rows=is_empty.arg_true().to_list())
        case _:
            raw = _read_text(path, numeric, encoding)
    _refuse_totals(raw.without_empty_rows().frame, raw.name)
    return raw


def _read_text(path: Path, numeric: Numeric, encoding: str | None) -> Raw:
    # Their libraries take a third of a second to import, which a frame need not wait for.
    from .delimited import Delimited
    from .streaming import read_batches

    file = Delimited(path, encoding)
    frame, decimal_comma, tidy = read_batches(file, numeric(Names(file.names, path.name)))
    return Raw(frame, path.name, decimal_comma=decimal_comma, empty_rows=file.empty_rows, tidy=tidy)


def _read_json(path: Path) -> pl.DataFrame:
    """Read one record a line, or a list of records."""
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
    read = pl.read_json if content.startswith(b"[") else pl.read_ndjson
    return read(content, infer_schema_length=None)


def _read_arff(path: Path) -> Raw:
    from scipy.io import arff

    try:
        with path.open(encoding="utf-8-sig") as file:
            rows, header = arff.loadarff(file)
    except (ValueError, IndexError, StopIteration, NotImplementedError) as error:
        raise InputError(
            f"{path.name} cannot be read ({error}). An ARFF file must be whole and dense, with "
            "only numbers, dates and nominal values in ASCII. Save any other as CSV."
        ) from error
    frame = to_frame({name: rows[name] for name in header.names()})
    nominal = [
        n for n, kind in zip(frame.columns, header.types(), strict=True) if kind == "nominal"
    ]
    frame = frame.with_columns(frame[name].replace("?", None) for name in nominal)
    return Raw(pl.DataFrame(map(whole_as_integers, frame)), path.name, categories=nominal)


def _read_workbook(path: Path) -> pl.DataFrame:
    """Read the first sheet that holds a table rather than a few notes."""
    import fastexcel

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.require_unpacked(sum(part.file_size for part in archive.infolist()), path.name)
    try:
        book = fastexcel.read_excel(path)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, n_rows=20, dtypes="string")
            for name in book.sheet_names
        ]
        sheet = max(sheets, key=lambda s: (s.visible == "visible", s.width > 1, s.height > 5))
        top = sheet.to_polars().rows()
        if not top:
            raise InputError(f"{path.name} is empty. It needs a header row and rows of data.")
        header = find_header(top)
        names = distinct_names(top[header])
        if header + 1 == len(top):
            return pl.DataFrame(schema=dict.fromkeys(names, pl.String))
        body = book.load_sheet(
            sheet.name, header_row=None, skip_rows=header + 1, schema_sample_rows=None
        ).to_polars()
    except fastexcel.FastExcelError as error:
        raise _unreadable(path, error) from error
    body.columns = names
    return pl.DataFrame([whole_as_integers(column) for column in body])


def _refuse_totals(frame: pl.DataFrame, name: str) -> None:
    """A spreadsheet's last row may be its totals, which would pass for an extreme case."""
    last = frame.row(-1) if frame.height > 3 else ()
    if not any(
        str(cell).strip(" :").lower() in ("total", "totals", "grand total") for cell in last
    ):
        return
    for column in frame:
        values = spell(column).cast(pl.Float64, strict=False)
        if values[-1] and math.isclose(values[-1], values[:-1].sum(), rel_tol=1e-5):
            raise InputError(f"The last row of {name} holds totals, not a case. Delete that row.")
