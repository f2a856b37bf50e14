"""How one column's cells become values: decided from training values, then applied to any."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import polars as pl

from ..dataset import Kind
from ..errors import InputError
from .cells import EXACT, MARKERS, as_keys, examples, sample, spell, tidy, unread
from .dates import (
    COUNTS,
    DATETIME,
    ISO,
    WORDED,
    as_datetimes,
    date_formats,
    from_counts,
    last_year,
    number_format,
    parse_dates,
    reads_as_words,
)
from .numbers import (
    FORMATS,
    GROUPED_COMMA,
    PLAIN,
    PLAIN_COMMA,
    number_unit,
    ordered_formats,
    parse_numbers,
    without_nan,
)
from .quantities import (
    HOURS,
    MINUTES,
    common_unit,
    duration_format,
    is_duration,
    parse_durations,
    parse_quantities,
    quantity_unit,
)

BOOLEAN = "true/false"
#: The format of a category made of numbers, which other tables may write as 2 or as 2.0.
CODES = "codes"

_TRUTHS = {"true": 1.0, "false": 0.0}
_UNSPACED_SCRIPTS = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


@dataclass(frozen=True)
class Reading:
    """A column's kind and spelling.

    Attributes:
        unit: A word that follows every number.
        exact: Whether the numbers are integers that floats would round.
        markers: Words that stood among the training values, and are missing wherever they recur.
        last_year: The latest that a year of two digits can be. With 0, that is 2068.
        local: Whether times keep the clock that is written, rather than becoming UTC.
        converts: Whether numbers may have a size such as k, a unit other than `unit`, or a < sign.
    """

    kind: Kind
    format: str = ""
    unit: str = ""
    exact: bool = False
    markers: tuple[str, ...] = ()
    last_year: int = 0
    local: bool = False
    converts: bool = False

    def read(self, column: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        """Return the values and any cells that could not be read, which are missing among them."""
        if self.kind in ("category", "text"):
            return as_keys(column) if self.format == CODES else tidy(column), None
        if self.kind == "number" and _holds_numbers(column):
            return self._from_numbers(column), None
        if self.kind == "datetime" and _holds_dates(column):
            return as_datetimes(column, self.local), None
        if self.format in COUNTS and column.dtype.is_numeric():
            values = from_counts(column, self.format)
            if values.null_count() == column.null_count():
                return values, None
        cells = spell(column)
        values = self.parse(cells)
        failed = unread(cells, values, self.markers)
        return values, failed if len(failed) else None

    def parse(self, cells: pl.Series) -> pl.Series:
        if cells.null_count() == len(cells):
            number = pl.Int64 if self.exact else pl.Float64
            return cells.cast(number).cast(DATETIME if self.kind == "datetime" else number)
        if self.kind == "datetime":
            return parse_dates(cells, self.format, self.last_year, self.local)
        if self.format == BOOLEAN:
            words = cells.str.strip_chars().str.to_lowercase()
            return words.replace_strict(_TRUTHS, default=None, return_dtype=pl.Float64)
        if self.format in (HOURS, MINUTES):
            return parse_durations(cells, self.format).fill_null(
                cells.cast(pl.Float64, strict=False)
            )
        if self.converts:
            return parse_quantities(cells, self.format, self.unit)
        return parse_numbers(cells, self.format, self.unit, self.exact)

    def _from_numbers(self, column: pl.Series) -> pl.Series:
        if self.exact:
            return column.cast(pl.Int64, strict=False)
        if column.dtype == pl.Duration:
            return column.dt.total_microseconds() / 1e6
        if column.dtype != pl.Float64:
            column = column.cast(pl.Float64)
        return without_nan(column)

    def respelled(self, cells: pl.Series, failed: str, table: str) -> "Reading | None":
        """Another format, if any, that fits all the cells, as after a trip through Excel."""
        if self.kind == "number":
            forms = [*ordered_formats(self.format in (PLAIN_COMMA, GROUPED_COMMA)), BOOLEAN]
        else:
            counted = number_format(cells.cast(pl.Float64, strict=False))
            forms = date_formats(failed.strip()) or ([counted] if counted else [])
        others = [replace(self, format=form) for form in forms]
        others = [replace(r, last_year=r.last_year or last_year(cells, r.format)) for r in others]
        fitting = [r for r in others if unread(cells, r.parse(cells), self.markers).is_empty()]
        if self.kind == "datetime":
            _refuse_ambiguity(cells, fitting, table)
        return fitting[0] if fitting else None


NUMBER = Reading("number", PLAIN)


def _holds_numbers(column: pl.Series) -> bool:
    dtype = column.dtype
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration)


def _holds_dates(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.Date | pl.Datetime)


def decide(
    column: pl.Series,
    table: str,
    kind: Kind | None = None,
    form: str | None = None,
    decimal_comma: bool = False,
) -> Reading:
    """Choose how to read a column from all its values, within the user's `kind` and `form`."""
    if kind in ("category", "text"):
        return Reading(kind, CODES if kind == "category" else "")
    if kind != "number" and _holds_dates(column):
        return Reading("datetime", form or ISO)
    if form in (HOURS, MINUTES):
        return Reading("number", form)
    if form is not None and form not in FORMATS:
        return _declared_dates(spell(column), form, table)
    if kind != "datetime" and _holds_numbers(column):
        return _native_numbers(column, form or (PLAIN_COMMA if decimal_comma else None))
    cells = spell(column)
    seen = [cell.strip() for cell in sample(cells.drop_nulls(), 1000).to_list()]
    distinct = [cell for cell in dict.fromkeys(seen) if cell.lower() not in MARKERS]
    reading = None
    if kind != "datetime":
        forms = [form] if form else ordered_formats(decimal_comma)
        reading = _as_numbers(cells, distinct, forms, insist=bool(kind or form))
        if reading is None or reading.markers:
            other = _as_durations(cells, distinct) or _as_quantities(
                cells, distinct, forms, bool(kind or form)
            )
            if other and (reading is None or len(other.markers) < len(reading.markers)):
                reading = other
    if reading is None and kind != "number" and form is None:
        reading = _as_dates(cells, distinct, table, insist=bool(kind))
    if reading is None and (kind or form):
        raise InputError(
            f"Column {column.name!r} of {table} holds {examples(cells)}, which cannot be read as "
            f"a {kind or 'number'}. Give its format under `formats`, or change `types`."
        )
    if reading is None and not _is_text(seen):
        has_codes = any(map(str.isdigit, distinct)) and not any(".0" in cell for cell in distinct)
        return Reading("category", CODES if has_codes else "")
    return reading or Reading("text")


