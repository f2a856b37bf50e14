"""Typed tables, as feature families see them. They hold no labels."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, TypeVar, cast

import polars as pl

Kind: TypeAlias = Literal["number", "category", "text", "datetime"]
Shared = TypeVar("Shared")


@dataclass(frozen=True)
class Table:
    """The usable columns of a table, with its lookups joined in.

    A number is Float64, or Int64 where floats would round it; a category or a text is String;
    a datetime is Datetime("us") with no zone. Missing is null, never NaN. Infinity can occur.
    """

    frame: pl.DataFrame
    kinds: dict[str, Kind]
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, name: str) -> pl.Series:
        return self.frame.get_column(name)

    def columns(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def shared(self, key: Hashable, compute: Callable[..., Shared], *arguments: Any) -> Shared:
        """Compute once what several families need, such as a column's tokens."""
        if key not in self._shared:
            self._shared[key] = compute(*arguments)
        return cast(Shared, self._shared[key])

    def forget(self) -> None:
        """Free what `shared` holds."""
        self._shared.clear()


AnyTable = TypeVar("AnyTable", bound=Table)


@dataclass(frozen=True)
class Events(Table):
    """A one-to-many table, in the order of its file. `kinds` omits the key and the time.

    Attributes:
        name: The table's name in feature names.
        keys: Each event's entity, as String with no nulls. It may match no main row.
        times: Each event's time, a number or a datetime, with possible nulls.
        row_keys: Each main row's entity, spelled like `keys`. It may repeat or be null.
        cutoffs: Each main row's cutoff, of the type of `times`. A null one sees no event.
        time_inputs: The input columns that `times` comes from, which may be a parent table's.
        cutoff_inputs: The columns of the main table that `cutoffs` comes from.
    """

    name: str
    keys: pl.Series
    times: pl.Series | None
    row_keys: pl.Series
    cutoffs: pl.Series | None
    time_inputs: tuple[str, ...] = ()
    cutoff_inputs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dataset(Table):
    """The main table and what hangs from it.

    Attributes:
        rows: The number of rows. `frame` cannot give it when no column is usable.
        pairs: Text columns that the user asked to compare.
        clock: The column that orders validation. Where there is one, rows are predicted from
            earlier rows, and it is the one absolute time among the features.

    >>> frame = pl.DataFrame({"age": [31.0, 58.0], "city": ["Oslo", "Lima"]})
    >>> data = Dataset(frame, {"age": "number", "city": "category"}, rows=2)
    >>> data.columns("number"), data["age"].mean()
    (['age'], 44.5)
    """

    rows: int
    events: list[Events] = field(default_factory=list)
    pairs: list[tuple[str, str]] = field(default_factory=list)
    clock: str | None = None

    def input_names(self) -> list[str]:
        """Every name that a feature may list among its inputs."""
        names = list(self.kinds)
        for table in self.events:
            names += [f"{table.name}.{name}" for name in (*table.kinds, table.keys.name)]
            names += [*table.time_inputs, *table.cutoff_inputs]
        return names

    def slice(self, start: int, length: int) -> "Dataset":
        events = [
            replace(
                table,
                row_keys=table.row_keys.slice(start, length),
                cutoffs=None if table.cutoffs is None else table.cutoffs.slice(start, length),
            )
            for table in self.events
        ]
        rows = min(length, self.rows - start)
        return replace(self, frame=self.frame.slice(start, length), rows=rows, events=events)
