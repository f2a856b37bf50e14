"""A row's own columns against its events': is this amount usual, and is this shop new?"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from .._utils.arrays import ratio
from ..family import Column
from .codes import match
from .log import Log, per_table
from .plan import BRIEF, Subject
from .runs import Runs


@per_table
def matches(log: Log) -> Iterator[Column]:
    """Compare the columns that have the same name and kind in both tables."""
    for subject in log.viewed("number", "category", detail=BRIEF):
        if log.main.kinds.get(subject.column) == subject.view:
            compare = _number if subject.view == "number" else _category
            yield from compare(log, subject, log.main[subject.column])


def _number(log: Log, subject: Subject, own: pl.Series) -> Iterator[Column]:
    name, history = log.name(subject), log.timeline.history
    inputs = own.name, *log.inputs(subject)
    found = log.runs.describe(log.numbers(subject))
    values = own.cast(pl.Float64).to_numpy().clip(-1e18, 1e18)
    excess = values - found["mean"][history]
    of, less = f"{own.name}, {name}", f"{own.name} less the mean of {name}"
    yield Column(f"excess({of})", less, excess, inputs)
    deviation = np.sqrt(found["var"][history])
    yield Column(
        f"z_score({of})", f"{less}, in standard deviations", ratio(excess, deviation), inputs
    )
    description = f"{own.name} over the median of {name}"
    yield Column(f"relative({of})", description, ratio(values, found["median"][history]), inputs)


def _category(log: Log, subject: Subject, own: pl.Series) -> Iterator[Column]:
    """Sorted by value and then position, the matching events of a row are a run of their own."""
    category, history, runs = log.category(subject.column), log.timeline.history, log.timeline.runs
    events = np.flatnonzero(category.codes >= 0)
    width = np.int64(len(category.codes) + 1)
    keys = np.sort(category.codes[events] * width + events)
    wanted = match(own, category.values) * width
    same = Runs(*(np.searchsorted(keys, wanted + at[history]) for at in (runs.starts, runs.stops)))
    of, events_with = f"{log.events.name}, same {own.name}", f"with the row's own {own.name}"
    inputs = own.name, *log.inputs(subject, cut=False)
    yield Column(f"count({of})", f"Number of events {events_with}", same.sizes, inputs)
    shares = ratio(same.sizes, runs.sizes[history])
    yield Column(f"share({of})", f"Share of events {events_with}", shares, inputs)
    if log.times and log.times.moment is not None:
        recency = log.times.moment[history] - same.ends(log.times.plain[keys % width])[1]
        yield Column(
            f"recency({of})",
            f"Time since the last event {events_with}",
            recency,
            [own.name, *log.inputs(subject, timed=True)],
        )
