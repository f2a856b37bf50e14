"""Ratios, differences, products and sums of numbers that belong together."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import chain, combinations, zip_longest
from typing import TypeAlias

import numpy as np

from .._utils.arrays import Floats, ratio
from ..dataset import Dataset
from ..family import Column, Memory
from .bounds import allowance, best_pairs
from .coordinates import coordinate_pairs
from .names import require_usable, words
from .profile import Profile, clean_number, profile

#: An operator and the columns it joins.
Recipe: TypeAlias = tuple[str, ...]

OPERATORS: dict[str, tuple[str, Callable[[Floats, Floats], Floats]]] = {
    "/": ("divided by", ratio),
    "-": ("less", np.subtract),
    "*": ("times", np.multiply),
    "+": ("plus", np.add),
}
MIN_CORRELATION = 0.4
#: Beyond this, one column is the other in another unit.
MAX_CORRELATION = 0.998
MAX_TERMS = 12
#: A measurement has this many values or more.
MIN_MEASURED = 20
FEW_MEASURED = 5
#: On a short table, some of many derived columns would fit the labels by chance.
ROWS_PER_RECIPE = 50


def arithmetic(data: Dataset, memory: Memory) -> Iterator[Column]:
    for sign, *names in memory.learn("arithmetic", _choose, data, memory):
        if not memory.needs(*names):
            continue
        word, operate = OPERATORS[sign]
        with np.errstate(over="ignore"):
            values = reduce(operate, [clean_number(data, memory, name) for name in names])
        yield Column(f" {sign} ".join(names), f" {word} ".join(names), values, names)


def _choose(data: Dataset, memory: Memory) -> list[Recipe]:
    """All four operations on the user's pairs, then the best of each kind of recipe in turn."""
    options = memory.settings.columns
    require_usable(data, "arithmetic", chain(*options.arithmetic), "number")
    numbers = profile(data, memory)
    located = list(chain(*coordinate_pairs(data, memory)))
    numbers = numbers.take((numbers.distinct > 2) & ~np.isin(numbers.names, located))
    limit = min(allowance(data, options.max_arithmetic), data.rows // ROWS_PER_RECIPE)
    years = numbers.whole & (numbers.quantile(0.01) >= 1700) & (numbers.quantile(0.99) <= 2100)
    others = numbers.take(~years)
    kinds = [_correlated(others, limit), _sums(others), _ages(numbers.take(years))]
    found = [recipe for turn in zip_longest(*kinds) for recipe in turn if recipe]
    found = list(dict.fromkeys([*found, *_every_pair(others)]))
    given = [(sign, *pair) for pair in options.arithmetic for sign in OPERATORS]
    return list(dict.fromkeys([*given, *found[:limit]]))


def _correlated(numbers: Profile, limit: int) -> Iterator[Recipe]:
    """Combine correlated columns so that their common part cancels. Trees cannot do that."""
    low, middle, high = (numbers.quantile(share) for share in (0.05, 0.5, 0.95))
    amounts = numbers.quantile(0) >= 0
    small_counts = amounts & numbers.whole & (high <= 10) & (low == 0)
    strength = np.abs(numbers.correlations)
    related = (strength > MIN_CORRELATION) & (strength < MAX_CORRELATION)
    for pair in best_pairs(np.triu(strength * related), 4 * limit, uses=4):
        a, b = _smaller_first(numbers, pair)
        names = numbers.names[a], numbers.names[b]
        together = numbers.correlations[a, b] > 0
        spreads = sorted([high[a] - low[a], high[b] - low[b]])
        if small_counts[a] and small_counts[b]:
            yield "+", *names
        elif amounts[a] and amounts[b] and middle[b] > 0:
            yield "/" if together else "*", *names
        elif spreads[1] < 2 * spreads[0]:
            yield "-" if together else "+", *names


def _sums(numbers: Profile) -> Iterator[Recipe]:
    """Add up amounts of like size whose names end alike, such as `FullBath` and `HalfBath`."""
    alike: dict[str, list[int]] = {}
    for place, low in enumerate(numbers.quantile(0)):
        if low >= 0 and (parts := [w for w in words(numbers.names[place]) if not w.isdigit()]):
            alike.setdefault(parts[-1], []).append(place)
    high = numbers.quantile(0.99)
    for places in alike.values():
        large = [numbers.names[place] for place in places if 10 * high[place] >= high[places].max()]
        if len(large) > 1 and len(places) <= MAX_TERMS:
            yield "+", *large


def _ages(years: Profile) -> Iterator[Recipe]:
    """The latest years less the others, which gives ages."""
    latest = np.argsort(-years.quantile(0.5), kind="stable")[:4]
    for a, b in combinations(latest, 2):
        yield "-", years.names[a], years.names[b]


def _every_pair(numbers: Profile) -> Iterator[Recipe]:
    """With few measurements, multiply and divide every pair, such as price and quantity."""
    measured = numbers.take((numbers.distinct >= MIN_MEASURED) & (numbers.quantile(0) >= 0))
    if len(measured.names) <= FEW_MEASURED:
        for pair in combinations(range(len(measured.names)), 2):
            names = [measured.names[place] for place in _smaller_first(measured, pair)]
            yield from (("*", *names), ("/", *names))


def _smaller_first(numbers: Profile, pair: tuple[int, int]) -> list[int]:
    """Put the larger column second: as a divisor, it is less likely to be zero."""
    middle, high = numbers.quantile(0.5), numbers.quantile(0.95)
    return sorted(pair, key=lambda place: (middle[place], high[place]))
