"""The row-by-value matrix of a category, over the values that most training rows hold."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from .._utils.arrays import Floats, Ints, Matrix
from .codes import match, translate
from .log import Category, Log
from .plan import Subject

MAX_VALUES = 50_000
#: Entries of the training rows' matrix, unless the `MIN_VALUES` commonest values need more.
MAX_ENTRIES = 1_000_000
MIN_VALUES = 16


@dataclass(frozen=True)
class Vocabulary:
    """A category's known values, commonest first.

    Attributes:
        holders: The number of training rows with each value.
        places: The position in `values` of each of the category's codes, or -1.
        codes: The position of each event's value, or -1.
        shares: CSR (histories, values). Unknown values keep their part of a history's events.
    """

    values: pl.Series
    holders: Ints
    category: Category
    places: Ints
    codes: Ints
    shares: Matrix

    def sums(self, weights: Floats) -> Matrix:
        """Sum a number by value, as CSR (histories, values)."""
        return self.category.runs.tally(self.codes, len(self.values), weights).sorted_indices()


def vocabularies(log: Log) -> dict[Subject, Vocabulary]:
    """The vocabulary of each category and of the words of each text."""

    def build() -> dict[Subject, Vocabulary]:
        subjects = log.viewed("category", "words")
        known = log.learn("values", log.each, lambda subject: _fit(log, subject), subjects)
        built = log.each(lambda pair: _apply(log, *pair), zip(subjects, known, strict=True))
        return dict(zip(subjects, built, strict=True))

    return log.events.shared(("vocabularies", log), build)


def _fit(log: Log, subject: Subject) -> tuple[pl.Series, Ints]:
    category = log.category(subject.column, subject.view)
    counts = category.runs.tally(category.codes, len(category.values))
    rows = np.repeat(np.bincount(log.timeline.history), np.diff(counts.indptr))
    holders = np.bincount(counts.indices, rows, len(category.values)).astype(np.int64)
    # Ties go by the value itself, as codes follow the order of the file.
    by, rarer = ["holders", "value"], [False, True]
    table = pl.DataFrame({"value": category.values, "holders": holders}).filter(holders > 0)
    table = table.top_k(MAX_VALUES, by=by, reverse=rarer).sort(by, descending=[True, False])
    table = table.head(max(MIN_VALUES, int((table["holders"].cum_sum() <= MAX_ENTRIES).sum())))
    return table["value"], table["holders"].to_numpy()


def _apply(log: Log, subject: Subject, known: tuple[pl.Series, Ints]) -> Vocabulary:
    category = log.category(subject.column, subject.view)
    places = match(category.values, known[0])
    codes = translate(category.codes, places)
    # Sorted, so that sums over a row do not follow the order of the file.
    shares = category.runs.tally(codes, len(known[0])).sorted_indices()
    shares.data /= np.repeat(category.profile["filled"], np.diff(shares.indptr))
    return Vocabulary(*known, category, places, codes, shares)
