"""What a study folder tells of itself: its model, its status and its report."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..features._utils.processes import require_working_threads
from ..features.errors import InputError
from ..features.notices import Notice
from ..features.tables.layout import Layout
from ..searchers.model.assessment import Difference, compare
from ..searchers.model.model import Model
from ..searchers.runtime.workers import Workers
from .folder.folder import LAYOUT, MODEL, REPORT, REPORT_DATA, Folder
from .folder.status import Status
from .listener import Listener
from .notebook import InlineReport, study_overview

if TYPE_CHECKING:
    from .report import ReportData
    from .runner import Runner

UNFINISHED = Notice("The study is unfinished, so this model was built from its work so far.")


class OpenedStudy:
    """The part of `Study` that needs only the folder."""

    def __init__(self, folder: Folder, jobs: int | None, listener: Listener | None) -> None:
        self._folder, self._jobs, self._listener = folder, jobs, listener or Listener()
        self._model: Model | None = None
        self._improvised: ReportData | None = None

    def __repr__(self) -> str:
        return f"Study.open({str(self.path)!r})"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return study_overview(repr(self), self.status()).bundle()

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
                    self._model, self._improvised = self._runner(Workers(self._jobs)).improvise()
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

    def compare(self, other: "OpenedStudy") -> Difference:
        """The other study's held-out score less this one's, by this one's metric."""
        model = self.model
        return compare(model.assessment, other.model.assessment, model.settings.validation.metric)

    @property
    def _cores(self) -> int:
        return Workers(self._jobs).cores

    def _require_tables(self, action: str) -> None:
        if self._folder.manifest().from_estimator:
            raise InputError(
                f"{self.path} was stored from an estimator, so it has no training tables and "
                f"cannot {action}. Fit the estimator again, and store that."
            )

    def _runner(self, workers: Workers) -> "Runner":
        require_working_threads()
        started = self._listener.started()
        from .runner import Runner  # Predicting needs none of the search's libraries.

        return Runner(self._folder, workers, self._listener, started)
