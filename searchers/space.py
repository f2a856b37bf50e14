"""The subsets that a fold may try, and how they are proposed."""

import math
from bisect import bisect
from random import Random

import numpy as np

from .arena import Arena
from .settings import SearchSettings
from .units import Subset

#: The share of proposals that ignore importance.
UNIFORM = 0.1


class Space:
    def __init__(self, arena: Arena, settings: SearchSettings) -> None:
        self.features: list[int] = arena.features.tolist()
        self.replacement = settings.replacement
        self.summary = None if arena.summary is None else arena.summary_slot
        most = math.inf if self.replacement else len(self.features)
        self.sizes = sorted({int(min(size, most)) for size in settings.sizes})
        uniform = UNIFORM if settings.proposals == "importance" else 1.0
        shares = arena.importance / arena.importance.sum()
        self.chances = (1 - uniform) * shares + uniform / len(shares)
        self._cumulative = np.cumsum(self.chances)[:-1].tolist()

    def count(self) -> int:
        """The number of subsets."""
        features = len(self.features)
        free = [*self.sizes, *(size - 1 for size in self.sizes if self.summary is not None)]
        return sum(math.comb(features + (size - 1) * self.replacement, size) for size in free)

    def draw(self, rng: Random, size: int, anchored: bool) -> Subset:
        """Draw by importance. `anchored` gives a slot to the summary, if there is one."""
        subset = [self.summary] if anchored and self.summary is not None else []
        while len(subset) < size:
            feature = self._propose(rng)
            # A start with few repeats has more to choose from than one full of the best feature.
            if feature not in subset or (self.replacement and rng.random() < 0.1):
                subset.append(feature)
        return tuple(sorted(subset))

    def neighbour(self, rng: Random, subset: Subset) -> Subset:
        """Replace one feature. The result may be the same subset."""
        feature = self._propose(rng)
        if not self.replacement and feature in subset:
            return subset
        changed = list(subset)
        changed[int(rng.random() * (len(subset) - (subset[-1] == self.summary)))] = feature
        return tuple(sorted(changed))

    def _propose(self, rng: Random) -> int:
        return self.features[bisect(self._cumulative, rng.random())]
