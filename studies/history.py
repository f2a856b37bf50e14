"""The training events, which a study keeps so that new rows have their past and their context."""

from dataclasses import dataclass, replace

import polars as pl

from ..features.archive import storable
from ..features.dataset import Dataset, Events


@storable
@dataclass(frozen=True)
class History:
    """Each event table's typed columns, keys and times, in the order of the layout."""

    tables: list[tuple[pl.DataFrame, pl.Series, pl.Series | None]]

    @classmethod
    def of(cls, data: Dataset) -> "History":
        return cls([(table.frame, table.keys, table.times) for table in data.events])

    def behind(self, data: Dataset) -> Dataset:
        """Add the kept events of every key that the new rows' own tables have no event for."""
        pairs = zip(data.events, self.tables, strict=True)
        return replace(data, events=[_merge(new, *kept) for new, kept in pairs])


def _merge(new: Events, frame: pl.DataFrame, keys: pl.Series, times: pl.Series | None) -> Events:
    if new.keys.is_empty():
        return replace(new, frame=frame, keys=keys, times=times)
    others = ~keys.is_in(new.keys.unique().implode())

    def joined(kept: pl.Series, given: pl.Series) -> pl.Series:
        parts = [part.to_frame(given.name) for part in (kept.filter(others), given)]
        return pl.concat(parts, how="vertical_relaxed").to_series()

    return replace(
        new,
        frame=pl.DataFrame([joined(frame[column.name], column) for column in new.frame]),
        keys=joined(keys, new.keys),
        times=None if times is None or new.times is None else joined(times, new.times),
    )
