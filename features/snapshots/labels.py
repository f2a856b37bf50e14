"""What each event adds to its entity's label, and whether the labels can be learned."""

from typing import Any

import numpy as np
import polars as pl

from .._utils.arrays import Floats
from ..errors import InputError
from ..tables.cells import as_keys, examples
from ..tables.reading import Raw
from ..tables.readings import Reading, decide
from ..tables.specs import EventSpec
from .spec import Question, SnapshotSpec

#: Labels are nearly constant if fewer rows than this, or a smaller share, differ from the rest.
FEWEST_CASES, LEAST_SHARE = 10, 0.0005


def contributions(raw: Raw, table: EventSpec, question: Question, where: dict[str, Any]) -> Floats:
    """1 or its amount for an event that counts; 0 for any other, and for a blank amount."""
    values: Floats = np.ones(raw.frame.height)
    if question.column is not None:
        values = _amounts(raw, table, raw.names.require(question.column))
    for name, wanted in where.items():
        values = np.where(_matches(raw, raw.names.require(name), wanted), values, 0)
    return values


def reading_of(raw: Raw, table: EventSpec, name: str) -> Reading:
    """How a column is read, given the table's `types` and `formats`."""
    kinds = {raw.names.require(column): kind for column, kind in table.types.items()}
    forms = {raw.names.require(column): form for column, form in table.formats.items()}
    return decide(raw[name], raw.name, kinds.get(name), forms.get(name), raw.decimal_comma)


def _amounts(raw: Raw, table: EventSpec, name: str) -> Floats:
    reading = reading_of(raw, table, name)
    amounts = reading.read(raw[name])[0]
    if reading.kind != "number" or not amounts.is_finite().all():
        raise InputError(
            f"Column {name!r} of {raw.name} must hold finite numbers to be summed, and has "
            f"{examples(raw[name])}. Correct it, or sum another column."
        )
    return amounts.cast(pl.Float64).fill_null(0).to_numpy()


def _matches(raw: Raw, name: str, wanted: Any) -> pl.Series:
    """Values are compared as keys are, so that 1 is 1.0. True also matches TRUE."""
    cells = as_keys(raw[name])
    found = pl.repeat(False, len(cells), eager=True)
    for value in wanted if isinstance(wanted, list) else [wanted]:
        if isinstance(value, bool):
            spellings = ["true", "1", "yes"] if value else ["false", "0", "no"]
            found |= cells.str.to_lowercase().is_in(spellings).fill_null(False)
        else:
            found |= cells.eq_missing(as_keys(pl.Series([value]))[0])
    if not found.any():
        raise InputError(
            f"No event of {raw.name} has {name} = {wanted!r}, so the label would be constant. "
            f"That column holds {examples(cells.unique(maintain_order=True))}. Correct `where`."
        )
    return found


def require_varied(labels: Floats, spec: SnapshotSpec) -> None:
    values, counts = np.unique(labels, return_counts=True)
    if len(labels) - counts.max() < max(FEWEST_CASES, LEAST_SHARE * len(labels)):
        usual = values[counts.argmax()]
        is_rare = bool(usual) == spec.target.lstrip().startswith("none")
        cure = (
            "Lengthen the horizon, loosen `where`, or set `active` to leave out idle entities"
            if is_rare
            else "Shorten the horizon, count fewer events with `where`, or predict a count or a sum"
        )
        raise InputError(
            f"The label {spec.target} is nearly constant: it is {usual:g} in {counts.max():,} of "
            f"the {len(labels):,} rows, so there is nothing to learn. {cure}."
        )
