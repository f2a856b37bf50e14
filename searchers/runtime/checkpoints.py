"""Keeps costly fits between the runs of one study."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...features.persist import archive

Fitted = TypeVar("Fitted")

#: A stored fit is made again only by a run that has this many times its work.
WORTH_REDOING = 3


@dataclass(frozen=True)
class Checkpoints:
    """With no `folder`, nothing is kept.

    A short extension of a long study keeps the long one's fits, and a long extension of a short
    one improves on them.
    """

    folder: Path | None = None
    writable: bool = False
    trust: bool = False

    def recall(self, name: str, work: float, fit: Callable[[], Fitted]) -> Fitted:
        """Return the stored fit, or else make it and keep it."""
        fitted: Fitted | None = self.find(name, work)
        if fitted is None:
            self.keep(name, work, fitted := fit())
        return fitted

    def find(self, name: str, work: float) -> Any:
        """The stored fit, or None if there is none that serves a run of so much `work`."""
        if self.folder is None or not (path := self.folder / f"{name}.npz").exists():
            return None
        stored_work, fitted = archive.load(path, self.trust)
        return fitted if work < WORTH_REDOING * stored_work else None

    def keep(self, name: str, work: float, fitted: object) -> None:
        if self.folder is not None and self.writable:
            self.folder.mkdir(exist_ok=True)
            archive.save((work, fitted), self.folder / f"{name}.npz")
