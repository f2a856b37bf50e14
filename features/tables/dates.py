"""Dates as people write them. Times with an offset become UTC."""

import re

import polars as pl

DATETIME = pl.Datetime("us")
ISO = "%Y-%m-%d"

_FIELDS = {
    "%Y": r"\d{4}",
    "%y": r"\d\d",
    "%m": r"\d\d?",
    "%d": r"\d\d?",
    "%B": r"[A-Za-z]{3,9}",
    "%a": r"[A-Za-z]{3}",
}
_DAYS = [
    *(mark.join(("%Y", "%m", "%d")) for mark in "-/."),
    *(
        mark.join((*order, year))
        for mark in "/-."
        for year in ("%Y", "%y")
        for order in (("%d", "%m"), ("%m", "%d"))
    ),
    *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%d %B %y", "%d%B%Y", "%d/%B/%Y"),
    *("%B %d, %Y", "%B %d %Y", "%a, %d %B %Y", "%Y年%m月%d日", "%Y-%m"),
]
#: The formats that are tried unasked, each with the shape of the cells it may read.
_SHAPES = {
    day: re.compile(
        re.sub("%.", lambda field: _FIELDS[field[0]], day.replace(".", r"\."))
        + r"(?:(?:T|,? )\d\d?:\d\d.*)?"
    )
    for day in _DAYS
}
#: What may follow a day. One column may mix them.
_CLOCKS = [
    "",
    *(
        f"{gap}{clock}{zone}"
        for zone in ("", "%#z", " %#z", " UTC", " GMT")
        for clock in ("%H:%M:%S%.f", "%H:%M")
        for gap in " T"
    ),
    *(f"{gap}{clock}" for clock in ("%I:%M:%S %p", "%I:%M %p") for gap in (" ", ", ")),
    *(", %H:%M:%S", ", %H:%M"),
]


def date_formats(cell: str) -> list[str]:
    """The formats whose shape a cell has."""
    return [day for day, shape in _SHAPES.items() if shape.fullmatch(cell)]


def parse_dates(cells: pl.Series, form: str) -> pl.Series:
    """Strings as datetimes; null where a cell does not fit. Any time of day may follow a day."""
    cells = cells.str.strip_chars()
    if form in _SHAPES:
        # Left to itself, the parser takes the 24 of 01/02/24 for a year of the first century.
        cells = cells.set(~cells.str.contains(f"^{_SHAPES[form].pattern}$"), None)
    values = pl.Series(cells.name, dtype=DATETIME).extend_constant(None, len(cells))
    left = cells.drop_nulls()
    for clock in [""] if re.search("%[HITRs+c]", form) else _CLOCKS:
        if left.is_empty():
            break
        if _parse(left.head(100), form + clock).count():
            values = values.fill_null(_parse(cells, form + clock))
            left = cells.filter(values.is_null()).drop_nulls()
    return values


def _parse(cells: pl.Series, form: str) -> pl.Series:
    return as_datetimes(cells.str.to_datetime(form, time_unit="us", strict=False))


def as_datetimes(column: pl.Series) -> pl.Series:
    """Dates or datetimes of any unit and zone, as microseconds with no zone."""
    if getattr(column.dtype, "time_zone", None):
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return column.cast(DATETIME)
