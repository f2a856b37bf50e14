"""What the rest of a kept log adds to a few entities' events, found by binary search.

The kept log is indexed once, a column at a time, when first asked. After that a question costs
in proportion to the entities' own events. The replaced events stay in the indexes, and each
question steps over them.
"""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from .._utils.arrays import Array, Floats, Ints, Mask
from ..dataset import Events
from ..tables.partial import PartialEvents
from .codes import factorise, translate
from .scales import Scales
from .timeline import Timeline, count_before, sort_events

Index = TypeVar("Index")

#: An entry of an index holds an event's code above its rank.
_BITS = 32
_RANK = (1 << _BITS) - 1
_INDEXING = threading.RLock()


class _ColumnIndex(NamedTuple):
    """`codes` and `fresh` are by rank. A value's code is the place of its hash in `hashes`.

    Attributes:
        events: An entry for each event, ascending.
        entities: The same for each entity's first event with each value.
    """

    hashes: Array
    codes: Ints
    fresh: Mask
    events: Ints
    entities: Ints


@dataclass(frozen=True)
class _Remaining:
    """A sequence less the items at the ascending positions `gone`."""

    gone: Ints

    def count(self, stops: Ints | int) -> Ints:
        """The number of items that remain before each position."""
        return np.asarray(stops - np.searchsorted(self.gone, stops))

    def position(self, counts: Ints) -> Ints:
        """Where the item is that has this many remaining before it."""
        return counts + np.searchsorted(self.gone - np.arange(len(self.gone)), counts, "right")


class Others:
    """The kept events that a partial table does not replace."""

    def __init__(self, table: PartialEvents) -> None:
        self.kept, self._replaced = table.kept, table.replaced

    @cached_property
    def timeline(self) -> Timeline:
        return self._once("timeline", sort_events, self.kept)

    @cached_property
    def gone(self) -> Ints:
        """The ranks of the replaced events, ascending."""
        if self.timeline.by_rank is None:
            return np.sort(self._replaced)
        ranks = self._once("ranks", _ranks, self.kept, self.timeline.by_rank)[self._replaced]
        return np.sort(ranks[ranks >= 0])

    def horizons(self, cutoffs: pl.Series | None, histories: int) -> Ints:
        """The first rank that each history cannot see."""
        if cutoffs is None:
            return np.full(histories, len(self.timeline.ranks))
        return count_before(self.timeline.times, cutoffs)

    def times(self, scales: Scales) -> Floats:
        """The kept times, ascending."""
        return self._once(("times", scales.origin), scales.elapsed, self.timeline.times)

    def landmarks(self, scales: Scales) -> Floats:
        """A few times that leave the same holes as all: the ends of each stretch of half a hole."""
        if scales.hole == np.inf:
            return np.empty(0)
        times, untimed = self.times(scales), self.timeline.untimed
        edges = self._once(
            ("stretches", scales.origin, scales.hole), _edges, times, scales.hole / 2
        )
        remaining = _Remaining(self.gone[self.gone >= untimed] - untimed)
        counts = np.unique(remaining.count(edges))
        return times[remaining.position(np.append(counts[:-1], counts[1:] - 1))]

    def sharing(self, column: str, values: pl.Series, codes: Ints) -> "Sharers":
        """For each of some `codes` of `values`, the events that have that value in a column."""
        cells = self.kept[column]
        index = self._once(("column", column), _index_column, cells, self.timeline)
        hashes = values.cast(cells.dtype).hash().to_numpy()
        places = np.searchsorted(index.hashes, hashes)
        found = places < len(index.hashes)
        found[found] = index.hashes[places[found]] == hashes[found]
        # No entry has the code after the last.
        absent = len(index.hashes)
        wanted = translate(codes, np.where(found, places, absent), absent)
        return Sharers(self, index, wanted << _BITS)

    def _once(self, key: Hashable, build: Callable[..., Index], *arguments: Any) -> Index:
        with _INDEXING:
            return self.kept.shared(key, build, *arguments)


@dataclass(frozen=True)
class Sharers:
    """Lists of the others' events, each of one value. `starts` is each list's least entry."""

    others: Others
    index: _ColumnIndex
    starts: Ints

    def count(self, horizons: Ints) -> tuple[Ints, Ints]:
        """The events in each list before a rank, and the entities that they belong to."""
        gone, index = self.others.gone, self.index
        entities = self._remaining(index.entities, gone[index.fresh[gone]])
        low, high = (np.searchsorted(index.entities, self.starts + at) for at in (0, horizons))
        return self._place(horizons) - self._place(0), entities.count(high) - entities.count(low)

    def span(self, horizons: Ints, scales: Scales) -> tuple[Floats, Floats]:
        """The first and the last time in each list before a rank, or NaN."""
        low, high = self._place(self.others.timeline.untimed), self._place(horizons)
        return self._time(low, low < high, scales), self._time(high - 1, low < high, scales)

    def before(self, times: Floats, scales: Scales) -> tuple[Ints, Floats]:
        """The events in each list before a time, and the time of the latest, or NaN."""
        untimed = self.others.timeline.untimed
        ranks = untimed + np.searchsorted(self.others.times(scales), times)
        low, high = self._place(untimed), self._place(ranks)
        return high - low, self._time(high - 1, low < high, scales)

    @cached_property
    def _events(self) -> _Remaining:
        return self._remaining(self.index.events, self.others.gone)

    def _remaining(self, entries: Ints, gone: Ints) -> _Remaining:
        return _Remaining(np.searchsorted(entries, _entries(self.index.codes, gone)))

    def _place(self, ranks: Ints | int) -> Ints:
        """Where each list reaches a rank, among all the events that remain."""
        return self._events.count(np.searchsorted(self.index.events, self.starts + ranks))

    def _time(self, places: Ints, known: Mask, scales: Scales) -> Floats:
        ranks = self.index.events[self._events.position(places[known])] & _RANK
        times = np.full(len(places), np.nan)
        times[known] = self.others.times(scales)[ranks - self.others.timeline.untimed]
        return times


def _ranks(kept: Events, by_rank: Ints) -> Ints:
    """The rank of each position in the file, or -1 for an event that no row can see."""
    ranks = np.full(len(kept.keys), -1, np.int32)
    ranks[by_rank] = np.arange(len(by_rank))
    return ranks


def _edges(times: Floats, length: float) -> Ints:
    """Where sorted times enter each stretch of this length, and where they end."""
    return np.flatnonzero(np.diff(np.floor(times / length), prepend=-np.inf, append=np.inf))


def _index_column(cells: pl.Series, timeline: Timeline) -> _ColumnIndex:
    codes, firsts = factorise(cells)
    hashes, places = np.unique(cells.gather(firsts).hash().to_numpy(), return_inverse=True)
    codes = translate(timeline.ranked(codes), places.astype(np.int32))
    fresh = timeline.fresh(codes, len(hashes))
    every = _entries(codes, np.arange(len(codes)))
    return _ColumnIndex(hashes, codes, fresh, every, _entries(codes, np.flatnonzero(fresh)))


def _entries(codes: Ints, ranks: Ints) -> Ints:
    """The ascending entries of those of some events that have a value."""
    entries = (codes[ranks].astype(np.int64) << _BITS) + ranks
    entries.sort()
    return entries[np.searchsorted(entries, 0) :]
