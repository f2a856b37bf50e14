"""The chosen input columns: the score by their number, and how firm each choice is."""

import math
from typing import NamedTuple

from ...searchers.column_choice import ColumnChoice, CurvePoint
from ...searchers.model.model import Model
from .charts import Axis, Plot, Series, axis, strokes

#: Beyond this many columns the axis is logarithmic, so that the small sizes stay apart.
LINEAR_COLUMNS = 20


class Choice(NamedTuple):
    """`points` end with all the columns. `others` are those that only some folds chose."""

    found: ColumnChoice
    plot: Plot
    points: list[CurvePoint]
    priced: bool
    chosen: list[str]
    others: list[str]


def choice_of(model: Model) -> Choice | None:
    """None for a study that did not choose its columns."""
    if (found := model.column_choice) is None:
        return None
    whole, shares = found["all_columns"], found["stability"]
    points = [point for point in found["curve"] if point["columns"] < whole["columns"]] + [whole]
    better = "higher" if model.assessment.greater_is_better else "lower"
    return Choice(
        found,
        _plot(found, f"Held-out {model.assessment.metric}, {better} is better"),
        points,
        any(point["cost"] != point["columns"] for point in points),
        [name for name in shares if name in found["chosen"]],
        [name for name, share in shares.items() if share and name not in found["chosen"]],
    )


def _plot(found: ColumnChoice, title: str) -> Plot:
    curve, whole = found["curve"] or [found["all_columns"]], found["all_columns"]
    sizes, scores = [point["columns"] for point in curve], [point["estimate"] for point in curve]
    bars = strokes([(point["columns"], end) for end in point["interval"]] for point in curve)
    chosen = [point["estimate"] for point in curve if point["chosen"] == found["chosen"]]
    x = _size_axis(sizes)
    series = [
        Series("guide", [x.low, x.high], [whole["estimate"]] * 2, 5, "All columns"),
        Series("thin", *bars),
        Series("line", sizes, scores),
        Series("dots", sizes, scores),
        Series("dots", [len(found["chosen"])] * len(chosen), chosen, 1, "Chosen"),
    ]
    return Plot(x, axis([*scores, *bars[1], whole["estimate"]], title), series)


def _size_axis(sizes: list[int]) -> Axis:
    if max(sizes) <= LINEAR_COLUMNS:
        return axis([0, *sizes], "Input columns", 0.03, whole=True)
    base = 2 if max(sizes) < 256 else 4
    ticks = [base**power for power in range(int(math.log(max(sizes), base)) + 1)]
    labels = {float(tick): f"{tick:,}" for tick in ticks}
    return Axis(0.7 * min(1, *sizes), 1.15 * max(sizes), labels, "Input columns", knee=1)
