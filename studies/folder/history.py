"""The training events, which a study keeps so that new rows have their past and their context."""

from dataclasses import dataclass, replace

import polars as pl

from ...features.dataset import Dataset, Events
from ...features.notices import Notice
from ...features.tables.layout import NewRows
from ...features.tables.links import any_match


@dataclass(frozen=True)
class History:
    """Each event table's typed columns, keys and times, in the order of the layout."""

    tables: list[tuple[pl.DataFrame, pl.Series, pl.Series | None]]

    @classmethod
    def of(cls, data: Dataset) -> "History":
        return cls([(table.frame, table.keys, table.times) for table in data.events])

    def behind(self, rows: NewRows) -> NewRows:
        """Give the kept events to new rows that came with none."""
        events = [
            replace(table, frame=frame, keys=keys, times=times)
            for table, (frame, keys, times) in zip(rows.data.events, self.tables, strict=True)
        ]
        notices = [
            Notice(
                f"The study keeps no event of {table.name} for any of these rows, so they are "
                "scored as having none. If they have some, pass them to `covey predict --events`.",
                prominent=True,
            )
            for table in events
            if rows.data.rows and not any_match(table.row_keys, table.keys)
        ]
        return NewRows(replace(rows.data, events=events), rows.ids, rows.notices + notices)

    def around(self, rows: NewRows) -> NewRows:
        """Add the kept events of the entities that the rows' own tables lack, as context alone."""
        pairs = zip(rows.data.events, self.tables, strict=True)
        events = [_with_context(given, *kept) for given, kept in pairs]
        return rows._replace(data=replace(rows.data, events=events))


def _with_context(
    given: Events, frame: pl.DataFrame, keys: pl.Series, times: pl.Series | None
) -> Events:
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
