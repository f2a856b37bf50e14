"""One linear score of a row and its history, which trees would need many splits to add up."""

from collections.abc import Iterator

import numpy as np

from .._utils.arrays import Floats
from .._utils.scaling import Scaler, fit_scaler
from ..columns.levels import levels_of
from ..columns.names import usable
from ..cv.crossfit import narrow
from ..encoders.linear import LinearScore
from ..family import Evidence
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
    if aggregates := number_columns(log)[:AGGREGATES]:
        own = usable(log.main, "number")[:OWN_COLUMNS] + usable(log.main, "category")[:OWN_COLUMNS]
        inputs = [*(name for column in aggregates for name in column.inputs or ()), *own]
        matrix = np.array([*(narrow(c.values) for c in aggregates), *_own_columns(log, own)]).T
        scaled = log.learn("profile", _fit_scaler, log, matrix).transform(matrix)
        description = f"Linear score of the numbers in {log.label} and the row's own columns"
        encoder = LinearScore(variance=16, steps=32)
        yield Evidence(
            f"score({log.label})",
            description,
            scaled / len(scaled.T) ** 0.5,
            encoder,
            inputs=inputs,
        )


def _fit_scaler(log: Log, matrix: Floats) -> Scaler:
    if log.earliest is not None:
        matrix = matrix[np.isin(log.timeline.history, log.earliest)]
    return fit_scaler(matrix, "power")


def _own_columns(log: Log, names: list[str]) -> Iterator[Floats]:
    for name in names:
        if log.main.kinds[name] == "number":
            yield narrow(log.main[name])
        else:
            levels = levels_of(log.main, log.memory, name)
            yield from (narrow(levels.codes == level) for level in range(min(len(levels), LEVELS)))
