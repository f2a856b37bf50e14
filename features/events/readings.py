"""Logs in long form, where a category says what a number measures: (patient, test, result)."""

from collections.abc import Iterator

import numpy as np

from .._utils.arrays import some_of
from ..family import Column
from .log import Log, per_table
from .values import summed_numbers
from .vocabulary import vocabularies

#: The share of the variance of a number's ranks that its category must explain.
LEAST_EXPLAINED = 0.5
MOST_VALUES = 48
#: A kind of reading gets features if this share of the training rows have one.
LEAST_SHARE = 0.05


@per_table
def readings(log: Log) -> Iterator[Column]:
    """A mean over all kinds of reading would mix their units, so each kind gets its own."""
    known = vocabularies(log)
    for place, other, width in log.learn("readings", _choose, log):
        kind, number = log.subjects[place], log.subjects[other]
        numbers, inputs = log.numbers(number), log.inputs(number, kind, timed=True)
        for code, value in enumerate(known[kind].values.head(width)):
            own = np.where(known[kind].codes == code, numbers, np.nan)
            of = f"{log.name(number)} where {kind.column} = {value}"
            yield log.column(f"mean({of})", f"Mean of {of}", log.runs.add_up(own)["mean"], inputs)
            if log.times:
                last = log.timed.follow(own, log.times.plain, 1.0)["last"]
                yield log.column(f"last({of})", f"Latest {of}", last, inputs)


def _choose(log: Log) -> list[tuple[int, int, int]]:
    """At most one (category, number, count of values), by their places among the subjects."""
    found, seen = [], np.flatnonzero(log.seen)
    events = seen[some_of(len(seen), 20_000)]
    for kind, vocabulary in vocabularies(log).items():
        width = int((vocabulary.holders[:MOST_VALUES] >= LEAST_SHARE * log.main.rows).sum())
        codes = vocabulary.codes[events]
        common = (codes >= 0) & (codes < width)
        for number in summed_numbers(log, kind) if common.mean() > 0.8 else ():
            values = log.numbers(number)[events]
            kept = common & ~np.isnan(values)
            ranks = np.searchsorted(np.sort(values[kept]), values[kept]).astype(np.float64)
            if len(ranks) > 10 * width and ranks.any():
                ranks -= ranks.mean()
                sums, sizes = np.bincount(codes[kept], ranks), np.bincount(codes[kept]).clip(1)
                share = (sums**2 / sizes).sum() / (ranks @ ranks)
                found.append((share, log.subjects.index(kind), log.subjects.index(number), width))
    return [best[1:] for best in sorted(found)[-1:] if best[0] > LEAST_EXPLAINED]
