"""Amounts that are more than digits: 1.2k, 500 g among kilograms, <0.5, and lengths of time."""

import re
from functools import cache, lru_cache
from typing import Any

import polars as pl

from .numbers import parse_numbers

#: The formats of times of day and durations, which are read as seconds. They differ over 1:30.
HOURS, MINUTES = "h:mm", "m:ss"

_SIZES = {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9, "T": 1e12}
_QUANTITY = (
    r"^(?P<bound>[<≤>≥]?)=?\s*(?P<number>[^\w]{0,3}\d[\d\s.,'’]*?)\s?(?P<unit>[^\W\d]{1,10}|%|)\+?$"
)
_STOPWATCH = r"^(?P<sign>-?)(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)? ?(?P<half>[AaPp]\.?[Mm]\.?)?$"
_SPELLED = re.compile(
    r"-?P(?=T?\d)[\dDTHMSW.]+|-?\d+ days?,? \+?\d+:[\d:.]+|(\d+(\.\d+)? ?[dhms][a-z]{0,6},? ?){2,4}"
)
#: What pandas may read. It would take a bare number for nanoseconds.
_LENGTH = r"-?(P|[\d.]+ ?[A-Za-z])"


def quantity_unit(cell: str) -> str | None:
    """The size or unit after a number, "" for none, or None for what is no quantity."""
    match = re.fullmatch(_QUANTITY, cell)
    return match and match["unit"].strip("%")


def common_unit(units: list[str], cells: list[str]) -> str | None:
    """The unit to convert to: "" where there are only sizes such as k, and None if none will do."""
    named = [unit for unit in units if unit]
    if set(named) != {"m"} and all(_factor(unit, "") for unit in named):
        return ""
    if max(map(len, named)) == 1 and not re.search("[ .,]", "".join(cells)):
        return None  # Seats and flats, such as 12A, are not amperes.
    if "th" in named:
        return None  # Nor is 4th a length.
    unit = max(sorted(set(named)), key=named.count)
    return unit if all(_registry_factor(own, unit) for own in named) else None


def parse_quantities(cells: pl.Series, form: str, unit: str) -> pl.Series:
    """Strings as numbers of `unit`. One below a limit is half of it, as is usual for assays."""
    distinct = cells.drop_nulls().unique()
    parts = distinct.str.strip_chars().str.extract_groups(_QUANTITY).struct.unnest()
    factors = {own: _factor(own, unit) for own in parts["unit"].drop_nulls().unique()}
    values = parse_numbers(parts["number"], form)
    values *= parts["unit"].replace_strict(factors, default=None, return_dtype=pl.Float64)
    values = (values - values.abs() / 2).zip_with(parts["bound"].is_in(["<", "≤"]), values)
    values = values.fill_null(parse_numbers(distinct, form, unit))
    return cells.replace_strict(distinct, values, default=None, return_dtype=pl.Float64)


def _factor(own: str, unit: str) -> float | None:
    if own in ("", unit):
        return 1.0
    if own == "%":
        return 0.01
    return _registry_factor(own, unit) if unit else _SIZES.get(own, _SIZES.get(own.upper()))


@lru_cache(maxsize=1000)
def _registry_factor(own: str, unit: str) -> float | None:
    """None for an unknown unit, one of another kind, or one with another zero, as degrees have."""
    import pint

    try:
        zero, one = (_registry().Quantity(n, own).to(unit).magnitude for n in (0.0, 1.0))
    except (pint.PintError, ValueError):
        return None
    return None if zero else float(one)


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("KB = 1000 * byte")
    return registry


def is_duration(cell: str) -> bool:
    return bool(re.fullmatch(_STOPWATCH, cell) or _SPELLED.fullmatch(cell))


def duration_format(cells: list[str]) -> str:
    """Beside 1:02:03, a stopwatch's 59:30 is minutes, whereas a clock's 09:30 is hours."""
    short = [int(cell.partition(":")[0]) for cell in cells if re.fullmatch(r"\d+:\d\d", cell)]
    return MINUTES if len(short) < len(cells) and max(short, default=0) > 24 else HOURS


def parse_durations(cells: pl.Series, form: str) -> pl.Series:
    """Durations as their seconds, and times of day as the seconds since midnight."""
    distinct = cells.drop_nulls().unique()
    text = distinct.str.strip_chars()
    sign, *numbers, half = text.str.extract_groups(_STOPWATCH).struct.unnest()
    first, second, third, fraction = (n.str.replace(",", ".").cast(pl.Float64) for n in numbers)
    first = (first % 12 + 12 * half.str.contains("[Pp]").cast(pl.Float64)).fill_null(first)
    values = 3600 * first + 60 * second + third.fill_null(0)
    in_minutes = third.is_null() & (fraction.is_not_null() | (form == MINUTES))
    values = (values / 60).zip_with(in_minutes, values) + fraction.fill_null(0)
    values = (-values).zip_with(sign.eq_missing("-"), values)
    spelled = [place for place in values.is_null().arg_true() if re.match(_LENGTH, text[place])]
    if spelled:
        import pandas as pd

        lengths = pd.to_timedelta(text.gather(spelled).to_list(), errors="coerce")
        values.scatter(spelled, pl.Series(lengths.total_seconds().to_numpy(), nan_to_null=True))
    return cells.replace_strict(distinct, values, default=None, return_dtype=pl.Float64)
