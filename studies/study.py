"""A study in Python. Each command is one method of `Study`; those here make or extend a study."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ..features._utils.processes import require_working_threads
from ..features.errors import InputError
from ..features.snapshots.spec import TARGET
from ..features.tables.reading import listed
from ..searchers.model.model import Model
from ..searchers.runtime.budget import parse_duration
from ..searchers.runtime.workers import Workers
from .config.overrides import absolute, overridden, selecting
from .config.study_file import Document, Place, StudyFile, with_paths
from .export.predictions import with_ids
from .export.writing import require_writable
from .folder.folder import Folder
from .folder.starting import find_plugins, first_storage, load_tables, refitted
from .listener import Listener, ProgressListener
from .serving import ServingStudy, deliver

if TYPE_CHECKING:
    from .runner import Runner


class Study(ServingStudy):
    """A study folder. Get one from `launch` or `open`.

    Methods that give a table return a Polars frame, and also write it to `out` if that is given.

    >>> import numpy as np
    >>> x = np.random.default_rng(0).random(60)
    >>> pl.DataFrame({"x": x, "y": x > 0.5}).write_csv("train.csv")
    >>> _ = Path("study.toml").write_text('data = {train = "train.csv", target = "y"}')
    >>> study = Study.launch("study.toml", "halves", evaluations=10)
    >>> study.predict(pl.DataFrame({"x": [0.1, 0.9]}), label=True)["label"].to_list()
    ['false', 'true']
    """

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
        from ..searchers.prepare.building import bank_of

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
        return deliver(with_ids(training.row_names, columns), out, listener)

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

    def _run(self, work: Callable[["Runner"], Model], scheduler: str | None = None) -> "Study":
        """Make a model, write its report and tell of its notices."""
        try:
            with Workers(self._jobs, scheduler) as workers:
                self._model, self._improvised = work(self._runner(workers)), None
            # The new model may read other columns.
            self.__dict__.pop("_reader", None)
            self.report()
            self._listener.finished(self._model.notices)
        finally:
            self._listener.stopped()
        return self


def _listener(given: Listener | None, verbose: bool) -> Listener:
    return given or (ProgressListener() if verbose else Listener())


def _study_file(file: Place | StudyFile | Document) -> StudyFile:
    if isinstance(file, dict):
        return StudyFile(with_paths(file, absolute))
    return file if isinstance(file, StudyFile) else StudyFile.read(Path(file))
