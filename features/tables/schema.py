"""The decisions about one table's columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import polars as pl

from ..dataset import Kind
from ..errors import InputError, suggest
from ..notices import Notice
from .cells import counted, examples, sample, spell, unread
from .dates import UNIX, number_format
from .names import names_date, names_id, names_time
from .numbers import FORMATS, GROUPED_COMMA
from .reading import Raw
from .readings import CODES, Reading, decide
from .specs import TableSpec

ROW_NUMBER = "numbers the rows"
DROPPED = "is listed in `drop`"
CONSTANT = "has one value"
IDENTIFIER = "is different in every row, like an id"


@dataclass(frozen=True)
class Schema:
    """How a table is read.

    Attributes:
        columns: Every column of the training table, in order.
        readings: The columns that are typed: features, times and cutoffs.
        left_out: Why each column that is no feature is not one.
        decimal_comma: Whether the training table had decimal commas.
        encoding: The encoding that the user gave for its file.
    """

    columns: list[str]
    readings: dict[str, Reading]
    left_out: dict[str, str]
    decimal_comma: bool
    encoding: str | None = None

    def kinds(self) -> dict[str, Kind]:
        return {name: r.kind for name, r in self.readings.items() if name not in self.left_out}

    @cached_property
    def blank_row(self) -> dict[str, pl.Series]:
        """One missing value of each typed column."""
        blank = pl.Series([None], dtype=pl.String)
        return {name: reading.read(blank)[0].alias(name) for name, reading in self.readings.items()}

    def read(self, raw: Raw, notices: list[Notice]) -> dict[str, pl.Series]:
        """Type a table's columns, under their training names."""
        typed = {}
        for name, reading in self.readings.items():
            column = self.column(raw, name)
            if raw.decimal_comma and not self.decimal_comma:
                reading = _with_decimal_comma(column, reading)
            is_ready = name in raw.tidy and reading in (Reading("category"), Reading("text"))
            typed[name] = column if is_ready else _read(column, reading, raw.name, notices)
        return typed

    def column(self, raw: Raw, name: str) -> pl.Series:
        """A training column in another table. No other training column may stand in for it."""
        found = raw.names.find(name)
        if found == name:
            return raw[name]
        if found is None or found in self.columns:
            others = set(raw.frame.columns).difference(self.columns)
            cure = suggest(name, others, "The training table had it, so add it.")
            raise InputError(f"{raw.name} has no column {name!r}. {cure}")
        return raw[found].alias(name)


def _with_decimal_comma(column: pl.Series, reading: Reading) -> Reading:
    """In a table that has turned to decimal commas, 1.234 is over a thousand."""
    if reading.format not in FORMATS:
        return reading
    turned = replace(reading, format=GROUPED_COMMA)
    return turned if turned.read(column)[1] is None else reading


def _read(column: pl.Series, reading: Reading, table: str, notices: list[Notice]) -> pl.Series:
    values, failed = reading.read(column)
    if failed is None:
        return values
    if other := reading.respelled(spell(column), failed[0], table):
        notices.append(
            Notice(
                f"Column {column.name!r} of {table} was read as written like {other.format}, "
                f"where the training table had {reading.format}."
            )
        )
        return other.read(column)[0]
    fault = _unreadable(failed, reading, table)
    if len(failed) > values.count():
        raise InputError(f"{fault} Write them as in the training table, or leave them blank.")
    notices.append(Notice(f"{fault} They count as missing."))
    return values


def _unreadable(failed: pl.Series, reading: Reading, table: str) -> str:
    return (
        f"Column {failed.name!r} of {table} has {counted(len(failed), 'value')} that cannot be "
        f"read as a {reading.kind}, such as {examples(failed)}."
    )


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
    left_out = {raw.names.require(name): DROPPED for name in spec.drop} | dict(roles)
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
        if kind is None and name not in formats:
            reading = _numbers_as_dates(column, reading)
        if not wanted:
            screened = _screen(column, reading, raw)
            if isinstance(screened, str):
                left_out[name] = screened
                continue
            reading = screened
        if reading.markers:
            notices.append(_strays_notice(column, reading, raw.name))
        readings[name] = reading
    return Schema(raw.frame.columns, readings, left_out, raw.decimal_comma, spec.encoding)


