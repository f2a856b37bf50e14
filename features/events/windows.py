"""The lengths of the recent past that events are counted over, and their names."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..cv.horizon import SECOND, parse_horizon
from ..errors import InputError
from ..tables.names import words

SECONDS_A_DAY = 86_400
#: Seconds in each unit that a column of numbers may be named for.
UNITS = {
    "minute": 60,
    "hour": 3600,
    "day": SECONDS_A_DAY,
    "week": 7 * SECONDS_A_DAY,
    "month": 30 * SECONDS_A_DAY,
    "quarter": 91 * SECONDS_A_DAY,
    "year": 365 * SECONDS_A_DAY,
}
#: The units that divide a day.
_DAILY = ("minute", "hour", "day")
#: The usual windows in seconds, where the day's length is known; otherwise as shares of the span.
CALENDAR_WINDOWS = (60, 3600, *(days * SECONDS_A_DAY for days in (1, 7, 30, 90, 365)))
SPAN_WINDOWS = (0.001, 0.01, 0.1, 0.3)
#: Under a horizon, windows are near these multiples of it.
HORIZON_WINDOWS = (1 / 90, 1 / 12, 1 / 3, 1, 2, 4)
_ROUND_SECONDS = (
    *(1, 5, 15, 30),
    *(60 * minutes for minutes in (1, 5, 15, 30)),
    *(3600 * hours for hours in (1, 2, 4, 8, 12)),
    *(SECONDS_A_DAY * days for days in (1, 2, 3, 7, 14, 30, 60, 90, 180)),
    *(UNITS["year"] * years for years in (1, 2, 3, 5, 10, 20, 50)),
)
_LARGE_NUMBERS = {1e15: "quadrillion", 1e12: "trillion", 1e9: "billion", 1e6: "million"}


class Ruler(NamedTuple):
    """How a log's time is measured. Lengths are in seconds for dates, and else in its own numbers.

    Attributes:
        day: The length of a day, if it is known.
        unit: What a column of numbers counts, if its name says so.
    """

    dated: bool
    day: float | None
    unit: str | None

    def read(self, given: str | float, setting: str) -> float:
        try:
            return parse_horizon(given, self.dated) / (SECOND if self.dated else 1)
        except InputError as error:
            raise InputError(str(error).replace("horizon", setting, 1)) from None

    def rounded(self, length: float) -> float:
        """The nearest length that people would choose."""
        if self.dated or self.unit == "day":
            day = self.day or 1
            choices = [seconds * day / SECONDS_A_DAY for seconds in _ROUND_SECONDS]
        else:
            power = math.floor(math.log10(length))
            choices = [float(f"{digit}e{power}") for digit in (1, 2, 3, 5, 10)]
        if not choices[0] / 2 <= length <= choices[-1] * 2:
            return float(f"{length:.1g}")
        return min(choices, key=lambda choice: abs(math.log(choice / length)))

    def name(self, length: float) -> str:
        """Spell a length for a feature's name.

        >>> Ruler(True, 86_400, None).name(7200), Ruler(False, None, None).name(3.2e7)
        ('2 hours', '32 million')
        """
        if self.dated:
            return _in_seconds(length)
        if self.unit:
            return _counted(length, self.unit)
        size = next((size for size in _LARGE_NUMBERS if length >= size), None)
        return f"{_number(length / size)} {_LARGE_NUMBERS[size]}" if size else _number(length)


def named_unit(column: str) -> str | None:
    """The unit in a name such as `day`, `week_no` or `days_since_start`."""
    return next((unit for w in words(column) if (unit := w.removesuffix("s")) in UNITS), None)


def choose_windows(
    ruler: Ruler,
    span: float,
    resolution: float,
    given: Sequence[str | float] | None,
    horizon: str | float | None,
) -> dict[str, float]:
    """The user's windows, else ones that follow the horizon, else the usual. Shortest first."""
    if given:
        lengths = [ruler.read(each, "window") for each in given]
        if not all(lengths):
            raise InputError("`windows` holds a length of 0. Give lengths above 0.")
    elif ahead := _ahead(ruler, horizon):
        near = (ruler.rounded(ahead * times) for times in HORIZON_WINDOWS if times != 1)
        lengths = [ahead, *(length for length in near if resolution <= length < span)]
    elif len(usual := _calendar(ruler, span, resolution)) > 1:
        return usual
    else:
        shares = (max(share * span, resolution) for share in SPAN_WINDOWS)
        is_calendar = ruler.dated or ruler.unit == "day"
        lengths = [ruler.rounded(s) if is_calendar else float(f"{s:.2g}") for s in shares]
    return {ruler.name(length): length for length in sorted(lengths)}


def _ahead(ruler: Ruler, horizon: str | float | None) -> float:
    """The horizon's length; 0 if there is none, or if this table keeps another kind of time."""
    if horizon is None or ruler.dated != str(horizon).strip()[-1:].isalpha():
        return 0
    return ruler.read(horizon, "horizon")


def _calendar(ruler: Ruler, span: float, resolution: float) -> dict[str, float]:
    day = ruler.day or (SECONDS_A_DAY / UNITS[str(ruler.unit)] if ruler.unit in _DAILY else 0)
    lengths = {_in_seconds(size): size * day / SECONDS_A_DAY for size in CALENDAR_WINDOWS}
    return {name: size for name, size in lengths.items() if resolution <= size <= span / 2}


def _in_seconds(length: float) -> str:
    length = round(length, 6)
    if length > UNITS["year"] and length % UNITS["year"] == 0:
        return _counted(length / UNITS["year"], "year")
    unit = next((unit for unit in reversed(_DAILY) if length % UNITS[unit] == 0), None)
    return _counted(length / UNITS[unit], unit) if unit else _counted(length, "second")


def _counted(count: float, unit: str) -> str:
    return f"{_number(count)} {unit}{'' if count == 1 else 's'}"


def _number(value: float) -> str:
    return np.format_float_positional(value, 6, fractional=False, trim="-")
