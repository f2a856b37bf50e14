"""An event table sorted once by entity and time, and the part of it that each row can see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from .._utils.arrays import Array, Ints, Mask
from .._utils.compiling import kernel
from ..dataset import Events
from .codes import factorise, gather
from .prefetching import AHEAD, prefetch
from .runs import Runs


@dataclass(frozen=True)
class Timeline:
    """Events by entity and then by rank. Ranks follow time, after the events that have none.

    A *history* is what a row can see: its entity's events before its cutoff. Rows with the same
    entity and cutoff share one. The rows' own entities come first, and per-event arrays stop
    after them. Other entities are only context, which is read from arrays by rank.

    Attributes:
        by_rank: The position in the file of each rank, or None if the file is in that order.
        owners: The entity of each rank.
        times: The times, ascending, as plain numbers.
        ranks: The rank of every event of the table, by entity.
        bounds: Where each entity starts in `ranks`, and where the last stops.
        history: Each row's history.
        entities: Each history's entity, ascending. It is -1 for a blank key.
        horizons: For each history, the number of events in the whole table before its cutoff.
        cutoffs: Each history's cutoff.
    """

    by_rank: Ints | None
    owners: Ints
    times: Array
    ranks: Ints
    bounds: Ints
    history: Ints
    entities: Ints
    horizons: Ints
    cutoffs: pl.Series | None

    @property
    def untimed(self) -> int:
        """The number of events with no time. Under cutoffs there are none."""
        return len(self.ranks) - len(self.times)

    @cached_property
    def keys(self) -> Ints:
        """The rank of each of the rows' own events, which is its key into arrays by rank."""
        return self.ranks[: self.bounds[self.entities.max(initial=-1) + 1]]

    @cached_property
    def order(self) -> Ints:
        """The position in the file of each of the rows' own events."""
        return self.keys if self.by_rank is None else gather(self.by_rank, self.keys)

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.find(0), self.find(self.horizons))

    def ranked(self, values: Array) -> Array:
        """Put values from the order of the file into that of the ranks."""
        return values if self.by_rank is None else gather(values, self.by_rank)

    def find(self, ranks: Ints | int) -> Ints:
        """For each history, the position of its entity's first event of at least this rank."""
        found = np.zeros(len(self.entities), np.int64) + ranks
        _find(self.ranks, self.bounds, self.entities, found)
        return found

    def fresh(self, codes: Ints, width: int) -> Mask:
        """Given codes by rank, mark each entity's first event with each code."""
        fresh = np.zeros(len(codes), bool)
        _mark_fresh(self.ranks, self.bounds, codes, np.full(width, -1, np.int32), fresh)
        return fresh


def sort_events(events: Events) -> Timeline:
    """Sort a table. Events at the same time stay in the order of the file."""
    rows = len(events.row_keys)
    codes, distinct = factorise(pl.concat([events.row_keys, events.keys], rechunk=False))
    by_rank, times = _order_by_time(events)
    owners = codes[rows:] if by_rank is None else gather(codes[rows:], by_rank)
    ranks, bounds = np.empty_like(owners), np.zeros(len(distinct) + 2, np.int64)
    _sort_by_owner(owners, bounds, ranks)
    if events.cutoffs is None:
        moments, horizons = np.zeros(rows, np.int64), np.full(rows, len(ranks))
    else:
        moments = factorise(events.cutoffs)[0].astype(np.int64) + 1
        horizons = count_before(times, events.cutoffs)
    pairs = (codes[:rows].astype(np.int64) << 32) + moments
    _, firsts, history = np.unique(pairs, return_index=True, return_inverse=True)
    own = None if events.cutoffs is None else events.cutoffs.gather(firsts)
    histories = history, codes[firsts], horizons[firsts], own
    return Timeline(by_rank, owners, times, ranks, bounds[:-1], *histories)


def count_before(times: Array, cutoffs: pl.Series) -> Ints:
    """How many of some ascending times come before each cutoff. None precedes a blank one."""
    counts = np.searchsorted(times, cutoffs.to_physical().fill_null(0).to_numpy())
    return np.where(cutoffs.is_null().to_numpy(), 0, counts)


def _order_by_time(events: Events) -> tuple[Ints | None, Array]:
    """A timeline's `by_rank` and `times`."""
    if events.times is None:
        return None, np.arange(0)
    physical = events.times.to_physical()
    known = physical.is_finite().fill_null(False).to_numpy()
    times = (physical.fill_null(0) if physical.has_nulls() else physical).to_numpy()
    if known.all() and (times[1:] >= times[:-1]).all():
        return None, times
    timed = np.flatnonzero(known)
    timed = timed[np.argsort(times[timed], kind="stable")]
    untimed = np.flatnonzero(~known) if events.cutoffs is None else timed[:0]
    return np.concatenate([untimed, timed], dtype=np.int32), times[timed]


@kernel
def _sort_by_owner(owners: Ints, bounds: Ints, ranks: Ints) -> None:
    """A counting sort. Each entity's cursor, one place on in `bounds`, ends at the next's start."""
    for owner in owners:
        bounds[owner + 2] += 1
    for place in range(1, len(bounds)):
        bounds[place] += bounds[place - 1]
    for rank, owner in enumerate(owners):
        ranks[bounds[owner + 1]] = rank
        bounds[owner + 1] += 1


@kernel
def _find(ranks: Ints, bounds: Ints, entities: Ints, found: Ints) -> None:
    """`found` arrives as the ranks to look for."""
    for run, entity in enumerate(entities):
        low, high = (bounds[entity], bounds[entity + 1]) if entity >= 0 else (0, 0)
        while low < high:
            middle = (low + high) // 2
            if ranks[middle] < found[run]:
                low = middle + 1
            else:
                high = middle
        found[run] = low


@kernel
def _mark_fresh(ranks: Ints, bounds: Ints, codes: Ints, holders: Ints, fresh: Mask) -> None:
    for entity in range(len(bounds) - 1):
        for i in range(bounds[entity], bounds[entity + 1]):
            if i + 2 * AHEAD < len(ranks):
                prefetch(codes, ranks[i + 2 * AHEAD])
                prefetch(holders, codes[ranks[i + AHEAD]])
            code = codes[ranks[i]]
            if code >= 0 and holders[code] != entity:
                holders[code] = entity
                fresh[ranks[i]] = True
