"""How many events a row has, and what a user should know about each table."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from ..family import Column, Finding
from ..notices import Notice
from .log import Log, Times, per_table

ACTIVITY_BINS = 120


@per_table
def counts(log: Log) -> Iterator[Column | Notice | Finding]:
    yield count(log)
    if log.memory.training:
        yield from _notices(log)
        if log.times:
            yield Finding("activity", log.events.name, _activity(log, log.times))


def count(log: Log) -> Column:
    name = log.events.name
    return log.column(
        f"count({name})",
        f"Number of events in {name}",
        log.timeline.runs.sizes,
        log.inputs(cut=False),
    )


def _notices(log: Log) -> Iterator[Notice]:
    name = log.events.name
    if log.events.cutoffs is not None and not log.seen.any():
        yield Notice(
            f"No event of {name} comes before its row's cutoff, so the table adds nothing. "
            "Check that `time` and `cutoff` are on one scale.",
            prominent=True,
        )
    if log.times and log.times.scales.day and not log.times.scales.dated:
        yield Notice(
            f"Activity in {name} repeats every {log.times.scales.day:.4g} units of time, "
            "which is taken as the length of a day."
        )
    if log.depth and not log.options.depth:
        yield Notice(
            f"Many rows share their events in {name}, so features named {log.label} use each "
            f"row's latest {log.depth} events. Set `depth` under [features.events] for more."
        )
    used = {subject.column for subject in log.subjects}
    if unused := [
        *dict.fromkeys(each.column for each in log.candidates if each.column not in used)
    ]:
        yield Notice(
            f"{len(unused)} columns of {name} are left out, from {unused[0]!r} on. "
            "Raise `max_columns` under [features.events], or drop others, to use them."
        )


def _activity(log: Log, times: Times) -> dict[str, Any]:
    """Events over time and by hour, among those that training rows can see.

    `edges` are ISO dates, or else numbers in the time column's unit, as is `day`, which is given
    only where it was recovered. `hours` is None where there is no day, or no time of day.
    """
    scales = times.scales
    seen = times.plain[log.seen & ~np.isnan(times.plain)]
    steps = (scales.end - scales.start) / scales.resolution + 1
    # Bins of whole steps, since others would hold uneven numbers of dates.
    width = scales.resolution * np.ceil(steps / ACTIVITY_BINS)
    heights = np.bincount(((seen - scales.start) / width).astype(np.int64))
    offsets = (scales.start + width * np.arange(len(heights) + 1)).tolist()
    edges: list[Any] = [scales.origin + offset for offset in offsets]
    if scales.dated:
        origin = datetime(1970, 1, 1) + timedelta(microseconds=scales.origin)
        edges = [(origin + timedelta(seconds=min(at, scales.end))).isoformat() for at in offsets]
    hours = None
    if scales.day and scales.resolution < scales.day:
        hours = np.bincount(scales.hours(seen) % 24, minlength=24).tolist()
    day = None if scales.dated else scales.day
    return {"edges": edges, "counts": heights.tolist(), "day": day, "hours": hours}
