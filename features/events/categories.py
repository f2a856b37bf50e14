"""How a row's events spread over the values of each category."""

from collections.abc import Iterator
from functools import partial

from .._utils.arrays import ratio
from ..family import Column
from .log import Category, Glossary, Log, per_table
from .plan import BRIEF, FULL, Subject
from .runs import Statistics

#: Pairs of categories for which one's distinct values are counted within the other's.
MAX_PAIRS = 8

SPREADS: Glossary = {
    "distinct": (BRIEF, "Number of distinct values of {}"),
    "gini": (BRIEF, "Gini impurity of {}: the chance that two events differ"),
    "entropy": (FULL, "Entropy of {}, in nats"),
    "top_share": (FULL, "Share of events with the row's commonest value of {}"),
    "once_share": (FULL, "Share of the row's values of {} that occur once"),
    "events_per": (FULL, "Events for each distinct value of {}"),
    "blank_share": (FULL, "Share of events where {} is missing"),
}
SEQUENCES: Glossary = {
    "switch_rate": (FULL, "Share of events whose {} differs from the one before"),
    "last_share": (FULL, "Share of events with the row's latest value of {}"),
}
NESTED: Glossary = {
    "mean": (FULL, "Mean over the row's groups of {}"),
    "max": (FULL, "Greatest over the row's groups of {}"),
}


@per_table
def categories(log: Log) -> Iterator[Column]:
    subjects = log.viewed("category", "words", detail=BRIEF)
    yield from log.gather(partial(_describe, log, log.times is not None), subjects)
    inner = log.viewed("category", detail=FULL)
    pairs = [(group, subject) for group in log.groups for subject in inner if subject != group]
    yield from log.gather(partial(_nest, log), pairs[:MAX_PAIRS])


def spread(category: Category) -> Statistics:
    found = category.profile
    return found | {
        "events_per": ratio(found["filled"], found["distinct"]),
        "blank_share": 1 - ratio(found["filled"], category.runs.sizes),
    }


def _describe(log: Log, timed: bool, subject: Subject) -> list[Column]:
    found = spread(log.category(subject.column, subject.view))
    columns = log.columns(SPREADS, log.name(subject), subject.detail, found, log.inputs(subject))
    if timed and subject.view == "category":
        columns += log.columns(
            SEQUENCES,
            log.name(subject),
            subject.detail,
            log.sequence(subject),
            log.inputs(subject, timed=True),
        )
    return columns


def _nest(log: Log, pair: tuple[Subject, Subject]) -> list[Column]:
    outer, inner = (log.category(subject.column) for subject in pair)
    found = log.runs.nest(outer.codes, inner.codes, max(len(outer.values), len(inner.values)))
    return log.columns(
        NESTED,
        f"distinct({log.name(pair[1])}) per {pair[0].column}",
        FULL,
        found,
        log.inputs(*pair),
    )
