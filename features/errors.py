"""The error for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in the input. The message names culprit, cause and cure.

    >>> from covey.features import FeatureBank
    >>> try:
    ...     FeatureBank(cv=1).fit([[0.5], [1.5], [4.0]])
    ... except InputError as error:
    ...     print(error)
    `cv` is 1. Give at least 2, a splitter or its splits.
    """


def suggest(name: str, known: Iterable[str], otherwise: str | None = None) -> str:
    """Return a cure for a misspelt name: the nearest known one, or else the choices."""
    choices = list(known)
    if close := get_close_matches(name, choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return otherwise or f"Choose from {', '.join(choices)}."
