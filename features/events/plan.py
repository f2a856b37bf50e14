"""Which columns of an event table are aggregated, and in how much detail."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import polars as pl

from .._utils.arrays import Ints
from ..dataset import Events

#: Levels of detail. A statistic is computed for the subjects of its level and above. SINGLE is
#: for tables with one event a row, where most statistics would repeat each other.
SINGLE, BRIEF, FULL = range(3)

#: The ways to read a column, with the name of the result. The first five give numbers.
VIEWS = {
    "number": "{}",
    "date": "{}",
    "length": "length({})",
    "lead": "lead({})",
    "suffix": "suffix({})",
    "category": "{}",
    "words": "words({})",
}
NUMERIC_VIEWS = ("number", "date", "length", "lead", "suffix")
SUFFIX = r"^\D+(\d{1,9})$"
_ID_NAME = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[Dd]$")


class Subject(NamedTuple):
    """A column, read in one of the `VIEWS`. The counts are of the events that training sees."""

    column: str
    view: str
    filled: int
    distinct: int
    detail: int


def find_subjects(
    events: Events, seen: int, counts: dict[str, tuple[pl.Series, Ints]], absolute: bool
) -> list[Subject]:
    """List what is worth aggregating, best first, without a look at the labels.

    Args:
        seen: The number of events that training rows can see.
        counts: Each column's distinct values among those events, and how often they occur.
        absolute: Whether absolute times may be features.
    """
    plain: dict[str, list[Subject]] = {}
    derived: list[Subject] = []
    for column, kind in events.kinds.items():
        values, occurrences = counts[column]
        filled, distinct = int(occurrences.sum()), len(values)
        if distinct + (filled < seen) < 2:
            continue
        views = _views(events, column, values, filled, absolute)
        subjects = [Subject(column, view, filled, distinct, detail) for view, detail in views]
        plain.setdefault(kind, []).extend(subjects[:1])
        derived += subjects[1:]
    # Kinds take turns, so that hundreds of numbers do not crowd out one category.
    queues = [sorted(kind, key=lambda subject: -subject.filled) for kind in plain.values()]
    return [subject for turn in zip_longest(*queues) for subject in turn if subject] + derived


def _views(
    events: Events, column: str, values: pl.Series, filled: int, absolute: bool
) -> Iterator[tuple[str, int]]:
    """The main view of a column, and then any others, each with the most detail it is worth."""
    distinct = len(values)
    repeats = distinct < filled
    match events.kinds[column]:
        case "category" if repeats:
            yield "category", FULL
            if 2 < distinct <= filled / 10 and _numbered(values):
                yield "suffix", BRIEF
        case "text":
            yield from [("words", FULL), ("length", BRIEF)] + [("category", BRIEF)] * repeats
        case "datetime" if events.times is not None and events.times.dtype.is_temporal():
            yield "lead", FULL
        case "datetime" if absolute:
            yield "date", BRIEF
        case "number":
            whole = bool((values == values.round()).all())
            if whole and _ID_NAME.search(column):
                yield from [("category", FULL), ("number", BRIEF)] * repeats
            elif repeats or not whole or not _dense(values, filled):
                yield "number", FULL
                # Whole numbers are often codes, such as those of products.
                if whole and 2 < distinct <= filled / 4:
                    yield "category", BRIEF


def _dense(values: pl.Series, count: int) -> bool:
    """Whether distinct whole numbers lie so close that by chance several would have repeated."""
    extent = np.ptp(values.cast(pl.Float64).to_numpy().clip(-1e18, 1e18))
    return bool(count * (count - 1) / 2 > 5 * (extent + 1))


def _numbered(distinct: pl.Series) -> bool:
    """Whether all values are one word and a number, such as `model 12`."""
    # A few values settle it for most columns.
    if not distinct.head(100).str.contains(SUFFIX).all():
        return False
    stems = distinct.str.strip_chars_end("0123456789")
    return bool(distinct.str.contains(SUFFIX).all()) and stems.n_unique() == 1
