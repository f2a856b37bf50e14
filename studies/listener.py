"""How a study tells its caller what is going on."""

import time
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..features.notices import Notice
    from ..features.tables.loading import Training


class Listener:
    """Hears from a study. This one turns notices about new rows into warnings, and no more."""

    def started(self) -> float:
        """The moment on the monotonic clock from which a time budget counts."""
        return time.monotonic()

    def loaded(self, training: "Training") -> None:
        """The tables were read and understood."""

    def running(self, folder: Path, needs_trust: bool) -> None:
        """From now on, a stop may leave a study in `folder` that resumes."""

    def progress(self, stage: str, fraction: float, best: float | None = None) -> None:
        """`best` is the search's own least loss, which is optimistic."""

    def notify(self, notices: Iterable["Notice"]) -> None:
        for notice in notices:
            warnings.warn(notice.text, stacklevel=3)
