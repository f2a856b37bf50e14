"""What the search looks for."""

from collections.abc import Sequence
from typing import NamedTuple


class Subset(NamedTuple):
    """The slots of one model.

    Attributes:
        features: Rising positions in the bank. A feature that was drawn twice stands twice.
        summary: Whether one more slot holds the summary.
    """

    features: tuple[int, ...]
    summary: bool = False

    @property
    def size(self) -> int:
        return len(self.features) + self.summary

    def named(self, names: Sequence[str]) -> list[str]:
        """A name for each slot, given the bank's names and then the summary's."""
        return [names[feature] for feature in self.features] + [names[-1]] * self.summary
