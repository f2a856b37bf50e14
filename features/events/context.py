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

#: What the sweep knows of each value so far. The last three are the latest history to count it.
_EVENTS, _ENTITIES, _OPENING, _CLOSING, _HELD, _OPENED, _CLOSED = range(7)
#: What is known of each group so far: its latest event, and the latest by any other entity.
_EARLIER, _LEADER, _LEADER_TIME, _RIVAL_TIME = range(4)


@per_table
def context(log: Log) -> Iterator[Column]:
    yield from log.gather(partial(_describe, log, log.times), log.viewed("category"))


def _describe(log: Log, times: Times | None, subject: Subject) -> list[Column]:
    name, plain, timed = log.name(subject), log.inputs(subject), log.inputs(subject, timed=True)
    if times is None or subject not in log.groups:
        return log.columns(SHARING, name, subject.detail, _as_of_cutoffs(log, subject, None), plain)
    delays, positions = _rivalry(log, subject, times)
    found = _as_of_cutoffs(log, subject, times)
    return [
        *log.columns(SHARING, name, FULL, found, plain),
        *log.columns(MEETINGS, name, FULL, found, timed),
        *log.columns(DELAYS, f"delay({name})", FULL, log.timed.describe(delays), timed),
        *log.columns(POSITIONS, f"position({name})", FULL, log.timed.add_up(positions), timed),
    ]


def _as_of_cutoffs(log: Log, subject: Subject, times: Times | None) -> Statistics:
    timeline, category = log.timeline, log.category(subject.column)
    codes, width = category.codes, len(category.values)
    fresh = np.empty(len(codes), bool)
    _mark_fresh(timeline.owners, codes, np.full(width, -1, np.int32), fresh)
    state = np.zeros((width, 7))
    state[:, _OPENING:] = np.nan
    paced = np.full(len(codes), np.nan) if times is None else times.paced
    order = np.argsort(timeline.horizons, kind="stable")
    runs = Runs(log.runs.starts[order], log.runs.stops[order])
    arguments = timeline.horizons[order], timeline.chronology, codes, fresh, paced, state
    found = runs.fill(_sweep, " ".join(SHARING | MEETINGS), *arguments)
    back = np.argsort(order)
    return {name: values[back] for name, values in found.items()}


def _rivalry(log: Log, subject: Subject, times: Times) -> tuple[Floats, Floats]:
    """Each event's delay after another entity's in its group, and its position there."""
    timeline, category = log.timeline, log.category(subject.column)
    state = np.full((len(category.values), 4), np.nan)
    state[:, _EARLIER] = 0
    delays, positions = np.full((2, len(category.codes)), np.nan)
    timed = timeline.chronology[timeline.untimed :]
    _follow_rivals(timed, timeline.owners, category.codes, times.paced, state, delays, positions)
    return delays, positions


@kernel
def _mark_fresh(owners: Ints, codes: Ints, holders: Ints, fresh: Mask) -> None:
    """Mark each entity's first event with each value."""
    for i in range(len(codes)):
        if codes[i] >= 0:
            fresh[i] = holders[codes[i]] != owners[i]
            holders[codes[i]] = owners[i]


@kernel
def _sweep(
    starts: Ints,
    stops: Ints,
    out: Floats,
    horizons: Ints,
    chronology: Ints,
    codes: Ints,
    fresh: Mask,
    times: Floats,
    state: Floats,
) -> None:
    """Replay the table in order of time, and stop at each horizon to describe its history."""
    replayed = 0
    for run in range(len(starts)):
        for rank in range(replayed, horizons[run]):
            i = chronology[rank]
            if codes[i] >= 0:
                state[codes[i], _EVENTS] += 1
                state[codes[i], _ENTITIES] += fresh[i]
                state[codes[i], _CLOSING] = times[i]
                if math.isnan(state[codes[i], _OPENING]):
                    state[codes[i], _OPENING] = times[i]
        replayed = horizons[run]
        held = exclusive = opened = closed = timed = 0
        popularity = others = most = dominance = progress = left = 0.0
        fewest = math.inf
        for i in range(starts[run], stops[run]):
            code = codes[i]
            if code < 0:
                continue
            dominance += 1 / state[code, _EVENTS]
            if state[code, _HELD] != run:
                state[code, _HELD] = run
                sharing = state[code, _ENTITIES] - 1
                held += 1
                popularity += math.log(state[code, _EVENTS])
                others += sharing
                exclusive += sharing == 0
                fewest = sharing if sharing < fewest else fewest
                most = sharing if sharing > most else most
            if math.isnan(times[i]):
                continue
            since, until = times[i] - state[code, _OPENING], state[code, _CLOSING] - times[i]
            timed += 1
            left += until
            progress += since / (since + until) if since else 0.0
            if not since and state[code, _OPENED] != run:
                state[code, _OPENED] = run
                opened += 1
            if not until and state[code, _CLOSED] != run:
                state[code, _CLOSED] = run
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
    chronology: Ints,
    owners: Ints,
    codes: Ints,
    times: Floats,
    state: Floats,
    delays: Floats,
    positions: Floats,
) -> None:
    """An event joins `state` only once time has moved on, so that ties do not see each other."""
    joined = 0
    for rank in range(len(chronology)):
        i = chronology[rank]
        while times[chronology[joined]] < times[i]:
            past = chronology[joined]
            joined += 1
            if codes[past] >= 0:
                state[codes[past], _EARLIER] += 1
                if state[codes[past], _LEADER] != owners[past]:
                    state[codes[past], _LEADER] = owners[past]
                    state[codes[past], _RIVAL_TIME] = state[codes[past], _LEADER_TIME]
                state[codes[past], _LEADER_TIME] = times[past]
        if codes[i] >= 0:
            leads = state[codes[i], _LEADER] == owners[i]
            delays[i] = times[i] - state[codes[i], _RIVAL_TIME if leads else _LEADER_TIME]
            positions[i] = state[codes[i], _EARLIER]
