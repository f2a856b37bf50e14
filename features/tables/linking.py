"""Reading the event tables and lookups of a study for the first time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from ..dataset import Kind
from ..errors import InputError, suggest
from ..notices import Notice
from .cells import examples, sample
from .joining import Part, pack_lookup, read_part
from .keys import Key, columns_of, spell_key
from .links import Link, find_key, find_time
from .names import Names, names_id
from .reading import Numeric, Raw, is_path, read_raw
from .schema import Schema, infer_schema
from .specs import DataSpec, EventSpec, KeySpec, LookupSpec, TableSpec


def table_name(source: Any, otherwise: str) -> str:
    if not is_path(source):
        return otherwise
    path = Path(source)
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".zip") else path.stem


def numeric_except(spec: TableSpec, linked: Sequence[LookupSpec], *named: str | None) -> Numeric:
    """Any column may be read as floats, but for those whose spelling may matter."""
    written = [*named, *spec.formats, *(n for n, kind in spec.types.items() if kind != "number")]
    for key in (table.key for table in linked):
        for side in (key.parent, key.child) if isinstance(key, KeySpec) else (key,):
            written += columns_of(side)

    def numeric(names: Names) -> list[str]:
        kept = set(map(names.find, written))
        if isinstance(spec, DataSpec):  # Any of these may turn out to be the id.
            kept.update(list(names.columns)[:1], (n for n in names.columns if names_id(n)))
        return [name for name in names.columns if name not in kept]

    return numeric


def require_time(schema: Schema, name: str, raw: Raw) -> None:
    if schema.readings[name].kind not in ("number", "datetime"):
        raise InputError(
            f"Column {name!r} of {raw.name} must hold dates or numbers to order rows by, and has "
            f"{examples(raw[name])}. Give its date format under `formats`."
        )


@dataclass(frozen=True)
class _Table:
    name: str
    spec: LookupSpec
    raw: Raw
    parent: str | None
    parent_key: Key
    key: Key
    cutoff: str | None


class Linker:
    """Reads the tables around the main one, and settles their parents, keys and cutoffs."""

    def __init__(
        self,
        main: Raw,
        data: DataSpec,
        events: Sequence[EventSpec],
        lookups: Sequence[LookupSpec],
        target: str | None,
        notices: list[Notice],
    ) -> None:
        """`target` is the name of the labels, which need not be a column of `main`."""
        self.main, self.data, self.target, self.notices = main, data, target, notices
        self.specs = name_tables([*events, *lookups])
        self.tables: dict[str, _Table] = {}
        for name in self.specs:
            self._open(name, ())

    def _open(self, name: str, below: tuple[str, ...]) -> _Table:
        """Read a table, after those above it."""
        if name in self.tables:
            return self.tables[name]
        if name in below:
            raise InputError(f"The table {name} hangs from itself. Correct `parent`.")
        spec, parent = self.specs[name], self._parent(name)
        above = None if parent is None else self._open(parent, (*below, name))
        numeric = numeric_except(spec, list(self.specs.values()))
        raw = read_raw(spec.path, name, numeric, spec.encoding).without_empty_rows()
        if raw.frame.is_empty():
            raise InputError(f"{raw.name} has no rows. Fill it, or take it out of the study.")
        barred = {self.data.target or "", self.data.weight or ""}
        is_lookup = not isinstance(spec, EventSpec)
        keys = find_key(spec.key, above.raw if above else self.main, raw, is_lookup, barred)
        cutoff = above.cutoff if above else None
        if isinstance(spec, EventSpec) and spec.cutoff is not None:
            cure = "A cutoff is a column of the main table."
            cutoff = self.main.names.require(spec.cutoff, cure) if spec.cutoff else None
        main_keys = [] if above else columns_of(keys[0])
        if self.data.target is not None and self.data.target in (cutoff, *main_keys):
            raise InputError(f"The target cannot be the key or cutoff of {name}. Choose another.")
        self.tables[name] = _Table(name, spec, raw, parent, *keys, cutoff)
        return self.tables[name]

    def _parent(self, name: str) -> str | None:
        parent = self.specs[name].parent
        for known in () if parent is None else (parent, table_name(parent, parent)):
            if known in self.specs:
                return known
        if parent is None or table_name(parent, parent) == table_name(self.data.train, "train"):
            return None
        raise InputError(
            f"{name} hangs from {parent!r}, which is no table. {suggest(parent, self.specs)}"
        )

    def cutoffs(self) -> list[str]:
        return [table.cutoff for table in self.tables.values() if table.cutoff is not None]

    def open_cutoffs(self) -> set[str]:
        """The tables for which the user said nothing of a cutoff, there or above."""
        found: set[str] = set()
        for name, table in self.tables.items():
            if getattr(table.spec, "cutoff", None) is None and table.parent in (None, *found):
                found.add(name)
        return found

    def kept(self) -> dict[str | None, list[str]]:
        """Each table's `keep`. The main table's may name another's column, as `orders.status`."""
        kept: dict[str | None, list[str]] = {None: []}
        for name, table in self.tables.items():
            kept[name] = [table.raw.names.require(column) for column in table.spec.keep]
        for given in self.data.keep:
            owners = [
                n for n, t in self.tables.items() if t.raw.names.find(given.removeprefix(f"{n}."))
            ]
            for name in owners:
                kept[name].append(
                    self.tables[name].raw.names.require(given.removeprefix(f"{name}."))
                )
            if self.main.names.find(given) or not owners:
                kept[None].append(self.main.names.require(given))
        return kept

    def unique_keys(self) -> list[Key]:
        """The main table's keys that no two of its rows share."""
        keys = (table.parent_key for table in self.tables.values() if table.parent is None)
        return [key for key in keys if _never_repeats([self.main[n] for n in columns_of(key)])]

    def key_roles(self, name: str | None) -> tuple[dict[str, str], dict[str, Kind | None]]:
        """A table's keys to the tables below: those that are no features, and the categories."""
        raw, spec = (
            (self.main, self.data) if name is None else (self.tables[name].raw, self.specs[name])
        )
        roles: dict[str, str] = {}
        categories: dict[str, Kind | None] = {}
        for table in self.tables.values():
            for key in columns_of(table.parent_key) if table.parent == name else ():
                if _never_repeats([raw[key]]):
                    roles[key] = f"links to {table.name}"
                elif key not in map(raw.names.find, spec.drop):
                    categories[key] = "category"
        return roles, categories

    def read_tables(self) -> tuple[list[Link], dict[str, Part]]:
        """Type every table. Return the links, and the event tables in the user's order."""
        links, parts = [], {}
        for name, table in self.tables.items():
            schema, time = self._schema(table)
            keys = {t.name: t.parent_key for t in self.tables.values() if t.parent == name}
            part = read_part(table.raw, schema, {name: table.key} | keys, self.notices)
            if time is None and isinstance(table.spec, EventSpec):
                time = self._infer_time(table, schema, part)
            if time is not None:
                schema = replace(schema, left_out=schema.left_out | {time: "orders the events"})
                part.kinds = schema.kinds()
            link = Link(name, table.parent, table.parent_key, table.key, schema, time, table.cutoff)
            if isinstance(table.spec, EventSpec):
                parts[name] = part
            else:
                link = replace(link, rows=pack_lookup(part, name, self.notices))
            links.append(link)
            if table.spec.key is None:
                order = (
                    f", in order of {time!r}" if time else ", with no time column" * (name in parts)
                )
                self.notices.append(Notice(f"Linked {name} by {table.key!r}{order}."))
        self._require_cutoffs_used(links)
        return links, {name: parts[name] for name in self.specs if name in parts}

    def _schema(self, table: _Table) -> tuple[Schema, str | None]:
        raw, spec = table.raw, table.spec
        roles, needed = self.key_roles(table.name)
        for key in columns_of(table.key):
            roles[key] = f"links to {table.parent or 'the main table'}"
            needed.pop(key, None)
        time = raw.names.require(spec.time) if isinstance(spec, EventSpec) and spec.time else None
        if time is not None:
            needed[time] = None
        roles |= self._copied_target(table, time)
        schema = infer_schema(raw, spec, roles, needed, self.notices)
        if time is not None:
            require_time(schema, time, raw)
        return schema, time

    def _infer_time(self, table: _Table, schema: Schema, part: Part) -> str | None:
        if table.spec.key is not None and not table.cutoff:
            return None
        time = find_time(schema, part.columns, part.keys[table.name])
        if time is not None and table.spec.key is not None:
            self.notices.append(Notice(f"The cutoff of {table.name} applies to its {time!r}."))
        return time

    def _copied_target(self, table: _Table, time: str | None) -> dict[str, str]:
        """Leave out a column named as the target, unless a cutoff confines it to the past."""
        spec, names = table.spec, table.raw.names
        name = names.find(self.target)
        settled = [time, *columns_of(table.key), *self.kept()[table.name]]
        settled += map(names.find, [*spec.types, *spec.drop])
        if name is None or name in settled or (table.cutoff and isinstance(spec, EventSpec)):
            return {}
        self.notices.append(
            Notice(
                f"Possible leak: {table.raw.name} holds the target {name!r}, so that column was "
                "left out. If it means something else there, add it to `keep`.",
                prominent=True,
            )
        )
        return {name: "is named as the target, and would leak it"}

    def _require_cutoffs_used(self, links: list[Link]) -> None:
        timed = {link.name for link in links if link.time is not None}
        for link in links:
            if link.parent in timed:
                timed.add(link.name)
        for link in reversed(links):
            if link.name in timed and link.parent is not None:
                timed.add(link.parent)
            if link.cutoff is not None and link.name not in timed and not link.is_lookup:
                raise InputError(f"{link.name} has a cutoff but no time column. Set its `time`.")


def _never_repeats(columns: Sequence[pl.Series]) -> bool:
    samples = [sample(column, 5000) for column in columns]
    keys = (spell_key(part, "the table above").drop_nulls() for part in (samples, columns))
    return all(part.n_unique() == len(part) for part in keys)


def name_tables(specs: Sequence[LookupSpec]) -> dict[str, LookupSpec]:
    """Name each table as its spec does, or by its file. Unnamed twins are numbered."""
    named: dict[str, LookupSpec] = {}
    for spec in specs:
        kind = "events" if isinstance(spec, EventSpec) else "lookup"
        name = stem = spec.name or table_name(spec.path, kind)
        if spec.name in named:
            raise InputError(f"Two tables are named {name!r}. Give one another `name`.")
        twins = 1
        while name in named:
            twins += 1
            name = f"{stem}{twins}"
        named[name] = spec
    return named
