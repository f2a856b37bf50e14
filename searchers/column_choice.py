"""What choosing columns found, as plain data that JSON can hold."""

from typing import TypedDict


class CurvePoint(TypedDict):
    """A quick model's held-out score, where each fold chose so many columns for itself.

    `chosen` is the choice that all the rows make, and `cost` is what it costs. `interval` is 95%
    for the sampling of the rows.
    """

    columns: int
    estimate: float
    interval: list[float]
    chosen: list[str]
    cost: float


class ColumnChoice(TypedDict):
    """The input columns that a model may read, and the evidence for them.

    Attributes:
        curve: By rising number of columns, all within the cost limit.
        all_columns: The same score with no limit.
        stability: For every column, the share of the folds that chose it; the greatest first.
        stand_ins: For every chosen column, the others that can take its place; the best first.
        folds: What each fold that holds rows out chose without them. The estimate rests on these.
    """

    chosen: list[str]
    cost: float
    curve: list[CurvePoint]
    all_columns: CurvePoint
    stability: dict[str, float]
    stand_ins: dict[str, list[str]]
    folds: list[list[str]]
