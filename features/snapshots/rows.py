"""Who is active at each cutoff, and what each does in the window that follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from .._utils.arrays import Array, Floats, Ints
from ..errors import InputError
from ..tables.cells import as_keys
from ..tables.keys import spell_key
from .clock import Clock
from .spec import CUTOFF

#: A row takes several kilobytes once it has its features.
ROW_LIMIT = 4_000_000


@dataclass(frozen=True)
class Activity:
    """An event table's key columns, named as in the snapshots, and its typed times."""

    name: str
    keys: pl.DataFrame
    times: pl.Series


@dataclass(frozen=True)
class Stream:
    """The events that have a key and a time, in time order. `places` are those in their table."""

    times: Array
    entities: Ints
    places: Ints

    def between(self, start: float, stop: float) -> slice:
        return slice(*self.times.searchsorted([start, stop]))


class Population:
    """The entities of some event tables, in the order of their keys, and each table's events."""

    def __init__(self, tables: Sequence[Activity], clock: Clock) -> None:
        self.tables, self.clock = tables, clock
        spelled = [spell_key(table.keys.get_columns(), table.name) for table in tables]
        firsts = [keys.arg_unique() for keys in spelled]
        own = [table.keys[rows] for table, rows in zip(tables, firsts, strict=True)]
        if any(keys.schema != own[0].schema for keys in own):
            own = [pl.DataFrame([as_keys(column) for column in keys]) for keys in own]
        names = pl.concat([keys.gather(rows) for keys, rows in zip(spelled, firsts, strict=True)])
        known = pl.DataFrame({"name": names, "key": pl.concat(own).to_struct()}).drop_nulls("name")
        known = known.unique("name", keep="first").sort("key")
        self.keys = known["key"].struct.unnest()
        self._spelled, self._names = spelled, known["name"]

    @cached_property
    def streams(self) -> list[Stream]:
        streams = []
        for table, keys in zip(self.tables, self._spelled, strict=True):
            codes = keys.cast(pl.Enum(self._names)).to_physical().cast(pl.Int32)
            events = pl.DataFrame({"time": table.times.to_physical(), "entity": codes})
            events = events.with_row_index().drop_nulls().filter(pl.col("time").is_finite())
            events = events.sort("time", maintain_order=True)
            streams.append(Stream(*(events[n].to_numpy() for n in ("time", "entity", "index"))))
        return streams

    def active(self, cutoffs: Sequence[float], within: float | None) -> Iterator[Ints]:
        """For each ascending cutoff, the entities with an event before it, and `within` of it."""
        seen, done, total = np.zeros(self.keys.height, bool), [0] * len(self.tables), 0
        for cutoff in cutoffs:
            if within is not None:
                seen[:] = False
            for number, stream in enumerate(self.streams):
                start = (
                    done[number] if within is None else stream.times.searchsorted(cutoff - within)
                )
                done[number] = int(stream.times.searchsorted(cutoff))
                seen[stream.entities[start : done[number]]] = True
            if (total := total + int(seen.sum())) > ROW_LIMIT and len(cutoffs) > 1:
                raise InputError(
                    f"{len(cutoffs):,} snapshots of up to {self.keys.height:,} entities make over "
                    f"{ROW_LIMIT:,} rows, too many for memory. Set a longer `every`, or set "
                    "`active` to leave out the entities that have long been idle."
                )
            yield np.flatnonzero(seen)

    def rows(self, cutoffs: Sequence[float], active: Sequence[Ints]) -> pl.DataFrame:
        """The key and the cutoff of each snapshot's rows."""
        moments = np.repeat(cutoffs, [len(entities) for entities in active])
        return self.keys[np.concatenate(active)].with_columns(self.clock.series(CUTOFF, moments))

    def totals(self, values: Floats, start: float, stop: float) -> Floats:
        """Sum, for each entity, the `values` of the first table's events in a window."""
        stream = self.streams[0]
        window = stream.between(start, stop)
        entities, amounts = stream.entities[window], values[stream.places[window]]
        return np.asarray(np.bincount(entities, amounts, self.keys.height), np.float64)
