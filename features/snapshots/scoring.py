"""The rows to score at a moment, and whether the events reach that moment."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ..cv.horizon import parse_horizon
from ..dataset import Events
from ..errors import InputError
from ..notices import Notice
from ..tables.appending import typed_times
from ..tables.keys import columns_of, spell_key
from ..tables.layout import Layout
from ..tables.links import Link
from ..tables.reading import Raw
from .clock import Clock, extent, patience, sorted_times
from .rows import Activity, Population
from .spec import SnapshotSpec

#: With no horizon to go by, a log stays up to date as if its horizon were this share of its span.
HORIZON_SHARE = 0.4
_APPEND = "--events FILE --append (events= and append=True in Python)"


def rows_at(
    spec: SnapshotSpec, layout: Layout, logs: Sequence[Raw], at: Any, notices: list[Notice]
) -> pl.DataFrame:
    """The key and cutoff of each entity that is active `at` a time, or just after the log's end."""
    key, first = columns_of(layout.id)[:-1], spec.question(layout.event_names).table
    pairs = sorted(zip(layout.events, logs, strict=True), key=lambda pair: pair[0].name != first)
    tables = [_activity(link, raw, key) for link, raw in pairs if _has_entities(link, key)]
    link = pairs[0][0]
    clock = Clock(tables[0].times.dtype, link.schema.readings[str(link.time)].local)
    population, horizon = Population(tables, clock), clock.length(spec.horizon, "horizon")
    times = population.streams[0].times
    if not len(times):
        raise InputError(f"No event of {first} has both a key and a time. Give the whole log.")
    grain = clock.grain(times, horizon)
    end = round(extent(times, horizon)[1] // grain * grain + grain, 12)
    cutoff = end if at is None else clock.moment(at)
    for table, stream in zip(tables, population.streams, strict=True):
        if not len(stream.times):
            continue
        last = extent(stream.times, horizon)[1]
        if cutoff > last + grain + patience(stream.times, horizon, clock.dated):
            text = _stale(table.name, clock, last, cutoff)
            if table is tables[0]:
                raise InputError(f"{text}, or score as of an earlier time.")
            notices.append(Notice(f"{text}, if there are any.", prominent=True))
    within = None if spec.active is None else clock.length(spec.active, "active")
    rows = population.rows([cutoff], list(population.active([cutoff], within)))
    if rows.is_empty():
        raise InputError(
            f"No entity is active at {clock.spell(cutoff)}: {first} runs from "
            f"{clock.spell(times[0])} to {clock.spell(times[-1])}. Choose a time within that."
        )
    return rows


def allowed_lags(tables: Sequence[Events], horizon: str | float | None) -> dict[str, float]:
    """How long after each table's last event a new row's cutoff may come.

    Whatever lag the training rows had is allowed too, since the model has learned from it.
    """
    lags = {}
    for table in tables:
        if table.times is None or table.cutoffs is None:
            continue
        times, cutoffs = sorted_times(table.times), sorted_times(table.cutoffs)
        if len(times) and len(cutoffs):
            clock, span = Clock(table.times.dtype), float(times[-1] - times[0])
            usual = HORIZON_SHARE * span
            length = parse_horizon(horizon, clock.dated) if horizon else 0
            lag = max(0, float(cutoffs[-1] - times[-1]))
            lags[table.name] = 2 * lag + patience(times, length or usual, clock.dated)
    return lags


def require_fresh(tables: Sequence[Events], lags: dict[str, float]) -> None:
    """Refuse rows whose cutoff comes long after the last of the kept events."""
    for table in tables:
        if table.name not in lags or table.times is None or table.cutoffs is None:
            continue
        end: Any = table.times.to_physical().max()
        cutoffs = sorted_times(table.cutoffs)
        if len(cutoffs) and end is not None and cutoffs[-1] > end + lags[table.name]:
            text = _stale(table.name, Clock(table.times.dtype), end, cutoffs[-1])
            raise InputError(f"{text}, or pass the rows' whole histories with --events alone.")


def require_whole(link: Link, given: Raw, kept: Raw) -> None:
    """Refuse, as a whole log, one that starts late and lacks the past of entities in it."""
    if link.time is None or link.parent is not None:
        return
    new, old = typed_times(link, given), typed_times(link, kept)
    starts, times = sorted_times(new), sorted_times(old)
    if not len(starts) or not len(times) or starts[0] <= times[len(times) // 2]:
        return
    ours, theirs = (
        spell_key([link.schema.column(raw, name) for name in columns_of(link.key)], raw.name)
        for raw in (given, kept)
    )
    earlier = theirs.filter(old.to_physical() < starts[0]).unique().implode()
    if (share := ours.unique().is_in(earlier).sum() / ours.n_unique()) > 0.1:
        raise InputError(
            f"{given.name} starts at {Clock(new.dtype).spell(starts[0])}, and {share:.0%} of its "
            "entities have earlier events that it lacks. To add it to the kept events, pass "
            "--append (append=True in Python); otherwise give the whole log."
        )


def gap_notices(link: Link, added: Raw, kept: Raw, horizon: str | float | None) -> list[Notice]:
    """Warn where events seem to be missing between the kept ones and those that are added."""
    if link.time is None:
        return []
    old = typed_times(link, kept)
    clock, times, new = Clock(old.dtype), sorted_times(old), sorted_times(typed_times(link, added))
    if not len(times) or not len(new):
        return []
    length = parse_horizon(horizon, clock.dated) if horizon else 0
    if new[0] - times[-1] <= patience(times, length / 2, clock.dated):
        return []
    text = (
        f"{link.name} has no event from {clock.spell(times[-1])} to {clock.spell(new[0])}, so "
        "everyone looks idle then. If a file was skipped, append it too."
    )
    return [Notice(text, prominent=True)]


def _stale(name: str, clock: Clock, end: float, cutoff: float) -> str:
    return (
        f"The events of {name} end at {clock.spell(end)}, {clock.spell_length(cutoff - end)} "
        f"before the cutoff {clock.spell(cutoff)}, so everyone would look idle. Add the newer "
        f"events with {_APPEND}"
    )


def _has_entities(link: Link, key: list[str]) -> bool:
    is_cut = link.parent is None and link.time is not None and link.cutoff is not None
    return is_cut and set(columns_of(link.parent_key)) == set(key)


def _activity(link: Link, raw: Raw, key: list[str]) -> Activity:
    own = dict(zip(columns_of(link.parent_key), columns_of(link.key), strict=True))
    keys = pl.DataFrame([link.schema.column(raw, own[name]).alias(name) for name in key])
    return Activity(link.name, keys, typed_times(link, raw))
