"""An event table sorted once by entity and time, and the part of it that each row can see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from .._utils.arrays import Ints
from ..dataset import Events
from .codes import factorise
from .runs import Runs

_BITS = 32


@dataclass(frozen=True)
class Timeline:
    """Events by entity and then by rank. Ranks follow time, after the events that have none.

    A *history* is what a row can see: its entity's events before its cutoff. Rows with the same
    entity and cutoff share one.

    Attributes:
        keys: Each event's entity, in the bits above its rank; ascending.
        by_rank: The position in the file of each rank.
        untimed: The number of events with no time. Under cutoffs there are none.
        history: Each row's history.
        entities: Each history's entity, shifted like those in `keys`.
        horizons: For each history, the number of events in the whole table before its cutoff.
        cutoffs: Each history's cutoff.
    """

    keys: Ints
    by_rank: Ints
    untimed: int
    history: Ints
    entities: Ints
    horizons: Ints
    cutoffs: pl.Series | None

    @cached_property
    def owners(self) -> Ints:
        return (self.keys >> _BITS).astype(np.int32)

    @cached_property
    def ranks(self) -> Ints:
        return self.keys.astype(np.int32)

    @cached_property
    def order(self) -> Ints:
        """Each event's position in the file."""
        return self.by_rank[self.ranks]

    @cached_property
    def chronology(self) -> Ints:
        """The event of each rank."""
        events = np.empty_like(self.ranks)
        events[self.ranks] = np.arange(len(events), dtype=np.int32)
        return events

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.find(0), self.find(self.horizons))

    def find(self, ranks: Ints | int) -> Ints:
        """For each history, the position of its entity's first event of at least this rank."""
        return np.searchsorted(self.keys, self.entities + ranks)


def sort_events(events: Events) -> Timeline:
    """Sort a table. Events at the same time stay in the order of the file."""
    rows = len(events.row_keys)
    codes = factorise(pl.concat([events.row_keys, events.keys]))[0]
    untimed, timed, times = _split_by_time(events)
    if events.cutoffs is None:
        moments, horizons = np.zeros(rows, np.int64), np.full(rows, len(untimed) + len(timed))
    else:
        untimed = untimed[:0]
        moments = factorise(events.cutoffs)[0].astype(np.int64) + 1
        cutoffs = events.cutoffs.to_physical().fill_null(0).to_numpy()
        horizons = np.where(moments > 0, np.searchsorted(times, cutoffs), 0)
    by_rank = np.concatenate([untimed, timed], dtype=np.int32)
    keys = codes[rows:][by_rank].astype(np.int64) << _BITS
    keys += np.arange(len(keys))
    keys.sort()
    entities = codes[:rows].astype(np.int64) << _BITS
    _, firsts, history = np.unique(entities + moments, return_index=True, return_inverse=True)
    own = None if events.cutoffs is None else events.cutoffs.gather(firsts)
    return Timeline(keys, by_rank, len(untimed), history, entities[firsts], horizons[firsts], own)


def _split_by_time(events: Events) -> tuple[Ints, Ints, Ints]:
    """The positions of the events with no finite time, those of the rest by time, and times."""
    if events.times is None:
        return np.arange(len(events.keys)), np.arange(0), np.arange(0)
    physical = events.times.to_physical()
    known = physical.is_finite().fill_null(False).to_numpy()
    times = physical.fill_null(0).to_numpy()[known]
    order = np.argsort(times, kind="stable")
    return np.flatnonzero(~known), np.flatnonzero(known)[order], times[order]
