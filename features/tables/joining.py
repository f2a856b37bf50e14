"""Typed tables into one dataset: lookups joined in, and event tables hung from the main rows."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from ..dataset import Events, Kind
from ..errors import InputError
from ..notices import Notice
from . import limits
from .cells import counted, examples
from .keys import Key, columns_of, spell_key
from .links import Link, any_match, mismatch
from .reading import Raw
from .schema import Schema


@dataclass
class Part:
    """One table's typed columns.

    Attributes:
        kinds: The columns that are features.
        keys: By table name, the keys that lead to each table below this one, and its own.
    """

    columns: dict[str, pl.Series]
    kinds: dict[str, Kind]
    keys: dict[str, pl.Series] = field(default_factory=dict)

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame([self.columns[name] for name in self.kinds])

    def take(self, rows: pl.Series) -> "Part":
        """A null position gives a row of nulls."""
        columns = {name: column.gather(rows) for name, column in self.columns.items()}
        return Part(columns, self.kinds, {name: k.gather(rows) for name, k in self.keys.items()})


def read_part(raw: Raw, schema: Schema, keys: Mapping[str, Key], notices: list[Notice]) -> Part:
    """Type a table. `keys` gives the key that leads to each linked table."""
    wanted = {table: tuple(columns_of(key)) for table, key in keys.items()}
    spelled = {
        names: spell_key([schema.column(raw, name) for name in names], raw.name)
        for names in set(wanted.values())
    }
    linked = {table: spelled[names] for table, names in wanted.items()}
    return Part(schema.read(raw, notices), schema.kinds(), linked)


def pack_lookup(part: Part, name: str, notices: list[Notice]) -> pl.DataFrame:
    """A lookup's rows in two structs, `columns` and `keys`, with one row for each key."""
    rows = pl.DataFrame({"keys": pl.DataFrame(part.keys).to_struct()})
    if part.kinds:
        rows = rows.with_columns(columns=part.frame().to_struct())
    key = pl.col("keys").struct[list(part.keys).index(name)]
    if blank := part.keys[name].null_count():
        notices.append(Notice(f"Skipped {counted(blank, 'row')} of {name} with a blank key."))
    rows = rows.filter(key.is_not_null()).unique(maintain_order=True)
    if len(repeated := rows.select(key.filter(key.is_duplicated())).to_series()):
        raise InputError(
            f"The lookup {name} has several rows for one key, such as {examples(repeated)}. "
            "Keep one row for each key, or list the table under `events`."
        )
    return rows


def joined_name(name: str, taken: Container[str]) -> str:
    """The name of a lookup's column once joined, with primes added until it is free."""
    return joined_name(f"{name}'", taken) if name in taken else name


def _unpack_lookup(link: Link, rows: pl.DataFrame) -> Part:
    kinds = link.schema.kinds()
    columns = rows["columns"].struct.unnest().to_dict() if kinds else {}
    return Part(columns, kinds, rows["keys"].struct.unnest().to_dict())