def _native_numbers(column: pl.Series, form: str | None) -> Reading:
    if column.dtype == pl.Boolean:
        return Reading("number", BOOLEAN)
    if column.dtype.is_integer() and column.count():
        largest = max(cast(int, column.max()), -cast(int, column.min()))
        if largest >= EXACT:
            return replace(NUMBER, exact=True) if largest < 2**63 else Reading("category", CODES)
    return Reading("number", form) if form else NUMBER


def _declared_dates(cells: pl.Series, form: str, table: str) -> Reading:
    try:
        reading = Reading("datetime", form, last_year=last_year(cells, form))
        if ("%" in form or form in COUNTS) and (proven := _prove(cells, [reading], insist=True)):
            return proven[0]
    except pl.exceptions.PolarsError:
        pass
    raise InputError(
        f"Column {cells.name!r} of {table} holds {examples(cells)}, which do not fit {form!r}. "
        "Under `formats`, write a date like '%d/%m/%Y', or a number like '1,234.5' or '1.234,5'."
    )


def _as_numbers(
    cells: pl.Series, distinct: list[str], forms: list[str], insist: bool
) -> Reading | None:
    if distinct and all(cell.lower() in _TRUTHS for cell in distinct):
        return next(iter(_prove(cells, [Reading("number", BOOLEAN)], insist)), None)
    units = _shapes(distinct, number_unit, insist)
    if units is None:
        return None
    unit = Counter(units).most_common(1)[0][0] if units else ""
    candidates = [Reading("number", form, unit) for form in forms]
    proven = _prove(cells, candidates, insist, first=True)
    return _with_size(cells, proven[0], insist) if proven else None


def _as_durations(cells: pl.Series, distinct: list[str]) -> Reading | None:
    if 2 * sum(map(is_duration, distinct[:20])) <= len(distinct[:20]):
        return None
    proven = _prove(cells, [Reading("number", duration_format(distinct))], insist=False)
    return next(iter(proven), None)


def _as_quantities(
    cells: pl.Series, distinct: list[str], forms: list[str], insist: bool
) -> Reading | None:
    """A handful of values such as 4K or >50K are names, unless the user `insist`s on numbers."""
    units = _shapes(distinct, quantity_unit, insist=False)
    if (
        not units
        or (len(units) < 10 and not insist)
        or (unit := common_unit(units, distinct)) is None
    ):
        return None
    candidates = [Reading("number", form, unit, converts=True) for form in forms]
    return next(iter(_prove(cells, candidates, insist, first=True)), None)


