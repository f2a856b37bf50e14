"""What a sample of the training rows says about the numbers, and their values without stand-ins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.arrays import Array, Floats, Ints, Mask
from ..dataset import Dataset
from ..family import Memory
from .bounds import sample_rows
from .names import usable

#: The most columns that are compared with each other.
MAX_COMPARED = 512
#: Derived columns treat anything larger as missing, so that no square overflows.
HUGE = 1e100


@dataclass(frozen=True)
class Profile:
    """A sample of some number columns, of shape (columns, rows), NaN where missing."""

    names: list[str]
    values: Floats

    def take(self, columns: Array) -> "Profile":
        places = np.arange(len(self.names))[columns]
        return Profile([self.names[place] for place in places], self.values[places])

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.values, axis=1)

    @cached_property
    def known(self) -> Ints:
        return np.asarray((~np.isnan(self.values)).sum(axis=1))

    @cached_property
    def distinct(self) -> Ints:
        return np.asarray((self.ordered[:, 1:] > self.ordered[:, :-1]).sum(axis=1) + 1)

    @cached_property
    def whole(self) -> Mask:
        return np.asarray(~(np.floor(self.values) < self.values).any(axis=1))

    def quantile(self, share: float) -> Floats:
        """One of each column's own values; NaN for an empty column."""
        places = np.round((self.known - 1) * share).astype(np.intp)
        return self.ordered[np.arange(len(self.names)), places]

    @cached_property
    def standard_ranks(self) -> Floats:
        """Ranks with mean 0 and variance 1, so that outliers decide nothing. Missing is 0."""
        ranks = np.zeros_like(self.values)
        for place, (values, ordered) in enumerate(zip(self.values, self.ordered, strict=True)):
            order = np.argsort(values)[: self.known[place]]
            known = ordered[: len(order)]
            middles = known.searchsorted(known) + known.searchsorted(known, "right")
            ranks[place, order] = middles - len(order)
        return np.asarray(ranks / np.maximum(ranks.std(axis=1, keepdims=True), 1e-9))

    @cached_property
    def correlations(self) -> Floats:
        """Between the columns' ranks, with 0 on the diagonal."""
        matrix = self.standard_ranks @ self.standard_ranks.T / self.values.shape[1]
        np.fill_diagonal(matrix, 0)
        return np.asarray(matrix)


def raw_profile(data: Dataset) -> Profile:
    """Every usable number, stand-ins included."""

    def build() -> Profile:
        names, rows = usable(data, "number"), sample_rows(data)
        values = np.empty((len(names), len(rows)))
        for place, name in enumerate(names):
            values[place] = data[name].to_numpy()[rows]
        return Profile(names, np.where(np.isinf(values), np.nan, values))

    return data.shared("raw profile", build)


def profile(data: Dataset, memory: Memory) -> Profile:
    """The numbers that derived columns are built from: those that vary most, without stand-ins."""

    def build() -> Profile:
        raw = raw_profile(data)
        richest = np.sort(np.argsort(-raw.distinct, kind="stable")[:MAX_COMPARED])
        chosen = raw.take(richest[raw.distinct[richest] > 1])
        return Profile(chosen.names, _cleaned(chosen.values, chosen.names, sentinels(data, memory)))

    return data.shared("profile", build)


def clean_numbers(data: Dataset, memory: Memory, names: Sequence[str]) -> Floats:
    """Return (columns, rows), with NaN for missing values, stand-ins and infinities."""
    values = np.array([data[name].to_numpy() for name in names], np.float64)
    return _cleaned(values, names, sentinels(data, memory))


def clean_number(data: Dataset, memory: Memory, name: str) -> Floats:
    """One of those, not to be changed. It is kept for new rows, which come a chunk at a time."""

    def clean() -> Floats:
        return np.asarray(clean_numbers(data, memory, [name])[0])

    return clean() if memory.training else data.shared(("clean", name), clean)


def sentinels(data: Dataset, memory: Memory) -> dict[str, float]:
    """The value that stands in for a missing one, such as -999, in each column that has one."""
    return memory.learn("sentinels", _find_sentinels, data, memory.settings.columns.sentinels)


def _find_sentinels(data: Dataset, candidates: list[float]) -> dict[str, float]:
    """A stand-in recurs, and is the only negative value or lies far outside all the others."""
    raw = raw_profile(data)
    found = {}
    for ends in (raw.quantile(1), raw.quantile(0)):
        for place in np.flatnonzero(np.isin(ends, candidates) & (raw.distinct > 3)):
            end, known = ends[place], raw.ordered[place, : raw.known[place]]
            rest = known[known != end]
            low, high = rest[0], rest[-1]
            # Whole numbers that run -1, 0, 1 with fewer at each step down are a plain tail.
            tail = end == -1 and (known == end).sum() < (rest == 0).sum() < (rest == 1).sum()
            apart = max(low - end, end - high) > high - low
            if len(known) - len(rest) > 1 and (apart or (end < 0 <= low and not tail)):
                found[raw.names[place]] = float(end)
    return found


def _cleaned(values: Floats, names: Sequence[str], stand_ins: dict[str, float]) -> Floats:
    marks = np.array([stand_ins.get(name, np.nan) for name in names])[:, None]
    return np.where((values == marks) | (np.abs(values) > HUGE), np.nan, values)
