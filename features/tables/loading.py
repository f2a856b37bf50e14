"""A study's tables, read, typed, linked and checked for training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ..dataset import Dataset, Kind, Table
from ..errors import InputError
from ..notices import Notice
from ..target import Target
from .cells import sample, spell
from .frames import to_series
from .joining import read_part
from .labels import Labels, read_weights
from .layout import Layout, key_columns
from .leaks import late_event_notices, leak_notices
from .linking import Linker, numeric_except, require_time, table_name
from .names import names_id
from .reading import Raw, is_path, read_raw
from .readings import decide
from .schema import IDENTIFIER, ROW_NUMBER, Schema, infer_schema
from .specs import DataSpec, EventSpec, LookupSpec

#: Unseen values get a notice only in categories with at most this many values in a sample.
_KNOWN_CATEGORIES = 200


@dataclass(frozen=True)
class Training:
    """The labelled rows.

    Attributes:
        ids: Named as in the file and spelled as read.
        reserved: The columns that validation asked for, typed, under the names it gave.
    """

    layout: Layout
    data: Dataset
    target: Target | None
    ids: pl.Series | None
    reserved: pl.DataFrame
    notices: list[Notice]


def load_training(
    data: DataSpec,
    events: Sequence[EventSpec] = (),
    lookups: Sequence[LookupSpec] = (),
    *,
    labels: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    reserved: Sequence[str] = (),
    clock: str | None = None,
) -> Training:
    """Read the training tables and decide, once, how they and all later ones are understood.

    Args:
        labels: In place of `data.target`.
        weights: In place of `data.weight`.
        reserved: Validation's columns. They are never features, but for the clock.
        clock: The column that orders validation.
    """
    notices: list[Notice] = []
    numeric = numeric_except(data, [*events, *lookups], data.target, data.id, *reserved)
    raw = read_raw(data.train, "the training table", numeric)
    if raw.frame.is_empty():
        raise InputError(
            f"{raw.name} has no rows or no columns. Give it a header and rows of data."
        )
    data = _with_exact_names(data, raw)
    clock = clock and raw.names.require(clock)
    raw, target = _read_target(raw, data, labels, weights, notices)
    linker = Linker(raw, data, events, lookups, notices)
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
    )
    main = read_part(raw, schema, key_columns(links, None), notices)
    dataset = layout.assemble(main, parts, raw.frame.height, notices, training=True)
    _require_features(dataset, schema, raw.name)
    notices += late_event_notices(dataset, main.columns)
    if target is not None:
        notices += leak_notices(dataset, target)
    return Training(
        replace(layout, categories=[_known_categories(t) for t in (dataset, *dataset.events)]),
        dataset,
        target,
        None if layout.id is None else _ids(raw[layout.id], data),
        pl.DataFrame({name: _reserved(raw, data, main.columns, name) for name in reserved}),
        notices,
    )


def _with_exact_names(data: DataSpec, raw: Raw) -> DataSpec:
    exact = raw.names.require
    named = {"target": data.target, "id": data.id, "weight": data.weight}
    changes: dict[str, Any] = {key: exact(name) for key, name in named.items() if name is not None}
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
    return replace(raw, frame=raw.frame.filter(found.labelled)), target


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
    if data.id is not None:
        roles[data.id] = "names the rows"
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


def _infer_id(schema: Schema, linker: Linker) -> str | None:
    """A key that no two rows share, or else a column that is named or placed like an id."""
    unique = [n for n, reason in schema.left_out.items() if reason in (ROW_NUMBER, IDENTIFIER)]
    named = sorted(filter(names_id, unique), key=lambda name: name.startswith("Unnamed"))
    first = [name for name in unique if name == schema.columns[0]]
    return next(iter([*linker.key_roles(None)[0], *named, *first]), None)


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
