"""Column names: finding the header, matching names between tables, and what a name hints at."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

from ..errors import InputError, suggest

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID = re.compile(
    r"(?:(?i:(?<![a-z])(?:id|uuid|guid|rowid|userid|itemid)|^(?:index|key|unnamed: 0))"
    r"|[a-z]I[dD])\d?\s*$"
)
_TIME_WORDS = {"timestamp", "ts", "day", "week", "month", "year", "step", "epoch", "when", "t"}
_NUMBER = r"-?\d+([.,]\d+)?([eE][-+]?\d+)?"
_BIRTH = re.compile(r"birth|\b(born|dob|bday|geburt\w*|naissance|nacimiento)\b")
_ORIGIN = re.compile(r"\b(sign(ed)? ?up|regist\w+|join\w*|enrol\w*|since|first)\b")
_CUTOFF = re.compile(r"\b(as ?of|cut ?off|snapshot)\b")


class Names:
    """A table's column names, found whatever their case, spacing and underscores."""

    def __init__(self, columns: Iterable[str], table: str) -> None:
        self.columns = dict.fromkeys(columns)
        self.table = table

    @cached_property
    def _loose(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column in self.columns:
            found.setdefault(loosen(column), []).append(column)
        return found

    def find(self, name: str | None) -> str | None:
        """The column of that name, else the only one that is written much like it."""
        if name is None or name in self.columns:
            return name
        alike = self._loose.get(loosen(name), [])
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str, otherwise: str = "Check the header row.") -> str:
        found = self.find(name)
        if found is None:
            cure = suggest(name, self.columns, otherwise)
            if len(self.columns) == 1 and name in next(iter(self.columns)):
                cure = (
                    "It was read as one column. The separator must be a comma, semicolon, tab or "
                    "bar, or one space in a file that is not named .csv."
                )
            raise InputError(f"{self.table} has no column {name!r}. {cure}")
        return found


def loosen(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", "").split())


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def names_id(name: str) -> bool:
    return _ID.search(name) is not None


def names_time(name: str) -> bool:
    return any(word in _TIME_WORDS or word.endswith(("time", "date")) for word in words(name))


def names_date(name: str) -> bool:
    parts = words(name)
    is_date = any(word in ("dt", "dob", "datum") or word.endswith("date") for word in parts)
    return is_date or (len(parts) > 1 and parts[-1] in ("at", "on"))


def names_birth(name: str) -> bool:
    return _BIRTH.search(" ".join(words(name))) is not None


def names_origin(name: str) -> bool:
    """Whether a date is named as the start of an entity's life, such as its signup."""
    return names_birth(name) or _ORIGIN.search(" ".join(words(name))) is not None


def names_cutoff(name: str) -> bool:
    return _CUTOFF.search(" ".join(words(name))) is not None


def find_header(rows: Sequence[Sequence[str | None]]) -> int:
    """The position of the header among a file's first rows, below any titles and notes."""
    filled = [[bool(cell and cell.strip()) for cell in row] for row in rows]
    counts = [sum(row) for row in filled]
    widest = max(counts, default=0)
    for position, count in enumerate(counts):
        stands_apart = count < widest and counts[position + 1 : position + 2] == [0]
        lacks_index_name = filled[position] == [False, True]
        is_comment = count < widest and ((rows[position] and rows[position][0]) or "")[:1] == "#"
        if (2 * count > widest or lacks_index_name) and not (stands_apart or is_comment):
            return position
    return 0


def is_data(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether a first row holds only numbers, and words that recur below it, rather than names."""
    rows = [row for row in rows if len(row) == len(header) and row[1:] != header[1:]]
    words = {place for place, cell in enumerate(header) if not re.fullmatch(_NUMBER, cell.strip())}
    numbers = [float(c.replace(",", ".")) for n, c in enumerate(header) if n not in words]
    steps = [after - before for before, after in pairwise(numbers)]
    # Columns may be numbered, or named by rising years or wavelengths.
    are_names = set(steps) <= {1} or (len(steps) >= 4 and min(steps) > 0)
    return not are_names and all(any(row[n] == header[n] for row in rows) for n in words)


def distinct_names(header: Iterable[str | None]) -> list[str]:
    """Name blank and repeated headers as pandas does, so that its frames match the file."""
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = stem = cell if cell and cell.strip() else f"Unnamed: {position}"
        if name == "*" or (name[0], name[-1]) == ("^", "$"):
            name = stem = f"{name} "  # Polars would take it for a pattern of names.
        while name in names:
            repeats[stem] = repeats.get(stem, 0) + 1
            name = f"{stem}.{repeats[stem]}"
        names[name] = None
    return list(names)
