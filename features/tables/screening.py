"""Takes the columns that give the target away out of a layout and its dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..dataset import AnyTable, Dataset
from ..notices import Notice
from ..target import Target
from .layout import Layout
from .leaks import Leak, find_event_leaks, find_leaks
from .schema import Schema

#: By table, with None for the main one, the columns that the user keeps.
Kept = Mapping[str | None, Sequence[str]]


def main_leaks(layout: Layout, data: Dataset, target: Target, kept: Kept) -> list[Leak]:
    """With no other column to learn from, none is certain enough to be left out."""
    leaks = find_leaks(data, target, _kept_in(layout, None, kept))
    if sum(leak.is_certain for leak in leaks) == len(data.kinds) and not data.events:
        return [leak._replace(is_certain=False) for leak in leaks]
    needed = {layout.clock, *(name for pair in layout.pairs for name in pair)}
    return [leak._replace(is_certain=False) if leak.column in needed else leak for leak in leaks]


def without_leaks(
    layout: Layout,
    data: Dataset,
    target: Target,
    leaks: list[Leak],
    kept: Kept,
    notices: list[Notice],
) -> tuple[Layout, Dataset]:
    """Leave out the certain ones among the main table's `leaks`, and those of the event tables."""
    found: dict[str | None, list[Leak]] = {None: leaks}
    for log in data.events:
        found[log.name] = find_event_leaks(log, target, _kept_in(layout, log.name, kept))
    for table, its_leaks in found.items():
        for leak in its_leaks:
            notices.append(_notice(leak, table))
            if leak.is_certain:
                layout = _leave_out(layout, table, leak)
    events = [_without(log, found[log.name]) for log in data.events]
    return layout, replace(_without(data, leaks), events=events)


def _kept_in(layout: Layout, table: str | None, kept: Kept) -> set[str]:
    joined = (f"{link.name}.{name}" for link in layout.lookups for name in kept[link.name])
    return {*kept[table], *joined}


def _notice(leak: Leak, table: str | None) -> Notice:
    place = f" of {table}" if table else ""
    cure = (
        ", so it was left out. If it is known at the time of prediction, add it to `keep`."
        if leak.is_certain
        else ". If it is not known at the time of prediction, add it to `drop`, else to `keep`."
    )
    return Notice(f"Possible leak: column {leak.column!r}{place} {leak.cause}{cure}", True)


def _leave_out(layout: Layout, table: str | None, leak: Leak) -> Layout:
    """Mark the column in the schema that it comes from, which may be a lookup's."""

    def without(schema: Schema, name: str) -> Schema:
        is_cutoff = schema is layout.schema and any(link.cutoff == name for link in layout.links)
        readings = {n: r for n, r in schema.readings.items() if n != name or is_cutoff}
        return replace(schema, readings=readings, left_out=schema.left_out | {name: leak.cause})

    if table is None and leak.column in layout.schema.kinds():
        return replace(layout, schema=without(layout.schema, leak.column))
    sources = [(link, leak.column) for link in layout.events if link.name == table] + [
        (link, leak.column.rstrip("'").removeprefix(f"{link.name}."))
        for link in layout.lookups
        if leak.column.startswith(f"{link.name}.")
    ]
    for source, name in sources:
        if name in source.schema.kinds():
            changed = replace(source, schema=without(source.schema, name))
            return replace(layout, links=[changed if k is source else k for k in layout.links])
    return layout


def _without(table: AnyTable, leaks: list[Leak]) -> AnyTable:
    gone = {leak.column for leak in leaks if leak.is_certain}
    if not gone:
        return table
    kinds = {name: kind for name, kind in table.kinds.items() if name not in gone}
    return replace(table, frame=table.frame[list(kinds)], kinds=kinds)
