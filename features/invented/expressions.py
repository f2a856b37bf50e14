"""An invented feature is an expression: nested tuples of plain values, which JSON can hold.

    ("feature", name)                  a feature of the bank
    ("/", left, right)                 or "+", "-" or "*", of two expressions
    ("frequency", columns)             how many other training rows are equal in these columns
    ("target_mean", columns, label)    their mean label; `label` is a class's position, or 0
    ("event", table, statistic, column, filter, window)

A filter is None or (column, "=" or "<=" or ">", value); a category's value is a string. A window is
None, a number of latest events, or (name, length of time). Expressions hold names, so they also
serve on a rebuilt bank.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

from ..columns.arithmetic import OPERATORS

Expression: TypeAlias = tuple[Any, ...]

CROSSES = ("frequency", "target_mean")
#: A cross of more columns than this is named by its first few.
MOST_LISTED = 6
#: Statistics of the events themselves, of one of their numbers, and of one of their categories.
OF_EVENTS = {
    "count": "The number of",
    "share": "The share of",
    "recency": "The time since the latest of",
    "mean_gap": "The mean time between",
}
OF_NUMBERS = {
    "last": "The latest",
    "first": "The earliest",
    "mean": "The mean of",
    "sum": "The sum of",
    "min": "The least",
    "max": "The greatest",
    "std": "The standard deviation of",
    "change": "The latest less the earliest",
    "trend": "The slope over time of",
}
OF_CATEGORIES = {"distinct": "The number of values of"}
STATISTICS = OF_EVENTS | OF_NUMBERS | OF_CATEGORIES


def from_json(value: Any) -> Any:
    """Turn lists back into tuples."""
    return tuple(map(from_json, value)) if isinstance(value, list | tuple) else value


def operands(expression: Expression) -> Iterator[Expression]:
    """The parts that arithmetic joins, or else the expression itself."""
    if expression[0] in OPERATORS:
        for side in expression[1:]:
            yield from operands(side)
    else:
        yield expression


def joined(sign: str, left: Expression, right: Expression) -> Expression:
    """Order the sides where their order is immaterial, so that `a * b` and `b * a` are one."""
    return (sign, left, right) if sign in "-/" or str(left) < str(right) else (sign, right, left)


def shortened(expression: Expression) -> Iterator[Expression]:
    """What is left of some arithmetic when one part of it is taken out."""
    if expression[0] in OPERATORS:
        sign, left, right = expression
        yield from (left, right)
        yield from (joined(sign, part, right) for part in shortened(left))
        yield from (joined(sign, left, part) for part in shortened(right))


def name_of(expression: Expression, labels: list[Any]) -> str:
    """`labels` are those of a multiclass task, and otherwise empty."""
    match expression:
        case ("feature", name):
            return str(name)
        case ("frequency", columns):
            return f"frequency({_listed(columns, ' & ')})"
        case ("target_mean", columns, label):
            return f"target_mean({_listed(columns, ' & ')})" + (
                f"[{labels[label]}]" if labels else ""
            )
        case ("event", table, statistic, column, where, window):
            subject = table if column is None else f"{table}.{column}"
            return f"{statistic}({subject}{_limits(where, window)})"
    sides = (name_of(side, labels) for side in expression[1:])
    return f" {expression[0]} ".join(f"({side})" if _is_compound(side) else side for side in sides)


def describe(expression: Expression, labels: list[Any]) -> str:
    match expression:
        case ("feature", name):
            return str(name)
        case ("frequency", columns):
            return f"Other training rows with the same {_listed(columns, ' and ')}"
        case ("target_mean", columns, label):
            what = f"Share of {labels[label]} among" if labels else "Mean label of"
            same = _listed(columns, " and ")
            return f"{what} other rows with the same {same}, less the overall mean"
        case ("event", table, statistic, column, where, window):
            subject = table if column is None else f"{column} in {table}"
            return f"{STATISTICS[statistic]} {subject}{_limits(where, window)}"
    sides = (describe(side, labels) for side in expression[1:])
    word = OPERATORS[expression[0]][0]
    return f" {word} ".join(f"({side})" if " " in side else side for side in sides)


def _listed(columns: tuple[str, ...], word: str) -> str:
    many = len(columns) > MOST_LISTED
    return word.join([*columns[:3], f"{len(columns) - 3} more"] if many else columns)


def _limits(where: Expression | None, window: Expression | int | None) -> str:
    text = ""
    if where is not None:
        column, sign, value = where
        text = f" where {column} {sign} {value if sign == '=' else format(value, 'g')}"
    if window is not None:
        text += f", last {window} events" if isinstance(window, int) else f", last {window[0]}"
    return text


def _is_compound(name: str) -> bool:
    """Whether a name has an operator outside all brackets."""
    depth = 0
    for place, letter in enumerate(name):
        depth += (letter == "(") - (letter == ")")
        if not depth and letter in OPERATORS and name[place - 1 : place + 2] == f" {letter} ":
            return True
    return False
