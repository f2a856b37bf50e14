"""Things a user should know that do not stop the work."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """One or two plain sentences. A prominent notice means that the score may mislead."""

    text: str
    prominent: bool = False
