"""A row's events among those of all other entities, labelled or not, before its cutoff.

Nothing here depends on the order of events that have the same time.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from .._utils.arrays import Floats, Ints, Mask
from .._utils.compiling import kernel
from ..family import Column
from .log import Glossary, Log, Times, per_table
from .plan import BRIEF, FULL, SINGLE, Subject
from .prefetching import AHEAD, prefetch
from .runs import Runs, Statistics

SHARING: Glossary = {
    "popularity": (SINGLE, "Mean log of the events, by anyone, with each of the row's {}"),
    "others": (BRIEF, "Mean number of other entities that share each of the row's {}"),
    "fewest_others": (FULL, "Fewest other entities that share one of the row's {}"),
    "most_others": (FULL, "Most other entities that share one of the row's {}"),
    "exclusive_share": (FULL, "Share of the row's {} that no other entity has"),
    "dominance": (FULL, "The row's mean share of all events in each of its {}"),
}
MEETINGS: Glossary = {
    "opened_share": (FULL, "Share of the row's {} in which it has the first event"),
    "closed_share": (FULL, "Share of the row's {} in which it has the last event"),
    "progress": (FULL, "Mean place of the row's events in their {}, from 0 (start) to 1 (end)"),
    "time_left": (FULL, "Mean time from the row's events to the last event in their {}"),
}
DELAYS: Glossary = {
    "min": (FULL, "Shortest {}, the time since another entity's event in the same group"),
    "q10": (FULL, "10th percentile of {}, the time since another entity's event in the group"),
    "median": (FULL, "Median of {}, the time since another entity's event in the same group"),
    "mean": (FULL, "Mean of {}, the time since another entity's event in the same group"),
}
POSITIONS: Glossary = {"mean": (FULL, "Mean of {}, the number of earlier events in the group")}

#: What the sweep has counted of each value so far, the latest history to hold it (from 1), and the
#: value's events as that history sees them.
_EVENTS, _ENTITIES, _HELD, _ALL_EVENTS = range(4)
#: Each group's first and last time so far, the same as the latest history to hold it sees them,
#: and the latest history to be counted as its opener and as its closer.
_FIRST, _LAST, _OPENING, _CLOSING, _OPENED, _CLOSED = range(6)
#: What is known of each group so far: its latest event, and the latest by any other entity.
_EARLIER, _LEADER, _LEADER_TIME, _RIVAL_TIME = range(4)


@per_table
def context(log: Log) -> Iterator[Column]:
    times = log.times
    paced = np.empty(0) if times is None or not log.groups else times.holes.cut(times.ranked)
    yield from log.gather(partial(_describe, log, times, paced), log.viewed("category"))


def _describe(log: Log, times: Times | None, paced: Floats, subject: Subject) -> list[Column]:
    """`paced` is the whole table's ascending times, with its holes taken out."""
    name, plain, timed = log.name(subject), log.inputs(subject), log.inputs(subject, timed=True)
    if times is None or subject not in log.groups:
        found = _as_of_cutoffs(log, subject, None, paced[:0])
        return log.columns(SHARING, name, subject.detail, found, plain)
    delays, positions = _rivalry(log, subject, times, paced)
    found = _as_of_cutoffs(log, subject, times, paced)
    return [
        *log.columns(SHARING, name, FULL, found, plain),
        *log.columns(MEETINGS, name, FULL, found, timed),
        *log.columns(DELAYS, f"delay({name})", FULL, log.timed.describe(delays), timed),
        *log.columns(POSITIONS, f"position({name})", FULL, log.timed.add_up(positions), timed),
    ]


def _as_of_cutoffs(log: Log, subject: Subject, times: Times | None, paced: Floats) -> Statistics:
    timeline, category = log.timeline, log.category(subject.column)
    width, order = len(category.values), np.argsort(timeline.horizons, kind="stable")
    runs = Runs(log.runs.starts[order], log.runs.stops[order])
    outside = np.empty((4, 0))
    if log.others:
        held = runs.tally(category.codes, width)
        histories = np.repeat(order, np.diff(held.indptr))
        sharers = log.others.sharing(subject.column, category.values, held.indices)
        horizons = log.others.horizons(timeline.cutoffs, len(order))[histories]
        outside = np.full((4, len(histories)), np.nan)
        outside[:2] = sharers.count(horizons)
        if times is not None:
            outside[2:] = [times.holes.cut(ends) for ends in sharers.span(horizons, times.scales)]
    table = category.ranked, timeline.fresh(category.ranked, width), paced
    own = category.codes, paced if times is None else times.paced
    state = np.zeros((width, 4), np.int32), np.full((0 if times is None else width, 6), np.nan)
    arguments = timeline.horizons[order], *table, *own, outside, *state
    found = runs.fill(_sweep, " ".join(SHARING | MEETINGS), *arguments)
    back = np.argsort(order)
    return {name: values[back] for name, values in found.items()}


