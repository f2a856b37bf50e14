"""The decisions about one table's columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import polars as pl

from ..archive import storable
from ..dataset import Kind
from ..errors import InputError
from ..notices import Notice
from .cells import counted, examples, sample, unread
from .names import names_id, names_time
from .reading import Raw
from .readings import CODES, Reading, decide
from .specs import TableSpec

ROW_NUMBER = "numbers the rows"
IDENTIFIER = "is different in every row, like an id"


@storable
@dataclass(frozen=True)
class Schema:
    """How a table is read.

    Attributes:
        columns: Every column of the training table, in order.
        readings: The columns that are typed: features, times and cutoffs.
        left_out: Why each column that is no feature is not one.
    """

    columns: list[str]
    readings: dict[str, Reading]
    left_out: dict[str, str]

    def kinds(self) -> dict[str, Kind]:
        return {name: r.kind for name, r in self.readings.items() if name not in self.left_out}

    def read(self, raw: Raw, notices: list[Notice]) -> dict[str, pl.Series]:
        """Type a table's columns, under their training names."""
        typed = {}
        for name, reading in self.readings.items():
            column = self.column(raw, name)
            typed[name], failed = reading.read(column, raw.name)
            if failed is None:
                continue
            fault = (
                f"Column {name!r} of {raw.name} has {counted(len(failed), 'value')} that cannot "
                f"be read as a {reading.kind}, such as {examples(failed)}."
            )
            if len(failed) > typed[name].count():
                raise InputError(
                    f"{fault} Write them as in the training table, or leave them blank."
                )
            notices.append(Notice(f"{fault} They count as missing."))
        return typed

    def column(self, raw: Raw, name: str) -> pl.Series:
        """A training column in another table. No other training column may stand in for it."""
        found = raw.names.require(name, "The training table had it, so add it.")
        if found == name:
            return raw[name]
        if found in self.columns:
            raise InputError(
                f"{raw.name} has no column {name!r}. The training table had it, so add it."
            )
        return raw[found].alias(name)


def infer_schema(
    raw: Raw,
    spec: TableSpec,
    roles: Mapping[str, str],
    needed: Mapping[str, Kind | None],
    notices: list[Notice],
) -> Schema:
    """Decide every column.

    Args:
        roles: Columns that are no features, each with the reason.
        needed: Columns to type whatever they hold, each with its kind unless that is open.
    """
    declared = {raw.names.require(name): kind for name, kind in spec.types.items()}
    formats = {raw.names.require(name): form for name, form in spec.formats.items()}
    left_out = {raw.names.require(name): "is listed in `drop`" for name in spec.drop} | dict(roles)
    readings = {}
    for column in raw.frame:
        name = column.name
        kind = declared.get(name) or needed.get(name)
        wanted = name in needed or name in declared or name in formats
        if name in left_out and name not in needed:
            continue
        if fault := _unusable(column, wanted):
            left_out[name] = fault
            if name in needed:
                raise InputError(f"Column {name!r} of {raw.name} {fault}. Choose another.")
            continue
        reading = decide(column, raw.name, kind, formats.get(name), raw.decimal_comma)
        if not wanted:
            if reading.kind == "number" and _holds_codes(column, reading, raw):
                reading = Reading("category", CODES)
            if fault := _useless(column, reading, raw):
                left_out[name] = fault
                continue
        if reading.markers:
            notices.append(_strays_notice(column, reading, raw.name))
        readings[name] = reading
    return Schema(raw.frame.columns, readings, left_out)


def _strays_notice(column: pl.Series, reading: Reading, table: str) -> Notice:
    cells = column.cast(pl.String)
    failed = unread(cells, reading.parse(cells))
    return Notice(
        f"Column {column.name!r} of {table} has {counted(len(failed), 'value')} that cannot be "
        f"read as a {reading.kind}, such as {examples(failed)}. They count as missing; "
        "to keep them, make the column a category under `types`."
    )


def _unusable(column: pl.Series, wanted: bool) -> str | None:
    if column.dtype.is_nested() or isinstance(column.dtype, pl.Binary | pl.Object):
        return "holds lists or objects"
    return "is empty" if column.null_count() == len(column) and not wanted else None


def _holds_codes(column: pl.Series, reading: Reading, raw: Raw) -> bool:
    """Whether numbers are only names, as those of a `store_id` are."""
    if column.name in raw.categories or isinstance(column.dtype, pl.Categorical | pl.Enum):
        return True
    if not names_id(column.name):
        return False
    values = reading.read(column, raw.name)[0]
    return bool((values == values.floor()).all())


def _useless(column: pl.Series, reading: Reading, raw: Raw) -> str | None:
    """Why a column can teach nothing about other rows, if so."""
    if reading.kind in ("category", "text"):
        part = sample(column, 20_000)
        distinct = part.n_unique()
        if distinct == 1 and column.n_unique() == 1:
            return "has one value"
        is_code = reading.kind == "category" and distinct >= part.count()
        return IDENTIFIER if is_code and _identifies(column) else None
    values = reading.read(column, raw.name)[0].to_physical()
    low, high = cast(tuple[float | None, float], (values.min(), values.max()))
    if low is None:
        return "is empty"
    if low == high and not values.has_nulls():
        return "has one value"
    if reading.kind == "datetime" or not raw.named or low % 1 or high % 1 or values.has_nulls():
        return None
    if _numbers_rows(values, low, high):
        return ROW_NUMBER
    is_long = low >= 1e15 and reading.exact and not names_time(column.name)
    return IDENTIFIER if is_long and len(values) >= 20 and _all_differ(values) else None


def _identifies(column: pl.Series) -> bool:
    filled = column.drop_nulls()
    if len(filled) < (3 if names_id(column.name) else 20):
        return False
    return _all_differ(filled)


def _numbers_rows(values: pl.Series, low: float, high: float) -> bool:
    """Whether whole numbers count up the rows, or lie too close to be all different by chance."""
    rows, span = len(values), high - low + 1
    if not rows <= span <= 10 * rows or not _all_differ(values):
        return False
    counts_up = span == rows >= 8 and low in (0, 1) and values.is_sorted()
    return (counts_up or rows * rows > 20 * span) and bool((values == values.floor()).all())


def _all_differ(column: pl.Series) -> bool:
    head = column.head(2000)
    if head.n_unique() < len(head):
        return False
    if column.dtype.is_numeric() and (column.diff() > 0).all():
        return True
    return column.n_unique() == len(column)
