"""Keeps costly fits between the runs of one study."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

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
        if self.folder is None:
            return fit()
        path = self.folder / f"{name}.npz"
        if path.exists():
            stored: tuple[float, Fitted] = archive.load(path, self.trust)
            if work < WORTH_REDOING * stored[0]:
                return stored[1]
        fitted = fit()
        if self.writable:
            self.folder.mkdir(exist_ok=True)
            archive.save((work, fitted), path)
        return fitted
