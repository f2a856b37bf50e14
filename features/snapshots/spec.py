"""What a user says about the snapshots."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from .._utils.options import Options
from ..errors import InputError, suggest

#: The columns of the snapshots, after the key.
CUTOFF, TARGET = "cutoff", "target"
_TARGET = re.compile(r"\s*(any|none|count|sum)\s*\(.+\)\s*")


def is_question(target: str) -> bool:
    return _TARGET.fullmatch(target) is not None


def require_question(target: str) -> str:
    if not is_question(target):
        raise InputError(
            f"{target!r} is no target for snapshots. Write any(orders), none(orders), "
            "count(orders) or sum(orders.amount), with your own table and column."
        )
    return target


class Question(NamedTuple):
    """A target, taken apart. Only `sum` has a `column`."""

    statistic: str
    table: str
    column: str | None

    @property
    def is_binary(self) -> bool:
        return self.statistic in ("any", "none")


class SnapshotSpec(Options):
    """The `[snapshots]` table of a study file.

    Attributes:
        horizon: The label covers `cutoff <= time < cutoff + horizon`.
        where: Only events with these values count for the label. A list allows any of its values.
        every: The time between cutoffs.
        active: A row needs an event this recently. By default any earlier event will do.
    """

    target: Annotated[str, AfterValidator(require_question)]
    horizon: str | float
    where: dict[str, Any] = Field(default_factory=dict)
    every: str | float | None = None
    active: str | float | None = None

    @property
    def subject(self) -> str:
        """What stands between the target's brackets."""
        return self.target.partition("(")[2].rpartition(")")[0].strip()

    def question(self, tables: Sequence[str]) -> Question:
        """Read the target, given the event tables' names, which may hold dots themselves."""
        statistic, subject = self.target.partition("(")[0].strip(), self.subject
        owners = [name for name in tables if f"{subject}.".startswith(f"{name}.")]
        if not owners:
            table = subject.partition(".")[0]
            cure = suggest(table, tables, f"The event tables are: {', '.join(tables)}.")
            raise InputError(f"The target {self.target} names no event table. {cure}")
        table = max(owners, key=len)
        column = subject[len(table) + 1 :] or None
        if (statistic == "sum") != (column is not None):
            form = f"sum({table}.COLUMN)" if column is None else f"{statistic}({table})"
            raise InputError(
                f"Write the target {self.target} as {form}. To count only some events, set `where`."
            )
        return Question(statistic, table, column)
