"""CSV and its relatives, streamed in batches of strings."""

import csv
import gzip
import io
import operator
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO, Any, cast

import chardet
import clevercsv
import polars as pl
import pyarrow as pa
import pyarrow.csv

from ..errors import InputError
from . import limits
from .names import distinct_names, find_header, is_data

_ACCENTED = re.compile(rb"[\x80-\xff][A-Za-z\x80-\xff]|[A-Za-z][\x80-\xff]")
_MEGABYTE = 1 << 20


class Delimited:
    """A text table, plain or packed. Its rows can be read more than once."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        block, self.has_quotes = self._scan()
        self.encoding, self.is_ascii = _find_encoding(block, encoding), not block
        # In a CSV file of one column, the spaces are those of its text.
        separators = ",;\t|" + " " * {".csv", ".tsv"}.isdisjoint(map(str.lower, path.suffixes))
        with self._text() as file:
            start = "".join(file.readlines(20_000)[:50])[:40_000]
        dialect = clevercsv.Sniffer().sniff(start.replace("\0", ""), list(separators))
        self.separator: str = (dialect and dialect.delimiter) or ","
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES))
        with self._text() as file:
            reader = csv.reader(file, delimiter=self.separator)
            top = [(row, reader.line_num) for row in islice(reader, 20)]
        if not any(row for row, _ in top):
            raise InputError(f"{path.name} is empty. It needs a header row and rows of data.")
        rows = [row for row, _ in top]
        position = find_header(rows)
        self.header_lines = top[position][1]
        header, below = rows[position], rows[position + 1 :]
        if is_data(header, below):
            raise InputError(
                f"{path.name} has no header row: it starts with {', '.join(header[:4])}. "
                "Add a first line of column names."
            )
        # R quotes its row names. Without that sign, an extra comma may be a decimal one.
        may_name_rows = self.separator != "," or start.startswith('"')
        self.header = header = _fit_header(header, below, may_name_rows)
        self.empty_rows: list[int] = []
        self.has_rows = position + 1 < len(rows)
        limits.require_width(len(header), path.name)
        self.names = distinct_names(header)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows below the header, with null for an empty cell."""
        if not self.has_rows:
            return
        ragged: list[Any] = []
        self.empty_rows, done = [], 0

        def judge(row: Any) -> str:
            if not row.text.replace(self.separator, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        reading = pyarrow.csv.ReadOptions(
            column_names=self.names,
            skip_rows=self.header_lines,
            encoding=self.encoding,
            use_threads=False,
            # A batch costs a little for each column, so wide tables take larger ones.
            block_size=min(max(4 * _MEGABYTE, 8192 * len(self.names)), 64 * _MEGABYTE),
        )
        # Allowing for quotes makes the parser pass over every byte twice.
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            quote_char='"' if self.has_quotes else False,
            newlines_in_values=self.has_quotes,
            invalid_row_handler=judge,
            ignore_empty_lines=len(self.names) > 1,
        )
        converting = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(self.names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=not self.is_ascii,
        )
        try:
            with self._bytes() as file:
                batches = pyarrow.csv.open_csv(file, reading, parsing, converting)
                for batch in filter(len, map(self._without_headers, batches)):
                    self.empty_rows += [done + row for row in _empty_rows(batch)]
                    done += len(batch)
                    yield batch
        except pa.ArrowInvalid as error:
            self._check_rows(strict=not ragged)
            raise InputError(
                f"{self.path.name} cannot be read ({error}). Save it again as CSV in UTF-8."
            ) from error

    def _without_headers(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Drop the header where it recurs, as it does in files that were joined end to end."""
        last = max(range(len(self.header)), key=lambda place: len(self.header[place]))
        written = batch.column(last).buffers()[-1].to_pybytes()
        if len(self.header) == 1 or self.header[last].encode() not in written:
            return batch
        cells = (pl.Series(c).fill_null("").str.strip_chars('\ufeff"') for c in batch.columns)
        differs = (column != name for column, name in zip(cells, self.header, strict=True))
        return batch.filter(reduce(operator.or_, differs).to_arrow())

    def check_quotes(self) -> None:
        """Refuse a stray quote, which the parser lets swallow the rows below it."""
        self._check_rows(strict=True)

    def _check_rows(self, strict: bool) -> None:
        """Find the first faulty row the slow way, which knows its line."""
        with self._text() as file:
            reader = csv.reader(file, delimiter=self.separator, strict=strict)
            line = 1
            try:
                for row in reader:
                    is_data = line > self.header_lines and "".join(row).strip()
                    if is_data and len(row) != len(self.names):
                        raise InputError(
                            f"Line {line} of {self.path.name} has {len(row)} cells, and the "
                            f"header has {len(self.names)}. Check that the file is whole, and "
                            f"that cells holding {self.separator!r} are in double quotes."
                        )
                    line = reader.line_num + 1
            except csv.Error as error:
                raise InputError(
                    f"Line {line} of {self.path.name} has a quote that is not closed, or a cell "
                    f"of over {limits.CELL_BYTES:,} bytes. Check that the file is whole, and "
                    "that quotes inside a quoted cell are doubled."
                ) from error

    def _scan(self) -> tuple[bytes, bool]:
        """The first megabyte that is not plain ASCII, if any, and whether there may be quotes."""
        has_quotes = False
        with self._bytes() as file:
            while block := file.read(_MEGABYTE):
                if not block.isascii() or 0 in block:
                    return block, True
                has_quotes = has_quotes or b'"' in block
        return b"", has_quotes

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        with self._bytes() as file:
            yield io.TextIOWrapper(file, self.encoding, newline="")

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        match self.path.suffix.lower():
            case ".gz":
                with _Gzip(self.path) as unpacked:
                    yield cast(IO[bytes], unpacked)
            case ".zip":
                with (
                    zipfile.ZipFile(self.path) as archive,
                    archive.open(_only_table(archive, self.path.name)) as member,
                ):
                    yield member
            case _:
                with self.path.open("rb") as file:
                    yield file


def _find_encoding(block: bytes, given: str | None) -> str:
    """Valid UTF-8 overrules a `given` encoding, which also serves for later files."""
    # Only accented words tell encodings apart, and the other lines would drown them.
    lines = filter(_ACCENTED.search, filterfalse(bytes.isascii, block.splitlines()))
    telling = block if 0 in block else b"\n".join(lines)
    try:
        found = chardet.detect(
            telling,
            encoding_era=chardet.EncodingEra.ALL if given else chardet.EncodingEra.MODERN_WEB,
            include_encodings=[given, "utf-8", "utf-8-sig"] if given else None,
            no_match_encoding=given or "cp1252",
            empty_input_encoding=(given or "cp1252") if block else "utf-8",
            prefer_superset=True,
        )
    except ValueError:
        raise InputError(f"There is no encoding {given!r}. Name one such as cp1250.") from None
    return found["encoding"] or "utf-8"


def _empty_rows(batch: pa.RecordBatch) -> list[int]:
    """In a table of one column an empty cell is a missing value, and no empty row."""
    columns = range(batch.num_columns)
    if len(columns) == 1 or not all(batch.column(column).null_count for column in columns):
        return []
    blanks = (pl.Series(column).is_null() for column in batch.columns)
    return reduce(operator.and_, blanks).arg_true().to_list()


def _fit_header(header: list[str], rows: list[list[str]], may_name_rows: bool) -> list[str]:
    """Allow for unheaded row names, and a separator that ends only the header or the rows."""
    rows = [row for row in rows if "".join(row).strip()]
    width = len(rows[0]) if rows else len(header)
    shared = min(width, len(header))
    if any("".join(row[shared:]).strip() for row in (header, *rows)):
        names = {row[0] for row in rows if len(row) == len(header) + 1}
        return ["", *header] if may_name_rows and rows and len(names) == len(rows) else header
    return header[:shared] + [""] * (width - shared)


class _Gzip(gzip.GzipFile):
    """Gzip does not record a large file's size, so the limit is kept while reading."""

    def read(self, size: int | None = -1) -> bytes:
        limits.require_unpacked(self.tell(), Path(self.name).name)
        return super().read(size)


def _only_table(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    tables = [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not Path(member.filename).name.lower().startswith((".", "readme"))
    ]
    if len(tables) != 1 or tables[0].filename.lower().endswith((".xlsx", ".parquet")):
        found = ", ".join(member.filename for member in tables[:5]) or "nothing"
        raise InputError(f"{name} holds {found}, not one CSV file. Unpack it and name the table.")
    limits.require_unpacked(tables[0].file_size, name)
    return tables[0]
