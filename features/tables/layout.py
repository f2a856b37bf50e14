"""Every decision about a study's tables, kept so that later tables are read the same way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from ..dataset import Dataset, Table
from ..errors import InputError
from ..notices import Notice
from .cells import FEW, counted, examples
from .frames import to_frame
from .joining import Joiner, Part, joined_name, read_part
from .keys import Key, columns_of, pack_ids
from .levels import with_known_levels
from .links import Link
from .names import Names
from .numbers import PLAIN, PLAIN_COMMA
from .reading import Raw, is_path, read_raw
from .readings import CODES, Reading
from .schema import Schema

_PANDAS_BLANKS = ("NA", "N/A", "n/a", "None", "null", "NULL")


class NewRows(NamedTuple):
    data: Dataset
    ids: pl.Series | None
    notices: list[Notice]


class ColumnNote(NamedTuple):
    """`role` is a kind for a feature, else id, target, key, time or "left out"."""

    table: str
    column: str
    role: str
    reason: str


@dataclass(frozen=True)
class Layout:
    """How the tables of a study are read and linked. Column names are those of training.

    Attributes:
        name: The main table's name.
        named: Whether the main table had column names, as an array has not.
        links: The other tables, each after the one it hangs from.
        event_names: The event tables, in the order in which they are passed.
        id_given: Whether the user named the id, so that a later file must have it.
        categories: The values of the smaller categories, in the main table and each event table.
        respells: Whether a later table's TRUE or 1.0 may stand for a category's True or 1.
        unread: The input columns that a new table need not have. They are taken as blank.
        context: Whether new rows need the whole log in their tables, as a user's own family may.
    """

    name: str
    named: bool
    schema: Schema
    links: list[Link]
    event_names: list[str]
    id: Key | None
    id_given: bool
    test_id: Key | None
    target: str | None
    weight: str | None
    pairs: list[tuple[str, str]]
    clock: str | None
    categories: list[dict[str, list[str]]]
    respells: bool = False
    unread: tuple[str, ...] = ()
    context: bool = True

    @property
    def events(self) -> list[Link]:
        """The event tables with their keys and times, in the order in which they are passed."""
        return [link for name in self.event_names for link in self.links if link.name == name]

    @property
    def lookups(self) -> list[Link]:
        return [link for link in self.links if link.is_lookup]

    def load(self, table: Any, events: Sequence[Any] = ()) -> NewRows:
        """Read new rows, with one source for each event table. With none, the tables are empty."""
        if len(events) not in (0, len(self.event_names)):
            raise InputError(
                f"The model was trained with {counted(len(self.event_names), 'event table')}, and "
                f"got {len(events)}. Pass these, in order: {', '.join(self.event_names) or 'none'}."
            )
        notices: list[Notice] = []
        if self.named and hasattr(table, "iloc"):
            table = to_frame(table, self._skipped)
        raw = self._with_training_names(self._read(table, "the new table", self.schema, None))
        # With no id, only its position ties a prediction to its row, so every row gets one.
        if len(raw.empty_rows) and self._ids(raw, is_path(table)) is not None:
            skipped = counted(len(raw.empty_rows), "row")
            notices.append(Notice(f"Skipped {skipped} of {raw.name} with no value in any cell."))
            raw = raw.without_empty_rows()
        main = self._typed(raw, self.schema, None, notices)
        parts = {}
        for position, link in enumerate(self.events):
            empty = pl.DataFrame(schema=dict.fromkeys(link.schema.columns, pl.String))
            given = events[position] if events and self.reads(link) else empty
            source = self._read(given, link.name, link.schema, link.name).without_empty_rows()
            parts[link.name] = self._typed(source, link.schema, link.name, notices)
        data = self.assemble(main, parts, raw.frame.height, notices, training=False)
        changed = list(map(_with_new_values, [data, *data.events], self.categories))
        if self.respells:
            logs = list(map(with_known_levels, data.events, changed[1:]))
            data = replace(with_known_levels(data, changed[0]), events=logs)
        notices += self._unseen(data, changed) + ([] if is_path(table) else self._blanked(data))
        return NewRows(data, self._ids(raw, is_path(table)), notices)

    def assemble(
        self, main: Part, parts: dict[str, Part], rows: int, notices: list[Notice], training: bool
    ) -> Dataset:
        joiner = Joiner(self.links, notices, training)
        main = joiner.join_lookups(main, None)
        events = joiner.hang_events(main, parts)
        return Dataset(main.frame(), main.kinds, rows, events, self.pairs, self.clock)

    def required_columns(self, inputs: Iterable[Sequence[str] | None]) -> list[str]:
        """The input columns that new tables must have, given each of some features' `inputs`.

        A lookup's column is replaced by the key that finds it, and an event table's column brings
        the keys that link its table. The result is in the order of the training tables.
        """
        origins = self._origins()
        read = {name for names in inputs for name in (origins if names is None else names)}
        needed = {column for name in read for column in origins[name]}
        events = (f"{link.name}.{name}" for link in self.events for name in link.schema.columns)
        return [name for name in dict.fromkeys([*self.schema.columns, *events]) if name in needed]

    def needing(self, inputs: Iterable[Sequence[str] | None]) -> "Layout":
        """The layout that reads only the `required_columns` of some features."""
        origins, needed = self._origins(), set(self.required_columns(inputs))
        prefixes = ["", *(f"{name}." for name in self.event_names)]
        categories = [
            {name: known for name, known in own.items() if origins[prefix + name] <= needed}
            for prefix, own in zip(prefixes, self.categories, strict=True)
        ]
        unread = set().union(*origins.values()) - needed
        return replace(self, categories=categories, unread=tuple(sorted(unread)))

    def reads(self, events: Link) -> bool:
        """Whether it reads anything of an event table."""
        return f"{events.name}.{columns_of(events.key)[0]}" not in self._unread

    @cached_property
    def _unread(self) -> frozenset[str]:
        return frozenset(self.unread)

    @cached_property
    def _skipped(self) -> tuple[str, ...]:
        """The unread columns but for the ids, which name the predictions."""
        ids = {*columns_of(self.id), *columns_of(self.test_id)}
        return tuple(name for name in self.unread if name not in ids)

    def _typed(self, raw: Raw, schema: Schema, table: str | None, notices: list[Notice]) -> Part:
        """Type the columns and keys that it reads, and leave the others blank."""
        keys, prefix = table_keys(self.links, table), f"{table}." if table else ""
        readings = {n: r for n, r in schema.readings.items() if prefix + n not in self._unread}
        linked = {
            to: key
            for to, key in keys.items()
            if self._unread.isdisjoint(prefix + name for name in columns_of(key))
        }
        part = read_part(raw, replace(schema, readings=readings), linked, notices)
        if len(readings) == len(schema.readings) and len(linked) == len(keys):
            return part
        rows = raw.frame.height
        blank = pl.Series([None], dtype=pl.String).new_from_index(0, rows)
        columns = {
            name: part.columns[name] if name in readings else cell.new_from_index(0, rows)
            for name, cell in schema.blank_row.items()
        }
        return Part(columns, schema.kinds(), {to: part.keys.get(to, blank) for to in keys})

    def _origins(self) -> dict[str, set[str]]:
        """For each name that a feature may list, the columns that a user supplies for it."""
        origins = {name: {name} for name in self.schema.readings}
        # By table: the keys that lead to it, and the prefix of the table that it is joined into.
        routes: dict[str | None, tuple[set[str], str]] = {None: (set(), "")}
        for link in self.links:
            keys, prefix = routes[link.parent]
            if all(link.parent != lookup.name for lookup in self.lookups):
                keys = keys | {prefix + name for name in columns_of(link.parent_key)}
            if link.is_lookup:
                for name in link.schema.kinds():
                    origins[joined_name(f"{prefix}{link.name}.{name}", origins)] = keys
            else:
                prefix = f"{link.name}."
                keys = keys | {prefix + name for name in columns_of(link.key)}
                for name in (*link.schema.readings, *columns_of(link.key)):
                    origins.setdefault(prefix + name, set()).update(keys, [prefix + name])
            routes[link.name] = keys, prefix
        return origins

    def describe(self) -> list[ColumnNote]:
        """How each column of each table was understood, and why any was left out."""
        roles = {self.weight: "weight", self.target: "target"}
        roles |= dict.fromkeys(columns_of(self.id), "id")
        notes = self._describe(self.name, None, self.schema, roles)
        for link in self.links:
            notes += self._describe(link.name, link.name, link.schema, {link.time: "time"})
        return notes

    def _describe(
        self, title: str, table: str | None, schema: Schema, roles: dict[str | None, str]
    ) -> list[ColumnNote]:
        roles = dict.fromkeys(key_columns(self.links, table).values(), "key") | roles
        return [
            ColumnNote(title, name, roles.get(name, "left out"), schema.left_out[name])
            if name in schema.left_out
            else ColumnNote(title, name, schema.readings[name].kind, _manner(schema.readings[name]))
            for name in schema.columns
        ]

    def _read(self, source: Any, name: str, schema: Schema, table: str | None) -> Raw:
        def numeric(names: Names) -> list[str]:
            written = {*columns_of(self.id), *columns_of(self.test_id)}
            written.update(key_columns(self.links, table).values())
            plain = (
                names.find(column)
                for column, reading in schema.readings.items()
                if reading.format in (PLAIN, PLAIN_COMMA)
                and not reading.exact
                and column not in written
            )
            return [column for column in dict.fromkeys(plain) if column is not None]

        return read_raw(source, name, numeric, schema.encoding)

    def _with_training_names(self, raw: Raw) -> Raw:
        """Match by position where either table is an array, and let `test_id` stand for the id."""
        read = self.schema.readings.keys() - self._unread
        if raw.named and (self.named or read <= set(raw.frame.columns)):
            for name, other in zip(columns_of(self.id), columns_of(self.test_id), strict=False):
                if (stand_in := raw.names.find(other)) and raw.names.find(name) is None:
                    raw = replace(raw, frame=raw.frame.with_columns(raw[stand_in].alias(name)))
            return raw
        names = [name for name in self.schema.columns if name not in (self.target, self.weight)]
        if raw.frame.width != len(names):
            raise InputError(
                f"{raw.name} has {raw.frame.width} columns, and the training table had "
                f"{len(names)}. Pass the same columns in the same order."
            )
        frame = raw.frame.rename(dict(zip(raw.frame.columns, names, strict=True)))
        return replace(raw, frame=frame, tidy=frozenset())

    def _ids(self, raw: Raw, is_file: bool) -> pl.Series | None:
        for key in (self.test_id, self.id):
            if key and all(map(raw.names.find, columns_of(key))):
                return pack_ids([raw[raw.names.require(name)] for name in columns_of(key)])
        if is_file:
            for name in columns_of(self.test_id or (self.id if self.id_given else None)):
                raw.names.require(name, "If it names its id differently, set `test_id`.")
        return None

    def _unseen(self, data: Dataset, changed: list[dict[str, list[str]]]) -> list[Notice]:
        notices = []
        tables: list[Table] = [data, *data.events]
        places = ["", *(f" of {name}" for name in self.event_names)]
        for table, place, categories in zip(tables, places, changed, strict=True):
            for name, known in categories.items():
                column = table[name]
                if new := set(column.unique().to_list()).difference(known, [None]):
                    unseen = column.filter(column.is_in(new))
                    text = (
                        f"Column {name!r}{place} has a category not seen in training in "
                        f"{counted(len(unseen), 'row')}, such as {examples(unseen)}."
                    )
                    notices.append(Notice(text))
        return notices

    def _blanked(self, data: Dataset) -> list[Notice]:
        """Say where a frame's reader may have taken a category for a blank."""
        lost = [
            (name, value)
            for name, known in self.categories[0].items()
            for value in _PANDAS_BLANKS
            if value in known and data[name].has_nulls() and value not in data[name]
        ]
        return [
            Notice(
                f"Column {name!r} has blanks and no {value!r}, which was a category in training. "
                "If pandas read the file, pass its path instead, or set keep_default_na=False."
            )
            for name, value in lost[:1]
        ]


def _with_new_values(table: Table, categories: dict[str, list[str]]) -> dict[str, list[str]]:
    """The categories that hold a value that training did not see."""

    def values(column: pl.Series) -> set[str]:
        return set((column if len(column) <= FEW else column.unique()).to_list()) - {None}

    return {name: old for name, old in categories.items() if values(table[name]).difference(old)}


def key_columns(links: Sequence[Link], table: str | None) -> dict[tuple[str, int], str]:
    """Every column of a table's keys, by the table that it links and its place in that key."""
    keys = table_keys(links, table).items()
    return {(to, place): name for to, key in keys for place, name in enumerate(columns_of(key))}


def table_keys(links: Sequence[Link], table: str | None) -> dict[str, Key]:
    """A table's keys, by the table that each links: itself, and those below it."""
    own = {link.name: link.key for link in links if link.name == table}
    return own | {link.name: link.parent_key for link in links if link.parent == table}


def _manner(reading: Reading) -> str:
    if reading.format == CODES:
        return "codes, not amounts" if reading.kind == "category" else ""
    if reading.format in ("", PLAIN) and not reading.unit:
        return "whole numbers, kept exact" if reading.exact else ""
    return f"written like {reading.format} {reading.unit}".strip()
