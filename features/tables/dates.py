"""Dates as people and programs write them. Times with a zone become UTC."""

import re
from datetime import date, datetime
from functools import cache, lru_cache
from typing import cast

import numpy as np
import polars as pl

from .cells import sample
from .names import names_birth

DATETIME = pl.Datetime("us")
ISO = "%Y-%m-%d"
#: The format of dates with words in them, such as a month's name, in any common language.
WORDED = "25 Mar 2024"
WEEKS = "2024-W13"
EXCEL = "excel days"
#: The formats that count from 1970, each with its ticks in a second.
UNIX = {"unix s": 1, "unix ms": 10**3, "unix us": 10**6, "unix ns": 10**9}
COUNTS = (*UNIX, EXCEL)

#: A time of day and its zone, with what sets them off from the day.
_CLOCK = (
    r"(?P<gap>T|:|,? (?:at |à |um )?)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:\.\d+)?))?"
    r"(?P<half> ?[AaPp][Mm])?(?P<zone> ?(?:Z|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?|UTC|[A-Z]{2,4}T))?"
)
_YEAR_FIRST = re.compile(r"\d{4}([-/.]|[年년] ?)\d\d?(\1|[月월] ?)\d\d?([日일]?)")
_YEAR_LAST = re.compile(r"\d\d?([-/.]|\. )\d\d?\1(\d{4}|\d\d)")
_SHORT_YEAR = r"^(\d\d?[-/ ]?[^\W\d]{3,}\.?[-/ ]?|[A-Za-z]{3}[-']|[^\W\d]{3,}\.? \d\d?, )(\d\d)$"
_YEAR = r"(?:1[6-9]|2[01])\d\d"
#: Trying all 200 of the library's languages takes a second, and finds dates in ordinary words.
_LANGUAGES = "en fr de es it pt nl sv da pl cs tr ru uk id zh ja ko".split()  # noqa: SIM905


def date_formats(cell: str) -> list[str]:
    """The formats whose shape a cell has."""
    day = re.sub(_CLOCK, "", cell, count=1)
    if found := re.fullmatch(r"[A-Za-z]{3,9}(,? )(\d+[-/.]\d+[-/.]\d+)", day):
        return [f"%A{found[1]}{form}" for form in date_formats(found[2])]
    if re.fullmatch(r"\d{8}T\d{6}Z?", day):
        return ["%Y%m%dT%H%M%S" + day[15:]]
    if found := _YEAR_FIRST.fullmatch(day):
        return ["%Y{}%m{}%d{}".format(*found.groups())]
    if found := _YEAR_LAST.fullmatch(day):
        year = "%Y" if len(found[2]) == 4 else "%y"
        return [found[1].join((*order, year)) for order in (("%d", "%m"), ("%m", "%d"))]
    if re.fullmatch(rf"\d{{4}}-\d\d?|{_YEAR}/\d\d|\d\d[-/]{_YEAR}", day):
        return [re.sub(r"\d+", lambda part: "%Y" if len(part[0]) == 4 else "%m", day)]
    if re.fullmatch(r"\d{4}-?W\d\d(-?\d)?", day):
        return [WEEKS]
    day = re.sub(_SHORT_YEAR, r"\g<1>20\2", day)
    dated = (
        rf"(?:[^\W\d]|[ ,./'-]|\d\d?(?!\d)){{0,28}}{_YEAR}(?:[^\W\d]|[ ,./-]|\d\d?(?!\d)){{0,14}}"
    )
    is_worded = re.fullmatch(dated, day) and re.search(r"[^\W\d]", day) and len(day.split()) <= 6
    return [WORDED] if is_worded else []


def number_format(values: pl.Series) -> str | None:
    """The format, if any, in which all of some numbers are recent dates."""
    if not values.count():
        return None
    low, high = cast(tuple[float, float], (values.min(), values.max()))
    if low >= 1900_01_01 and high <= 2100_12_31:
        days = values.drop_nulls().unique().cast(pl.Int64).cast(pl.String)
        return None if parse_dates(days, "%Y%m%d").has_nulls() else "%Y%m%d"
    if low >= 25_569 and high <= 55_000:  # 1970 to 2050.
        return EXCEL
    # 1985 to 2049.
    return next((form for form, n in UNIX.items() if low >= 4.7e8 * n and high <= 2.5e9 * n), None)


def from_counts(values: pl.Series, form: str) -> pl.Series:
    """Numbers as datetimes; null where one is too large or small to be in that unit."""
    numbers = values.cast(pl.Float64, strict=False)
    seconds = (numbers - 25_569) * 86_400 if form == EXCEL else numbers / UNIX[form]
    fits = seconds.abs().is_between(0 if form == EXCEL else 1e7, 1e10).fill_null(False)
    ticks = (seconds * 1e3).round() * 1e3 if form == EXCEL else (seconds * 1e6).round()
    return ticks.set(~fits, None).cast(pl.Int64).cast(DATETIME)


