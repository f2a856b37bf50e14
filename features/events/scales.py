"""The scales of a log's time, learned from the events that training rows can see."""

from typing import NamedTuple

import numpy as np
import polars as pl

from .._utils.arrays import Array, Floats, Ints
from ..settings import EventOptions
from .day import recover_day
from .windows import SECONDS_A_DAY, UNITS, Ruler, choose_windows, named_unit

_MICROSECONDS = 10**6
_WEEK = 7 * SECONDS_A_DAY * _MICROSECONDS
_FIRST_MONDAY = 4 * SECONDS_A_DAY * _MICROSECONDS
#: Times handled at once, which spares temporary arrays as long as the log.
_BLOCK = 1 << 15

#: Whole numbers that repeat at one of these lengths count days: a fortnight, a month, a year.
CYCLES_IN_DAYS = (14, 28, 30.4, 91.3, 182.6, 365.25)
#: A hole is a silence of this share of the log's span, and this many of its longer pauses.
HOLE_SHARE, HOLE_PAUSES = 0.03, 50


class Scales(NamedTuple):
    """Times are in seconds for dates and otherwise in the column's own unit, from `origin`.

    Attributes:
        origin: A raw time, subtracted before integers become floats. For dates, a Monday.
        resolution: The least step between two times.
        hole: A silence of the whole log that is longer than this is a hole.
        midnight: The start of some day. A recovered day starts with its quietest hour.
        windows: Lengths of time that suit the log, by name, shortest first.
        rate_unit: The time that rates are counted over: a day for dates, but a second in format 1.
    """

    origin: float
    dated: bool
    start: float
    end: float
    resolution: float
    hole: float
    day: float | None
    midnight: float
    windows: dict[str, float]
    rate_unit: float = 1

    @property
    def half_life(self) -> tuple[str, float]:
        """The window over which decayed statistics halve: the longest but one."""
        return list(self.windows.items())[-2:][0]

    def hours(self, times: Floats) -> Ints:
        """Count whole hours from a midnight, given a day. Missing times give 0."""
        hours = np.floor((times - self.midnight) / ((self.day or np.nan) / 24))
        return np.nan_to_num(hours, copy=False).clip(-1e18, 1e18).astype(np.int64)

    def elapsed(self, times: Array) -> Floats:
        """Measure plain numbers from the origin, before integers are rounded to floats."""
        offsets = np.subtract(times, self.origin, out=np.empty(len(times)))
        return np.divide(offsets, _MICROSECONDS, out=offsets) if self.dated else offsets

    def holes(self, times: Floats) -> "Holes":
        """Find the holes in the sorted times of a whole log."""
        found = (
            start + np.flatnonzero(np.diff(times[start : start + _BLOCK + 1]) > self.hole)
            for start in range(0, len(times) + 1, _BLOCK)
        )
        lasts = np.concatenate(list(found))
        excess = times[lasts + 1] - times[lasts] - self.resolution
        return Holes(times[lasts + 1], np.append(0, np.cumsum(excess)))


class Holes(NamedTuple):
    """When each hole ends, and the time that is cut out before the first and after each."""

    ends: Floats
    lost: Floats

    def cut(self, times: Floats) -> Floats:
        """Shrink each hole to the least step."""
        if not len(self.ends):
            return times
        paced = np.empty_like(times)
        for start in range(0, len(times), _BLOCK):
            part = times[start : start + _BLOCK]
            lost = self.lost[np.searchsorted(self.ends, part, "right")]
            np.subtract(part, lost, out=paced[start : start + _BLOCK])
        return paced


def elapsed(times: pl.Series, origin: float) -> Floats:
    """Measure times from an origin, with NaN for those that are missing or infinite."""
    offsets = (times.to_physical() - origin).cast(pl.Float64).to_numpy()
    offsets = np.where(np.isfinite(offsets), offsets, np.nan)
    return offsets / _MICROSECONDS if times.dtype.is_temporal() else offsets


def fit_scales(seen: pl.Series, options: EventOptions | None = None) -> Scales | None:
    """Learn from sorted times. There is nothing to learn from none."""
    if seen.is_empty():
        return None
    dated, origin = seen.dtype.is_temporal(), seen.to_physical()[0]
    if dated:
        origin -= (origin - _FIRST_MONDAY) % _WEEK
    times = elapsed(seen, origin)
    span = times[-1] - times[0]
    pauses = np.diff(times)
    pauses = pauses[pauses > 0] if span else np.ones(1)
    resolution = float(pauses.min())
    holes = pauses[pauses > max(HOLE_SHARE * span, HOLE_PAUSES * np.quantile(pauses, 0.9))]
    hole = float(holes.min() / 2) if len(holes) else np.inf
    unit, options = None if dated else named_unit(seen.name), options or EventOptions()
    day = SECONDS_A_DAY if dated else _recovered_day(times, resolution, hole, unit)
    midnight = 0.0
    if day and not dated:
        midnight = float(np.bincount((times / day % 1 * 24).astype(np.int64)).argmin() * day / 24)
    windows = choose_windows(
        Ruler(dated, day, unit), span, resolution, options.windows, options.horizon
    )
    rate_unit = SECONDS_A_DAY if dated else 1
    return Scales(
        origin, dated, times[0], times[-1], resolution, hole, day, midnight, windows, rate_unit
    )


def _recovered_day(times: Floats, resolution: float, hole: float, unit: str | None) -> float | None:
    """The activity's cycle, unless the column's name or the cycle's length shows it is no day."""
    if unit is not None and UNITS[unit] > SECONDS_A_DAY:
        return None
    day = recover_day(times, resolution, hole)
    if day is None or unit is not None:
        return day if unit and day == SECONDS_A_DAY / UNITS[unit] else None
    is_longer = resolution == 1 and any(abs(day / days - 1) < 0.03 for days in CYCLES_IN_DAYS)
    return None if is_longer else day
