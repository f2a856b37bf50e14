"""One linear score of a row and its history, which trees would need many splits to add up."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..arrays import Floats
from ..columns.levels import levels_of
from ..columns.names import usable
from ..crossfit import narrow
from ..encoders.linear import LinearScore
from ..family import Evidence
from ..scaling import fit_scaler
from .log import Log, per_table
from .numbers import number_columns

#: The most aggregates, columns of the main table, and levels of each of its categories.
AGGREGATES, OWN_COLUMNS, LEVELS = 128, 12, 6
#: Bounds the memory of the matrix. Longer tables have rows enough for the trees.
MOST_ROWS = 100_000


@per_table
def profile(log: Log) -> Iterator[Evidence]:
    if not log.learn("profiled", lambda: log.main.rows <= MOST_ROWS):
        return
    if aggregates := [narrow(column.values) for column in number_columns(log)[:AGGREGATES]]:
        matrix = np.array([*aggregates, *_own_columns(log)]).T
        scaled = log.learn("profile", fit_scaler, matrix, "power").transform(matrix)
        description = f"Linear score of the numbers in {log.label} and the row's own columns"
        encoder = LinearScore(variance=16, steps=32)
        yield Evidence(f"score({log.label})", description, scaled / len(scaled.T) ** 0.5, encoder)


def _own_columns(log: Log) -> Iterator[Floats]:
    for name in islice(usable(log.main, "number"), OWN_COLUMNS):
        yield narrow(log.main[name])
    for name in islice(usable(log.main, "category"), OWN_COLUMNS):
        levels = levels_of(log.main, log.memory, name)
        yield from (narrow(levels.codes == level) for level in range(min(len(levels), LEVELS)))
