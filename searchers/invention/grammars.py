"""The kinds of expression, each with a way to draw one and to change one a little."""

from itertools import accumulate
from random import Random
from typing import Any, Protocol

import numpy as np

from ...features._utils.arrays import Floats, some_of
from ...features.columns.arithmetic import OPERATORS
from ...features.invented.expressions import OF_EVENTS, OF_NUMBERS, Expression, joined, operands
from ...features.invented.sources import MOST_VALUES, EventArrays

MOST_OPERANDS = 4
LATEST_EVENTS = (2, 5, 10, 20)


class Grammar(Protocol):
    def draw(self, rng: Random) -> Expression: ...

    def neighbour(self, rng: Random, expression: Expression) -> Expression: ...


class Choice:
    """Draws items in proportion to their weights."""

    def __init__(self, items: list[Any], weights: Floats) -> None:
        self.items, self.cumulative = items, list(accumulate(weights.tolist()))

    def __call__(self, rng: Random) -> Any:
        return rng.choices(self.items, cum_weights=self.cumulative)[0]


class Arithmetic:
    """Sums, differences, products and ratios of two to four features of the bank."""

    def __init__(self, names: Choice) -> None:
        self.names = names

    def draw(self, rng: Random) -> Expression:
        return self._grown(rng, ("feature", self.names(rng)))

    def neighbour(self, rng: Random, expression: Expression) -> Expression:
        changed = self._changed(rng, expression)
        parts = list(operands(changed))
        return changed if 1 < len(set(parts)) == len(parts) <= MOST_OPERANDS else expression

    def _changed(self, rng: Random, expression: Expression) -> Expression:
        chance = rng.random()
        if expression[0] == "feature":
            return self._grown(rng, expression) if chance < 0.3 else ("feature", self.names(rng))
        sign, left, right = expression
        if chance < 0.12:
            return joined(rng.choice(list(OPERATORS)), left, right)
        if chance < 0.3:
            return self._grown(rng, expression)
        if chance < 0.38:
            return left if rng.random() < 0.5 else right  # type: ignore[no-any-return]
        if chance < 0.69:
            return joined(sign, self._changed(rng, left), right)
        return joined(sign, left, self._changed(rng, right))

    def _grown(self, rng: Random, expression: Expression) -> Expression:
        sides = [expression, ("feature", self.names(rng))]
        rng.shuffle(sides)
        return joined(rng.choice(list(OPERATORS)), *sides)


class Crosses:
    """The frequency, or the target mean for one `label`, of one to four repeating columns."""

    def __init__(self, columns: Choice, label: int) -> None:
        self.columns, self.label = columns, label

    def draw(self, rng: Random) -> Expression:
        return self._cross(rng.random() < 0.8, {self.columns(rng), self.columns(rng)})

    def neighbour(self, rng: Random, expression: Expression) -> Expression:
        averaged, columns, chance = (
            expression[0] == "target_mean",
            list(expression[1]),
            rng.random(),
        )
        if chance < 0.1:
            return self._cross(not averaged, set(columns))
        if chance < 0.65 or len(columns) == MOST_OPERANDS:
            columns.remove(rng.choice(columns))
        if chance > 0.25 or not columns:
            columns.append(self.columns(rng))
        return self._cross(averaged, set(columns))

    def _cross(self, averaged: bool, columns: set[str]) -> Expression:
        ordered = tuple(sorted(columns))
        return ("target_mean", ordered, self.label) if averaged else ("frequency", ordered)


class WholeRows:
    """The target mean of the rows that are equal in every repeating column.

    Where rows recur, their earlier labels can say more than any smooth function of the columns.
    """

    def __init__(self, columns: list[str], label: int) -> None:
        self.expression = "target_mean", tuple(sorted(columns)), label

    def draw(self, rng: Random) -> Expression:
        return self.expression

    def neighbour(self, rng: Random, expression: Expression) -> Expression:
        return expression


class EventStatistics:
    """A statistic of one table's events under a filter and a window, or a ratio of two."""

    def __init__(self, table: str, events: EventArrays) -> None:
        self.table = table
        self.columns = [None, *events.columns]
        self.categories = set(events.values)
        self.timed = bool(len(events.times)) and not np.isnan(events.times).all()
        self.windows = [*events.windows.items(), *(LATEST_EVENTS if self.timed else ())]
        filters: list[Expression] = []
        own: list[Expression]
        weights = []
        for column, values in events.columns.items():
            some = values[some_of(len(values), 5000)]
            if column in events.values:
                own = [(column, "=", value) for value in events.values[column]]
                shares = np.array([np.mean(some == c) for c in events.values[column].values()])
                weights += list(4 * np.sqrt(shares) / (1 + np.sqrt(shares).sum()) * shares.sum())
            else:
                known = some[np.isfinite(some)]
                levels = np.quantile(known if len(known) else 0, [0.03, 0.15, 0.33, 0.5, 0.7, 0.9])
                cuts = sorted({float(f"{level:.2g}") for level in levels})
                own = [(column, sign, cut) for cut in cuts for sign in ("<=", ">")]
                weights += [1 / len(own)] * len(own)
                codes, counts = np.unique(known, return_counts=True)
                # A few whole numbers may be codes, such as those of a laboratory's tests.
                if 2 < len(codes) <= MOST_VALUES and not (codes % 1).any():
                    own += [(column, "=", int(code)) for code in codes]
                    weights += list(2 * np.sqrt(counts) / np.sqrt(counts).sum())
            filters += own
        self.filters = Choice([None, *filters], np.array([0.2 * sum(weights) + 1e-3, *weights]))

    def draw(self, rng: Random) -> Expression:
        column = rng.choice(
            self.columns + [c for c in self.columns[1:] if c not in self.categories]
        )
        window = self._window(rng) if rng.random() < 0.4 else None
        return "event", self.table, self._statistic(rng, column), column, self.filters(rng), window

    def neighbour(self, rng: Random, expression: Expression) -> Expression:
        chance = rng.random()
        if expression[0] != "event":
            sign, left, right = expression
            if chance < 0.25:
                return left if chance < 0.15 else right  # type: ignore[no-any-return]
            if chance < 0.6:
                return sign, self._changed(rng, left), right
            return sign, left, self._changed(rng, right)
        if chance < 0.1:
            return rng.choice("//-"), expression, self._changed(rng, expression)
        return self._changed(rng, expression)

    def _changed(self, rng: Random, expression: Expression) -> Expression:
        *_, statistic, column, where, window = expression
        chance = rng.random()
        if chance < 0.35:
            statistic = self._statistic(rng, column)
        elif chance < 0.65:
            where = self.filters(rng)
        elif chance < 0.85:
            window = self._window(rng)
        else:
            column = rng.choice(self.columns)
            if statistic not in self._statistics(column):
                statistic = self._statistic(rng, column)
        return "event", self.table, statistic, column, where, window

    def _window(self, rng: Random) -> Any:
        return rng.choice([None, *self.windows])

    def _statistic(self, rng: Random, column: str | None) -> str:
        return rng.choice(self._statistics(column))

    def _statistics(self, column: str | None) -> list[str]:
        if column in self.categories:
            return ["distinct"]
        if self.timed:
            return list(OF_EVENTS if column is None else OF_NUMBERS)
        return ["count", "share"] if column is None else ["mean", "sum", "min", "max", "std"]
