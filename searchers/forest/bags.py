"""Which rows each tree grows on, and which rows judge it."""

from dataclasses import dataclass

import numpy as np

from ...features.arrays import Array, Floats, Ints, Mask
from ...features.target import Target


@dataclass(frozen=True)
class Bags:
    """The target and every tree's rows. Reused for each subset of a chain."""

    targets: Floats
    weights: Floats
    counts: Array
    scored: Mask
    seed: int


def draw_bags(
    target: Target,
    trees: int,
    seed: int,
    *,
    groups: Ints | None = None,
    scored: Mask | None = None,
    max_rows: int | None = None,
) -> Bags:
    """Draw whole `groups`; with `scored`, grow on the other rows and judge on these alone."""
    random = np.random.default_rng(seed)
    units = np.arange(len(target)) if groups is None else np.unique(groups, return_inverse=True)[1]
    usable = (target.weights > 0) & (True if scored is None else ~scored)
    rate = min(1.0, (max_rows or len(target)) / max(1, usable.sum()))
    counts = random.poisson(rate, (trees, units.max() + 1)).astype(np.uint8)[:, units] * usable
    judged = np.ones(len(target), bool) if scored is None else scored.copy()
    weights = target.weights.astype(np.float64)
    return Bags(target.matrix(), weights, np.ascontiguousarray(counts), judged, seed % 2**31)
