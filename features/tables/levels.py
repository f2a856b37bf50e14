"""A later table's categories, matched to those of training."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..dataset import AnyTable


def with_known_levels(table: AnyTable, categories: Mapping[str, Sequence[str]]) -> AnyTable:
    """Respell each new value that is just one known value in another letter case or dtype."""
    changed = []
    for name, known in categories.items():
        if new := set(table[name].unique().to_list()).difference(known, [None]):
            counts = Counter(map(_loosen, known))
            levels = {loose: level for level in known if counts[loose := _loosen(level)] == 1}
            if found := {cell: levels[_loosen(cell)] for cell in new if _loosen(cell) in levels}:
                changed.append(table[name].replace(found))
    return replace(table, frame=table.frame.with_columns(changed)) if changed else table


def _loosen(level: str) -> str:
    level = re.sub(r"^0*(\d+)(?:\.0+)?$", r"\1", level.casefold())
    return {"true": "1", "false": "0"}.get(level, level)