def _numbers_as_dates(column: pl.Series, reading: Reading) -> Reading:
    """Numbers are dates if they are named so, and all fall in recent years."""
    is_date = names_date(column.name)
    if reading.kind != "number" or reading.unit or not (is_date or names_time(column.name)):
        return reading
    form = number_format(reading.read(column)[0])
    # A time of 40,000 is more likely a duration than a day in Excel's count.
    if form and (
        is_date or form in UNIX or (form == "%Y%m%d" and "time" not in column.name.lower())
    ):
        return Reading("datetime", form, markers=reading.markers)
    return reading


def _strays_notice(column: pl.Series, reading: Reading, table: str) -> Notice:
    cells = spell(column)
    fault = _unreadable(unread(cells, reading.parse(cells)), reading, table)
    cure = "to keep them, make the column a category under `types`"
    return Notice(f"{fault} They count as missing; {cure}.")


def _unusable(column: pl.Series, wanted: bool) -> str | None:
    if column.dtype.is_nested() or isinstance(column.dtype, pl.Binary | pl.Object):
        return "holds lists or objects"
    return "is empty" if column.null_count() == len(column) and not wanted else None


def _screen(column: pl.Series, reading: Reading, raw: Raw) -> Reading | str:
    """The reading to keep, or the reason to leave the column out."""
    if reading.kind in ("category", "text"):
        return _screen_strings(column, reading)
    values = reading.read(column)[0]
    if reading.kind == "datetime":
        values = values.to_physical()
    low, high = cast(tuple[float | None, float], (values.min(), values.max()))
    if low is None:
        return "is empty"
    if low == high and not values.has_nulls():
        return CONSTANT
    if reading.kind == "datetime":
        return reading
    if column.name in raw.categories or isinstance(column.dtype, pl.Categorical | pl.Enum):
        return Reading("category", CODES)
    if not raw.named or low % 1 or high % 1:
        return reading
    if _numbers_rows(values, low, high) and not names_time(column.name):
        return ROW_NUMBER
    is_long = reading.exact and low > 0 and not names_time(column.name)
    if (is_long or names_id(column.name)) and _identifies(values) and _are_whole(values):
        return IDENTIFIER
    # Whole numbers in a column such as `store_id` are codes, not amounts.
    return Reading("category", CODES) if names_id(column.name) and _are_whole(values) else reading


def _screen_strings(column: pl.Series, reading: Reading) -> Reading | str:
    if column.head(100).n_unique() == 1 and column.n_unique() == 1:
        return CONSTANT
    if reading.kind == "text" or not _identifies(column):
        return reading
    # Addresses and plain words have parts that other rows share, and hashes have none.
    cells = spell(column.drop_nulls().head(1000))
    has_parts = cells.str.contains(r"@|://|^\p{L}?[\p{Ll}\s'-]+$").all()
    return Reading("text") if has_parts and not names_id(column.name) else IDENTIFIER


def _identifies(column: pl.Series) -> bool:
    return column.count() >= (3 if names_id(column.name) else 20) and _all_differ(column)


def _numbers_rows(values: pl.Series, low: float, high: float) -> bool:
    """Whether whole numbers count up the rows, or lie too close to be all different by chance."""
    rows, span = values.count(), high - low + 1
    if not 0.99 * len(values) <= rows <= span <= 10 * rows:
        return False
    counts_up = span == rows >= 8 and low in (0, 1) and values.is_sorted()
    return (counts_up or rows * rows > 20 * span) and _all_differ(values) and _are_whole(values)


def _are_whole(values: pl.Series) -> bool:
    return (values == values.floor()).all()


def _all_differ(column: pl.Series) -> bool:
    """Whether no value repeats. Counting all the values is slow, so samples come first."""
    if column.dtype.is_numeric() and column.is_sorted():
        return not (column[1:] == column[:-1]).any()
    parts = (sample(column, size) for size in (100, 30_000, len(column)))
    return all(part.n_unique() - part.has_nulls() == part.count() for part in parts)
