"""Categories as numbers: order, one-hot columns, frequency, target means and a linear score."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np
from scipy import sparse

from ..dataset import Dataset
from ..encoders.linear import LinearScore
from ..family import Column, Evidence, Memory
from .bounds import allowance
from .cells import cells_of
from .levels import Levels, levels_of
from .names import require_usable, usable
from .orders import natural_order

#: Up to this many levels, one-hot columns suffice and a target mean would only add noise.
FEW_LEVELS = 3
MAX_ONE_HOT_EACH = 8
MIN_ONE_HOT_SHARE = 0.02
MAX_ORDERED_LEVELS = 50
MAX_SCORED = 200

#: Each level's step in an order, the one-hot levels, and whether there is a target mean.
Treatment: TypeAlias = tuple[Mapping[str, float], list[tuple[int, str]], bool]


def categories(data: Dataset, memory: Memory) -> Iterator[Column | Evidence]:
    plan = memory.learn("category plan", _plan, data, memory)
    for name, (order, hot, averaged) in plan.items():
        if not memory.needs(name):
            continue
        levels = levels_of(data, memory, name)
        if order:
            cells = cells_of(data[name])
            values = cells.spread([order.get(cell, np.nan) for cell in cells.values])
            description = f"The place of {name} in the order of its levels"
            yield Column(f"order({name})", description, values, [name])
        for place, level in hot:
            yield Column(
                f"{name}={level}", f"Whether {name} is {level}", levels.codes == place, [name]
            )
        if averaged:
            yield levels.frequency()
            yield levels.target_mean()


def category_score(data: Dataset, memory: Memory) -> Iterator[Evidence]:
    """One linear model of all categories at once, which allows for their overlap."""
    names = usable(data, "category")
    names = names[: memory.learn("scored categories", allowance, data, MAX_SCORED)]
    if len(names) < 3:
        return
    pooled = [levels_of(data, memory, name).pooled(2) for name in names]
    starts = np.cumsum([0, *(width for _, width in pooled)])
    places = np.column_stack([codes for codes, _ in pooled]) + starts[:-1]
    entries = np.full(places.size, len(names) ** -0.5, np.float32)
    rows = np.arange(data.rows + 1) * len(names)
    matrix = sparse.csr_array((entries, places.ravel(), rows), shape=(data.rows, starts[-1]))
    yield Evidence(
        "score(categories)",
        "A linear score over all categories",
        matrix,
        LinearScore(),
        inputs=names,
    )


def _plan(data: Dataset, memory: Memory) -> dict[str, Treatment]:
    options = memory.settings.columns
    require_usable(data, "orders", options.orders, "category")
    every = [levels_of(data, memory, name) for name in usable(data, "category")]
    many = sorted((levels for levels in every if len(levels) > FEW_LEVELS), key=len, reverse=True)
    averaged = {levels.name for levels in many[: allowance(data, options.max_target_means)]}
    steps = {levels.name: _steps(levels, options.orders.get(levels.name)) for levels in every}
    unordered = [levels for levels in every if not steps[levels.name]]
    hot = _one_hot_levels(unordered, options.rare, allowance(data, options.max_one_hot))
    plan = {}
    for levels in every:
        name, order = levels.name, steps[levels.name]
        if not order and name not in averaged and len(hot.get(name, ())) < len(levels) - 1:
            # Whatever the limits leave out still has one column that tells its levels apart.
            order = _steps(levels, sorted(levels.places, key=lambda level: level or ""))
        plan[name] = order, hot.get(name, []), name in averaged
    return plan


def _steps(levels: Levels, given: list[str] | None) -> Mapping[str, float]:
    if given is not None:
        return {level: step for step, level in enumerate(given)}
    if not 2 < len(levels) <= MAX_ORDERED_LEVELS:
        return {}
    return natural_order([level for level in levels.places if level is not None])


def _one_hot_levels(every: list[Levels], rare: int, limit: int) -> dict[str, list[tuple[int, str]]]:
    """One column for each two-level category, then the levels that split the rows most evenly."""
    chosen = [(levels, 1) for levels in every if len(levels) == 2]
    candidates = [
        (min(count, len(levels.codes) - count), levels, place)
        for levels in every
        if len(levels) > 2
        for place, count in enumerate(levels.counts[:MAX_ONE_HOT_EACH].tolist())
        if len(levels) <= FEW_LEVELS or count >= max(rare, MIN_ONE_HOT_SHARE * len(levels.codes))
    ]
    candidates.sort(key=lambda c: (len(c[1]) > FEW_LEVELS, -c[0]))
    chosen += [(levels, place) for _, levels, place in candidates[:limit]]
    hot: dict[str, list[tuple[int, str]]] = {}
    for levels, place in chosen:
        level = list(levels.places)[place]
        hot.setdefault(levels.name, []).append((place, "blank" if level is None else level))
    return hot
