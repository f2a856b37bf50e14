"""Moments and lengths of time on a log's own scale: microseconds for dates, else its numbers."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from .._utils.arrays import Array
from ..cv.horizon import parse_horizon, spell_horizon
from ..errors import InputError

SECOND = 10**6
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1)
#: At most this share of a log's events, or three, can be strays beyond its true start or end.
STRAY_SHARE = 0.001


@dataclass(frozen=True)
class Clock:
    """`dtype` is that of the typed times. `local` times were read as written, whatever the zone."""

    dtype: pl.DataType
    local: bool = False

    @property
    def dated(self) -> bool:
        return self.dtype.is_temporal()

    def length(self, given: str | float, name: str) -> float:
        """Read the setting `name`. A whole length is an int, so that long times stay exact."""
        try:
            length = parse_horizon(given, self.dated)
        except InputError as error:
            raise InputError(str(error).replace("The horizon", f"`{name}` =")) from None
        if self.dated or not self.dtype.is_float():
            length = math.ceil(round(length, 3))
        if length <= 0:
            raise InputError(f"`{name}` is {given!r}. Give a length of time above 0.")
        return length

    def moment(self, given: Any) -> float:
        """Read a date, in ISO form if it is text, or a number."""
        with suppress(ValueError, OverflowError):
            if self.dated:
                date = datetime.fromisoformat(str(given))
                date = date.astimezone(UTC) if date.tzinfo and not self.local else date
                return (date.replace(tzinfo=None) - _EPOCH) // timedelta(microseconds=1)
            if str(given).lstrip("-").isdigit():
                return int(given)
            if math.isfinite(number := float(str(given))):
                return number if self.dtype.is_float() else math.ceil(number)
        form = "a date, like 2024-03-31 or 2024-03-31T18:00" if self.dated else "a number"
        raise InputError(f"Cannot score as of {str(given)!r}. Give {form}, as the log's times are.")

    def grain(self, times: Array, horizon: float) -> float:
        """The round step on which cutoffs fall, such as whole days."""
        if self.dated:
            steps = (DAY, 3600 * SECOND, 60 * SECOND, SECOND, 1)
            return next(step for step in steps if horizon % step == 0)
        if not self.dtype.is_float() or (horizon % 1 == 0 and not (times[-1000:] % 1).any()):
            return 1
        return float(min(1, 10 ** math.floor(math.log10(horizon) - 1)))

    def series(self, name: str, moments: Any) -> pl.Series:
        physical = pl.Float64 if self.dtype.is_float() else pl.Int64
        return pl.Series(name, moments, strict=False).cast(physical).cast(self.dtype)

    def spell(self, moment: float) -> str:
        if not self.dated:
            return f"{moment:.15g}"
        return str(self.series("", [moment])[0]).removesuffix(" 00:00:00")

    def spell_length(self, length: float) -> str:
        return spell_horizon(length, self.dated)


def sorted_times(times: pl.Series) -> Array:
    """The known times, ascending."""
    physical = times.to_physical()
    return np.sort(physical.filter(physical.is_finite()).to_numpy())


def extent(times: Array, horizon: float) -> tuple[float, float]:
    """The first and last of sorted times, less the few that a long silence parts from the rest.

    One date mistyped as 2099 would otherwise add decades in which nobody does anything.
    """
    few = min(max(3, int(STRAY_SHARE * len(times))), (len(times) - 1) // 20)
    silence = max(horizon, 0.25 * (times[-few - 1] - times[few]))
    early = np.flatnonzero(np.diff(times[: few + 1]) > silence)
    late = np.flatnonzero(np.diff(times[-few - 1 :]) > silence)
    first, last = early.max(initial=-1) + 1, late.min(initial=few) - few - 1
    return times[first].item(), times[last].item()


def patience(times: Array, horizon: float, dated: bool) -> float:
    """How long after its last event a log can still pass for up to date."""
    end = times.searchsorted(extent(times, horizon)[1], "right")
    pause = np.diff(times[end // 2 : end]).max(initial=0)
    return float(max(horizon / 4, min(horizon, 7 * DAY if dated else 7), 2 * pause))
