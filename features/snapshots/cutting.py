"""From event tables to the labelled snapshots, and to the tables of a study that learns them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from .._utils.arrays import Floats
from ..errors import InputError
from ..notices import Notice
from ..tables.cells import counted
from ..tables.dates import is_zoned
from ..tables.keys import columns_of, spell_key
from ..tables.linking import name_tables, numeric_except, require_time, table_name
from ..tables.links import find_key, find_time
from ..tables.loading import Training, load_training
from ..tables.reading import Raw, read_raw
from ..tables.readings import Reading
from ..tables.schema import infer_schema
from ..tables.specs import DataSpec, EventSpec, KeySpec, LookupSpec, TableSpec
from .clock import Clock, extent
from .labels import contributions, reading_of, require_varied
from .rows import Activity, Population
from .schedule import schedule
from .spec import CUTOFF, TARGET, Question, SnapshotSpec, require_question


@dataclass(frozen=True)
class _Log:
    """An event table whose `spec` holds it as read, its name and any time column.

    `key` is its own columns for the entity, and is empty if it hangs from another table.
    """

    spec: EventSpec
    key: list[str]
    reading: Reading | None

    @property
    def raw(self) -> Raw:
        raw: Raw = self.spec.path
        return raw

    @property
    def is_absolute(self) -> bool:
        """Whether its times say which zone they are in."""
        assert self.reading is not None
        return "unix" in self.reading.format or is_zoned(self.raw[str(self.spec.time)])


@dataclass(frozen=True)
class _Snapshots:
    rows: pl.DataFrame
    question: Question
    events: list[EventSpec]
    notices: list[Notice]


def make_snapshots(
    events: Any,
    target: str,
    horizon: str | float,
    *,
    key: str | list[str],
    time: str | None = None,
    where: dict[str, Any] | None = None,
    every: str | float | None = None,
    active: str | float | None = None,
) -> pl.DataFrame:
    """The key, `cutoff` and `target` of each active entity at each cutoff of a frame or file.

    The arguments are those of `[snapshots]` in a study file. The target may call the log anything.

    >>> log = pl.DataFrame({"user": [n * n % 97 for n in range(400)], "day": range(400)})
    >>> rows = make_snapshots(log, "any(log)", 30, key="user", time="day", every=100)
    >>> rows.columns, rows["cutoff"].unique().to_list()
    (['user', 'cutoff', 'target'], [69.0, 169.0, 269.0, 369.0])
    """
    require_question(target)
    spec = SnapshotSpec(
        target=target, horizon=horizon, where=where or {}, every=every, active=active
    )
    return _cut(spec, [EventSpec(path=events, key=key, time=time)]).rows


def load_snapshots(
    spec: SnapshotSpec,
    data: DataSpec,
    events: Sequence[EventSpec],
    lookups: Sequence[LookupSpec],
    reserved: Sequence[str],
) -> Training:
    """Cut the snapshots and link every table to them. No event is copied for any cutoff."""
    found = _cut(spec, events)
    rows, is_binary = found.rows, found.question.is_binary
    if data.task is not None and (data.task == "regression") == is_binary:
        kind = "yes or no" if is_binary else "a number"
        raise InputError(
            f"The target {spec.target} is {kind}, which does not suit the metric or `data.task`. "
            "Choose another metric, or leave both out."
        )
    main = {
        "train": Raw(rows, "the snapshots"),
        "target": TARGET,
        "id": rows.columns[:-1],
        "task": "binary" if is_binary else "regression",
        "positive": 1 if is_binary else None,
        "types": {CUTOFF: "datetime" if rows[CUTOFF].dtype.is_temporal() else "number"},
    }
    training = load_training(
        data.model_copy(update=main), found.events, lookups, reserved=reserved, clock=CUTOFF
    )
    return replace(
        training,
        layout=replace(training.layout, name="snapshots"),
        notices=found.notices + training.notices,
        logs=[table.path.frame for table in found.events],
    )


def _cut(spec: SnapshotSpec, events: Sequence[EventSpec]) -> _Snapshots:
    named = {n: t for n, t in name_tables(events).items() if isinstance(t, EventSpec)}
    if len(events) == 1 and not events[0].name and not table_name(events[0].path, ""):
        named = {spec.subject.partition(".")[0]: events[0]}  # A lone frame has no name of its own.
    question, notices = spec.question(list(named)), list[Notice]()
    logs, key = _read_logs(spec, named, question.table, notices)
    own, timed = logs[question.table], [log for log in logs.values() if log.reading]
    # As for any cutoff, zones are heeded only if every table has them.
    in_utc = all(log.is_absolute for log in timed)
    tables = [_activity(log, key, in_utc) for log in timed if log.key]
    clock = Clock(tables[0].times.dtype)
    population = Population([_on_clock(table, tables[0]) for table in tables], clock)
    values = contributions(own.raw, own.spec, question, spec.where)
    rows = _labelled(spec, question, population, values, notices)
    if clock.dated and in_utc:
        rows = rows.with_columns(pl.col(CUTOFF).dt.replace_time_zone("UTC"))
    return _Snapshots(rows, question, [logs[name].spec for name in named], notices)


def _labelled(
    spec: SnapshotSpec,
    question: Question,
    population: Population,
    values: Floats,
    said: list[Notice],
) -> pl.DataFrame:
    clock, times = population.clock, population.streams[0].times
    if not len(times):
        raise InputError(f"No event of {question.table} has both a key and a time. Fill them in.")
    horizon = clock.length(spec.horizon, "horizon")
    every = None if spec.every is None else clock.length(spec.every, "every")
    within = None if spec.active is None else clock.length(spec.active, "active")
    span, grain = extent(times, horizon), clock.grain(times, horizon)
    cutoffs = schedule(clock, span, grain, horizon, every, population.keys.height)
    active = list(population.active(cutoffs, within))
    pairs = zip(cutoffs, active, strict=True)
    labels = np.concatenate([population.totals(values, at, at + horizon)[on] for at, on in pairs])
    if not len(labels):
        raise InputError("No entity is active at any cutoff. Lengthen `active`, or leave it out.")
    if question.is_binary:
        labels = (labels > 0) == (question.statistic == "any")
    if question.statistic != "sum":
        labels = labels.astype(np.int64)
    require_varied(labels, spec)
    if strays := int((times > span[1]).sum()):
        text = f"{question.table} is taken to end at {clock.spell(span[1])}, although a long "
        said.append(Notice(f"{text}silence is followed by {counted(strays, 'event')}.", True))
    said.append(
        Notice(
            f"Cut {len(labels):,} rows at {len(cutoffs):,} cutoffs, every "
            f"{clock.spell_length(cutoffs[1] - cutoffs[0])} from {clock.spell(cutoffs[0])} to "
            f"{clock.spell(cutoffs[-1])}. The mean of {spec.target} over the next "
            f"{clock.spell_length(horizon)} is {labels.mean():.4g}."
        )
    )
    return population.rows(cutoffs, active).with_columns(pl.Series(TARGET, labels))


def _read_logs(
    spec: SnapshotSpec, tables: dict[str, EventSpec], first: str, notices: list[Notice]
) -> tuple[dict[str, _Log], list[str]]:
    """Read every table once, the target's `first`. Also return the snapshots' key columns."""
    own = tables[first]
    if own.parent is not None or own.key is None or own.cutoff is False:
        raise InputError(
            f"The target's table {first} needs a `key` (--key) that names the entity to predict "
            "for, and takes neither a `parent` nor a `cutoff`."
        )
    sides = (own.key.parent, own.key.child) if isinstance(own.key, KeySpec) else (own.key,) * 2
    logs: dict[str, _Log] = {}
    for name, table in ({first: own} | tables).items():
        if table.cutoff not in (None, False, CUTOFF):
            raise InputError(f"Snapshots make their own cutoffs. Remove the `cutoff` of {name}.")
        numeric = numeric_except(table, list(tables.values()), *spec.where)
        raw = read_raw(table.path, name, numeric, table.encoding).without_empty_rows()
        if raw.frame.is_empty():
            raise InputError(f"{raw.name} has no rows. Fill it, or take it out of the study.")
        if name == first:
            found = [raw.names.require(column) for column in columns_of(sides[1])]
            key = columns_of(sides[0]) if isinstance(own.key, KeySpec) else found
            if len(key) != len(found) or {CUTOFF, TARGET} & set(key):
                raise InputError(
                    f"The key of {name} must list as many columns on each side, and none called "
                    f"{CUTOFF!r} or {TARGET!r}. Correct it, or rename the column."
                )
            distinct = raw.frame[found].unique(maintain_order=True)
            entities = Raw(distinct.rename(dict(zip(found, key, strict=True))), "the snapshots")
        elif table.parent is None:
            above, below = map(columns_of, find_key(table.key, entities, raw, False, set()))
            found = [below[above.index(part)] for part in key] if set(above) == set(key) else []
        else:
            found = []
        table = table.model_copy(update={"path": raw, "name": name})
        logs[name] = _timed(_Log(table, found, None), spec, name == first, notices)
    return logs, key


def _timed(log: _Log, spec: SnapshotSpec, needed: bool, notices: list[Notice]) -> _Log:
    """Settle a table's time column, and cut the table off by it."""
    table, raw = log.spec, log.raw
    if table.cutoff is False:
        return log
    time = raw.names.require(table.time) if table.time else _find_time(log)
    if time is None:
        if needed:
            raise InputError(
                f"No column of {raw.name} clearly tells when its events happened. Name one as its "
                "`time` (--time-column)."
            )
        if table.parent is None:
            text = (
                f"{table.name} has no time column, so every snapshot sees all of it. If it grows "
            )
            notices.append(Notice(text + "over time, that leaks the future: set its `time`.", True))
        return log
    if not table.time:
        notices.append(Notice(f"Took {time!r} as the time of {table.name}."))
    kinds = {c: kind for c, kind in table.types.items() if raw.names.find(c) == time}
    forms = {c: form for c, form in table.formats.items() if raw.names.find(c) == time}
    # A horizon with no unit keeps numbers from being taken for dates.
    is_plain = not str(spec.horizon).strip()[-1:].isalpha()
    if is_plain and not kinds and not forms and reading_of(raw, table, time).kind == "number":
        kinds = {time: "number"}
    alone = replace(raw, frame=raw.frame[[time]])
    schema = infer_schema(alone, TableSpec(types=kinds, formats=forms), {}, {time: None}, [])
    require_time(schema, time, raw)
    changes = {"time": time, "cutoff": CUTOFF, "types": table.types | kinds}
    return _Log(table.model_copy(update=changes), log.key, schema.readings[time])


def _find_time(log: _Log) -> str | None:
    """Judge by the table's first rows, which spares typing all of it twice."""
    raw = replace(log.raw, frame=log.raw.frame.head(200_000))
    schema = infer_schema(raw, log.spec, dict.fromkeys(log.key, "is the key"), {}, [])
    keys = [raw[name] for name in log.key] or [pl.zeros(raw.frame.height, pl.Int8, eager=True)]
    return find_time(schema, schema.read(raw, []), spell_key(keys, raw.name))


def _activity(log: _Log, key: list[str], in_utc: bool) -> Activity:
    assert log.reading is not None
    times = replace(log.reading, local=not in_utc).read(log.raw[str(log.spec.time)])[0]
    keys = pl.DataFrame([log.raw[own].alias(name) for own, name in zip(log.key, key, strict=True)])
    return Activity(str(log.spec.name), keys, times)


def _on_clock(table: Activity, first: Activity) -> Activity:
    if table.times.dtype.is_temporal() != first.times.dtype.is_temporal():
        raise InputError(
            f"The times of {table.name} and {first.name} cannot be compared: one has dates and the "
            "other numbers. Give the numbers' date format under `formats`."
        )
    return table
