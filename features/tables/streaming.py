"""A text table's batches into one frame, turning plain numbers into floats on the way."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from .._utils.arrays import Floats, Mask
from . import limits
from .cells import EXACT, MARKERS
from .delimited import Delimited
from .names import names_time
from .numbers import prefers_commas, with_points
from .spans import Spans


class Streamed(NamedTuple):
    """`tidy` names the columns of strings that hold only ASCII, with no outer spaces."""

    frame: pl.DataFrame
    decimal_comma: bool
    tidy: frozenset[str]


def read_batches(file: Delimited, numeric: Sequence[str]) -> Streamed:
    """Of `numeric`, the columns that hold only plain numbers are Float64; all others are String.

    Times that are too long for floats, such as nanoseconds, are Int64. A column that stops being
    numbers after the first batch costs a second pass.
    """
    numbers, times, strings = _Numbers([], decimal_comma=False), _LongTimes([]), _Strings([])
    for position, batch in enumerate(_read_ahead(file.batches())):
        if position == 0:
            top = batch.slice(0, 5 + 20_000 // batch.num_columns)
            numbers = _Numbers(numeric, prefers_commas(pl.Series(_stack(top))))
        numbers.add(batch)
        if position == 0 and not numbers.decimal_comma:
            times = _LongTimes(filter(names_time, set(numeric).difference(numbers.names)))
        times.add(batch)
        if position == 0:
            strings = _Strings(sorted(set(file.names).difference(numbers.names, times.parts)))
        strings.add(batch)
    columns, tidy = numbers.columns() | times.columns() | strings.columns(file), strings.tidy
    if late := [name for name in file.names if name not in columns]:
        strings = _Strings(late)
        for batch in file.batches():
            strings.add(batch)
        columns |= strings.columns(file)
    frame = pl.DataFrame([columns[name] for name in file.names])
    return Streamed(frame, numbers.decimal_comma, frozenset(tidy))


def _read_ahead(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Parse the next batch while the last is being converted, if Polars may use a second core."""
    if pl.thread_pool_size() == 1:
        yield from batches
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def _stack(batch: pa.RecordBatch) -> pa.Array:
    return pa.concat_arrays(batch.columns)


class _Numbers:
    """The columns that have held only plain numbers so far."""

    def __init__(self, names: Sequence[str], decimal_comma: bool) -> None:
        self.names = list(names)
        self.decimal_comma = decimal_comma
        self.blocks: list[Floats] = []

    def add(self, batch: pa.RecordBatch) -> None:
        if not self.names:
            return
        cells = _stack(batch.select(self.names))
        values, plain = _plain_numbers(cells, len(self.names), self.decimal_comma)
        self.blocks.append(values)
        if not plain.all():
            self.names = [name for name, fits in zip(self.names, plain, strict=True) if fits]
            self.blocks = [block[plain] for block in self.blocks]

    def columns(self) -> dict[str, pl.Series]:
        if not self.names:
            return {}
        matrix = np.hstack(self.blocks)
        self.blocks.clear()
        rows = zip(self.names, matrix, strict=True)
        return {name: pl.Series(name, row, nan_to_null=True) for name, row in rows}


def _plain_numbers(written: pa.Array, columns: int, decimal_comma: bool) -> tuple[Floats, Mask]:
    """Read columns of strings, stacked end to end, in one pass.

    Returns their values, of shape (columns, rows), and which columns floats hold without loss:
    those with nothing but numbers and missing markers, no leading zero and no long integer.
    """
    cells, spans = pl.Series(written), Spans.of(written)
    if ord(" ") in (firsts := spans.byte(0)):
        cells = cells.str.strip_chars()
        lossy = cells.str.contains(r"^0[0-9]").fill_null(False).to_numpy(writable=True)
    else:
        seconds = spans.byte(1)
        lossy = (firsts == ord("0")) & (seconds >= ord("0")) & (seconds <= ord("9"))
    parsed = (with_points(cells) if decimal_comma else cells).cast(pl.Float64, strict=False)
    values = parsed.to_numpy()
    lossy |= np.abs(values) >= EXACT
    if parsed.null_count() > cells.null_count():
        failed = (parsed.is_null() & cells.is_not_null()).arg_true()
        marked = cells.gather(failed).str.to_lowercase().is_in(MARKERS)
        lossy[failed.filter(~marked).to_numpy()] = True
    return values.reshape(columns, -1), np.asarray(~lossy.reshape(columns, -1).any(axis=1))


class _LongTimes:
    """The columns that have held only positive integers so far, with no sign or leading zero."""

    def __init__(self, names: Iterable[str]) -> None:
        self.parts: dict[str, list[pl.Series]] = {name: [] for name in names}

    def add(self, batch: pa.RecordBatch) -> None:
        for name, parts in list(self.parts.items()):
            cells = batch.column(name)
            parts.append(pl.Series(name, cells).cast(pl.Int64, strict=False))
            # Signs and zeros sort before any other digit.
            plain = np.count_nonzero(Spans.of(cells).byte(0) >= ord("1"))
            if not parts[-1].count() == plain == len(cells) - cells.null_count:
                del self.parts[name]

    def columns(self) -> dict[str, pl.Series]:
        return {name: pl.concat(parts, rechunk=True) for name, parts in self.parts.items()}


class _Strings:
    def __init__(self, names: Sequence[str]) -> None:
        self.parts: dict[str, list[pl.Series]] = {name: [] for name in names}
        self.has_line_breaks = False
        self.tidy = set(names)

    def add(self, batch: pa.RecordBatch) -> None:
        for name, parts in self.parts.items():
            cells = batch.column(name)
            written = cells.buffers()[-1].to_pybytes()
            self.has_line_breaks |= b"\n" in written or b"\r" in written
            parts.append(_compact(cells).alias(name))
            if not written.isascii() or (b" " in written and Spans.of(cells).has_outer_spaces()):
                self.tidy.discard(name)

    def columns(self, file: Delimited) -> dict[str, pl.Series]:
        if self.has_line_breaks:
            file.check_quotes()
        # Left in chunks: joining them would copy every cell, and raise the peak by a third.
        columns = {
            name: pl.concat(parts, rechunk=False) if parts else pl.Series(name, dtype=pl.String)
            for name, parts in self.parts.items()
        }
        for column in columns.values():
            limits.require_short_cells(column, file.path.name)
        return columns


def _compact(cells: pa.Array) -> pl.Series:
    """Strings in little memory. They are copied, as the parser's buffers are oversized."""
    if len(cells) < 10_000:
        return pl.Series(cells)
    # Polars holds a string of up to 12 bytes in its row, and points to a longer one.
    if np.diff(Spans.of(cells[:2000]).offsets).max() > 12 and len(cells[:2000].unique()) < 1500:
        coded = cells.dictionary_encode()
        return _copy(coded.dictionary).gather(pl.Series(coded.indices))
    return _copy(cells)


def _copy(cells: pa.Array) -> pl.Series:
    """A lasting copy in the parser's own pool would keep it from reusing the space around it."""
    return pl.Series(pa.concat_arrays([cells], memory_pool=pa.system_memory_pool()))
