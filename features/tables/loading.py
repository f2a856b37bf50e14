"""A study's tables, read, typed, linked and checked for training."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ..dataset import Dataset, Kind, Table
from ..errors import InputError
from ..notices import Notice
from ..target import Target
from .cells import sample, spell
from .cutoffs import Cutoffs, Typed
from .frames import to_series
from .joining import read_part
from .keys import Key, columns_of, join_ids, key_of, pack_ids
from .labels import Labels, read_weights
from .layout import Layout, table_keys
from .linking import Linker, numeric_except, require_time, table_name
from .links import Link
from .names import names_id
from .reading import Raw, is_path, read_raw
from .readings import decide
from .schema import IDENTIFIER, ROW_NUMBER, Schema, infer_schema
from .screening import main_leaks, without_leaks
from .specs import DataSpec, EventSpec, LookupSpec

#: Unseen values get a notice only in categories with at most this many values in a sample.
_KNOWN_CATEGORIES = 200


@dataclass(frozen=True)
class Training:
    """The labelled rows.

    Attributes:
        ids: Named as in the file and spelled as read. The parts of an id are joined.
        reserved: The columns that validation asked for, typed, under the names it gave.
        row_names: What an export starts with: the id's columns, packed, or else each row's
            number in its table, from 1, if rows before the last were left out.
        logs: The event tables as they were read, where the rows are snapshots of them.
    """

    layout: Layout
    data: Dataset
    target: Target | None
    ids: pl.Series | None
    reserved: pl.DataFrame
    notices: list[Notice]
    row_names: pl.Series | None = None
    logs: list[pl.DataFrame] = field(default_factory=list)


def load_training(
    data: DataSpec,
    events: Sequence[EventSpec] = (),
    lookups: Sequence[LookupSpec] = (),
    *,
    labels: ArrayLike | None = None,
    label_name: str | None = None,
    weights: ArrayLike | None = None,
    reserved: Sequence[str] = (),
    clock: str | None = None,
) -> Training:
    """Read the training tables and decide, once, how they and all later ones are understood.

    Args:
        labels: In place of `data.target`.
        label_name: The name of `labels`, which other tables may repeat them under.
        weights: In place of `data.weight`.
        reserved: Validation's columns. They are never features, but for the clock.
        clock: The column that orders validation.
    """
    notices: list[Notice] = []
    named = [data.target, *columns_of(data.id), *reserved]
    numeric = numeric_except(data, [*events, *lookups], *named)
    raw = read_raw(data.train, "the training table", numeric, data.encoding).without_empty_rows()
    if raw.frame.is_empty():
        raise InputError(
            f"{raw.name} has no rows or no columns. Give it a header and rows of data."
        )
    data = _with_exact_names(data, raw)
    clock = clock and raw.names.require(clock)
    raw, target = _read_target(raw, data, labels, weights, notices)
    linker = Linker(raw, data, events, lookups, data.target or label_name, notices)
    schema = _main_schema(
        raw, data, linker, [raw.names.require(name) for name in reserved], clock, notices
    )
    links, parts = linker.read_tables()
    layout = Layout(
        name=table_name(data.train, "train"),
        named=raw.named,
        schema=schema,
        links=links,
        event_names=list(parts),
        id=data.id or _infer_id(schema, linker),
        id_given=data.id is not None,
        test_id=data.test_id,
        target=data.target,
        weight=data.weight,
        pairs=data.pairs,
        clock=clock,
        categories=[],
        respells=True,
    )
    main = Typed(raw, schema, read_part(raw, schema, table_keys(links, None), notices))
    tables = {
        k.name: Typed(linker.tables[k.name].raw, k.schema, parts[k.name]) for k in layout.events
    }
    layout, dataset = _assemble(layout, Cutoffs(main, tables, clock, notices), linker, target)
    ids = pack_ids([_ids(raw[name], data) for name in columns_of(layout.id)]) if layout.id else None
    numbers = None if raw.numbers is None or raw.numbers[-1] == dataset.rows else raw.numbers
    return Training(
        replace(layout, categories=[_known_categories(t) for t in (dataset, *dataset.events)]),
        dataset,
        target,
        None if ids is None else join_ids(ids),
        pl.DataFrame({name: _reserved(raw, data, main.part.columns, name) for name in reserved}),
        notices,
        numbers if ids is None else ids,
    )


def _assemble(
    layout: Layout, cutoffs: Cutoffs, linker: Linker, target: Target | None
) -> tuple[Layout, Dataset]:
    """Join the tables, with the events cut off and the leaks left out."""
    main, tables, notices, kept = cutoffs.main, cutoffs.tables, cutoffs.notices, linker.kept()

    def join(links: list[Link], said: list[Notice]) -> tuple[Layout, Dataset]:
        cutoffs.align(links)
        links = [replace(k, schema=tables[k.name].schema) if k.name in tables else k for k in links]
        joined = replace(layout, schema=main.schema, links=links)
        parts = {name: table.part for name, table in tables.items()}
        return joined, joined.assemble(main.part, parts, main.raw.frame.height, said, training=True)

    layout, dataset = join(layout.links, notices)
    _require_features(dataset, layout.schema, main.raw.name)
    leaks = [] if target is None else main_leaks(layout, dataset, target, kept)
    if dataset.events:
        barred = {layout.target or "", layout.weight or ""}
        barred.update(leak.column for leak in leaks if leak.is_certain)
        links = cutoffs.infer(layout.links, dataset.events, linker.open_cutoffs(), barred)
        if any(new.cutoff != old.cutoff for new, old in zip(links, layout.links, strict=True)):
            layout, dataset = join(links, [])
    if target is None:
        return layout, dataset
    return without_leaks(layout, dataset, target, leaks, kept, notices)


def _with_exact_names(data: DataSpec, raw: Raw) -> DataSpec:
    exact = raw.names.require
    named = {"target": data.target, "weight": data.weight}
    changes: dict[str, Any] = {key: exact(name) for key, name in named.items() if name is not None}
    changes["id"] = data.id and key_of([exact(name) for name in columns_of(data.id)])
    changes["pairs"] = [(exact(first), exact(second)) for first, second in data.pairs]
    changes["types"] = {exact(name): kind for name, kind in data.types.items()}
    changes["formats"] = {exact(name): form for name, form in data.formats.items()}
    return data.model_copy(update=changes)


def _read_target(
    raw: Raw, data: DataSpec, labels: Any, weights: Any, notices: list[Notice]
) -> tuple[Raw, Target | None]:
    """Return the labelled rows and their target."""
    column = _given(raw, "y", labels, data.target)
    if column is None:
        return raw, None
    found = Labels(column, raw, data, literal=labels is not None)
    weighing = _given(raw, "sample_weight", weights, data.weight)
    if weighing is None:
        target = found.target(np.ones(found.labelled.sum()), notices)
    else:
        target = found.target(read_weights(weighing.filter(found.labelled), raw), notices)
    if found.labelled.all():
        return raw, target
    return raw.filter(found.labelled), target


def _given(raw: Raw, title: str, values: Any, name: str | None) -> pl.Series | None:
    """A column passed from Python, or else named in the table."""
    if values is None:
        return None if name is None else raw[name]
    shape = np.shape(values)
    if shape not in ((raw.frame.height,), (raw.frame.height, 1)):
        raise InputError(
            f"`{title}` has shape {shape}, and the table has {raw.frame.height} rows. "
            "Give one value for each row."
        )
    return to_series(title, values if len(shape) == 1 else np.asarray(values)[:, 0])


def _main_schema(
    raw: Raw,
    data: DataSpec,
    linker: Linker,
    reserved: list[str],
    clock: str | None,
    notices: list[Notice],
) -> Schema:
    roles, needed = linker.key_roles(None)
    roles |= dict.fromkeys(reserved, "is kept for validation")
    roles |= dict.fromkeys(columns_of(data.id), "names the rows")
    roles.pop(clock or "", None)
    for name, role in ((data.weight, "weighs the rows"), (data.target, "is what is predicted")):
        if name is not None:
            roles[name] = role
    needed = {name: kind for name, kind in needed.items() if name not in roles}
    times = [*linker.cutoffs(), *filter(None, [clock])]
    paired: dict[str, Kind | None] = {name: "text" for pair in data.pairs for name in pair}
    schema = infer_schema(raw, data, roles, needed | dict.fromkeys(times) | paired, notices)
    for name in times:
        require_time(schema, name, raw)
    for name in paired:
        if schema.kinds().get(name) != "text":
            cause = schema.left_out.get(name, "has another type under `types`")
            raise InputError(
                f"Column {name!r} is in `pairs`, but it {cause}. Remove one of the two."
            )
    return schema


def _infer_id(schema: Schema, linker: Linker) -> Key | None:
    """A key that no two rows share, or else a column that is named or placed like an id."""
    unique = [n for n, reason in schema.left_out.items() if reason in (ROW_NUMBER, IDENTIFIER)]
    named = sorted(filter(names_id, unique), key=lambda name: name.startswith("Unnamed"))
    first = [name for name in unique if name == schema.columns[0]]
    keys = linker.unique_keys()
    found: list[Key] = [*(key for key in keys if isinstance(key, str)), *named, *first, *keys]
    return next(iter(found), None)


def _ids(column: pl.Series, data: DataSpec) -> pl.Series:
    """An id that was inferred from a key may have been read as floats."""
    return spell(column) if column.dtype.is_float() and is_path(data.train) else column


def _require_features(dataset: Dataset, schema: Schema, table: str) -> None:
    if not dataset.kinds and not dataset.events:
        reasons = "; ".join(f"{name!r} {why}" for name, why in list(schema.left_out.items())[:8])
        raise InputError(
            f"{table} has no usable column: {reasons}. Add columns or an event table, "
            "or keep a column by giving its kind under `types`."
        )


def _known_categories(table: Table) -> dict[str, list[str]]:
    known = {}
    for name in table.columns("category"):
        if sample(table[name], 5000).n_unique() <= _KNOWN_CATEGORIES:
            known[name] = sorted(table[name].unique().drop_nulls())
    return known


def _reserved(raw: Raw, data: DataSpec, typed: dict[str, pl.Series], given: str) -> pl.Series:
    name = raw.names.require(given)
    if name in typed:
        return typed[name]
    kind, form = data.types.get(name), data.formats.get(name)
    reading = decide(raw[name], raw.name, kind, form, raw.decimal_comma)
    if reading.markers:  # Read as a category, so that cells like "n/a" still name groups.
        reading = decide(raw[name], raw.name, "category")
    return reading.read(raw[name])[0]