def _rivalry(log: Log, subject: Subject, times: Times, paced: Floats) -> tuple[Floats, Floats]:
    """Each event's delay after another entity's in its group, and its position there."""
    timeline, category = log.timeline, log.category(subject.column)
    state = np.full((len(category.values), 4), np.nan)
    state[:, _EARLIER] = 0
    delays, positions = np.full((2, len(category.codes)), np.nan)
    # Each of the rows' entities fills its own events in order, from its first with a time.
    cursors = np.zeros(timeline.entities.max(initial=-1) + 2, np.int64)
    cursors[timeline.entities] = timeline.find(timeline.untimed)
    table = timeline.owners[timeline.untimed :], category.ranked[timeline.untimed :], paced
    _follow_rivals(*table, state, cursors[:-1], delays, positions)
    if log.others:
        sharers = log.others.sharing(subject.column, category.values, category.codes)
        earlier, latest = sharers.before(times.plain, times.scales)
        return np.fmin(delays, times.paced - times.holes.cut(latest)), positions + earlier
    return delays, positions


@kernel
def _sweep(
    starts: Ints,
    stops: Ints,
    out: Floats,
    horizons: Ints,
    all_codes: Ints,
    fresh: Mask,
    all_times: Floats,
    codes: Ints,
    times: Floats,
    outside: Floats,
    counts: Ints,
    spans: Floats,
) -> None:
    """Replay the table in order of time, and stop at each horizon to describe its history.

    `outside` is empty, or adds the events, entities, first time and last time of a log's rest,
    for each value of each run in order of appearance. Without `spans`, no time is read.
    """
    replayed = pairs = 0
    untimed = len(all_codes) - len(all_times)
    for run in range(len(starts)):
        for rank in range(replayed, horizons[run]):
            if rank + AHEAD < len(all_codes):
                prefetch(counts, 4 * all_codes[rank + AHEAD])
            code = all_codes[rank]
            if code >= 0:
                counts[code, _EVENTS] += 1
                counts[code, _ENTITIES] += fresh[rank]
                if rank >= untimed:
                    spans[code, _LAST] = all_times[rank - untimed]
                    if math.isnan(spans[code, _FIRST]):
                        spans[code, _FIRST] = all_times[rank - untimed]
        replayed = horizons[run]
        held = exclusive = opened = closed = timed = 0
        popularity = others = most = dominance = progress = left = 0.0
        fewest = math.inf
        for i in range(starts[run], stops[run]):
            code = codes[i]
            if code < 0:
                continue
            if counts[code, _HELD] != run + 1:
                counts[code, _HELD] = run + 1
                events, sharing = float(counts[code, _EVENTS]), counts[code, _ENTITIES] - 1.0
                first = last = math.nan
                if outside.size:
                    events += outside[0, pairs]
                    sharing += outside[1, pairs]
                    first, last = outside[2, pairs], outside[3, pairs]
                    pairs += 1
                counts[code, _ALL_EVENTS] = events
                if len(spans):
                    spans[code, _OPENING] = np.fmin(first, spans[code, _FIRST])
                    spans[code, _CLOSING] = np.fmax(last, spans[code, _LAST])
                held += 1
                popularity += math.log(events)
                others += sharing
                exclusive += sharing == 0
                fewest = sharing if sharing < fewest else fewest
                most = sharing if sharing > most else most
            dominance += 1 / counts[code, _ALL_EVENTS]
            if not len(spans) or math.isnan(times[i]):
                continue
            since, until = times[i] - spans[code, _OPENING], spans[code, _CLOSING] - times[i]
            timed += 1
            left += until
            progress += since / (since + until) if since else 0.0
            if not since and spans[code, _OPENED] != run:
                spans[code, _OPENED] = run
                opened += 1
            if not until and spans[code, _CLOSED] != run:
                spans[code, _CLOSED] = run
                closed += 1
        if held:
            out[0, run], out[1, run] = popularity / held, others / held
            out[2, run], out[3, run] = fewest, most
            out[4, run], out[5, run] = exclusive / held, dominance / held
        if timed:
            out[6, run], out[7, run] = opened / held, closed / held
            out[8, run], out[9, run] = progress / timed, left / timed


@kernel
def _follow_rivals(
    owners: Ints,
    codes: Ints,
    times: Floats,
    state: Floats,
    cursors: Ints,
    delays: Floats,
    positions: Floats,
) -> None:
    """An event joins `state` only once time has moved on, so that ties do not see each other."""
    past = 0
    for rank in range(len(times)):
        owner, code = owners[rank], codes[rank]
        if owner >= len(cursors):
            continue
        while times[past] < times[rank]:
            if codes[past] >= 0:
                state[codes[past], _EARLIER] += 1
                if state[codes[past], _LEADER] != owners[past]:
                    state[codes[past], _LEADER] = owners[past]
                    state[codes[past], _RIVAL_TIME] = state[codes[past], _LEADER_TIME]
                state[codes[past], _LEADER_TIME] = times[past]
            past += 1
        if code >= 0:
            rival = state[code, _RIVAL_TIME if state[code, _LEADER] == owner else _LEADER_TIME]
            delays[cursors[owner]] = times[rank] - rival
            positions[cursors[owner]] = state[code, _EARLIER]
        cursors[owner] += 1
