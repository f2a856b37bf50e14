"""Computes expressions on some rows."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from .._utils.arrays import Array, Floats, Ints
from ..columns.arithmetic import OPERATORS
from ..cv.crossfit import LARGEST, Blocks
from ..target import Target
from .crosses import cell_keys, cell_values, look_up, number_cells, sees
from .event_statistics import event_statistics
from .expressions import CROSSES, Expression
from .sources import Sources

#: Bounds the memory of the event statistics that are kept for reuse.
KEPT_ROWS = 2_000_000
#: A cross's fit to all the training rows: its cells' rising keys, and their values.
CrossState = tuple[Array, Floats]


class Evaluator:
    """`feature` gives the values of a bank's feature on the same `rows`, by its name."""

    def __init__(
        self, sources: Sources, rows: Ints | slice, count: int, feature: Callable[[str], Floats]
    ) -> None:
        self.feature = feature
        # A cached method would refer back to `self`, and so keep its arrays until a collection.
        self.statistics = lru_cache(max(4, KEPT_ROWS // max(1, count)))(
            lambda table, *limits: event_statistics(sources.events[table], rows, *limits)
        )
        self.levels = lru_cache(None)(lambda name: sources.levels[name][rows])

    def values(self, expression: Expression) -> Floats:
        """Compute anything but a cross. What overflows is missing."""
        with np.errstate(all="ignore"):
            values = self._values(expression)
            return np.where(np.abs(values) <= LARGEST, values, np.float32(np.nan))

    def new_values(self, expression: Expression, state: CrossState | None) -> Floats:
        """Compute anything for rows that were not trained on."""
        return self.values(expression) if state is None else look_up(*state, self.keys(expression))

    def keys(self, cross: Expression) -> Array:
        return cell_keys([self.levels(name) for name in cross[1]])

    def _values(self, expression: Expression) -> Floats:
        if expression[0] == "feature":
            return self.feature(expression[1])
        if expression[0] == "event":
            _, table, statistic, *limits = expression
            return self.statistics(table, *limits)[statistic]
        sign, left, right = expression
        return OPERATORS[sign][1](self._values(left), self._values(right))


class CrossFitter:
    """Computes expressions on training rows, none of which sees a label of its own block.

    No row sees a label of the `hidden` block either.
    """

    def __init__(
        self, evaluator: Evaluator, target: Target, blocks: Blocks, hidden: int | None = None
    ) -> None:
        self.evaluator, self.numbers = evaluator, blocks.numbers.astype(np.int64)
        self.sees, self.responses = sees(blocks, hidden), np.array(target.matrix().T, order="C")
        self.weights = np.array(target.weights, np.float64)

    def values(self, expression: Expression) -> Floats:
        if expression[0] not in CROSSES:
            return self.evaluator.values(expression)
        return self._cross(expression, *number_cells(self.evaluator.keys(expression)))[0]

    def state(self, expression: Expression) -> CrossState | None:
        """What new rows need."""
        if expression[0] not in CROSSES:
            return None
        known, cells = np.unique(self.evaluator.keys(expression), return_inverse=True)
        return known, self._cross(expression, cells.astype(np.int32), len(known))[1]

    def _cross(self, cross: Expression, cells: Ints, count: int) -> tuple[Floats, Floats]:
        """Each row's value, and each cell's value for a new row."""
        averaged = cross[0] == "target_mean"
        given = self.numbers, self.sees, self.responses[cross[2] if averaged else 0], self.weights
        values = cell_values(cells, count, *given, averaged)
        return values[: len(cells)], values[len(cells) :]
