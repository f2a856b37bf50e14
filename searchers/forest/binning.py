"""Numbers to bytes: code 0 is a missing value, and the other codes rise with the value."""

import numpy as np

from ...features.arrays import Array, Floats
from ...features.compiling import kernel


def fit_edges(matrix: Floats, bins: int = 32) -> Floats:
    """Return (columns, bins - 2) rising edges, padded with infinity."""
    step = -(-len(matrix) // 20_000) or 1
    ordered = np.array(matrix[::step].T, np.float32, order="C")
    ordered.sort(axis=1)
    edges = np.full((matrix.shape[1], bins - 2), np.inf, np.float32)
    _place_edges(ordered, edges)
    return edges


def apply_edges(matrix: Floats, edges: Floats) -> Array:
    """Return the codes, of shape (columns, rows)."""
    codes = np.empty(matrix.shape[::-1], np.uint8)
    for column, values in enumerate(matrix.T):
        codes[column] = np.where(np.isnan(values), 0, 1 + np.searchsorted(edges[column], values))
    return codes


@kernel
def _place_edges(ordered: Floats, edges: Floats) -> None:
    for column in range(len(ordered)):
        values = ordered[column]
        known, distinct = 0, 0
        while known < len(values) and values[known] == values[known]:
            distinct += known == 0 or values[known] != values[known - 1]
            known += 1
        placed, start = 0, 0
        for at in range(1, known):
            if values[at] != values[at - 1]:
                distinct -= 1
                left = edges.shape[1] - placed
                if left and (distinct <= left or (at - start) * (left + 1) >= known - start):
                    edges[column, placed] = values[at - 1]
                    placed, start = placed + 1, at
