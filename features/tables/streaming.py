"""A text table's batches into one frame, turning plain numbers into floats on the way."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pyarrow as pa

from .._utils.arrays import Floats
from . import limits
from .delimited import Delimited
from .numbers import plain_numbers, prefers_commas


def read_batches(file: Delimited, floats: Sequence[str]) -> tuple[pl.DataFrame, bool]:
    """Return the table, and whether it has decimal commas.

    Of `floats`, the columns that hold only plain numbers are Float64; all others are String.
    One that stops being numbers after the first batch costs a second pass.
    """
    numbers, strings = _Numbers([], decimal_comma=False), _Strings([])
    for position, batch in enumerate(_read_ahead(file.batches())):
        if position == 0:
            top = batch.slice(0, 5 + 20_000 // batch.num_columns)
            numbers = _Numbers(floats, prefers_commas(_stack(top)))
        numbers.add(batch)
        if position == 0:
            strings = _Strings(sorted(set(file.names).difference(numbers.names)))
        strings.add(batch)
    columns = numbers.columns() | strings.columns(file)
    if late := [name for name in file.names if name not in columns]:
        strings = _Strings(late)
        for batch in file.batches():
            strings.add(batch)
        columns |= strings.columns(file)
    return pl.DataFrame([columns[name] for name in file.names]), numbers.decimal_comma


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


def _stack(batch: pa.RecordBatch) -> pl.Series:
    return pl.Series(pa.concat_arrays(batch.columns))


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
        values, plain = plain_numbers(cells, len(self.names), self.decimal_comma)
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


class _Strings:
    def __init__(self, names: Sequence[str]) -> None:
        self.parts: dict[str, list[pl.Series]] = {name: [] for name in names}
        self.has_line_breaks = False

    def add(self, batch: pa.RecordBatch) -> None:
        for name, parts in self.parts.items():
            cells = batch.column(name)
            written = cells.buffers()[-1].to_pybytes()
            self.has_line_breaks |= b"\n" in written or b"\r" in written
            parts.append(_compact(cells).alias(name))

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
    """Strings in little memory. A plain view would keep the parser's oversized buffers alive."""
    column = pl.Series(cells)
    if len(cells) < 10_000:
        return column
    start = column.head(2000)
    if cells.nbytes > 20 * len(cells) and start.n_unique() < 1500:  # Long and repeated.
        coded = cells.dictionary_encode()
        return (pl.Series(coded.dictionary) + "").gather(pl.Series(coded.indices))
    return column + ""
