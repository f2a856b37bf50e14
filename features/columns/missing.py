"""Where values are missing: flags, a count for each row, and stand-ins such as -999."""

from collections.abc import Iterator

import numpy as np

from ..dataset import Dataset
from ..family import Column, Memory
from .bounds import allowance
from .profile import clean_number, sentinels

#: The most columns whose missing values are counted in each row.
MAX_COUNTED = 500


def missing(data: Dataset, memory: Memory) -> Iterator[Column]:
    stand_ins = sentinels(data, memory)
    holed, flagged, cleaned = memory.learn("missing", _choose, data, memory)
    count = np.zeros(data.rows, np.int32)
    for name in filter(memory.needs, holed):
        blank = np.zeros(data.rows, bool)
        if data[name].has_nulls():
            # Polars would read a name such as `^a$` as a pattern.
            blank = data[name].alias("").is_null().to_numpy()
        if name in stand_ins:
            blank = blank | (data[name].to_numpy() == stand_ins[name])
        count += blank
        if name in flagged:
            yield Column(f"missing({name})", f"Whether {name} is missing", blank, [name])
    if len(holed) > 1:
        yield Column("count(missing)", "The number of missing values in the row", count, holed)
    for name in filter(memory.needs, cleaned):
        description = f"{name}, with {stand_ins[name]:g} taken as missing"
        yield Column(f"cleaned({name})", description, clean_number(data, memory, name), [name])


def _choose(data: Dataset, memory: Memory) -> tuple[list[str], list[str], list[str]]:
    """Return the columns with holes, those that get a flag, and those that get a clean copy."""
    options, stand_ins = memory.settings.columns, sentinels(data, memory)
    holes = {
        name: data[name].null_count() for name in data.columns("number", "category", "datetime")
    }
    for name, value in stand_ins.items():
        holes[name] += int((data[name].to_numpy() == value).sum())
    evenness = {name: min(count, data.rows - count) for name, count in holes.items() if count}
    holed = sorted(evenness, key=lambda name: -evenness[name])[:MAX_COUNTED]
    # A category's blank is one of its levels already.
    flagged = [n for n in holed if evenness[n] >= options.rare and data.kinds[n] != "category"]
    limit = allowance(data, options.max_flags)
    return holed, flagged[:limit], [name for name in holed if name in stand_ins][:limit]
