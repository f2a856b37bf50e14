"""Columns' names: the words in them, and those that a user gives."""

import re
from collections.abc import Iterable

from ..dataset import Dataset, Kind
from ..errors import InputError, suggest

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")


def words(name: str) -> list[str]:
    """Split `TotalBsmtSF` or `total_bsmt_sf` into `total`, `bsmt` and `sf`."""
    return [word.lower() for word in _WORD.findall(name)]


def usable(data: Dataset, *kinds: Kind) -> list[str]:
    """The columns of these kinds but for the clock, whose values never recur in later rows."""
    return [name for name in data.columns(*kinds) if name != data.clock]


def require_usable(data: Dataset, option: str, names: Iterable[str], *kinds: Kind) -> None:
    """Refuse an option that names anything but usable columns of these kinds."""
    for name in names:
        if data.kinds.get(name) not in kinds or name == data.clock:
            cure = suggest(name, usable(data, *kinds), "Check its name, or set it under `types`.")
            raise InputError(
                f"features.columns.{option} names {name!r}, which is not a "
                f"{' or '.join(kinds)} column among the features. {cure}"
            )
