"""A study in Python. Each command is one method of `Study`."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ..features._utils.arrays import Floats
from ..features._utils.processes import require_working_threads
from ..features.errors import InputError
from ..features.notices import Notice
from ..features.snapshots.spec import TARGET
from ..features.tables.layout import Layout, NewRows
from ..features.tables.reading import listed
from ..searchers.model.assessment import Difference, compare
from ..searchers.model.model import Model
from ..searchers.runtime.budget import parse_duration
from ..searchers.runtime.workers import Workers
from .config.overrides import absolute, overridden, selecting
from .config.study_file import Document, Place, StudyFile, with_paths
from .export.predictions import predict_columns, require_interval, score_columns, with_ids
from .export.submission import fill_sample
from .export.writing import require_writable, write_table
from .folder.folder import EXCERPTS, LAYOUT, MODEL, PROBLEM, REPORT, REPORT_DATA, Folder
from .folder.starting import find_plugins, first_storage, load_tables, refitted, stored_document
from .folder.status import Status
from .listener import Listener, ProgressListener
from .notebook import InlineReport, study_overview
from .rows import RowReader

if TYPE_CHECKING:
    from .report import ReportData
    from .runner import Runner

UNFINISHED = Notice("The study is unfinished, so this model was built from its work so far.")


class Study:
    """A study folder. Get one from `launch` or `open`.

    Methods that give a table return a Polars frame, and also write it to `out` if that is given.

    >>> x = np.random.default_rng(0).random(60)
    >>> pl.DataFrame({"x": x, "y": x > 0.5}).write_csv("train.csv")
    >>> _ = Path("study.toml").write_text('data = {train = "train.csv", target = "y"}')
    >>> study = Study.launch("study.toml", "halves", evaluations=10)
    >>> study.predict(pl.DataFrame({"x": [0.1, 0.9]}), label=True)["label"].to_list()
    ['false', 'true']
    """

    def __init__(self, folder: Folder, jobs: int | None, listener: Listener | None) -> None:
        self._folder, self._jobs, self._listener = folder, jobs, listener or Listener()
        self._model: Model | None = None
        self._improvised: ReportData | None = None

    def __repr__(self) -> str:
        return f"Study.open({str(self.path)!r})"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return study_overview(repr(self), self.status()).bundle()

    @classmethod
    def launch(
        cls,
        file: Place | StudyFile | Document,
        out: Place | None = None,
        *,
        time: str | float | None = None,
        evaluations: int | None = None,
        seed: int | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        storage: str | None = None,
        verbose: bool = False,
        listener: Listener | None = None,
    ) -> "Study":
        """Run a study file to the end, in the folder `out`. The other arguments override it.

        `file` may be a dict of the file's tables, with frames in place of paths.
        `verbose` shows a progress bar, where there is no `listener`.
        """
        file = overridden(_study_file(file), time, evaluations, seed)
        name = Path(file.path or [*file.contents.tables(), "study"][0]).name.partition(".")[0]
        folder = Folder(Path(out or f"{name}.covey"), first_storage(file, storage), trust=True)
        folder.require_vacant()
        study = cls(folder, jobs, _listener(listener, verbose))
        return study._run(lambda runner: runner.launch(file), scheduler)

    @classmethod
    def select(
        cls,
        file: Place | StudyFile | Document,
        out: Place | None = None,
        *,
        columns: int | None = None,
        require: str | Sequence[str] | None = None,
        costs: dict[str, float] | None = None,
        max_cost: float | None = None,
        bundles: dict[str, list[str]] | None = None,
        **options: Any,
    ) -> "Study":
        """As `launch`, with its `options`, for a model that reads only the best few input columns.

        The limits replace the keys of the file's `[select]`. `status()` tells what was chosen.
        """
        file = selecting(
            _study_file(file),
            columns=columns,
            require=require,
            costs=costs,
            max_cost=max_cost,
            bundles=bundles,
        )
        return cls.launch(file, out, **options)

    @classmethod
    def from_estimator(cls, model: Any, folder: Place, *, jobs: int | None = None) -> "Study":
        """Store a fitted estimator as a finished study, with its report.

        It predicts, exports and compares like any other, but has no tables to resume or refit from.
        """
        from .adopting import store_estimator

        require_working_threads()
        study = cls(Folder(Path(folder), trust=True), jobs, None)
        store_estimator(model, study._folder, study._cores)
        study.report()
        return study

    @classmethod
    def open(
        cls,
        folder: Place,
        *,
        storage: str | None = None,
        trust: bool = False,
        jobs: int | None = None,
        verbose: bool = False,
        listener: Listener | None = None,
    ) -> "Study":
        """Open a folder. Without `trust`, no code that it holds or names is ever run."""
        opened = Folder(Path(folder), storage, trust)
        opened.manifest()
        find_plugins(opened)
        return cls(opened, jobs, _listener(listener, verbose))

    @staticmethod
    def features(
        file: Place | StudyFile | Document,
        out: Place | None = None,
        *,
        jobs: int | None = None,
        listener: Listener | None = None,
    ) -> pl.DataFrame:
        """The training rows' bank, cross-fitted once and unpruned, with no search or folder."""
        from ..searchers.prepare.problem import bank_of

        require_working_threads()
        contents, listener = _study_file(file).contents, listener or Listener()
        require_writable(out, [*contents.tables(), contents.data.test])
        training, _ = load_tables(contents)
        listener.loaded(training)
        listener.finished(training.notices)
        names, matrix = bank_of(training, contents.settings(), Workers(jobs).cores)
        columns = [pl.Series(n, v, nan_to_null=True) for n, v in zip(names, matrix.T, strict=True)]
        if contents.snapshots is not None and (target := training.target) is not None:
            is_sum = contents.snapshots.question(training.layout.event_names).statistic == "sum"
            columns.insert(
                0, pl.Series(TARGET, target.values).cast(pl.Float64 if is_sum else pl.Int64)
            )
        return _deliver(with_ids(training.row_names, columns), out, listener)

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def model(self) -> Model:
        """The latest whole model or, before the first, one built from the stored work."""
        if self._model is None:
            if self._folder.has(MODEL) or self._folder.manifest().status.members:
                self._model = self._folder.load(MODEL, Model)
            else:
                try:
                    self._model, self._improvised = self._runner().improvise()
                finally:
                    self._listener.stopped()
                self._listener.notify([UNFINISHED])
        return self._model

    @cached_property
    def layout(self) -> Layout:
        """How the study reads its tables."""
        return self._folder.load(LAYOUT, Layout)

    def status(self) -> Status:
        return self._folder.status()

    def resume(
        self,
        *,
        time: str | float | None = None,
        evaluations: int | None = None,
        scheduler: str | None = None,
        ignore_edits: bool = False,
    ) -> "Study":
        """Finish the study or, given a budget, search that much further.

        Args:
            ignore_edits: Go on with the settings of the start, though the study file has changed.
        """
        if evaluations is not None and evaluations < 1:
            raise InputError(f"Cannot search {evaluations} evaluations further. Give 1 or more.")
        seconds = None if time is None else parse_duration(time)
        self._require_tables("resume")
        return self._run(
            lambda runner: runner.resume(evaluations, seconds, ignore_edits), scheduler
        )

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
        return _deliver(with_ids(rows.ids, pl.concat(parts)), out, self._listener)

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
        return _deliver(with_ids(ids, features), out, self._listener)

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
            selected: The features that the ensemble uses, the most important first.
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
        return _deliver(table, out, self._listener)

    def report(self) -> Path:
        """Write the report, and return its path."""
        from .report import ReportData, render_report

        model = self.model
        report_data = self._improvised or self._folder.load(REPORT_DATA, ReportData)
        self._folder.write(REPORT, render_report(model, report_data, self.path.resolve().name))
        return self.path / REPORT

    def show_report(self) -> InlineReport:
        """Write the report, and return it in a form that a notebook displays."""
        return InlineReport(self.report())

    def refit(
        self,
        train: Place | None = None,
        out: Place | None = None,
        *,
        events: Any = (),
        append: bool = False,
        test: Place | None = None,
    ) -> "Study":
        """Keep the subsets and fit them to new tables, as a new study in `out`.

        A study of snapshots takes no `train`. With `append`, the new study has the kept events
        and the `events` together; this one stays as it is.
        """
        self._require_tables("refit")
        if out is None:
            raise InputError("Name the new study's folder, with `out`.")
        study = Study(Folder(Path(out), trust=self._folder.trust), self._jobs, self._listener)
        study._folder.require_vacant()
        events = self._reader.for_refit(listed(events), append)
        file = refitted(self._folder, self.model, train, events, test)
        evaluations = self._folder.manifest().status.evaluations
        return study._run(lambda runner: runner.refit(self.model, file, evaluations))

    def compare(self, other: "Study") -> Difference:
        """The other study's held-out score less this one's, by this one's metric."""
        model = self.model
        return compare(model.assessment, other.model.assessment, model.settings.validation.metric)

    @property
    def _cores(self) -> int:
        return Workers(self._jobs).cores

    @cached_property
    def _reader(self) -> RowReader:
        return RowReader(self._folder, self.model.reading(self.layout), self._listener)

    def _run(self, work: Callable[["Runner"], Model], scheduler: str | None = None) -> "Study":
        """Make a model, write its report and tell of its notices."""
        try:
            self._model, self._improvised = work(self._runner(scheduler)), None
            # The new model may read other columns.
            self.__dict__.pop("_reader", None)
            self.report()
            self._listener.finished(self._model.notices)
        finally:
            self._listener.stopped()
        return self

    def _require_tables(self, action: str) -> None:
        if self._folder.manifest().from_estimator:
            raise InputError(
                f"{self.path} was stored from an estimator, so it has no training tables and "
                f"cannot {action}. Fit the estimator again, and store that."
            )

    def _runner(self, scheduler: str | None = None) -> "Runner":
        require_working_threads()
        started = self._listener.started()
        from .runner import Runner  # Predicting needs none of the search's libraries.

        return Runner(self._folder, Workers(self._jobs, scheduler), self._listener, started)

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


def _listener(given: Listener | None, verbose: bool) -> Listener:
    return given or (ProgressListener() if verbose else Listener())


def _study_file(file: Place | StudyFile | Document) -> StudyFile:
    if isinstance(file, dict):
        return StudyFile(with_paths(file, absolute))
    return file if isinstance(file, StudyFile) else StudyFile.read(Path(file))


def _deliver(table: pl.DataFrame, out: Place | None, listener: Listener) -> pl.DataFrame:
    if out is not None:
        listener.notify(write_table(table, Path(out)))
    return table
