"""The numbers in a row's events: their distribution, and their course over time."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, combinations

import numpy as np

from ..arrays import Floats, ratio
from ..family import Column
from .log import Glossary, Log, Times, per_table
from .plan import BRIEF, FULL, NUMERIC_VIEWS, SINGLE, Subject
from .runs import Statistics
from .times import decay

#: The longest windows, over which recent events are summed.
SUM_WINDOWS = 3
#: The first numbers, whose sums are divided by each other.
RATIO_NUMBERS = 3

NUMBERS: Glossary = {
    "mean": (SINGLE, "Mean of {}"),
    "sum": (FULL, "Sum of {}"),
    "std": (BRIEF, "Standard deviation of {}"),
    "min": (BRIEF, "Least of {}"),
    "q25": (FULL, "Lower quartile of {}"),
    "median": (FULL, "Median of {}"),
    "q75": (FULL, "Upper quartile of {}"),
    "max": (BRIEF, "Greatest of {}"),
    "range": (FULL, "Greatest less least of {}"),
    "skew": (FULL, "Skewness of {}"),
    "zero_share": (FULL, "Share of events where {} is 0"),
    "missing_share": (FULL, "Share of events where {} is missing"),
    "first": (FULL, "Earliest of {}"),
    "last": (BRIEF, "Latest of {}"),
    "recent_mean": (FULL, "Mean of the latest three of {}"),
    "decayed_mean": (FULL, "Mean of {}, with more weight on later events"),
    "decayed_sum": (FULL, "Sum of {}, with less weight on older events"),
    "sum_rate": (FULL, "Sum of {} per unit of time since the first event"),
    "change": (FULL, "Latest less earliest of {}"),
    "last_change": (FULL, "Latest of {} less the one before"),
    "last_excess": (FULL, "Latest of {} less its mean"),
    "mean_step": (FULL, "Mean size of the change in {} from one event to the next"),
    "rise_share": (FULL, "Share of the changes in {} that are rises"),
    "max_position": (FULL, "Where {} first peaks, from 0 at the first event to 1 at the last"),
    "trend": (FULL, "Least-squares slope of {} against time"),
}


def number_columns(log: Log) -> list[Column]:
    return log.events.shared(("number columns", id(log)), lambda: list(_number_columns(log)))


numbers = per_table(number_columns)


def _number_columns(log: Log) -> Iterator[Column]:
    describe = partial(_describe, log, log.times)
    yield from chain.from_iterable(log.each(describe, log.viewed(*NUMERIC_VIEWS)))
    sums = {
        log.name(subject): log.runs.add_up(log.numbers(subject))["sum"]
        for subject in log.viewed("number", detail=FULL)[:RATIO_NUMBERS]
    }
    for bottom, top in combinations(sums, 2):
        description = f"Sum of {top} for each unit of {bottom}"
        yield log.column(f"ratio({top}, {bottom})", description, ratio(sums[top], sums[bottom]))


def _describe(log: Log, times: Times | None, subject: Subject) -> list[Column]:
    name, values = log.name(subject), log.numbers(subject)
    found = log.runs.describe(values)
    found |= {"std": np.sqrt(found["var"]), "range": found["max"] - found["min"]}
    if subject.detail == FULL:
        found["zero_share"] = log.runs.add_up(values == 0)["mean"]
        found["missing_share"] = log.runs.add_up(np.isnan(values))["mean"]
    if times is None:
        return log.columns(NUMBERS, name, subject.detail, found)
    found |= _course(log, times, values, found)
    recent = _recent_sums(log, times, name, values) if subject.detail == FULL else ()
    return [*log.columns(NUMBERS, name, subject.detail, found), *recent]


def _course(log: Log, times: Times, values: Floats, described: Statistics) -> Statistics:
    found = log.timed.follow(values, times.plain, times.scales.half_life[1])
    found["change"] = found["last"] - found["first"]
    found["last_excess"] = found["last"] - described["mean"]
    if times.moment is not None:
        found["decayed_sum"] = decay(times.moment, times, found)
        found["sum_rate"] = ratio(described["sum"], times.moment - log.timed.ends(times.plain)[0])
    return found


def _recent_sums(log: Log, times: Times, name: str, values: Floats) -> Iterator[Column]:
    for window, runs in list(log.recent(times).items())[-SUM_WINDOWS:]:
        sums = np.nan_to_num(runs.since(log.runs.starts).add_up(values)["sum"])
        description = f"Sum of {name} in the last {window}"
        yield log.column(f"sum({name}, last {window})", description, log.if_any(sums))
