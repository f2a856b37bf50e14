"""Ratios, differences, products and sums of numbers that belong together."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import chain, combinations, zip_longest
from typing import TypeAlias

import numpy as np

from ..arrays import Floats
from ..dataset import Dataset
from ..family import Column, Memory
from .bounds import allowance, best_pairs
from .coordinates import coordinate_pairs
from .names import require_usable, words
from .profile import Profile, clean_numbers, profile

#: An operator and the columns it joins.
Recipe: TypeAlias = tuple[str, ...]

OPERATORS: dict[str, tuple[str, Callable[[Floats, Floats], Floats]]] = {
    "/": (
        "divided by",
        lambda top, bottom: top / np.where(bottom == 0, np.nan, bottom),
    ),
    "-": ("less", np.subtract),
    "*": ("times", np.multiply),
    "+": ("plus", np.add),
}
MIN_CORRELATION = 0.4
#: Beyond this, one column is the other in another unit.
MAX_CORRELATION = 0.998
MAX_TERMS = 6


def arithmetic(data: Dataset, memory: Memory) -> Iterator[Column]:
    for sign, *names in memory.learn("arithmetic", _choose, data, memory):
        word, operate = OPERATORS[sign]
        with np.errstate(over="ignore"):
            values = reduce(operate, clean_numbers(data, memory, names))
        yield Column(f" {sign} ".join(names), f" {word} ".join(names), values)


def _choose(data: Dataset, memory: Memory) -> list[Recipe]:
    """All four operations on the user's pairs, then the best of each kind of recipe in turn."""
    options = memory.settings.columns
    require_usable(data, "arithmetic", chain(*options.arithmetic), "number")
    numbers = profile(data, memory)
    located = list(chain(*coordinate_pairs(data, memory)))
    numbers = numbers.take((numbers.distinct > 2) & ~np.isin(numbers.names, located))
    limit = allowance(data, options.max_arithmetic)
    years = numbers.whole & (numbers.quantile(0.01) >= 1700) & (numbers.quantile(0.99) <= 2100)
    others = numbers.take(~years)
    kinds = [_correlated(others, limit), _sums(others), _ages(numbers.take(years))]
    found = [recipe for turn in zip_longest(*kinds) for recipe in turn if recipe]
    given = [(sign, *pair) for pair in options.arithmetic for sign in OPERATORS]
    return list(dict.fromkeys([*given, *found[:limit]]))


def _correlated(numbers: Profile, limit: int) -> Iterator[Recipe]:
    """Cancel what two columns share, which leaves what a tree finds hardest to see."""
    low, middle, high = (numbers.quantile(share) for share in (0.05, 0.5, 0.95))
    amounts = numbers.quantile(0) >= 0
    small_counts = amounts & numbers.whole & (high <= 10) & (low == 0)
    strength = np.abs(numbers.correlations)
    related = (strength > MIN_CORRELATION) & (strength < MAX_CORRELATION)
    for pair in best_pairs(np.triu(strength * related), 4 * limit, uses=4):
        a, b = sorted(pair, key=lambda place: (middle[place], high[place]))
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
    """Add up amounts whose names end or start alike, such as `FullBath` and `HalfBath`."""
    alike: dict[tuple[int, str], list[int]] = {}
    for place in np.flatnonzero(numbers.quantile(0) >= 0):
        parts = [word for word in words(numbers.names[place]) if not word.isdigit()]
        for end in (-1, 0) if parts else ():
            alike.setdefault((end, parts[end]), []).append(place)
    high = numbers.quantile(0.99)
    for _, places in sorted(alike.items(), key=lambda item: item[0][0]):
        if 1 < len(places) <= MAX_TERMS and high[places].max() <= 10 * high[places].min():
            yield "+", *(numbers.names[place] for place in places)


def _ages(years: Profile) -> Iterator[Recipe]:
    """The latest years less the others, which gives ages."""
    latest = np.argsort(-years.quantile(0.5), kind="stable")[:4]
    for a, b in combinations(latest, 2):
        yield "-", years.names[a], years.names[b]
