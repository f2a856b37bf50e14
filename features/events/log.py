"""What every event family works on: a sorted table, its rows' histories and its columns."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import polars as pl

from .._utils.arrays import Floats, Ints, Mask
from ..dataset import Dataset
from ..family import Column, Evidence, Family, Finding, Memory
from ..notices import Notice
from ..tables.partial import PartialEvents
from ..text.tokens import WORD, normalise, split
from .codes import count_codes, factorise, gather, renumber, translate
from .others import Others
from .plan import BRIEF, FULL, SINGLE, SUFFIX, VIEWS, Subject, find_subjects
from .runs import Runs, Statistics
from .scales import Holes, Scales, elapsed, fit_scales
from .timeline import sort_events

Item = TypeVar("Item")
Result = TypeVar("Result")
#: Each statistic's least level of detail, and its description with `{}` for the subject.
Glossary: TypeAlias = dict[str, tuple[int, str]]
Inputs: TypeAlias = tuple[str, ...]

#: Histories may add up to this many events, or to twice the table, before they are cut short.
MAX_VISITS = 10_000_000
MIN_DEPTH = 32
#: Rows are snapshots if a cutoff has this many on average. The first takes in at least as many.
SNAPSHOT_ROWS = 10
#: Tables after these get brief statistics.
DETAILED_TABLES = 8
#: The columns that are treated as groups which entities meet in, such as auctions.
GROUPS = 3
MAX_CHARACTERS = 1000
#: Below this many events, starting threads costs more than it saves.
THREADED_EVENTS = 50_000
#: Each thread holds several arrays as long as the table.
MAX_THREADS = 4


@dataclass(frozen=True)
class Category:
    """Codes for `values`, with -1 for missing, and each history's run of them.

    Attributes:
        ranked: For a column, the whole table's codes by rank; -1 if no row's entity has the value.
    """

    codes: Ints
    values: pl.Series
    runs: Runs
    ranked: Ints = field(default_factory=lambda: np.empty(0, np.int32))

    @cached_property
    def profile(self) -> Statistics:
        return self.runs.profile(self.codes, len(self.values))


class Times(NamedTuple):
    """Each event's time, NaN where it has none, and each history's reference `moment`.

    Attributes:
        ranked: The times of the whole table, ascending.
        paced: The times with the table's holes taken out.
        moment: The cutoff, or the last time seen in training; None if that would be absolute.
    """

    scales: Scales
    holes: Holes
    ranked: Floats
    plain: Floats
    paced: Floats
    moment: Floats | None


class Log:
    """One event table, ready to aggregate. Per-event arrays are in the order of `timeline`.

    Attributes:
        label: The table in feature names: `bids`, or `bids[-50:]` if histories are cut short.
        runs: The histories, cut to `depth` events.
        timed: The same, less the events with no time.
        absolute: Whether absolute times may be features.
        others: The rest of the log, where the table holds only some entities' events.
    """

    def __init__(self, data: Dataset, number: int, memory: Memory) -> None:
        self.main, self.events = data, data.events[number]
        self.number, self.memory, self.tables = number, memory, len(data.events)
        self.options = memory.settings.events
        self.absolute = data.clock is None
        self.timeline = sort_events(self.events)
        self.others = Others(self.events) if isinstance(self.events, PartialEvents) else None
        self._categories: dict[tuple[str, bool], Category] = {}

        whole = self.timeline.runs
        self.depth = self.learn("depth", self._fit_depth)
        self.runs = whole.since(whole.stops - self.depth) if self.depth else whole
        self.timed = self.runs.since(self.timeline.find(self.timeline.untimed))
        self.label = self.events.name + (f"[-{self.depth}:]" if self.depth else "")
        detail = FULL if number < DETAILED_TABLES else BRIEF
        self.detail = self.learn("detail", lambda: detail if whole.sizes.max() > 1 else SINGLE)

    def learn(self, key: str | tuple[str, ...], fit: Callable[..., Result], *given: Any) -> Result:
        return self.memory.learn(("events", str(self.number), key), fit, *given)

    def each(self, compute: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Map over threads, in order."""
        if self.memory.jobs == 1 or len(self.events.keys) < THREADED_EVENTS:
            return [compute(item) for item in items]
        with ThreadPoolExecutor(min(self.memory.jobs, MAX_THREADS)) as pool:
            return list(pool.map(compute, items))

    def gather(self, make: Callable[[Item], list[Column]], items: Iterable[Item]) -> list[Column]:
        return [column for columns in self.each(make, items) for column in columns]

    def inputs(self, *subjects: Subject, timed: bool = False, cut: bool = True) -> Inputs:
        """The input columns of a feature of these subjects. The key stands in for none.

        Args:
            timed: Whether the statistic itself reads the events' times or order.
            cut: Whether it sees only the latest `depth` events, which the times decide.
        """
        events, prefix = self.events, f"{self.events.name}."
        names = [prefix + subject.column for subject in subjects]
        leads = any(subject.view == "lead" for subject in subjects)
        if timed or leads or (cut and self.depth) or events.cutoffs is not None:
            names += events.time_inputs
        key = [] if any(name.startswith(prefix) for name in names) else [prefix + events.keys.name]
        return *key, *names, *events.cutoff_inputs

    def column(
        self, name: str, description: str, values: Floats | Ints, inputs: Inputs = ()
    ) -> Column:
        """Make a feature from a value for each history. With no `inputs`, it reads only times."""
        return Column(
            name, description, values[self.timeline.history], inputs or self.inputs(timed=True)
        )

    def columns(
        self, glossary: Glossary, of: str, detail: int, found: Statistics, inputs: Inputs = ()
    ) -> list[Column]:
        """Make a feature of each statistic in `found` that the glossary lists at this detail."""
        return [
            self.column(f"{name}({of})", description.format(of), found[name], inputs)
            for name, (level, description) in glossary.items()
            if level <= detail and name in found
        ]

    def if_any(self, values: Floats) -> Floats:
        """Make the values of empty histories missing."""
        return np.where(self.runs.sizes > 0, values, np.nan)

    def name(self, subject: Subject) -> str:
        return VIEWS[subject.view].format(f"{self.label}.{subject.column}")

    def share(self, budget: int) -> int:
        """This table's part of an option that all tables share."""
        return -(-budget // self.tables)

    @cached_property
    def seen(self) -> Mask:
        """The events that are in some history. Whatever is learned is learned from these."""
        return self.timeline.runs.covered(len(self.timeline.keys))

    @cached_property
    def earliest(self) -> Ints | None:
        """Where the rows are snapshots, the histories of the first; otherwise None.

        Axes and scales are fitted to these alone. Fitted to later snapshots too, they would mark
        the entities whose histories never grow, which is what an earlier row's label asks.
        """
        cutoffs, timeline = self.timeline.cutoffs, self.timeline
        if self.options.horizon is None or cutoffs is None:
            return None
        recur = len(np.unique(timeline.entities)) < len(cutoffs)
        if not recur or cutoffs.n_unique() * SNAPSHOT_ROWS > len(cutoffs):
            return None
        known = cutoffs.filter(timeline.runs.sizes > 0).sort().head(SNAPSHOT_ROWS)
        return (cutoffs <= known[-1]).arg_true().to_numpy() if len(known) else None

    @cached_property
    def times(self) -> Times | None:
        """None for a table with no time."""
        timeline = self.timeline
        if self.events.times is None or (learned := self.learn("scales", self._fit_scales)) is None:
            return None
        scales = Scales(*learned)
        ranked = whole = scales.elapsed(timeline.times)
        if self.others:
            whole = np.sort(np.append(ranked, self.others.landmarks(scales)))
        holes = scales.holes(whole)
        padded = (
            np.append(np.full(timeline.untimed, np.nan), ranked) if timeline.untimed else ranked
        )
        plain = gather(padded, timeline.keys)
        moment = np.full(len(timeline.entities), scales.end) if self.absolute else None
        if timeline.cutoffs is not None:
            moment = elapsed(timeline.cutoffs, scales.origin)
        return Times(scales, holes, ranked, plain, holes.cut(plain), moment)

    def recent(self, times: Times) -> dict[str, Runs]:
        """For each window, the events within it before the moment. `depth` does not apply."""
        if times.moment is None:
            return {}
        timeline = self.timeline
        ranks = {
            name: timeline.untimed + np.searchsorted(times.ranked, times.moment - window)
            for name, window in times.scales.windows.items()
        }
        return {name: timeline.runs.since(timeline.find(rank)) for name, rank in ranks.items()}

    @cached_property
    def candidates(self) -> list[Subject]:
        """All that could be aggregated, best first."""
        return [Subject(*fields) for fields in self.learn("subjects", self._find_subjects)]

    @cached_property
    def subjects(self) -> list[Subject]:
        """The candidates that the options leave room for, each with its level of detail."""
        detailed = self.share(self.options.detailed_columns)
        return [
            each._replace(detail=min(self.detail, each.detail, FULL if at < detailed else BRIEF))
            for at, each in enumerate(self.candidates[: self.share(self.options.max_columns)])
        ]

    def viewed(self, *views: str, detail: int = SINGLE) -> list[Subject]:
        return [each for each in self.subjects if each.view in views and each.detail >= detail]

    @property
    def groups(self) -> list[Subject]:
        """The categories with both many values and many events to a value."""
        return sorted(
            self.viewed("category", detail=FULL),
            key=lambda subject: -min(subject.distinct, subject.filled / subject.distinct),
        )[:GROUPS]

    def numbers(self, subject: Subject) -> Floats:
        """Each event's number, in one of the `NUMERIC_VIEWS`. Dates are in seconds."""
        if subject.view == "suffix":
            category = self.category(subject.column)
            suffixes = category.values.str.extract(SUFFIX).cast(pl.Float64, strict=False)
            return translate(category.codes, suffixes.to_numpy(), np.nan)
        values = self.events[subject.column]
        if subject.view == "length":
            values = values.str.len_chars()
        elif subject.view == "lead":
            values = values - self.events.times
        unit = 1e6 if values.dtype.is_temporal() else 1
        numbers = gather(values.to_physical().cast(pl.Float64).to_numpy(), self.timeline.order)
        numbers /= unit
        return np.clip(numbers, -1e18, 1e18, out=numbers)

    def category(self, column: str, view: str = "category") -> Category:
        """A column's values, or with the view "words" the words in them."""
        key = column, view == "words"
        if key not in self._categories:
            self._categories[key] = self._words(column) if view == "words" else self._codes(column)
        return self._categories[key]

    def sequence(self, subject: Subject) -> Statistics:
        """A category's profile over the events that have a time, and so an order."""
        category = self.category(subject.column)
        return (replace(category, runs=self.timed) if self.timeline.untimed else category).profile

    def _codes(self, column: str) -> Category:
        timeline, cells = self.timeline, self.events[column]
        codes, distinct = factorise(cells)
        values = cells.gather(renumber(codes, len(distinct), timeline.order))
        return Category(gather(codes, timeline.order), values, self.runs, timeline.ranked(codes))

    def _words(self, column: str) -> Category:
        events = np.flatnonzero(self.seen)
        texts = self.events[column].gather(self.timeline.order[events]).fill_null("")
        tokens = split(normalise(texts.str.head(MAX_CHARACTERS), lowercase=True), WORD)
        owners, words = events[tokens.owners], pl.Series(tokens.words, dtype=pl.String)
        runs = Runs(*(np.searchsorted(owners, at) for at in (self.runs.starts, self.runs.stops)))
        return Category(tokens.places.astype(np.int32), words, runs)

    def _find_subjects(self) -> list[Subject]:
        def count(column: str) -> tuple[pl.Series, Ints]:
            numeric = self.events.kinds[column] in ("number", "datetime")
            category = (self._codes if numeric else self.category)(column)
            counts = count_codes(category.codes, len(category.values), seen)
            return (category.values if counts.all() else category.values.filter(counts > 0)), counts

        seen = self.seen
        counts = dict(zip(self.events.kinds, self.each(count, self.events.kinds), strict=True))
        return find_subjects(self.events, int(seen.sum()), counts, self.absolute)

    def _fit_scales(self) -> Scales | None:
        timeline, column = self.timeline, self.events.times
        assert column is not None
        ranks = np.sort(timeline.keys[self.seen]) - timeline.untimed
        times = timeline.times[ranks[np.searchsorted(ranks, 0) :]]
        return fit_scales(pl.Series(column.name, times).cast(column.dtype), self.options)

    def _fit_depth(self) -> int | None:
        """The greatest power of two that keeps the visits within bounds, or None for no limit."""
        if self.options.depth and self.events.times is not None:
            return self.options.depth
        sizes = self.timeline.runs.sizes
        allowed = max(MAX_VISITS, 2 * int(self.seen.sum()))
        depth = MIN_DEPTH
        while depth < sizes.max() and np.minimum(sizes, 2 * depth).sum() <= allowed:
            depth *= 2
        return depth if depth < sizes.max() else None


def per_table(family: Callable[[Log], Iterable[Column | Evidence | Notice | Finding]]) -> Family:
    """Make a family of a function that works on one table."""

    def over_tables(
        data: Dataset, memory: Memory
    ) -> Iterator[Column | Evidence | Notice | Finding]:
        for number, events in enumerate(data.events):
            yield from family(events.shared(("log", id(memory)), Log, data, number, memory))

    return over_tables