def parse_dates(cells: pl.Series, form: str, last_year: int = 0, local: bool = False) -> pl.Series:
    """Strings as datetimes; null where a cell does not fit. Any time of day may follow a day.

    Args:
        last_year: The latest that a year of two digits can be. With 0, that is 2068.
        local: Whether to ignore zones, and keep the time that is written.
    """
    cells = cells.str.strip_chars()
    if form in COUNTS:
        return from_counts(cells, form)
    if local and is_zoned(cells):
        cells = cells.str.replace(_CLOCK, "${gap}${hour}:${minute}:${second}${half}")
        cells = cells.str.replace(r"(:\d\d):(\D|$)", "${1}${2}")
        form = re.sub(r" ?%[:#]?z", "", form)
    if re.search("%[HITRs+c]", form):
        values = _parse(cells, form)
    else:
        values = _parse_like_first(cells, form)
        if values.null_count() > cells.null_count():
            rest = cells.filter(values.is_null()).drop_nulls().unique()
            found = cells.replace_strict(rest, _parse_in_parts(rest, form), default=None)
            values = values.fill_null(found.cast(DATETIME))
    if not (last_year or form == WORDED):
        return values
    years, last_year = values.dt.year(), last_year or 2068
    if years.is_between(last_year - 99, last_year).all():
        return values
    short = _has_short_year(cells, form)
    values = values.dt.offset_by("-100y").zip_with(short & (years > last_year), values)
    return values.dt.offset_by("100y").zip_with(short & (years <= last_year - 100), values)


def last_year(cells: pl.Series, form: str) -> int:
    """The end of the century in which a column's years of two digits lie; 0 if it has none.

    Nobody is born in the future. Other years are kept in one run, near the present.
    """
    if "%y" not in form and form != WORDED:
        return 0
    cells = sample(cells.drop_nulls(), 2000).str.strip_chars()
    short = parse_dates(cells.filter(_has_short_year(cells, form)), form).drop_nulls()
    if short.is_empty():
        return 0
    today = date.today().year
    if names_birth(cells.name):
        return today
    years = np.unique(short.dt.year().to_numpy() % 100)
    gaps = np.diff(years, append=years[0] + 100)
    end, gap = int(years[gaps.argmax()]), int(gaps.max())

    def distance(last: int) -> float:
        ahead = last - (100 - gap) / 2 - today
        return max(5 * ahead, -ahead)  # Tables hold far more of the past than of the future.

    return min(1900 + end, 2000 + end, key=distance) + gap // 2


def _has_short_year(cells: pl.Series, form: str) -> pl.Series:
    if form != WORDED:
        return cells.is_not_null() & ("%y" in form)
    return cells.str.replace(_CLOCK, "").str.contains(_SHORT_YEAR).fill_null(False)


def _parse_like_first(cells: pl.Series, form: str) -> pl.Series:
    """The quick way, for the cells whose time of day is written as the first cell's is."""
    first = "".join(cells.drop_nulls().head(1))
    if form == WORDED:
        form = _english_format(re.sub(_CLOCK, "", first))
    if "%" not in form:
        return pl.Series(cells.name, dtype=DATETIME).extend_constant(None, len(cells))
    if clock := re.search(_CLOCK, first):
        zone = clock["zone"] or ""
        form += clock["gap"] + ("%I:%M" if clock["half"] else "%H:%M")
        form += ":%S%.f" * bool(clock["second"]) + re.sub(r"\w+", "%p", clock["half"] or "")
        form += zone if zone in (" UTC", " GMT") else re.sub(r"\S+", "%#z", zone)
    return _parse(_with_whole_year(cells, form), form)


def _english_format(day: str) -> str:
    """The format of a day, a month's name and a year, which Polars can read by itself; or ""."""
    found = re.fullmatch(r"(\d\d?|[A-Za-z]+)([ /-])(\d\d?|[A-Za-z]+)(, |[ /-])(\d{4}|\d\d)", day)
    if not found or found[1].isdigit() == found[3].isdigit():
        return ""
    first, second = ("%d", "%B") if found[1].isdigit() else ("%B", "%d")
    return f"{first}{found[2]}{second}{found[4]}{'%Y' if len(found[5]) == 4 else '%y'}"


def _with_whole_year(cells: pl.Series, form: str) -> pl.Series:
    """Left to itself, the parser takes the 24 of 01/02/24 for a year of the first century."""
    if "%Y" not in form:
        return cells
    shape = r"^\d{4}" if form.startswith("%Y") else r"^[^:]*\d{4}"
    return cells.set(~cells.str.contains(shape), None)


