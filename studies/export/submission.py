"""Predictions in the shape of a competition's sample submission."""

import re
from pathlib import Path

import polars as pl

from ...features._utils.arrays import Floats
from ...features.errors import InputError
from ...features.tables.keys import spell_key, unpack_ids
from ...features.tables.names import Names
from ...features.tables.reading import read_table
from ...searchers.model.model import Model
from .predictions import label_column


def fill_sample(
    path: Path, model: Model, ids: pl.Series | None, scores: Floats, label: bool
) -> pl.DataFrame:
    """Return the sample's header and ids, in its order, with the predictions filled in.

    The sample's id is the column named like the test table's, or else its first.
    """
    sample = read_table(path)
    parts, header = unpack_ids(ids), Names(sample.columns, path.name)
    key = [
        header.find(part.name) or sample.columns[place % sample.width]
        for place, part in enumerate(parts)
    ]
    key = (key or sample.columns[:1]) if sample.width > max(len(key), 1) else []
    if key and ids is not None:
        wanted = sample[key[0]]
        if len(key) > 1:
            wanted = spell_key([sample[name] for name in key], path.name)
            ids = spell_key(parts, "the test table").alias(ids.name)
        scores = scores[_positions(wanted, ids, path).to_numpy()]
    elif sample.height != len(scores):
        raise InputError(
            f"{path.name} has {sample.height:,} rows and the test table {len(scores):,}, with no "
            "id to match them by. Give the sample that belongs to this test table."
        )
    names = [name for name in sample.columns if name not in key]
    columns = _answers(names, model, scores, label, path)
    return sample.with_columns(c.alias(name) for name, c in zip(names, columns, strict=True))


def _positions(wanted: pl.Series, ids: pl.Series, path: Path) -> pl.Series:
    """Find each of the sample's ids among the test rows."""
    wanted, ids = wanted.cast(pl.String), ids.cast(pl.String)
    places = pl.int_range(len(ids), eager=True)
    if wanted.equals(ids):
        return places
    if ids.is_duplicated().any():
        raise InputError(
            f"{ids.name!r} repeats in the test table, so the rows of {path.name} cannot be matched "
            "by it. Put both files in the same order."
        )
    found = wanted.replace_strict(ids, places, default=None)
    if len(unknown := wanted.filter(found.is_null())):
        raise InputError(
            f"{len(unknown):,} values of {wanted.name!r} in {path.name}, such as {unknown[0]!r}, "
            "are not ids of the test table. Give the sample that belongs to it."
        )
    return found


def _answers(
    names: list[str], model: Model, scores: Floats, label: bool, path: Path
) -> list[pl.Series]:
    if len(names) == 1:
        decided = label or model.task == "multiclass" or model.metric.submits_labels
        return [label_column(model, scores) if decided else pl.Series(scores[:, 0])]
    shares = [1 - scores[:, 0], scores[:, 0]] if model.task == "binary" else list(scores.T)
    places = [_label_named(name, [str(each) for each in model.labels]) for name in names]
    matched = [place for place in places if place is not None]
    if len(matched) < len(names) or sorted(matched) != list(range(len(shares))):
        raise InputError(
            f"The columns of {path.name} ({', '.join(names)}) do not fit this study. After the id, "
            "give one column, or one for each label with a name that ends in that label."
        )
    return [pl.Series(shares[place]) for place in matched]


def _label_named(name: str, labels: list[str]) -> int | None:
    """The longest label that a column's name is, or ends in, as "predict_2" ends in 2."""
    fits = [each for each in labels if re.search(rf"(?<!\d){re.escape(each)}$", name, re.I)]
    return labels.index(max(fits, key=len)) if fits else None
