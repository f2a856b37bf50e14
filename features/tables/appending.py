"""Adding new events to old ones, where the two may overlap."""

from dataclasses import replace

import polars as pl

from ..notices import Notice
from .cells import as_keys
from .layout import Layout, key_columns
from .links import Link
from .reading import Raw


def typed_times(link: Link, raw: Raw) -> pl.Series:
    name = str(link.time)
    alone = replace(link.schema, readings={name: link.schema.readings[name]})
    return alone.read(raw, [])[name]


def append_events(layout: Layout, link: Link, kept: Raw, new: Raw, notices: list[Notice]) -> Raw:
    """The kept rows, then the new ones. Of identical rows, the larger of the two counts stays.

    Rows are compared once typed, so that the two tables may spell a date or a number differently.
    Columns that are no features count too, as an order's id may be all that tells two rows apart.
    """
    keys = set(key_columns(layout.links, link.name).values())
    old, added = _typed(link, kept, keys, []), _typed(link, new, keys, notices)
    shared = [name for name in old.columns if name in added.columns]
    for name in shared:
        if old[name].dtype != added[name].dtype:
            old, added = _alike(old, added, name)
    near = old
    if link.time is not None and added[link.time].count():
        near = old.filter((pl.col(link.time) >= added[link.time].min()).fill_null(True))
    plain = [name for name in shared if name in keys or name not in link.schema.readings]
    ours, theirs = (_numbered(frame[shared], plain) for frame in (added, near))
    unseen = ours.with_row_index().join(theirs, theirs.columns, "anti", nulls_equal=True)
    places = unseen["index"].sort()
    both = pl.concat([old, added[shared][places]], how="diagonal")
    typed = (both[name] for name in shared if name not in plain)
    return Raw(both.with_columns(_as_written(link, c, kept, new, places) for c in typed), link.name)


def _typed(link: Link, raw: Raw, keys: set[str], notices: list[Notice]) -> pl.DataFrame:
    """The training table's columns that `raw` has. Those that the model needs, it must have."""
    schema, typed = link.schema, link.schema.read(raw, notices)
    present = (n for n in schema.columns if n in typed or n in keys or raw.names.find(n))
    columns = (typed[n] if n in typed and n not in keys else schema.column(raw, n) for n in present)
    return pl.DataFrame([column for column in columns if column.dtype != pl.Object])


def _as_written(link: Link, typed: pl.Series, kept: Raw, new: Raw, places: pl.Series) -> pl.Series:
    """Keep a column's own spelling if both tables share it, so that a refit reads it as before."""
    reading = link.schema.readings[typed.name]
    old, added = (link.schema.column(raw, typed.name) for raw in (kept, new))
    if old.dtype == added.dtype:
        written = pl.concat([old, added.gather(places)])
        if reading.read(written)[0].equals(typed):
            return written
    in_utc = typed.name == link.time and link.cutoff and not reading.local
    return typed.dt.replace_time_zone("UTC") if in_utc and reading.kind == "datetime" else typed


def _alike(old: pl.DataFrame, new: pl.DataFrame, name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Give a column one type in both: the old one if that loses nothing, and otherwise text."""
    spelled = as_keys(new[name])
    if old[name].dtype.is_numeric():
        cast = spelled.cast(old[name].dtype, strict=False)
        if as_keys(cast).equals(spelled):
            return old, new.with_columns(cast)
    return old.with_columns(as_keys(old[name])), new.with_columns(spelled)


def _numbered(rows: pl.DataFrame, plain: list[str]) -> pl.DataFrame:
    """The rows as they are compared, each with the number of identical ones before it."""
    usable = (column for column in rows if not column.dtype.is_nested())
    columns = (as_keys(column) if column.name in plain else column for column in usable)
    rows = pl.DataFrame({f"column {place}": column for place, column in enumerate(columns)})
    return rows.with_columns(copy=pl.int_range(pl.len()).over(rows.columns))
