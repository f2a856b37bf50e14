"""Counts and target means of the cells that several columns make together."""

from collections.abc import Sequence

import numpy as np

from .._utils.arrays import Array, Floats, Ints, writable
from .._utils.compiling import kernel
from ..cv.crossfit import Blocks

#: The number of average rows that are mixed into each cell's mean.
SMOOTHING = 1.0


def cell_keys(levels: Sequence[Ints]) -> Array:
    """Hash each row's levels into 64 bits."""
    keys = np.zeros(len(levels[0]), np.uint64)
    _hash(np.array(levels, np.int64), keys)
    return keys


@kernel
def _hash(levels: Ints, keys: Array) -> None:
    for codes in levels:
        for row in range(len(keys)):
            key = (keys[row] ^ (keys[row] >> np.uint64(29))) + np.uint64(codes[row] + 2)
            keys[row] = key * np.uint64(0x9E3779B97F4A7C15)


def look_up(known: Array, values: Floats, keys: Array) -> Floats:
    """Each key's value, given rising `known` keys; 0 for a key that is not among them."""
    found = np.zeros(len(keys), values.dtype)
    _look_up(writable(known), writable(values), keys, found)
    return found


@kernel
def _look_up(known: Array, values: Floats, keys: Array, found: Floats) -> None:
    """Bisect for many keys in step and with no branch, so that their loads overlap."""
    places = np.empty(64, np.uint64)
    for start in range(0, len(keys), len(places)):
        some, left = keys[start : start + len(places)], len(known)
        places[:] = 0
        while left > 1:
            half = np.uint64(left // 2)
            for at in range(np.uint64(len(some))):
                places[at] += half * np.uint64(known[places[at] + half] <= some[at])
            left -= left // 2
        for at in range(len(some)):
            found[start + at] = values[places[at]] if known[places[at]] == some[at] else 0


def sees(blocks: Blocks, hidden: int | None) -> Floats:
    """Whether each block learns from each block while `hidden` is held out; last, a new row."""
    every = range(blocks.count)
    learned = [*(blocks.training_blocks(block, hidden) for block in every), every]
    return np.array([[block in own for block in every] for own in learned], np.float64)


@kernel
def number_cells(keys: Array) -> tuple[Ints, int]:
    """Number the distinct keys in order of appearance, by open addressing. Also count them."""
    bits = 1
    while 1 << bits < 2 * len(keys):
        bits += 1
    slots, cells, count = np.full(1 << bits, -1, np.int32), np.empty(len(keys), np.int32), 0
    for row in range(len(keys)):
        slot = np.int64(keys[row] >> np.uint64(64 - bits))
        while slots[slot] >= 0 and keys[slots[slot]] != keys[row]:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], cells[row], count = row, count, count + 1
        else:
            cells[row] = cells[slots[slot]]
    return cells, count


@kernel
def cell_values(
    cells: Ints,
    count: int,
    blocks: Ints,
    sees: Floats,
    responses: Floats,
    weights: Floats,
    averaged: bool,
) -> Floats:
    """Return each row's cross-fitted value, and after them each cell's value for a new row.

    A value is the cell's weight, scaled up as if all the rows were seen. If `averaged`, it is the
    cell's smoothed mean less that of all the rows seen. An unseen cell gives 0 either way.

    Args:
        sees: Of shape (blocks + 1, blocks), from the function of that name.
    """
    parts = sees.shape[1]
    sums = np.zeros((count + 1, parts, 2))
    for row in range(len(cells)):
        for cell in (np.int64(cells[row]), count):
            sums[cell, blocks[row], 0] += weights[row]
            sums[cell, blocks[row], 1] += weights[row] * responses[row]
    seen = np.zeros((parts + 1, 2))
    for own in range(parts + 1):
        for block in range(parts):
            seen[own, 0] += sees[own, block] * sums[count, block, 0]
            seen[own, 1] += sees[own, block] * sums[count, block, 1]
    values = np.zeros(len(cells) + count, np.float32)
    for place in range(len(values)):
        is_row = place < len(cells)
        cell, own = (cells[place], blocks[place]) if is_row else (place - len(cells), parts)
        mass = total = 0.0
        for block in range(parts):
            mass += sees[own, block] * sums[cell, block, 0]
            total += sees[own, block] * sums[cell, block, 1]
        if mass > 0 and averaged:
            values[place] = (total - mass * seen[own, 1] / seen[own, 0]) / (mass + SMOOTHING)
        elif mass > 0:
            values[place] = mass * len(cells) / seen[own, 0]
    return values
