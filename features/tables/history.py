"""The training events, which give new rows their own past and the other entities as context."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from ..dataset import Dataset, Events
from ..notices import Notice
from .layout import Layout, NewRows
from .links import any_match


@dataclass(frozen=True)
class History:
    """Each event table's typed columns, keys and times, in the order of the layout."""

    tables: list[tuple[pl.DataFrame, pl.Series, pl.Series | None]]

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
        return self._as_context(rows) if len(events) else self._as_histories(rows)

    def _as_histories(self, rows: NewRows) -> NewRows:
        events = [
            replace(table, frame=frame, keys=keys, times=times)
            for table, (frame, keys, times) in zip(rows.data.events, self.tables, strict=True)
        ]
        notices = [
            Notice(
                f"No key of {table.name} matches these rows in the training events, so they are "
                "scored as having none. If they have some, pass --events (events= in Python).",
                prominent=True,
            )
            for table in events
            if rows.data.rows and not any_match(table.row_keys, table.keys)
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
