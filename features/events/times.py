"""When a row's events happened: how long ago, how often and how close together."""

from collections.abc import Iterator

import numpy as np

from .._utils.arrays import Floats, ratio
from ..family import Column
from .log import Glossary, Log, Times, per_table
from .plan import BRIEF, FULL, SINGLE
from .runs import Statistics

#: The shortest windows, in which peaks and bursts are sought.
CROWD_WINDOWS = 3

EXTENT: Glossary = {
    "recency": (SINGLE, "Time since the last event in {}"),
    "age": (BRIEF, "Time since the first event in {}"),
    "span": (BRIEF, "Time from the first to the last event in {}"),
    "first_time": (FULL, "Time of the first event in {}"),
    "last_time": (FULL, "Time of the last event in {}"),
    "rate": (FULL, "Events in {} per day, or unit of time, since the first"),
    "repeat_rate": (FULL, "Later moments with an event in {}, per day or unit of time"),
    "idle_share": (FULL, "Share of the time since the first event in {} that follows the last"),
    "overdue": (FULL, "Time since the last event in {}, in mean gaps between its moments"),
    "moments": (FULL, "Distinct times of events in {}"),
    "simultaneous_share": (FULL, "Share of gaps between events in {} that are 0"),
}
GAPS: Glossary = {
    "median": (BRIEF, "Median of {}, the time between a row's consecutive events"),
    "var": (FULL, "Variance of {}, the time between a row's consecutive events"),
    "mean": (FULL, "Mean of {}, the time between a row's consecutive events"),
    "min": (FULL, "Shortest of {}, the time between a row's consecutive events"),
    "q10": (FULL, "10th percentile of {}, the time between a row's consecutive events"),
    "q25": (FULL, "Lower quartile of {}, the time between a row's consecutive events"),
    "q75": (FULL, "Upper quartile of {}, the time between a row's consecutive events"),
    "q90": (FULL, "90th percentile of {}, the time between a row's consecutive events"),
    "max": (FULL, "Longest of {}, the time between a row's consecutive events"),
    "variation": (FULL, "Standard deviation of {} over its mean: 0 for regular events"),
    "first": (FULL, "First of {}, the time between a row's consecutive events"),
    "last": (FULL, "Last of {}, the time between a row's consecutive events"),
}
CROWDS: Glossary = {
    "peak": (FULL, "Most events within one window: {}"),
    "bursts": (FULL, "Bursts of events, which a pause of a window ends: {}"),
    "burst_size": (FULL, "Mean events in a burst, which a pause of a window ends: {}"),
    "longest_burst": (FULL, "Most events in a burst, which a pause of a window ends: {}"),
}


@per_table
def times(log: Log) -> Iterator[Column]:
    if (found := log.times) is None:
        return
    yield from log.columns(EXTENT, log.events.name, log.detail, _extent(log, found))
    if log.detail >= BRIEF:
        yield from gap_columns(log, found)
    if log.detail == FULL:
        yield from _recent(log, found)
        for name, window in list(found.scales.windows.items())[:CROWD_WINDOWS]:
            crowds = log.timed.crowd(found.plain, window)
            crowds["burst_size"] = log.timed.sizes / crowds["bursts"]
            yield from log.columns(CROWDS, f"{log.label}, {name}", FULL, crowds)


def gap_columns(log: Log, times: Times, glossary: Glossary = GAPS) -> list[Column]:
    gaps = np.diff(times.paced, prepend=np.nan)
    runs = log.timed.since(log.timed.starts + 1)
    found = runs.describe(gaps)
    found["variation"] = ratio(np.sqrt(found["var"]), found["mean"])
    found["first"], found["last"] = runs.ends(gaps)
    return log.columns(glossary, f"gap({log.label})", log.detail, found)


def decay(moment: Floats, times: Times, followed: Statistics) -> Floats:
    """Carry a decayed sum from a history's last event on to its moment."""
    idle = np.maximum(moment - followed["last_time"], 0)
    return np.asarray(followed["faded"] * 0.5 ** (idle / times.scales.half_life[1]))


def _extent(log: Log, times: Times) -> Statistics:
    """These ignore `depth`, since their cost does not grow with the length of a history."""
    timeline = log.timeline
    runs = timeline.runs.since(timeline.find(timeline.untimed))
    first, last = runs.ends(times.plain)
    before, after = runs.ends(np.cumsum(np.diff(times.plain, prepend=np.nan) > 0))
    steps = after - before
    found = {
        "span": last - first,
        "moments": np.nan_to_num(steps + 1),
        "simultaneous_share": 1 - ratio(steps, runs.sizes - 1),
    }
    # Without cutoffs, recency and age say the same.
    if log.absolute and timeline.cutoffs is not None:
        found |= {"first_time": first, "last_time": last}
    if times.moment is not None:
        recency, age = times.moment - last, times.moment - first
        found |= {
            "recency": recency,
            "age": age,
            "rate": ratio(runs.sizes, age / times.scales.rate_unit),
            "repeat_rate": ratio(steps, age / times.scales.rate_unit),
            "idle_share": ratio(recency, age),
            "overdue": ratio(recency * steps, last - first),
        }
    return found


def _recent(log: Log, times: Times) -> Iterator[Column]:
    table = log.events.name
    for name, runs in log.recent(times).items():
        description = f"Number of events in {table} in the last {name}"
        yield log.column(f"count({table}, last {name})", description, runs.sizes)
    if times.moment is not None:
        name, half_life = times.scales.half_life
        followed = log.timed.follow(np.ones(len(times.plain)), times.plain, half_life)
        decayed = decay(times.moment, times, followed)
        description = f"Number of events in {log.label}, each halved for every {name} of its age"
        yield log.column(f"decayed_count({log.label})", description, np.nan_to_num(decayed))
