"""Takes a study from whatever its folder holds to a finished model."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..features.errors import InputError
from ..features.persist.archive import require_storable
from ..features.tables.history import History
from ..features.tables.layout import Layout, NewRows
from ..features.tables.loading import Training
from ..searchers.ensemble.refitting import refit_model
from ..searchers.metrics.catalog import resolve_metric
from ..searchers.model.model import Model
from ..searchers.pipeline import fit_ensemble
from ..searchers.prepare.building import build_problem
from ..searchers.prepare.problem import Problem
from ..searchers.runtime.budget import Budget, Progress
from ..searchers.runtime.checkpoints import Checkpoints
from ..searchers.runtime.errors import ClusterError, StorageError
from ..searchers.runtime.workers import Workers
from ..searchers.search.storage import SearchStorage
from ..searchers.settings import Settings
from .config import plugins
from .config.study_file import StudyFile
from .folder.changes import require_same_settings, require_same_tables
from .folder.folder import (
    CHECKPOINTS,
    EXCERPTS,
    HISTORY,
    LAYOUT,
    MODEL,
    PROBLEM,
    REPORT_DATA,
    Allowance,
    Folder,
)
from .folder.starting import (
    keep_tables,
    load_tables,
    new_manifest,
    require_possible,
    stored_file,
)
from .folder.status import Status
from .listener import Listener
from .report import Excerpts, ReportData, gather, take_excerpts

#: Seconds of a time budget that are kept for saving the model and writing the report.
RESERVE = 0.5
#: Seconds between notes in the manifest of how far the run is.
HEARTBEAT = 2.0
#: The least share of its time that an interrupted run gets back, so that it can fit its members.
LEAST_TIME = 0.25


@dataclass
class Runner:
    """One command's work on a folder. `started` is when its time budget began."""

    folder: Folder
    workers: Workers
    listener: Listener
    started: float

    def launch(self, file: StudyFile) -> Model:
        """Make the folder and finish the study. A mistake in the input leaves no study behind."""
        training, test = self._read(file)
        require_possible(file.contents, training)
        settings = file.contents.settings()
        require_storable(settings)
        self.listener.running(self.folder.path, bool(plugins.named_in(file.document)))
        self.folder.create(new_manifest(self.folder, file, training), {})
        with self.folder.locked():
            storage = None
            try:
                keep_tables(self.folder, file, training)
                with self.folder.search_storage(create=True) as storage:
                    problem = self._build_bank(training, test, settings)
                    del training, test
                    return self._search(problem, settings, storage)
            except Exception as error:
                # A failing disk or server is no mistake, and a search is never thrown away.
                mistake = not isinstance(error, OSError | StorageError | ClusterError)
                if storage is None or (mistake and not storage.totals().best):
                    self.folder.discard()
                raise

    def resume(self, evaluations: int | None, seconds: float | None, ignore_edits: bool) -> Model:
        """Finish the latest run, or search further by a budget."""
        folder = self.folder
        with folder.locked(), ExitStack() as stack:
            file = stored_file(folder)
            require_same_tables(folder)
            if not ignore_edits:
                require_same_settings(folder)
            further = evaluations is not None or seconds is not None
            if not further and folder.manifest().status.state == "finished":
                return folder.load(MODEL, Model)
            self.listener.running(folder.path, bool(plugins.named_in(file.document)))
            settings = file.contents.settings()
            banked = folder.has(PROBLEM) or folder.has(MODEL)
            problem = folder.load(PROBLEM, Problem) if banked else None
            storage = stack.enter_context(folder.search_storage(create=problem is None))
            folder.update()  # An earlier release must refuse the folder before it changes.
            if further:
                spent = 0 if problem is None else _planned(storage, problem)
                total = evaluations and spent + evaluations
                status = folder.manifest().status.changed(state="interrupted", progress=0.0)
                folder.update(budget=Allowance(evaluations=total, seconds=seconds), status=status)
            if problem is None:
                training, test = self._read(file)
                keep_tables(folder, file, training)
                problem = self._build_bank(training, test, settings)
                del training, test
            return self._search(problem, settings, storage)

    def refit(self, old: Model, file: StudyFile, evaluations: int) -> Model:
        """Fit a model's subsets to the file's tables. The folder appears only once it is whole."""
        training, test = self._read(file)
        budget = Budget(evaluations or None, progress=self._show)
        problem, model = refit_model(old, training, budget, self.workers)
        kept = self._from_tables(training, test, problem)
        manifest = new_manifest(self.folder, file, training)
        manifest.status = Status.finished(manifest.status.name, model, training.layout)
        report_data = gather(model, training.layout, kept[EXCERPTS], [], self.workers.cores)
        self.folder.create(
            manifest, {**kept, PROBLEM: problem, MODEL: model, REPORT_DATA: report_data}
        )
        # With a record of its own, the new study can be searched further.
        with self.folder.locked(), self.folder.search_storage(create=True):
            keep_tables(self.folder, file, training)
            return model

    def improvise(self) -> tuple[Model, ReportData]:
        """Build a model from an unfinished study's stored work, and write nothing."""
        folder = self.folder
        settings = stored_file(folder).contents.settings()
        if folder.has(PROBLEM):
            problem = folder.load(PROBLEM, Problem)
            with folder.search_storage() as storage:
                if spent := _planned(storage, problem):
                    model = fit_ensemble(
                        problem,
                        settings,
                        Budget(spent, progress=self._show),
                        self.workers,
                        storage,
                        checkpoints=Checkpoints(folder.path / CHECKPOINTS, False, folder.trust),
                        search=False,
                    )
                    return model, self._report_data(model, storage)
        raise InputError(
            f"{folder.path} has stored no search yet, so it has no model. "
            "Wait for it, or continue it with `covey resume`."
        )

    def _read(self, file: StudyFile) -> tuple[Training, NewRows | None]:
        self.listener.progress("reading", 0)
        training, test = load_tables(file.contents)
        self.listener.loaded(training)
        return training, test

    def _show(self, progress: Progress) -> None:
        self.listener.progress(*progress)

    @cached_property
    def _budget(self) -> Budget:
        allowed = self.folder.manifest().budget
        seconds = allowed.seconds
        left = seconds and max(seconds - allowed.spent, LEAST_TIME * seconds)
        return Budget(allowed.evaluations, left, self.started, RESERVE, self._show)

    def _build_bank(self, training: Training, test: NewRows | None, settings: Settings) -> Problem:
        self.listener.progress("building the bank", 0)
        folder = self.folder
        problem = build_problem(training, settings, self._budget, self.workers)
        for name, value in self._from_tables(training, test, problem).items():
            folder.save(name, value)
        status = folder.manifest().status.changed(
            task=problem.truth.task,
            metric=resolve_metric(settings.validation.metric, problem.truth).name,
            bank_size=len(problem.bank.features),
        )
        folder.update(status=status)
        # This comes last, so that a folder with a bank has all of the above.
        folder.save(PROBLEM, problem)
        return problem

    def _from_tables(
        self, training: Training, test: NewRows | None, problem: Problem
    ) -> dict[str, Any]:
        """What predictions and reports need of the tables, by the file that keeps it."""
        return {
            LAYOUT: training.layout,
            HISTORY: History.of(training.data),
            EXCERPTS: take_excerpts(training, test, problem.bank, self.workers.cores),
        }

    def _search(self, problem: Problem, settings: Settings, storage: SearchStorage) -> Model:
        folder, manifest, noted = self.folder, self.folder.manifest(), time.monotonic()

        def report(progress: Progress) -> None:
            nonlocal noted
            self._show(progress)
            if (now := time.monotonic()) > noted + HEARTBEAT:
                noted, spent = now, manifest.budget.spent + self._budget.spent()
                folder.update(
                    budget=manifest.budget.model_copy(update={"spent": spent}),
                    status=manifest.status.changed(progress=progress.fraction),
                )

        self.listener.notify(storage.notices())
        model = fit_ensemble(
            problem,
            settings,
            replace(self._budget, progress=report),
            self.workers,
            storage,
            checkpoints=Checkpoints(folder.writable(CHECKPOINTS), True, folder.trust),
        )
        report_data, totals = self._report_data(model, storage), storage.totals()
        folder.save(MODEL, model)
        folder.save(REPORT_DATA, report_data)
        status = Status.finished(manifest.status.name, model, folder.load(LAYOUT, Layout))
        folder.update(status=status.counting(totals))
        return model

    def _report_data(self, model: Model, storage: SearchStorage) -> ReportData:
        layout, excerpts = self.folder.load(LAYOUT, Layout), self.folder.load(EXCERPTS, Excerpts)
        results = storage.results(model.bank.width)
        return gather(model, layout, excerpts, results, self.workers.cores)


def _planned(storage: SearchStorage, problem: Problem) -> int:
    """The part of a budget that is spent, which includes the steps that repeated a subset."""
    return sum(result.planned for result in storage.results(problem.width))
