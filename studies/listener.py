"""How a study tells its caller what is going on."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..searchers.runtime.display import warn_of
from ..searchers.runtime.progress import Bar

if TYPE_CHECKING:
    from ..features.notices import Notice
    from ..features.tables.loading import Training


class Listener:
    """Hears from a study. This one warns of notices, but of a model's only if prominent."""

    def started(self) -> float:
        """The moment on the monotonic clock from which a time budget counts."""
        return time.monotonic()

    def loaded(self, training: "Training") -> None:
        """The tables were read and understood."""

    def running(self, folder: Path, needs_trust: bool) -> None:
        """From now on, a stop may leave a study in `folder` that resumes."""

    def progress(self, stage: str, fraction: float, best: float | None = None) -> None:
        """`best` is the search's own least loss, which is optimistic."""

    def finished(self, notices: Iterable["Notice"]) -> None:
        """The work has ended in a model or a bank with these notices."""
        self.notify([notice for notice in notices if notice.prominent])

    def stopped(self) -> None:
        """A piece of work has ended, well or not."""

    def notify(self, notices: Iterable["Notice"]) -> None:
        warn_of(notices)


class ProgressListener(Listener):
    """Also shows a progress bar."""

    def __init__(self) -> None:
        self.bar = Bar()

    def progress(self, stage: str, fraction: float, best: float | None = None) -> None:
        self.bar.show(stage, fraction, best)

    def finished(self, notices: Iterable["Notice"]) -> None:
        self.bar.finish()
        super().finished(notices)

    def stopped(self) -> None:
        self.bar.stop()
