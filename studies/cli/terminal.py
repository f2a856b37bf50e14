"""What the commands show. Nothing here is read as markup, since most of it is users' text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.table import Table

from ...searchers.runtime.display import format_interval, format_number, score_facts

if TYPE_CHECKING:
    from ...features.tables.layout import ColumnNote
    from ...searchers.model.assessment import Difference
    from ..folder.status import PointStatus, Status

LISTED_COLUMNS, LISTED_SUBSETS = 8, 3
#: Columns that some folds chose are listed from this share of the folds.
LISTED_SHARE = 0.4


def columns_table(notes: Iterable["ColumnNote"]) -> Table:
    """One line for all the columns of a table that were understood alike."""
    alike: dict[tuple[str, str, str], list[str]] = {}
    for note in notes:
        alike.setdefault((note.table, note.role, note.reason or ""), []).append(note.column)
    rows = [(table, role, _some(names), reason) for (table, role, reason), names in alike.items()]
    return _table(("Table", "Role", "Columns", "Why"), rows)


def summary_lines(status: "Status") -> list[str]:
    """The estimate with its baselines, and the work behind it."""
    lines = []
    if status.estimate is not None:
        facts = score_facts(status.metric, status.estimate, status.interval, status.baselines)
        lines += [f"{name}: {value}" for name, value in facts.items()]
    counts = [f"{status.evaluations:,} evaluations"]
    if status.failures:
        counts.append(f"{status.failures:,} failed")
    if status.bank_size is not None:
        counts.append(f"{status.bank_size:,} features in the bank")
    if status.invented:
        counts.append(f"{len(status.invented):,} of them invented")
    if status.members:
        counts.append(f"{len(status.members)} members")
    lines.append(", ".join(counts))
    if status.columns:
        lines.append(f"Input columns: {_some(status.columns)}")
    return lines


def choice_tables(status: "Status") -> list[Table]:
    """After `select`: the curve, and the columns with their stability and stand-ins."""
    curve, whole, stand_ins = status.curve, status.all_columns, status.stand_ins or {}
    if curve is None or whole is None or status.stability is None:
        return []
    points = [point for point in curve if point.columns < whole.columns] + [whole]
    priced = any(point.cost != point.columns for point in points)

    def row(point: "PointStatus") -> list[str]:
        return [
            f"all {point.columns:,}" if point is whole else f"{point.columns:,}",
            format_number(point.estimate),
            " to ".join(map(format_number, point.interval)),
            *(["unknown" if point.cost is None else f"{point.cost:,.10g}"] if priced else []),
            "chosen" if set(point.chosen) == set(stand_ins) else "",
        ]

    header = ["Columns", f"Quick model's {status.metric}", "95% interval", *["Cost"] * priced, ""]
    shares = status.stability.items()
    chosen = [(n, f"{s:.0%}", _some(stand_ins[n])) for n, s in shares if n in stand_ins]
    others = [(n, f"{s:.0%}") for n, s in shares if n not in stand_ins and s >= LISTED_SHARE]
    tables = [
        _table(header, map(row, points)),
        _table(("Chosen column", "Folds that chose it", "Stand-ins"), chosen),
        _table(("Not chosen", "Folds that chose it"), others[:LISTED_COLUMNS]),
    ]
    return [table for table in tables if table.row_count]


def status_tables(status: "Status") -> list[Table]:
    """The learners side by side, the search's best subsets and its leading inventions."""
    used = [member.learner for member in status.members]
    learners = [
        (name, str(used.count(name)), format_number(s)) for name, s in status.learners.items()
    ]
    best = [
        (format_number(subset["loss"]), subset["learner"], ", ".join(subset["features"]))
        for subset in status.best[:LISTED_SUBSETS]
    ]
    invented = [(one.feature, str(one.invented_by_folds)) for one in status.invented]
    tables = [
        _table(("Learner", "Members", f"Held-out {status.metric}"), learners),
        _table(("Search loss (optimistic)", "Learner", "Best subsets"), best),
        _table(("Invented feature", "Folds that found it"), invented[:LISTED_COLUMNS]),
    ]
    return [table for table in tables if table.row_count]


def comparison_lines(first: str, second: str, found: "Difference") -> list[str]:
    low, high = found.interval
    verdict = "could be chance" if low <= 0 <= high else "is unlikely to be chance"
    return [
        f"Held-out {found.metric}, on the same rows",
        f"  {first}: {format_number(found.first)}",
        f"  {second}: {format_number(found.second)}",
        f"Difference, second less first: {format_number(found.difference)} "
        f"({format_interval((low, high))})",
        f"The difference {verdict}.",
    ]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _some(names: list[str]) -> str:
    more = len(names) - LISTED_COLUMNS
    return ", ".join(names[:LISTED_COLUMNS]) + (f" and {more:,} more" if more > 0 else "")
