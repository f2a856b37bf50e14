"""When in the day and the week a row's events happen, where the day's length is known."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from .._utils.arrays import Ints, ratio
from ..family import Column
from .categories import SPREADS, spread
from .codes import factorise
from .log import Category, Log, Times, per_table
from .plan import FULL

HOURS_A_PART = 3
PARTS = [f"{hour}-{hour + HOURS_A_PART}" for hour in range(0, 24, HOURS_A_PART)]
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_SPREADS = {name: SPREADS[name] for name in ("distinct", "entropy", "top_share")}


@per_table
def cycles(log: Log) -> Iterator[Column]:
    times = log.times
    if times is None or not (day := times.scales.day) or log.detail < FULL:
        return
    scales = times.scales
    hours = scales.hours(times.plain)
    if scales.resolution < day:
        yield from _hours(log, (hours % 24).astype(np.int32))
    yield from _dates(log, hours // 24)
    if scales.end - scales.start >= 14 * day:
        yield from _weekdays(log, times, (hours // 24 % 7).astype(np.int32))


def _hours(log: Log, hours: Ints) -> Iterator[Column]:
    of = f"hour({log.label})"
    found = spread(Category(hours, pl.Series(range(24)), log.timed))
    yield from log.columns(_SPREADS, of, FULL, found)
    counts = log.timed.tally(hours, 24).toarray()
    parts = counts.reshape(len(counts), -1, HOURS_A_PART).sum(axis=2)
    yield from _shares(log, of, PARTS, parts)
    angles = (np.arange(24) + 0.5) / 24 * 2 * np.pi
    x, y = (
        ratio((counts * wave(angles)).sum(axis=1), log.timed.sizes) for wave in (np.cos, np.sin)
    )
    yield log.column(f"mean_cos({of})", f"Mean cosine of {of}: high at night, low at noon", x)
    yield log.column(f"mean_sin({of})", f"Mean sine of {of}: high in the morning", y)
    # Rounded, since 1 less a rounding error would tell which hour holds all the events.
    focus = np.hypot(x, y).round(9)
    yield log.column(f"focus({of})", f"1 if {of} is always the same, 0 if it is even", focus)


def _dates(log: Log, days: Ints) -> list[Column]:
    codes, firsts = factorise(pl.Series(days))
    found = spread(Category(codes, pl.Series(days[firsts]), log.timed))
    glossary = _SPREADS | {"events_per": SPREADS["events_per"]}
    return log.columns(glossary, f"date({log.label})", FULL, found)


def _weekdays(log: Log, times: Times, weekdays: Ints) -> Iterator[Column]:
    of = f"weekday({log.label})"
    names = WEEKDAYS if times.scales.dated else [str(day) for day in range(7)]
    found = spread(Category(weekdays, pl.Series(names), log.timed))
    yield from log.columns(_SPREADS, of, FULL, found)
    yield from _shares(log, of, names, log.timed.tally(weekdays, 7).toarray())


def _shares(log: Log, of: str, names: list[str], counts: Ints) -> Iterator[Column]:
    for name, count in zip(names, counts.T, strict=True):
        description = f"Share of events where {of} is {name}"
        yield log.column(f"share({of} = {name})", description, ratio(count, log.timed.sizes))
