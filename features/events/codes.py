"""Values as small integers, by their 64-bit hashes. That is several times as fast as a cast."""

import numpy as np
import polars as pl

from .._utils.arrays import Array, Ints, Mask
from .._utils.compiling import kernel
from .prefetching import AHEAD, prefetch

#: Values hashed at a time, so that their hashes stay in the cache.
_BLOCK = 1 << 17


def factorise(values: pl.Series) -> tuple[Ints, Ints]:
    """Number the values in order of appearance, with -1 for null.

    Returns:
        Each value's code, and the position at which each code first appears.
    """
    table = _Table(len(values))
    return table.codes(values, adding=True), table.firsts[: table.count].copy()


def match(values: pl.Series, known: pl.Series) -> Ints:
    """Return each value's position among the distinct `known` ones, or -1."""
    if values.dtype != known.dtype:
        both = pl.concat([s.to_frame("value") for s in (known, values)], how="vertical_relaxed")
        known, values = both["value"][: len(known)], both["value"][len(known) :]
    table = _Table(len(known))
    table.codes(known, adding=True)
    return table.codes(values, adding=False)


def translate(codes: Ints, table: Array, missing: float = -1) -> Array:
    """Look each code up in a table, with `missing` for -1."""
    return gather(np.append(table, np.array(missing, table.dtype)), codes)


def renumber(codes: Ints, width: int, places: Ints) -> Ints:
    """Number the codes at `places` in order of appearance, and all others -1, in place.

    Returns:
        For each new code, the place at which it first appears.
    """
    firsts = np.empty(width, np.int32)
    return firsts[: _renumber(codes, places, np.full(width + 1, -1, np.int32), firsts)]


@kernel
def _renumber(codes: Ints, places: Ints, numbers: Ints, firsts: Ints) -> int:
    count = 0
    for i in range(len(places)):
        if i + 2 * AHEAD < len(places):
            prefetch(codes, places[i + 2 * AHEAD])
            prefetch(numbers, codes[places[i + AHEAD]])
        code = codes[places[i]]
        if code >= 0 and numbers[code] < 0:
            numbers[code], firsts[count] = count, places[i]
            count += 1
    for i in range(len(codes)):
        codes[i] = numbers[codes[i]]
    return count


def count_codes(codes: Ints, width: int, counted: Mask) -> Ints:
    """How often each code occurs in the `counted` places."""
    counts = np.zeros(width + 1, np.int32)
    _count(codes, counted, counts)
    return counts[:-1]


@kernel
def _count(codes: Ints, counted: Mask, counts: Ints) -> None:
    for i in range(len(codes)):
        counts[codes[i]] += counted[i]


def gather(values: Array, places: Ints) -> Array:
    """`values[places]`, without the 64-bit copy that NumPy makes of `places`."""
    gathered = np.empty(len(places), values.dtype)
    # Read-only, since Numba would compile once more for arrays that may be written.
    values = np.ascontiguousarray(values).view()
    values.flags.writeable = False
    _gather(values, places, gathered)
    return gathered


@kernel
def _gather(values: Array, places: Ints, gathered: Array) -> None:
    for i in range(len(places)):
        gathered[i] = values[places[i]]


class _Table:
    """Open addressing, for up to `most` values. A slot holds a code plus 1, or 0."""

    def __init__(self, most: int) -> None:
        self.slots, self.count = np.zeros(1, np.int32), 0
        self.hashes, self.firsts = np.empty(most + 1, np.int64), np.empty(most, np.int32)

    def codes(self, values: pl.Series, adding: bool) -> Ints:
        codes = np.empty(len(values), np.int32)
        for start in range(0, len(values), _BLOCK):
            block = values.slice(start, _BLOCK)
            if adding and 2 * (self.count + len(block)) > len(self.slots):
                self.slots = np.zeros(4 << (self.count + len(block)).bit_length(), np.int32)
                _refill(self.slots, self.hashes[: self.count])
            hashes = block.hash().to_numpy(writable=True).view(np.int64)
            nulls = np.zeros(len(block), bool)
            if block.has_nulls():
                nulls = block.is_null().to_numpy(writable=True)
            table = self.slots, self.hashes, self.firsts, self.count
            self.count = _number(hashes, nulls, adding, start, codes, *table)
        return codes


@kernel
def _refill(slots: Ints, hashes: Ints) -> None:
    mask = len(slots) - 1
    for code in range(len(hashes)):
        if code + AHEAD < len(hashes):
            prefetch(slots, hashes[code + AHEAD] & mask)
        slot = hashes[code] & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = code + 1


@kernel
def _number(
    hashes: Ints,
    nulls: Mask,
    adding: bool,
    start: int,
    codes: Ints,
    slots: Ints,
    seen: Ints,
    firsts: Ints,
    count: int,
) -> int:
    """Fill `codes` from `start` on, and return the new count of values."""
    mask = len(slots) - 1
    for i in range(len(hashes)):
        if i + 2 * AHEAD < len(hashes):
            prefetch(slots, hashes[i + 2 * AHEAD] & mask)
            prefetch(seen, slots[hashes[i + AHEAD] & mask] - 1)
        if nulls[i]:
            codes[start + i] = -1
            continue
        slot = hashes[i] & mask
        while slots[slot] and seen[slots[slot] - 1] != hashes[i]:
            slot = (slot + 1) & mask
        if adding and not slots[slot]:
            seen[count] = hashes[i]
            firsts[count] = start + i
            count += 1
            slots[slot] = count
        codes[start + i] = slots[slot] - 1
    return count