def _parse_in_parts(cells: pl.Series, form: str) -> pl.Series:
    """Read the days, the times of day and the zones apart, as each has few distinct values."""
    days = cells.str.replace(_CLOCK, "")
    if form == WEEKS:
        weeks = days.str.replace_all("-", "").str.replace(r"W\d\d$", "${0}1")
        midnights = _parse(weeks, "%GW%V%u")
    elif form == WORDED:
        midnights = days.replace_strict(distinct := days.unique(), _worded_days(distinct))
        midnights = midnights.cast(DATETIME).fill_null(_parse(_with_whole_year(days, ISO), ISO))
    else:
        midnights = _parse(_with_whole_year(days, form), form)
    clock = cells.str.extract_groups(_CLOCK).struct.unnest()
    offsets = {zone: _offset(zone) for zone in clock["zone"].drop_nulls().unique()}
    hour, minute, second = (pl.col(n).cast(pl.Float64) for n in ("hour", "minute", "second"))
    is_valid = (hour < 24) & (minute < 60) & (second.fill_null(0) < 61)
    is_late = pl.col("half").str.contains("[Pp]")
    hour = pl.when(is_late.is_null()).then(hour).otherwise(hour % 12 + 12 * is_late)
    offset = pl.col("zone").replace_strict(offsets, default=0, return_dtype=pl.Float64)
    seconds = 3600 * hour + 60 * minute + second.fill_null(0) - offset
    seconds = (
        pl.when(is_valid.is_null() | pl.col("gap").is_null()).then(0).when(is_valid).then(seconds)
    )
    ticks = clock.select((seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")))
    return midnights.cast(DATETIME) + ticks.to_series()


def _worded_days(days: pl.Series) -> pl.Series:
    """The library is slow, so it reads each month's name once, beside a fixed day and year."""
    days = days.str.replace(_SHORT_YEAR, "${1}20${2}")
    years = days.str.extract(f"({_YEAR})").cast(pl.Int32)
    patterns = days.str.replace(_YEAR, " # ")
    has_day = patterns.str.contains(r"\p{L}{3}") & (patterns.str.count_matches(r"\d+") == 1)
    numbers = patterns.str.extract(r"(\d+)").set(~has_day, None)
    patterns = patterns.str.replace(r"\d+", "15").zip_with(has_day, patterns)
    patterns = patterns.str.replace(r"^ # ", "2000").str.replace(r"([-/ ]) # ", "${1}2000")
    patterns = patterns.str.replace("15(\\p{L}{3})", "15 ${1}").str.replace(" # ", " 2000")
    found = {pattern: _read_words(pattern) for pattern in patterns.unique()}
    models = patterns.replace_strict(found, return_dtype=DATETIME)
    numbers = numbers.fill_null(models.dt.day().cast(pl.String))
    written = years.cast(pl.String) + "-" + models.dt.month().cast(pl.String) + "-" + numbers
    return _parse(written, ISO)


@lru_cache(maxsize=10_000)
def _read_words(day: str) -> datetime | None:
    # The library would guess which of two small numbers is the month.
    if "2000" not in day or len(re.findall(r"\d+", day)) > 2 or date_formats(day) != [WORDED]:
        return None
    from dateparser.date import DateDataParser  # type: ignore[import-untyped]

    settings = {
        "PARSERS": ["absolute-time"],
        "REQUIRE_PARTS": ["month", "year"],
        "PREFER_DAY_OF_MONTH": "first",
        "RETURN_AS_TIMEZONE_AWARE": False,
    }
    found: datetime | None = (
        DateDataParser(_LANGUAGES, settings=settings).get_date_data(day).date_obj
    )
    return found if found and found.year == 2000 else None


def reads_as_words(cell: str) -> bool:
    """Whether a cell of the worded shape is a date, as "Corolla 2015" is not."""
    return parse_dates(pl.Series([cell]), WORDED)[0] is not None


@cache
def _offset(zone: str) -> float | None:
    """A zone's seconds ahead of UTC, or None for an unknown one."""
    import dateparser  # type: ignore[import-untyped]

    zone = re.sub(r"([-+]\d\d)$", r"\g<1>00", zone.strip())
    moment = dateparser.parse(f"2000-01-15 12:00 {zone}", languages=["en"])
    offset = moment and moment.utcoffset()
    return None if offset is None else float(offset.total_seconds())


def _parse(cells: pl.Series, form: str) -> pl.Series:
    return as_datetimes(cells.str.to_datetime(form, time_unit="us", strict=False))


def is_zoned(column: pl.Series) -> bool:
    """Whether a column of datetimes, or of their text, names a zone."""
    if column.dtype != pl.String:
        return bool(getattr(column.dtype, "time_zone", None))
    return sample(column, 1000).str.extract_groups(_CLOCK).struct["zone"].count() > 0


def as_datetimes(column: pl.Series, local: bool = False) -> pl.Series:
    """Dates or datetimes of any unit and zone, as microseconds in UTC or else in `local` time."""
    if getattr(column.dtype, "time_zone", None):
        column = column if local else column.dt.convert_time_zone("UTC")
        column = column.dt.replace_time_zone(None)
    return column.cast(DATETIME)
