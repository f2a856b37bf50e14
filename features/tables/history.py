"""The training events, which give new rows their own past and the other entities as context."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from .._utils.arrays import Ints
from ..dataset import Dataset, Events
from ..notices import Notice
from .layout import Layout, NewRows
from .links import any_match
from .partial import PartialEvents

Kept: TypeAlias = tuple[pl.DataFrame, pl.Series, pl.Series | None]

#: Up to this share of a log, searching its indexes costs about as much as a pass over it, or less.
PARTIAL_SHARE = 1 / 16
_INDEXING = threading.Lock()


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
        return self._as_context(layout, rows)

    def __getstate__(self) -> dict[str, Any]:
        # Polars' hashes may differ in another version.
        return {"tables": self.tables}

    @cached_property
    def _indexes(self) -> dict[int, "_Index"]:
        return {}

    def _index(self, number: int, table: Events) -> "_Index":
        with _INDEXING:
            if number not in self._indexes:
                self._indexes[number] = _Index(table, *self.tables[number])
            return self._indexes[number]

    def _own_events(self, layout: Layout, number: int, table: Events) -> Events:
        if not layout.context:
            index = self._index(number, table)
            if (own := index.events_of(table.row_keys)) is not None:
                return index.excerpt(table, own)
        frame, keys, times = self.tables[number]
        return replace(table, frame=frame, keys=keys, times=times)

    def _given_events(self, layout: Layout, number: int, given: Events) -> Events:
        if not layout.context and len(given.keys) <= PARTIAL_SHARE * len(self.tables[number][1]):
            index = self._index(number, given)
            if (replaced := index.events_of(given.keys)) is not None:
                return index.partial(given, replaced)
        return _with_context(given, *self.tables[number])

    def _as_histories(self, layout: Layout, rows: NewRows) -> NewRows:
        events = _completed(layout, rows, self._own_events)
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

    def _as_context(self, layout: Layout, rows: NewRows) -> NewRows:
        events = _completed(layout, rows, self._given_events)
        return rows._replace(data=replace(rows.data, events=events))


def _completed(
    layout: Layout, rows: NewRows, complete: Callable[[Layout, int, Events], Events]
) -> list[Events]:
    """The rows' event tables, with `complete` applied to those that the model reads."""
    pairs = enumerate(zip(layout.events, rows.data.events, strict=True))
    return [
        complete(layout, n, table) if layout.reads(link) else table for n, (link, table) in pairs
    ]


class _Index:
    """Finds some entities' events in one kept table, at a cost in proportion to their number."""

    def __init__(
        self, like: Events, frame: pl.DataFrame, keys: pl.Series, times: pl.Series | None
    ) -> None:
        # Polars would join a column's chunks anew for each gather.
        self.kept = replace(
            like,
            frame=frame.rechunk(),
            keys=keys.rechunk(),
            times=None if times is None else times.rechunk(),
            row_keys=like.row_keys.clear(),
            cutoffs=None if like.cutoffs is None else like.cutoffs.clear(),
        )
        hashes = keys.hash().to_numpy()
        self.order = np.argsort(hashes).astype(np.int32)
        self.hashes, starts = np.unique(hashes[self.order], return_index=True)
        self.bounds = np.append(starts, len(keys))
        self.last = None if times is None else times.arg_max()

    def events_of(self, entities: pl.Series) -> Ints | None:
        """Their ascending positions, or None if they are too many to be worth taking apart."""
        wanted = np.unique(entities.hash().to_numpy())
        starts, stops = (
            self.bounds[np.searchsorted(self.hashes, wanted, side)] for side in ("left", "right")
        )
        sizes = stops - starts
        if sizes.sum() > PARTIAL_SHARE * len(self.order):
            return None
        return np.sort(
            self.order[np.arange(sizes.sum()) + np.repeat(stops - sizes.cumsum(), sizes)]
        )

    def excerpt(self, table: Events, own: Ints) -> PartialEvents:
        """These events, and the log's last with its cells blank, to show where the log ends."""
        kept, places = self.kept, pl.Series(own, dtype=pl.UInt32)
        filled = places
        if self.last is not None and self.last not in own:
            last = pl.Series([self.last], dtype=pl.UInt32)
            places, filled = pl.concat([places, last]), pl.concat([places, last.clear(1)])
        frame = kept.frame[filled] if kept.frame.width else kept.frame
        times = None if kept.times is None else kept.times.gather(places)
        return self.partial(replace(table, frame=frame, keys=kept.keys[places], times=times), own)

    def partial(self, table: Events, replaced: Ints) -> PartialEvents:
        given = {field.name: getattr(table, field.name) for field in fields(table) if field.init}
        return PartialEvents(**given, kept=self.kept, replaced=replaced)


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
