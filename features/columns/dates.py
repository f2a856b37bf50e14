"""Dates as parts, cycles, time since a moment and differences."""

from collections.abc import Iterator
from datetime import datetime
from itertools import combinations

import numpy as np

from .._utils.arrays import Array, Floats
from ..dataset import Dataset
from ..family import Column, Evidence, Memory
from .bounds import allowance
from .cells import cells_of
from .levels import number_levels

YEAR_DAYS = 365.25
#: The most date columns that get more than their time, and that are compared with each other.
MAX_DATES = 6


def dates(data: Dataset, memory: Memory) -> Iterator[Column | Evidence]:
    detailed = detailed_dates(data, memory)
    for name in filter(memory.needs, data.columns("datetime")):
        days = days_of(data, name)
        first, span = memory.learn(("date range", name), _range, days)
        if data.clock in (None, name):
            yield _time_since(name, days, first, memory.settings.columns.moment)
        if name in detailed:
            yield from _parts(data, name, span)
            yield from _means(data, memory, name, span)
    for earlier, later in combinations(filter(memory.needs, detailed), 2):
        apart = days_of(data, later) - days_of(data, earlier)
        yield Column(
            f"days({later} - {earlier})", f"Days from {earlier} to {later}", apart, [earlier, later]
        )


def detailed_dates(data: Dataset, memory: Memory) -> list[str]:
    """The clock, then the first few other dates."""
    names = sorted(data.columns("datetime"), key=lambda name: name != data.clock)
    return names[: memory.learn("detailed dates", allowance, data, MAX_DATES)]


def days_of(data: Dataset, name: str) -> Floats:
    """Days since 1970, NaN where missing."""
    return _days(data[name].to_numpy())


def _days(times: Array | np.datetime64) -> Floats:
    return np.asarray((times - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def _range(days: Floats) -> tuple[float, float]:
    known = days[~np.isnan(days)]
    return (float(known.min()), float(np.ptp(known))) if len(known) else (0.0, 0.0)


def _time_since(name: str, days: Floats, first: float, moment: str | None) -> Column:
    start = datetime.fromisoformat(moment).replace(tzinfo=None) if moment else None
    origin = _days(np.datetime64(start)) if start else first
    description = f"Days to {name} from {moment or 'its earliest value in training'}"
    return Column(f"days({name})", description, days - origin, [name])


def _parts(data: Dataset, name: str, span: float) -> Iterator[Column]:
    times = data[name].to_numpy()

    def within(period: str, unit: str) -> Floats:
        """The whole units that have passed since the period began."""
        start = times.astype(f"datetime64[{period}]")
        passed = times.astype(f"datetime64[{unit}]") - start
        return np.where(np.isnat(passed), np.nan, passed.astype(np.int64))

    hour, day_of_year = within("D", "s") / 3600, within("Y", "D")
    # Monday is 0, and 1970 began on a Thursday.
    weekday = (np.floor(days_of(data, name)) + 3) % 7
    # The name of each part, the days after which it repeats, and its values.
    parts = [
        ("hour", 1, np.floor(hour)),
        ("minute", 1 / 24, within("h", "m")),
        ("weekday", 7, weekday),
        ("weekend", 7, np.floor(weekday / 5)),
        ("day_of_month", 31, within("M", "D") + 1),
        ("month", YEAR_DAYS, within("Y", "M") + 1),
        ("day_of_year", YEAR_DAYS, day_of_year + 1),
    ]
    for part, period, values in parts:
        # If the dates span less than one cycle, the part would reveal the absolute time.
        if data.clock is None or span + 1 >= period:
            yield Column(
                f"{part}({name})", f"The {part.replace('_', ' ')} of {name}", values, [name]
            )
    for cycle, period, turn in [("day", 1, hour / 24), ("year", YEAR_DAYS, day_of_year / 366)]:
        for wave in (np.sin, np.cos) if span + 1 >= period else ():
            description = f"Where {name} lies in its {cycle}, as a wave"
            yield Column(
                f"{wave.__name__}_{cycle}({name})", description, wave(2 * np.pi * turn), [name]
            )


def _means(data: Dataset, memory: Memory, name: str, span: float) -> Iterator[Evidence]:
    """Mean labels by hour of the week and, where rows are not in time order, by calendar day."""
    times = data[name].to_numpy()
    hours = times.astype("datetime64[h]").astype(np.int64)
    if span >= 14:
        cells = cells_of(np.where(np.isnat(times), -1, hours % 168))
        yield number_levels(memory, ("week", name), f"hour_of_week({name})", cells).target_mean()
    if data.clock is None and span >= 3:
        levels = number_levels(memory, ("day", name), f"date({name})", cells_of(hours // 24))
        if levels.counts.mean() >= memory.settings.columns.rare:
            yield levels.target_mean()
