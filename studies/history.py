"""The training events, which a study keeps so that new rows have their past and their context."""

from dataclasses import dataclass, replace

import polars as pl

from ..features.archive import storable
from ..features.dataset import Dataset


@storable
@dataclass(frozen=True)
class History:
    """Each event table's typed columns, keys and times, in the order of the layout."""

    tables: list[tuple[pl.DataFrame, pl.Series, pl.Series | None]]

    @classmethod
    def of(cls, data: Dataset) -> "History":
        return cls([(table.frame, table.keys, table.times) for table in data.events])

    def behind(self, data: Dataset) -> Dataset:
        """Give new rows the kept events."""
        events = [
            replace(table, frame=frame, keys=keys, times=times)
            for table, (frame, keys, times) in zip(data.events, self.tables, strict=True)
        ]
        return replace(data, events=events)