@dataclass
class Joiner:
    """Joins tables. Keys that match nothing are an error in `training`, and later a notice."""

    links: Sequence[Link]
    notices: list[Notice]
    training: bool

    def join_lookups(self, part: Part, table: str | None) -> Part:
        """Add the columns of every lookup below a table, named `lookup.column`."""
        part = Part(dict(part.columns), dict(part.kinds), dict(part.keys))
        for link in self.links:
            if link.parent != table or link.rows is None:
                continue
            lookup = _unpack_lookup(link, link.rows)
            own = lookup.keys.pop(link.name)
            lookup = lookup.take(self._positions(link, part.keys[link.name], own))
            features = set(lookup.kinds)
            lookup = self.join_lookups(lookup, link.name)
            for name, kind in lookup.kinds.items():
                joined = joined_name(
                    f"{link.name}.{name}" if name in features else name, part.columns
                )
                part.columns[joined], part.kinds[joined] = lookup.columns[name].alias(joined), kind
            part.keys |= lookup.keys
        return part

    def _positions(self, link: Link, above: pl.Series, below: pl.Series) -> pl.Series:
        positions = pl.int_range(len(below), dtype=pl.UInt32, eager=True)
        found = above.replace_strict(below, positions, default=None, return_dtype=pl.UInt32)
        if self.training and not found.count():
            raise InputError(mismatch(link, above, below))
        if absent := found.null_count() - above.null_count():
            self.notices.append(
                Notice(
                    f"The lookup {link.name} lacks the key of {counted(absent, 'row')}, such as "
                    f"{examples(above.filter(found.is_null()))}. Its columns are missing there."
                )
            )
        return found

    def hang_events(self, main: Part, parts: Mapping[str, Part]) -> list[Events]:
        """Every event table as events of the main rows, in the order of `parts`."""
        hung: dict[str, tuple[Events, Part]] = {}
        for link in self.links:
            if link.is_lookup:
                continue
            part = self._with_keys(link, self.join_lookups(parts[link.name], link.name))
            times = None if link.time is None else part.columns[link.time]
            cutoffs = None if link.cutoff is None else main.columns[link.cutoff]
            host = next((pair for pair in hung.values() if link.name in pair[1].keys), None)
            keys = part.keys.pop(link.name)
            self._check_match(link, (host[1] if host else main).keys[link.name], keys)
            row_keys = host[0].row_keys if host else main.keys[link.name]
            time_inputs: tuple[str, ...] = (f"{link.name}.{link.time}",) if link.time else ()
            cutoff_inputs: tuple[str, ...] = (link.cutoff,) if link.cutoff else ()
            if host:
                if times is None or host[0].cutoffs is not None:
                    time_inputs += host[0].time_inputs
                    cutoff_inputs += host[0].cutoff_inputs
                part, keys, times = self._inherit(link, part, keys, times, *host)
                if host[0].cutoffs is not None and cutoffs is not None:
                    cutoffs = _latest(link, host[0].cutoffs, cutoffs, earliest=True)
            cutoffs = None if times is None or cutoffs is None else _like(link, cutoffs, times)
            events = Events(
                part.frame(),
                part.kinds,
                link.name,
                keys,
                times,
                row_keys,
                cutoffs,
                time_inputs,
                () if cutoffs is None else cutoff_inputs,
            )
            hung[link.name] = events, part
        return [hung[name][0] for name in parts]

    def _with_keys(self, link: Link, part: Part) -> Part:
        keys = part.keys[link.name]
        if not keys.has_nulls():
            return part
        skipped = counted(keys.null_count(), "event")
        self.notices.append(Notice(f"Skipped {skipped} of {link.name} with a blank {link.key!r}."))
        return part.take(keys.is_not_null().arg_true())

    def _check_match(self, link: Link, above: pl.Series, below: pl.Series) -> None:
        if (self.training or len(below)) and not any_match(above, below):
            if self.training:
                raise InputError(mismatch(link, above, below))
            self.notices.append(Notice(mismatch(link, above, below), prominent=True))

    def _inherit(
        self,
        link: Link,
        part: Part,
        keys: pl.Series,
        times: pl.Series | None,
        parent: Events,
        parent_part: Part,
    ) -> tuple[Part, pl.Series, pl.Series | None]:
        """Give each child its parents' entities and, under a cutoff, a time no earlier."""
        above = pl.DataFrame(
            {"key": parent_part.keys[link.name], "entity": parent.keys, "time": parent.times}
        )
        above = above.group_by("key", "entity", maintain_order=True).agg(pl.col("time").min())
        below = keys.alias("key").to_frame().with_row_index()
        copies = below.join(above.group_by("key").len(), on="key")["len"].cast(pl.Int64)
        cure = "Link it by a key that fewer parents share."
        limits.require_within(int(copies.sum()), limits.LINKED_ROWS, link.name, "linked rows", cure)
        if orphans := len(below) - len(copies):
            skipped = counted(orphans, "event")
            self.notices.append(
                Notice(f"Skipped {skipped} of {link.name} with no row in {link.parent}.")
            )
        pairs = below.join(above, on="key", maintain_order="left_right")
        if times is None:
            times = None if parent.times is None else pairs["time"].alias(parent.times.name)
        else:
            times = times.gather(pairs["index"])
            if parent.cutoffs is not None:
                times = _latest(link, times, pairs["time"])
        return part.take(pairs["index"]), pairs["entity"].alias(keys.name), times


def _latest(link: Link, first: pl.Series, second: pl.Series, earliest: bool = False) -> pl.Series:
    """The later, or earlier, of two times, and null where either is unknown."""
    second = _like(link, second, first)
    keep = first <= second if earliest else first >= second
    return pl.select(pl.when(keep).then(first).when(~keep).then(second)).to_series()


def _like(link: Link, column: pl.Series, times: pl.Series) -> pl.Series:
    """A column in the type of the times that it is compared with."""
    if column.dtype.is_temporal() != times.dtype.is_temporal():
        raise InputError(
            f"The time {times.name!r} of {link.name} cannot be compared with {column.name!r}: one "
            "is a date and the other a number. Give the number's date format under `formats`."
        )
    if column.dtype.is_float() and times.dtype.is_integer():
        column = column.ceil().clip(-9.2e18, 9.2e18)
    return column.cast(times.dtype)
