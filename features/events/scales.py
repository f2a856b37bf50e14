"""The scales of a log's time, learned from the events that training rows can see."""

from typing import NamedTuple

import numpy as np
import polars as pl

from .._utils.arrays import Floats, Ints
from .day import recover_day

SECONDS_A_DAY = 86_400
_MICROSECONDS = 10**6
_WEEK = 7 * SECONDS_A_DAY * _MICROSECONDS
_FIRST_MONDAY = 4 * SECONDS_A_DAY * _MICROSECONDS

#: Windows in seconds, where the day's length is known; otherwise as shares of the log's span.
CALENDAR_WINDOWS = {
    "1 minute": 60,
    "1 hour": 3600,
    "1 day": SECONDS_A_DAY,
    **{f"{days} days": days * SECONDS_A_DAY for days in (7, 30, 90, 365)},
}
SPAN_WINDOWS = (0.001, 0.01, 0.1, 0.3)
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

    @property
    def half_life(self) -> tuple[str, float]:
        """The window over which decayed statistics halve: the longest but one."""
        return list(self.windows.items())[-2:][0]

    def hours(self, times: Floats) -> Ints:
        """Count whole hours from a midnight, given a day. Missing times give 0."""
        hours = np.floor((times - self.midnight) / ((self.day or np.nan) / 24))
        return np.nan_to_num(hours, copy=False).clip(-1e18, 1e18).astype(np.int64)

    def without_holes(self, times: Floats) -> Floats:
        """Shrink each hole in the sorted times of a whole log to the least step."""
        steps = np.diff(times, prepend=times[:1])
        holes = steps > self.hole
        if not holes.any():
            return times
        return np.asarray(times - np.cumsum(np.where(holes, steps - self.resolution, 0)))


def elapsed(times: pl.Series, origin: float) -> Floats:
    """Measure times from an origin, with NaN for those that are missing or infinite."""
    offsets = (times.to_physical() - origin).cast(pl.Float64).to_numpy()
    offsets = np.where(np.isfinite(offsets), offsets, np.nan)
    return offsets / _MICROSECONDS if times.dtype.is_temporal() else offsets


def fit_scales(seen: pl.Series) -> Scales | None:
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
    day = SECONDS_A_DAY if dated else recover_day(times, resolution, hole)
    midnight = 0.0
    if day and not dated:
        midnight = float(np.bincount((times / day % 1 * 24).astype(np.int64)).argmin() * day / 24)
    windows = _windows(span, resolution, day)
    return Scales(origin, dated, times[0], times[-1], resolution, hole, day, midnight, windows)


def _windows(span: float, resolution: float, day: float | None) -> dict[str, float]:
    if day:
        lengths = {name: size * day / SECONDS_A_DAY for name, size in CALENDAR_WINDOWS.items()}
        fitting = {name: size for name, size in lengths.items() if resolution <= size <= span / 2}
        if len(fitting) > 1:
            return fitting
    names = [f"{max(share * span, resolution):.2g}" for share in SPAN_WINDOWS]
    return {f"{float(name):g}": float(name) for name in names}
