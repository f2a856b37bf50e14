"""The numbers in a row's events: their distribution, and their course over time."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from .._utils.arrays import Floats, ratio
from ..family import Column
from .log import Glossary, Inputs, Log, Times, per_table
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
    "sum_rate": (FULL, "Sum of {} per day, or unit of time, since the first event"),
    "change": (FULL, "Latest less earliest of {}"),
    "last_change": (FULL, "Latest of {} less the one before"),
    "last_excess": (FULL, "Latest of {} less its mean"),
    "mean_step": (FULL, "Mean size of the change in {} from one event to the next"),
    "rise_share": (FULL, "Share of the changes in {} that are rises"),
    "max_position": (FULL, "Where {} first peaks, from 0 at the first event to 1 at the last"),
    "trend": (FULL, "Least-squares slope of {}, per day or unit of time"),
}


def number_columns(log: Log) -> list[Column]:
    return log.events.shared(("number columns", id(log)), lambda: list(_number_columns(log)))


numbers = per_table(number_columns)


def _number_columns(log: Log) -> Iterator[Column]:
    yield from log.gather(partial(_describe, log, log.times), log.viewed(*NUMERIC_VIEWS))
    sums = {
        subject: log.runs.add_up(log.numbers(subject))["sum"]
        for subject in log.viewed("number", detail=FULL)[:RATIO_NUMBERS]
    }
    for bottom, top in combinations(sums, 2):
        over, under, values = log.name(top), log.name(bottom), ratio(sums[top], sums[bottom])
        description = f"Sum of {over} for each unit of {under}"
        yield log.column(f"ratio({over}, {under})", description, values, log.inputs(top, bottom))


def _describe(log: Log, times: Times | None, subject: Subject) -> list[Column]:
    name, values = log.name(subject), log.numbers(subject)
    found = log.runs.describe(values)
    found |= {"std": np.sqrt(found["var"]), "range": found["max"] - found["min"]}
    if subject.detail == FULL:
        found["zero_share"] = log.runs.add_up(values == 0)["mean"]
        found["missing_share"] = log.runs.add_up(np.isnan(values))["mean"]
    columns = log.columns(NUMBERS, name, subject.detail, found, log.inputs(subject))
    if times is not None:
        course, inputs = _course(log, times, values, found), log.inputs(subject, timed=True)
        columns += log.columns(NUMBERS, name, subject.detail, course, inputs)
        columns += _recent_sums(log, times, name, values, inputs) if subject.detail == FULL else ()
    return columns


def _course(log: Log, times: Times, values: Floats, described: Statistics) -> Statistics:
    found = log.timed.follow(values, times.plain, times.scales.half_life[1])
    found["trend"] = found["trend"] * times.scales.rate_unit
    found["change"] = found["last"] - found["first"]
    found["last_excess"] = found["last"] - described["mean"]
    if times.moment is not None:
        found["decayed_sum"] = decay(times.moment, times, found)
        age = times.moment - log.timed.ends(times.plain)[0]
        found["sum_rate"] = ratio(described["sum"], age / times.scales.rate_unit)
    return found


def _recent_sums(
    log: Log, times: Times, name: str, values: Floats, inputs: Inputs
) -> Iterator[Column]:
    for window, runs in list(log.recent(times).items())[-SUM_WINDOWS:]:
        sums = np.nan_to_num(runs.since(log.runs.starts).add_up(values)["sum"])
        description = f"Sum of {name} in the last {window}"
        yield log.column(f"sum({name}, last {window})", description, log.if_any(sums), inputs)
