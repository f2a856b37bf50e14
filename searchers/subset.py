"""What the search looks for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ..features.bank import Bank


class Subset(NamedTuple):
    """The slots of one model.

    Attributes:
        features: Rising positions among its fold's features: the families', then those that the
            fold invented. A feature that was drawn twice stands twice.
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


def slot_names(bank: "Bank", fold: int | None = None) -> list[str]:
    """The names of a fold's features by its own numbers, or of all; and last the summary's."""
    from ..features.bank import unique_name

    names = bank.names
    own = names if fold is None else [names[place] for place in bank.places(fold)]
    return [*own, unique_name("summary(bank)", set(names))]
