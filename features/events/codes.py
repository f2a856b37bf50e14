"""Values as small integers. Hashing and then numbering is three times as fast as a cast."""

import numpy as np
import polars as pl

from .._utils.arrays import Array, Ints
from .._utils.compiling import kernel


def factorise(values: pl.Series) -> tuple[Ints, Ints]:
    """Number the values in order of appearance, with -1 for null.

    Returns:
        Each value's code, and the position at which each code first appears.
    """
    codes = np.empty(len(values), np.int32)
    firsts = np.empty(len(values), np.int32)
    slots = np.zeros(1 << (len(values) * 3 // 2).bit_length(), np.int32)
    hashes = values.hash().reinterpret(signed=True).to_numpy(writable=True)
    nulls = values.is_null().to_numpy(writable=True)
    count = _number(hashes, nulls, slots, np.empty_like(hashes), codes, firsts)
    return codes, firsts[:count].copy()


def match(values: pl.Series, known: pl.Series) -> Ints:
    """Return each value's position among the distinct `known` ones, or -1."""
    both = pl.concat(
        [known.alias("value").to_frame(), values.alias("value").to_frame()], how="vertical_relaxed"
    )
    codes = factorise(both.to_series())[0][len(known) :]
    return np.where(codes < len(known), codes, -1)


def translate(codes: Ints, table: Array, missing: float = -1) -> Array:
    """Look each code up in a table, with `missing` for -1."""
    return np.append(table, np.array(missing, table.dtype))[codes]


@kernel
def _number(hashes: Ints, nulls: Array, slots: Ints, seen: Ints, codes: Ints, firsts: Ints) -> int:
    """Open addressing. A slot holds a code plus 1, so that untouched pages cost nothing."""
    mask = len(slots) - 1
    count = 0
    for i in range(len(hashes)):
        if nulls[i]:
            codes[i] = -1
            continue
        slot = hashes[i] & mask
        while slots[slot] and seen[slots[slot] - 1] != hashes[i]:
            slot = (slot + 1) & mask
        if not slots[slot]:
            seen[count] = hashes[i]
            firsts[count] = i
            count += 1
            slots[slot] = count
        codes[i] = slots[slot] - 1
    return count
