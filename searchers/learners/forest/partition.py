"""Splits a span of rows in two, eight rows at a time and with no branch on their codes.

Numba's cache watches only a kernel's own file: after editing this one, delete `__pycache__`.
"""

from typing import Any

import numpy as np
from numpy import int64, uint8, uint64

from ....features._utils.arrays import Array
from ..lanes import bits_of, bytes_of, count_bits, inlined, loader, look_up, store

BATCH = 8
#: A line for each set of rows that go left, as bits: their places, then the others' in reverse.
ORDERS = np.array(
    [
        sorted(range(BATCH), key=lambda at: at if bits >> at & 1 else 2 * BATCH - at)
        for bits in range(1 << BATCH)
    ],
    np.uint8,
)
_load = loader(BATCH)


@inlined
def _gather(column: Array, rows: Array, at: Any) -> Any:
    """Return a batch's codes. A gather instruction would be slower than these loads."""
    word = uint64(0)
    for place in range(BATCH):
        word |= uint64(column[rows[at + uint64(place)]]) << uint64(8 * place)
    return bytes_of(word)


@inlined
def _ordered(batch: Any, lefts: Any) -> Any:
    return look_up(batch, _load(ORDERS, lefts * uint64(BATCH)))


@inlined
def partition(column: Array, cut: Any, shift: Any, rows: Array, start: Any, size: Any) -> Any:
    """Move a span's rows to the other half of `rows`. Return its new start, and how many go left.

    Those come first, and the others follow in reverse. Rows are written to both ends of the gap
    between the two, which costs less than a branch. Subtracting a `shift` of 1 wraps the missing
    code from 0 to 255.
    """
    half = len(rows) // 2
    moved = start + half if start < half else start - half
    left, gap, highest, wide = uint64(moved), uint64(size), uint8(cut - shift), uint64(BATCH)
    at, stop = uint64(start), uint64(start + size)
    if size < BATCH:
        while at < stop:
            row = rows[at]
            at, gap = at + uint64(1), gap - uint64(1)
            rows[left] = rows[left + gap] = row
            left += uint64(uint8(column[row] - shift) <= highest)
        return moved, int64(left) - moved

    # The odd rows go first. The gap is then whole batches, so its two ends never partly overlap.
    odd = gap % wide
    batch, taken = _load(rows, at), (uint64(1) << odd) - uint64(1)
    lefts = bits_of(_gather(column, rows, at) - shift <= highest) & taken
    store(rows, left, _ordered(batch, lefts))
    store(rows, left + gap - wide, _ordered(batch, lefts | uint64(uint8(~taken))))
    at, gap, left = at + odd, gap - odd, left + count_bits(lefts)
    while at < stop:
        lefts = bits_of(_gather(column, rows, at) - shift <= highest)
        batch, gap = _ordered(_load(rows, at), lefts), gap - wide
        store(rows, left, batch)
        store(rows, left + gap, batch)
        at, left = at + wide, left + count_bits(lefts)
    return moved, int64(left) - moved
