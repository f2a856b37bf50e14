"""Numbers to bytes: code 0 is a missing value, and the other codes rise with the value."""

import numpy as np
from numpy import uint64

from ...features._utils.arrays import Array, Floats
from ...features._utils.compiling import kernel

#: Edges a column, with their padding: as many as eight steps of bisection tell apart.
EDGES = 255
#: Edges are placed among at most this many rows.
SAMPLE = 20_000
#: Cells that are transposed at a time, so that they stay in cache.
CELLS = 1 << 17


def fit_edges(matrix: Floats, bins: int = 256) -> Floats:
    """Return each column's rising edges, as a row of float32 padded with infinity.

    Bins hold about equally many rows, or one value each where there are enough of them. Edges lie
    midway between values. The forest is as quick with 256 bins as with fewer.
    """
    if not 3 <= bins <= 256:
        raise ValueError(f"bins must be from 3 to 256, not {bins}.")
    if len(matrix) > SAMPLE:
        matrix = matrix[np.sort(np.random.default_rng(0).choice(len(matrix), SAMPLE, False))]
    ordered = np.array(matrix.T, np.float32, order="C")
    ordered.sort(axis=1)
    edges = np.full((len(ordered), EDGES), np.inf, np.float32)
    _place_edges(ordered, bins - 2, edges)
    return edges


def apply_edges(matrix: Floats, edges: Floats) -> Array:
    """Return the codes, of shape (columns, rows): one more than the edges below each value."""
    if edges.shape != (matrix.shape[1], EDGES):
        raise ValueError(f"Edges of shape {edges.shape} do not suit {matrix.shape[1]} columns.")
    edges = np.require(edges, np.float32, ["C", "W"])
    codes = np.empty(matrix.shape[::-1], np.uint8)
    step = max(64, CELLS // max(1, len(edges)))
    for first in range(0, len(matrix), step):
        _search(
            np.array(matrix[first : first + step].T, np.float32, order="C"), edges, first, codes
        )
    return codes


@kernel
def _place_edges(ordered: Floats, most: int, edges: Floats) -> None:
    for column in range(len(ordered)):
        values = ordered[column]
        known, changes = 1, 0
        while known < len(values) and values[known] == values[known]:
            changes += values[known] != values[known - 1]
            known += 1
        placed, start = 0, 0
        for at in range(1, known):
            low, high, spare = values[at - 1], values[at], most - placed
            if low == high or not spare:
                continue
            # Close the bin once it, or the value after it alone, has its share of the rows left.
            share = (known - start) // (spare + 1)
            common = at + share < known and values[at + share] == high
            if changes <= spare or at - start >= share or common:
                middle = np.float32(0.5 * low + 0.5 * high)
                edges[column, placed] = middle if middle < high else low
                placed, start = placed + 1, at
            changes -= 1


@kernel
def _search(block: Floats, edges: Floats, first: int, codes: Array) -> None:
    """Bisect with no branch, which would be mispredicted half the time."""
    for column in range(len(block)):
        for row in range(block.shape[1]):
            value, below = block[column, row], uint64(0)
            for bit in range(7, -1, -1):
                edge = edges[column, below + uint64((1 << bit) - 1)]
                below += uint64(edge < value) << uint64(bit)
            codes[column, uint64(first + row)] = below + uint64(value == value)