def _with_size(cells: pl.Series, reading: Reading, insist: bool) -> Reading:
    """Keep what floats would lose: leading zeros as codes, and long integers exact or as codes."""
    if not insist and cells.str.contains(r"^\s*0[0-9]+\s*$").any():
        return Reading("category", CODES)
    if cast(int, cells.str.len_bytes().max() or 0) < len(str(EXACT)):
        return reading
    whole = cells.cast(pl.Int64, strict=False)
    values = whole if whole.count() == cells.count() else reading.parse(cells)
    largest = max(cast(float, values.max() or 0), -cast(float, values.min() or 0))
    fraction = rf"[{FORMATS[reading.format][0]}]0*[1-9]|[0-9][eE]|[iI][nN][fF]"
    if largest < EXACT or (values is not whole and cells.str.contains(fraction).any()):
        return reading
    if largest < 2**63:
        return replace(reading, exact=True)
    return reading if insist else Reading("category", CODES)


def _as_dates(cells: pl.Series, distinct: list[str], table: str, insist: bool) -> Reading | None:
    shapes = _shapes(distinct[:100], lambda cell: date_formats(cell) or None, insist)
    if shapes is None:
        return None
    forms = list(dict.fromkeys(form for shape in shapes for form in shape))
    if WORDED in forms and not any(map(reads_as_words, distinct[:4])):
        forms.remove(WORDED)
    if not shapes:
        forms = [number_format(cells.cast(pl.Float64, strict=False)) or "%Y%m%d"]
    readings = [Reading("datetime", form, last_year=last_year(cells, form)) for form in forms]
    proven = _prove(cells, readings, insist)
    _refuse_ambiguity(cells, proven, table)
    return proven[0] if proven else None


def _shapes(distinct: list[str], shape: Callable[[str], Any], insist: bool) -> list[Any] | None:
    """The shapes of the cells that have one, or None as soon as too many have none."""
    found, misses = [], 0
    for cell in distinct:
        if (shaped := shape(cell)) is not None:
            found.append(shaped)
        elif (misses := misses + 1) > _strays_allowed(len(distinct)) and not insist:
            return None
    return found


def _strays_allowed(distinct: int) -> int:
    """A few odd words among many numbers or dates are slips. More make the column a category."""
    return max(min(distinct // 8, 3), distinct // 50)


def _prove(
    cells: pl.Series, readings: Sequence[Reading], insist: bool, first: bool = False
) -> list[Reading]:
    """The readings that fail on fewest cells, if on few. `first` stops at a flawless one."""
    if len(cells) > 20_000 and not insist:
        part = sample(cells.drop_nulls(), 2000)
        readings = [r for r in readings if unread(part, r.parse(part)).n_unique() <= 200]
    tried = []
    for reading in readings:
        values = reading.parse(cells)
        failed = unread(cells, values)
        if failed.is_empty() and first:
            return [reading]
        tried.append((reading, values, failed))
    fewest = min((len(failed) for _, _, failed in tried), default=0)
    return [
        replace(reading, markers=tuple(failed.str.strip_chars().str.to_lowercase().unique().sort()))
        for reading, values, failed in tried
        if len(failed) == fewest
        and (
            not fewest
            or (insist and fewest <= values.count())
            or failed.n_unique() <= _strays_allowed(values.n_unique())
        )
    ]


def _refuse_ambiguity(cells: pl.Series, fitting: Sequence[Reading], table: str) -> None:
    for other in fitting[1:]:
        differing = cells.filter(fitting[0].parse(cells) != other.parse(cells))
        if len(differing):
            first, second = (f'{{ "{cells.name}" = "{r.format}" }}' for r in (fitting[0], other))
            raise InputError(
                f"Column {cells.name!r} of {table} can be read in two ways, as in "
                f"{examples(differing, 1)}. Set formats = {first} or {second} before training."
            )


def _is_text(seen: list[str]) -> bool:
    """Text is varied and has several words. A few long phrases, repeated, are a category."""
    distinct = set(seen)
    if len(distinct) < min(50, 0.5 * len(seen)) or not distinct:
        return False
    length = sum(map(_count_words, distinct)) / len(distinct)
    variety = len(distinct) / len(seen)
    return length >= 5 or (length >= 3 and variety > 0.3) or (length >= 1.8 and variety > 0.8)


def _count_words(cell: str) -> float:
    """Words that hold a letter. Where a script has no spaces, two characters count as one."""
    spaced = sum(word.lower() != word.upper() or word.isalpha() for word in cell.split(None, 20))
    return spaced + len(_UNSPACED_SCRIPTS.findall(cell[:40])) / 2
