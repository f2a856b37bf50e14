"""The ten features of the "Human or Robot?" entry that covey's method comes from."""

from collections.abc import Iterator

from ..family import Column, Evidence
from .categories import SPREADS, spread
from .counts import count
from .log import Log, per_table
from .plan import FULL, Subject
from .scores import blacklist
from .times import GAPS, gap_columns
from .vocabulary import vocabularies

#: The columns of the competition's bids that each statistic was taken of.
SPREAD_COLUMNS = {"once_share": ["ip"], "gini": ["ip", "device", "url"], "distinct": ["auction"]}
BLACKLIST_COLUMNS = ["country", "device"]


@per_table
def recipe(log: Log) -> Iterator[Column | Evidence]:
    yield count(log)
    if log.times:
        yield from gap_columns(log, log.times, {name: GAPS[name] for name in ("median", "var")})
    for statistic, columns in SPREAD_COLUMNS.items():
        for subject in _chosen(log, columns):
            found = spread(log.category(subject.column))
            yield from log.columns(
                {statistic: SPREADS[statistic]}, log.name(subject), FULL, found, log.inputs(subject)
            )
    for subject in _chosen(log, BLACKLIST_COLUMNS):
        yield blacklist(log, subject, vocabularies(log)[subject])


def _chosen(log: Log, columns: list[str]) -> list[Subject]:
    """The categories of these names, or every category of a table that has none of them."""
    subjects = log.viewed("category")
    return [subject for subject in subjects if subject.column in columns] or subjects
