"""What expressions read beside the bank: repeating columns as levels, and event logs as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from .._utils.arrays import Floats, Ints
from ..columns.levels import levels_of
from ..columns.names import usable
from ..dataset import Dataset
from ..family import Memory
from .expressions import CROSSES, OF_CATEGORIES, Expression, operands

MOST_CROSSED = 64
#: Fractions with more distinct values are measurements, which repeat only by rounding.
MOST_FRACTIONS = 2000
#: For each event table: its numbers, its categories, and each category's values that can filter.
MOST_NUMBERS, MOST_CATEGORIES, MOST_VALUES = 32, 8, 64
#: Bounds the size of one table's arrays, by leaving its last columns out.
MOST_CELLS = 100_000_000
_CROSSED = "columns to cross"


@dataclass(frozen=True)
class EventArrays:
    """An event table, sorted so that each row's history is `starts[row]:stops[row]`, oldest first.

    Attributes:
        moments: The time from which each row looks back, or NaN.
        columns: Each event's numbers, and its categories' codes. NaN is missing.
        values: For each category, the code of each of its commonest values.
        windows: Lengths of time that suit the table, by name.
        inputs: The input columns of a statistic of each column, and under None of no column.
    """

    starts: Ints
    stops: Ints
    moments: Floats
    times: Floats
    columns: dict[str, Floats]
    values: dict[str, dict[str, int]]
    windows: dict[str, float]
    inputs: dict[str | None, tuple[str, ...]]


@dataclass(frozen=True)
class Sources:
    """`levels` numbers the values of each repeating column, with -1 for those new to training."""

    levels: dict[str, Ints] = field(default_factory=dict)
    events: dict[str, EventArrays] = field(default_factory=dict)

    def inputs(self, part: Expression) -> tuple[str, ...]:
        """The input columns of a cross or an event statistic. KeyError if it cannot be computed."""
        if part[0] in CROSSES:
            return tuple(name for name in part[1] if self.levels[name] is not None)
        _, table, statistic, column, where, _ = part
        known, categories = self.events[table].inputs, self.events[table].values
        # In new tables, a number may have become a category, or the reverse.
        if (column in categories) != (statistic in OF_CATEGORIES):
            raise KeyError(column)
        if where is None:
            return known[column]
        name, _, value = where
        if not (value in categories[name] if isinstance(value, str) else name not in categories):
            raise KeyError(name)
        return known[column] + known[name]


def all_sources(data: Dataset, memory: Memory) -> Sources:
    """All that a search may try. Nothing, for new rows of a bank that was built without it."""
    if not memory.training and _CROSSED not in memory.learned:
        return Sources()
    crossed = memory.learn(_CROSSED, _repeating, data)
    return _read(data, memory, crossed, {table.name: None for table in data.events})


def _repeating(data: Dataset) -> list[str]:
    names = usable(data, "category", "number")[: 8 * MOST_CROSSED]

    def repeats(column: pl.Series) -> bool:
        measured = column.dtype.is_float() and (column != column.round()).any()
        return 1 < column.n_unique() <= min(data.rows / 2, MOST_FRACTIONS if measured else np.inf)

    repeating = [name for name in names if repeats(data[name])]
    # Among many columns, the categories are the ones worth crossing.
    repeating.sort(key=lambda name: data.kinds[name] != "category")
    return sorted(repeating[:MOST_CROSSED], key=names.index)


def sources_for(expressions: Iterable[Expression], data: Dataset, memory: Memory) -> Sources:
    """Only what these expressions read."""
    crossed: set[str] = set()
    tables: dict[str, set[str | None] | None] = {}
    for kind, *parts in (part for expression in expressions for part in operands(expression)):
        if kind in CROSSES:
            crossed.update(parts[0])
        elif kind == "event":
            table, _, column, where, _ = parts
            tables[table] = {column, where and where[0], *(tables.get(table) or ())}
    return _read(data, memory, crossed, tables)


def _read(
    data: Dataset, memory: Memory, crossed: Iterable[str], tables: dict[str, set[str | None] | None]
) -> Sources:
    return Sources(
        {name: levels_of(data, memory, name).codes for name in crossed},
        {
            table.name: _event_arrays(data, number, memory, tables[table.name])
            for number, table in enumerate(data.events)
            if table.name in tables
        },
    )


def _event_arrays(
    data: Dataset, number: int, memory: Memory, wanted: set[str | None] | None
) -> EventArrays:
    from ..events.codes import match
    from ..events.log import Log

    log = data.events[number].shared(("log", id(memory)), Log, data, number, memory)
    count, history = len(log.timeline.keys), log.timeline.history
    main_views = {subject.column: subject for subject in reversed(log.candidates)}
    subjects = [subject for subject in log.candidates if main_views[subject.column] is subject]
    numbers = [subject for subject in subjects if subject.view == "number"][:MOST_NUMBERS]
    categories = [subject for subject in subjects if subject.view == "category"][:MOST_CATEGORIES]
    chosen = [
        s for s in subjects if s in numbers + categories and s.column in (wanted or [s.column])
    ]

    def commonest(column: str) -> pl.Series:
        category = log.category(column)
        counts = np.bincount(category.codes[log.seen] + 1, minlength=len(category.values) + 1)[1:]
        table = pl.DataFrame({"value": category.values, "count": counts}).filter(counts > 1)
        by = ["count", "value"]
        return table.top_k(MOST_VALUES, by=by).sort(by, descending=True)["value"]

    # Only the events in some row's history are kept.
    kept = log.runs.covered(count)
    places = np.r_[0, np.cumsum(kept)]
    most = log.learn("source columns", lambda: max(2, MOST_CELLS // max(int(places[-1]), 1)))
    chosen, columns, values = chosen if wanted else chosen[:most], {}, {}
    for subject in chosen:
        column = subject.column
        if subject.view == "number":
            columns[column] = log.numbers(subject)[kept].astype(np.float32)
            continue
        category, known = log.category(column), log.learn(("filters", column), commonest, column)
        columns[column] = np.where(category.codes < 0, np.nan, category.codes)[kept].astype(
            np.float32
        )
        codes = match(known, category.values).tolist()
        values[column] = dict(zip(known.cast(pl.String), codes, strict=True))
    times, moments = log.times, np.full(len(history), np.nan)
    if times is not None and times.moment is not None:
        moments = times.moment[history]
    return EventArrays(
        places[log.runs.starts[history]],
        places[log.runs.stops[history]],
        moments,
        np.full(places[-1], np.nan) if times is None else times.plain[kept],
        columns,
        values,
        {} if times is None or times.moment is None else times.scales.windows,
        {None: log.inputs(timed=True)} | {s.column: log.inputs(s, timed=True) for s in chosen},
    )
