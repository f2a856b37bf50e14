"""All that a report needs beside the model. Its size does not grow with the study's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...features._utils.arrays import Floats, Ints, some_of
from ...features.notices import Notice
from ...features.tables.layout import Layout
from ...searchers.metrics.links import per_class
from ...searchers.model.model import Model
from ...searchers.search.tasks import SearchResult
from .excerpts import Excerpts, TestExcerpts, ids_of, rows_of

LISTED_ROWS, LISTED_COLUMNS, DRAWN_RESULTS = 20, 200, 300


@dataclass(frozen=True)
class Listed:
    """Rows to look at, with predictions of shape (rows, width).

    Attributes:
        values: A held-out row's target, or the standard deviation of a test row's members.
    """

    ids: pl.Series
    cells: pl.DataFrame
    predictions: Floats
    values: Floats


@dataclass(frozen=True)
class TestFindings:
    """What `sampled` of the test table's `total` rows showed.

    Attributes:
        shifts: The distance of each feature that shifted, by bank position, the furthest first.
        shifted: The test rows' values of those features, of shape (features, rows).
    """

    total: int
    sampled: int
    uncertain: Listed
    shifts: dict[int, float]
    shifted: Floats
    notices: list[Notice]


@dataclass(frozen=True)
class Trace:
    """A task of the search, by its best subset.

    Attributes:
        spent: The study's evaluations up to the task's end.
        path: The step and the loss of each subset that a chain moved to.
    """

    spent: int
    searcher: str
    with_summary: bool
    size: int
    loss: float
    path: list[list[float]]


@dataclass(frozen=True)
class ReportData:
    """The parts of a report that come from the tables and from the search's record.

    Attributes:
        traces: Of a sample of the `results`.
        roles: How many columns have each role.
        columns: The table, name, role and reason of some, those that are no feature first.
        times: As in `Excerpts`.
    """

    target: str | None
    evaluations: int
    results: int
    traces: list[Trace]
    roles: dict[str, int]
    columns: list[tuple[str, ...]]
    worst: Listed
    test: TestFindings | None
    times: pl.Series | None = None


def gather(
    model: Model, layout: Layout, excerpts: Excerpts, results: Sequence[SearchResult], jobs: int
) -> ReportData:
    """`results` is empty for a model that was refitted."""
    notes = layout.describe()
    notes.sort(key=lambda note: note.role in ("number", "category", "text", "datetime"))
    spent = np.cumsum([len(result.evaluations) + result.failures for result in results])
    drawn = (place for place in some_of(len(results), DRAWN_RESULTS) if results[place].evaluations)
    return ReportData(
        target=layout.target,
        evaluations=int(spent.max(initial=0)),
        results=len(results),
        traces=[_trace(results[place], spent[place]) for place in drawn],
        roles=dict(Counter(note.role for note in notes).most_common()),
        columns=[tuple(note) for note in notes[:LISTED_COLUMNS]],
        worst=_worst(model, excerpts),
        test=None if excerpts.test is None else _findings(model, excerpts.test, jobs),
        times=excerpts.times,
    )


def _trace(result: SearchResult, spent: int) -> Trace:
    best = result.best()
    assert best is not None
    path = [[step, result.evaluations[step].loss] for step in result.path]
    return Trace(
        int(spent), result.searcher, best.subset.summary, best.subset.size, best.loss, path
    )


def _worst(model: Model, excerpts: Excerpts) -> Listed:
    target, held_out = model.assessment.target, model.assessment.held_out
    if target.task == "regression":
        # A study of relative errors is judged by them.
        scale = np.log1p if model.scale.logarithmic else np.asarray
        errors = np.abs(scale(held_out[:, 0]) - scale(target.values))
    else:
        errors = 1 - per_class(held_out)[np.arange(len(target)), target.values]
    rows = _greatest(errors)
    cells = rows_of(excerpts.cells, rows)
    return Listed(ids_of(excerpts.ids, rows), cells, held_out[rows], target.values[rows])


def _findings(model: Model, test: TestExcerpts, jobs: int) -> TestFindings:
    matrix = model.bank.completed(test.matrix, test.sources)
    members = np.array(list(model.outputs(matrix, jobs)))
    predictions = model.scale.restore(members.mean(axis=0))
    if model.task == "regression":
        doubts = members[..., 0].std(axis=0)
    else:
        ranked = np.sort(per_class(predictions), axis=1)
        doubts = ranked[:, -2] - ranked[:, -1]
    rows = _greatest(doubts)
    spreads = model.scale.restore(members[:, rows]).std(axis=0).max(axis=1)
    uncertain = Listed(test.ids.gather(rows), rows_of(test.cells, rows), predictions[rows], spreads)
    shifts = dict(model.drift.shifts(matrix))
    shifted = matrix[:, list(shifts)].T
    return TestFindings(test.total, len(test.matrix), uncertain, shifts, shifted, test.notices)


def _greatest(values: Floats) -> Ints:
    """The rows to list, the greatest first. A row that was never held out is NaN."""
    rows = np.argsort(-values, kind="stable")[:LISTED_ROWS]
    return rows[~np.isnan(values[rows])]
