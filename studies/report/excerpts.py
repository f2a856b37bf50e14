"""What a report may quote from the tables, taken while they are in memory."""

from dataclasses import dataclass, field, replace

import polars as pl

from ...features._utils.arrays import Floats, Ints, some_of
from ...features.bank import Bank
from ...features.dataset import Dataset, Events
from ...features.invented.sources import Sources
from ...features.notices import Notice
from ...features.tables.keys import join_ids
from ...features.tables.layout import NewRows
from ...features.tables.loading import Training

QUOTED_COLUMNS, QUOTED_CHARACTERS = 4, 300
#: Bounds on the test rows that are scored, and on the cells of their bank.
TEST_ROWS, TEST_CELLS = 1000, 2_000_000


@dataclass(frozen=True)
class TestExcerpts:
    """A sample of the test table, with its bank as `matrix`.

    Attributes:
        total: The rows of the whole table, which `notices` are about.
        ids: Row numbers, where the table has no id.
        sources: What invented features need, since `matrix` is made before there are any.
    """

    total: int
    ids: pl.Series
    cells: pl.DataFrame
    matrix: Floats
    notices: list[Notice]
    sources: Sources = field(default_factory=Sources)


@dataclass(frozen=True)
class Excerpts:
    """The id and a few shortened cells of each training row, as any may turn out the worst.

    `times` are the distinct values of the column that orders validation, ascending.
    """

    ids: pl.Series | None
    cells: pl.DataFrame
    test: TestExcerpts | None
    times: pl.Series | None = None


def take_excerpts(training: Training, test: NewRows | None, bank: Bank, jobs: int) -> Excerpts:
    """`test` is loaded without events: its rows find theirs in the training logs."""
    cells, clock = _quote(training.data), training.layout.clock
    times = training.data[clock].unique().sort() if clock and clock in training.data.kinds else None
    if test is None or not test.data.rows:
        return Excerpts(training.row_names, cells, None, times)
    rows = some_of(test.data.rows, min(TEST_ROWS, 1 + TEST_CELLS // len(bank.features)))
    data = _take(test.data, rows, training.data.events)
    ids, (matrix, sources) = ids_of(test.ids, rows), bank.before_invention(data, jobs)
    sample = TestExcerpts(test.data.rows, ids, _quote(data), matrix, test.notices, sources)
    return Excerpts(training.row_names, cells, sample, times)


def ids_of(ids: pl.Series | None, rows: Ints) -> pl.Series:
    return pl.Series("Row", rows + 1) if ids is None else join_ids(ids.gather(rows))


def rows_of(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """A frame with no columns has no rows to take."""
    return frame[rows] if frame.width else frame


def _quote(data: Dataset) -> pl.DataFrame:
    names = data.columns("text") or list(data.kinds)
    columns = (data[name] for name in names[:QUOTED_COLUMNS])
    # One character more shows that a cell was cut.
    return pl.DataFrame(
        [c.str.head(QUOTED_CHARACTERS + 1) if c.dtype == pl.String else c for c in columns]
    )


def _take(data: Dataset, rows: Ints, logs: list[Events]) -> Dataset:
    events = [
        replace(
            log,
            row_keys=own.row_keys.gather(rows),
            cutoffs=None if own.cutoffs is None else own.cutoffs.gather(rows),
        )
        for own, log in zip(data.events, logs, strict=True)
    ]
    return replace(data, frame=rows_of(data.frame, rows), rows=len(rows), events=events)
