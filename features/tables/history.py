"""The training events, which give new rows their own past and the other entities as context."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from .._utils.arrays import Array, Ints
from ..dataset import Dataset, Events
from ..notices import Notice
from .layout import Layout, NewRows
from .links import any_match

Kept: TypeAlias = tuple[pl.DataFrame, pl.Series, pl.Series | None]


@dataclass(frozen=True)
class History:
    """Each event table's typed columns, keys and times, in the order of the layout."""

    tables: list[Kept]

    @classmethod
    def of(cls, data: Dataset) -> "History":
        return cls([(table.frame, table.keys, table.times) for table in data.events])

    @classmethod
    def read(cls, layout: Layout, events: Sequence[Any]) -> "History":
        """Read the training events again, from a frame or a path for each table."""
        no_rows = dict.fromkeys(layout.schema.columns, pl.String)
        return cls.of(layout.load(pl.DataFrame(schema=no_rows), events).data) if events else cls([])

    def load(self, layout: Layout, table: Any, events: Sequence[Any] = ()) -> NewRows:
        """Read new rows, with none or all of their event tables.

        Given events are the rows' whole histories, and the training events add the other entities
        as context. With none given, the rows take their histories from the training events.
        """
        rows = layout.load(table, events)
        if not len(events):
            return self._as_histories(layout, rows)
        return self._as_context(rows) if layout.context else rows

    @cached_property
    def _indexes(self) -> list[tuple[Array, Ints, Ints]]:
        """For each table: its keys' rising hashes, the event that has each, and its last event."""
        indexes: list[tuple[Array, Ints, Ints]] = []
        for _, keys, times in self.tables:
            order = np.argsort(hashes := keys.hash().to_numpy())
            last = None if times is None else times.arg_max()
            indexes.append((hashes[order], order, np.array([] if last is None else [last], int)))
        return indexes

    def __getstate__(self) -> dict[str, Any]:
        # Polars' hashes may differ in another version.
        return {"tables": self.tables}

    def _events_of(self, number: int, entities: pl.Series) -> Kept:
        """Some entities' events in one table, at a cost in proportion to their number.

        The table's last event comes too, so that it still shows where the log ends.
        """
        (frame, keys, times), (hashes, order, last) = self.tables[number], self._indexes[number]
        wanted = np.unique(entities.hash().to_numpy())
        starts, stops = (np.searchsorted(hashes, wanted, side) for side in ("left", "right"))
        sizes = stops - starts
        places = np.arange(sizes.sum()) + np.repeat(stops - sizes.cumsum(), sizes)
        own = pl.Series(np.union1d(order[places], last), dtype=pl.UInt32)
        cells = pl.DataFrame([column.gather(own) for column in frame])
        return cells, keys.gather(own), None if times is None else times.gather(own)

    def _as_histories(self, layout: Layout, rows: NewRows) -> NewRows:
        events = []
        for number, table in enumerate(rows.data.events):
            frame, keys, times = (
                self.tables[number] if layout.context else self._events_of(number, table.row_keys)
            )
            events.append(replace(table, frame=frame, keys=keys, times=times))
        notices = [
            Notice(
                f"No key of {table.name} matches these rows in the training events, so they are "
                "scored as having none. If they have some, pass --events (events= in Python).",
                prominent=True,
            )
            for table, link in zip(events, layout.events, strict=True)
            if rows.data.rows and layout.reads(link) and not any_match(table.row_keys, table.keys)
        ]
        return NewRows(replace(rows.data, events=events), rows.ids, rows.notices + notices)

    def _as_context(self, rows: NewRows) -> NewRows:
        pairs = zip(rows.data.events, self.tables, strict=True)
        events = [_with_context(given, *kept) for given, kept in pairs]
        return rows._replace(data=replace(rows.data, events=events))


def _with_context(
    given: Events, frame: pl.DataFrame, keys: pl.Series, times: pl.Series | None
) -> Events:
    """Add the training events of the entities that the given table lacks."""
    present = given.keys.unique().implode()
    others = ~keys.is_in(present)
    if not others.any():
        return given

    def joined(kept: pl.Series, new: pl.Series) -> pl.Series:
        parts = [part.to_frame(new.name) for part in (kept.filter(others), new)]
        return pl.concat(parts, how="vertical_relaxed").to_series()

    return replace(
        given,
        frame=pl.DataFrame([joined(frame[column.name], column) for column in given.frame]),
        keys=joined(keys, given.keys),
        times=None if times is None or given.times is None else joined(times, given.times),
        # A row that was given no event has none, whatever it had in training.
        row_keys=given.row_keys.set(~given.row_keys.is_in(present).fill_null(False), None),
    )
