"""The tables that a study gives: predictions, features and exports."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..features._utils.arrays import Floats
from ..features._utils.processes import require_working_threads
from ..features.errors import InputError
from ..features.tables.layout import NewRows
from ..features.tables.reading import listed
from ..searchers.model.support import supported
from .config.study_file import Place
from .export.predictions import predict_columns, require_interval, score_columns, with_ids
from .export.submission import fill_sample
from .export.writing import require_writable, write_table
from .folder.folder import EXCERPTS, PROBLEM
from .folder.starting import stored_document
from .listener import Listener
from .opened import OpenedStudy
from .rows import RowReader


class ServingStudy(OpenedStudy):
    """The part of `Study` that applies its model to rows."""

    def predict(
        self,
        table: Any = None,
        events: Any = (),
        *,
        at: Any = None,
        append: bool = False,
        out: Place | None = None,
        label: bool = False,
        members: bool = False,
        explain: int = 0,
        interval: float | None = None,
    ) -> pl.DataFrame:
        """Score a file or a frame, given none or all of its event tables in the study's order.

        Given events are the rows' whole histories. The training events serve where none are
        given, and otherwise supply the other entities as context.

        Args:
            at: In place of `table` in a study of snapshots: score every entity that is active at
                this time. With neither, that is the log's end.
            append: Add the `events` to those that the folder keeps, for this call and later ones.
            interval: In regression, add `lower` and `upper`, which hold this share of true values.
        """
        events = listed(events)
        self._require_writable(out, table, *events)
        if interval is not None:
            require_interval(self.model, interval)
        model, rows = self.model, self._read(table, events, at, append)
        options = self._cores, label, members, explain, interval
        parts = [predict_columns(model, matrix, *options) for matrix in self._banks(rows)]
        return deliver(with_ids(rows.ids, pl.concat(parts)), out, self._listener)

    def transform(
        self, table: Any = None, events: Any = (), *, out: Place | None = None
    ) -> pl.DataFrame:
        """The features that the model reads, invented ones included, to hand to another model.

        With no `table`, they are the training rows', cross-fitted so that none has seen its label.
        """
        from ..searchers.prepare.problem import Problem
        from .report import Excerpts

        events = listed(events)
        self._require_writable(out, table, *events)
        if table is None:
            self._require_tables("give their features")
            ids = self._folder.load(EXCERPTS, Excerpts).ids
            banks = iter(
                [self._folder.load(PROBLEM, Problem).fitted(self.model.bank).matrix.take()]
            )
        else:
            rows = self._read(table, events)
            ids, banks = rows.ids, self._banks(rows)
        features = pl.concat(map(self.model.feature_table, banks))
        return deliver(with_ids(ids, features), out, self._listener)

    def export(
        self,
        out: Place | None = None,
        *,
        label: bool = False,
        members: bool = False,
        interval: float | None = None,
        oof: bool = False,
        selected: bool = False,
        submission: Place | None = None,
    ) -> pl.DataFrame:
        """Predict the test table, or a log's active entities at its end; or give one of these.

        Args:
            oof: The training rows' held-out predictions, and the fold that held each out.
            selected: The features that matter on the held-out rows, the most important first.
            submission: The test predictions in the header and row order of this sample.
        """
        if members + oof + selected + (submission is not None) > 1 or (label and selected):
            raise InputError(
                "--members, --oof, --selected and --submission each make a different file, and "
                "--selected has no labels. Export one at a time."
            )
        if interval is not None and (oof or selected or submission is not None):
            raise InputError(
                "--oof, --selected and --submission have no place for an interval. "
                "Leave them out, or leave out --interval."
            )
        self._require_writable(out, submission)
        if selected:
            table = self.model.ranked_features()
            table = table.filter(supported(table["importance"].to_numpy(), self.model.assessment))
        elif oof:
            table = self._held_out(label)
        elif submission is None:
            return self.predict(
                self._test_table(), out=out, label=label, members=members, interval=interval
            )
        else:
            model, rows = self.model, self._read(self._test_table(), ())
            scores = np.concatenate([model.predict_bank(m, self._cores) for m in self._banks(rows)])
            table = fill_sample(Path(submission), model, rows.ids, scores, label)
        return deliver(table, out, self._listener)

    @cached_property
    def _reader(self) -> RowReader:
        return RowReader(self._folder, self.model.reading(self.layout), self._listener)

    def _read(
        self, table: Any, events: Sequence[Any], at: Any = None, append: bool = False
    ) -> NewRows:
        require_working_threads()
        return self._reader.read(table, events, at, append)

    def _banks(self, rows: NewRows) -> Iterator[Floats]:
        """Yield the rows' bank in chunks, so that it is never held whole."""
        done = 0
        for matrix in self.model.chunks(rows.data, self._cores):
            if not done:
                self._listener.notify(self.model.shift_notices(matrix))
            yield matrix
            if (done := done + len(matrix)) < rows.data.rows:
                self._listener.progress("predicting", done / rows.data.rows)
        self._listener.stopped()

    def _held_out(self, label: bool) -> pl.DataFrame:
        from .report import Excerpts

        columns = score_columns(self.model, self.model.assessment.held_out, label)
        folds = self.model.assessment.folds
        numbers = pl.Series("fold", folds.blocks.numbers, pl.Int64)
        columns.append(numbers.set(~numbers.is_in(folds.held_out), None))
        return with_ids(self._folder.load(EXCERPTS, Excerpts).ids, columns)

    def _test_table(self) -> str | None:
        if self._reader.snapshots is not None:
            return None
        test = stored_document(self._folder)["data"].get("test")
        if test is None or not Path(test).exists():
            cause = "has no test table" if test is None else f"had its test table at {test}"
            raise InputError(f"{self.path} {cause}. Score any table with `covey predict`.")
        return str(test)

    def _require_writable(self, out: Place | None, *inputs: Any) -> None:
        if out is not None:
            tables = map(self._folder.locate, self._folder.manifest().digests)
            test = stored_document(self._folder).get("data", {}).get("test")
            require_writable(out, [*inputs, *tables, test])


def deliver(table: pl.DataFrame, out: Place | None, listener: Listener) -> pl.DataFrame:
    if out is not None:
        listener.notify(write_table(table, Path(out)))
    return table
