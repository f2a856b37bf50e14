"""The columns of a prediction file."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from ...features._utils.arrays import Floats
from ...features.bank import unique_name
from ...features.errors import InputError
from ...features.tables.keys import unpack_ids
from ...searchers.model.model import Model


def with_ids(ids: pl.Series | None, columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Put the ids first. They keep their name, and a column of the same name is numbered."""
    taken: set[str] = set()
    every = [*unpack_ids(ids), *columns]
    return pl.DataFrame([column.alias(unique_name(column.name, taken)) for column in every])


def predict_columns(
    model: Model,
    matrix: Floats,
    jobs: int,
    label: bool,
    members: bool,
    explain: int,
    interval: float | None,
) -> pl.DataFrame:
    """Score rows of the bank."""
    scores = model.predict_bank(matrix, jobs)
    columns = score_columns(model, scores, label)
    if interval is not None:
        lower, upper = model.predict_interval(matrix, interval, jobs).T
        columns += [pl.Series("lower", lower, pl.Float64), pl.Series("upper", upper, pl.Float64)]
    if members:
        columns += _member_columns(model, model.predict_members(matrix, jobs), scores)
    if explain:
        columns += _reason_columns(model.explain(matrix, explain, jobs), explain)
    return with_ids(None, columns)


def require_interval(model: Model, level: float) -> None:
    """Refuse an interval that the model cannot give, before any row is read."""
    if model.task != "regression":
        raise InputError(
            "This study predicts classes, and intervals are for numbers. Leave out --interval, "
            "and use the probabilities."
        )
    model.predict_interval(np.empty((0, len(model.bank.features)), np.float32), level)


def score_columns(model: Model, scores: Floats, label: bool) -> list[pl.Series]:
    """Name the scores, of shape (rows, width). A row of NaN becomes a row of blanks."""
    numbers = [pl.Series("prediction", column, pl.Float64, nan_to_null=True) for column in scores.T]
    if model.task == "multiclass":
        named = zip(numbers, model.labels, strict=True)
        shares = [column.alias(f"p_{name}") for column, name in named]
        return [label_column(model, scores).alias("prediction"), *shares]
    return [*numbers, label_column(model, scores)] if label else numbers


def label_column(model: Model, scores: Floats) -> pl.Series:
    if model.task == "regression":
        raise InputError("This study predicts a number, so it has no labels. Leave out --label.")
    decided = pl.Series(model.decide(np.nan_to_num(scores)), dtype=pl.Int64)
    known = decided.set(pl.Series(np.isnan(scores[:, 0])), None)
    return pl.Series("label", model.labels, strict=False).gather(known)


def _member_columns(model: Model, members: Floats, scores: Floats) -> list[pl.Series]:
    """With many classes, a member's column is its probability for the predicted label."""
    chosen = model.decide(scores) if model.task == "multiclass" else 0
    values = members[:, np.arange(len(scores)), chosen]
    return [pl.Series(f"member_{n}", row, pl.Float64) for n, row in enumerate(values, 1)]


def _reason_columns(reasons: list[list[tuple[str, float]]], count: int) -> list[pl.Series]:
    columns = []
    for rank in range(count):
        pairs = [row[rank] if rank < len(row) else (None, None) for row in reasons]
        columns.append(pl.Series(f"feature_{rank + 1}", [pair[0] for pair in pairs], pl.String))
        columns.append(pl.Series(f"effect_{rank + 1}", [pair[1] for pair in pairs], pl.Float64))
    return columns
