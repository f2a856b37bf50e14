"""The subsets that a fold may try, and how they are proposed."""

import math
from bisect import bisect
from random import Random

import numpy as np

from ..prepare.fold_data import FoldData
from ..settings import SearchSettings
from ..subset import Subset

#: The share of proposals that ignore importance.
UNIFORM = 0.1


class Space:
    def __init__(self, data: FoldData, settings: SearchSettings) -> None:
        self.features: list[int] = data.features.tolist()
        self.replacement = settings.replacement
        self.has_summary = data.summary is not None
        most = math.inf if self.replacement else len(self.features)
        self.sizes = sorted({int(min(size, most)) for size in settings.sizes})
        uniform = UNIFORM if settings.proposals == "importance" else 1.0
        shares = data.importance / data.importance.sum()
        self.chances = (1 - uniform) * shares + uniform / len(shares)
        self._cumulative = np.cumsum(self.chances)[:-1].tolist()

    def count(self) -> int:
        """The number of subsets."""
        features = len(self.features)
        free = [*self.sizes, *(size - 1 for size in self.sizes if self.has_summary)]
        return sum(math.comb(features + (size - 1) * self.replacement, size) for size in free)

    def draw(self, rng: Random, size: int, with_summary: bool) -> Subset:
        """Draw by importance. `with_summary` gives a slot to the summary, if there is one."""
        summary = with_summary and self.has_summary
        features: list[int] = []
        while len(features) + summary < size:
            feature = self._propose(rng)
            # Most repeats are redrawn, or the best feature alone would fill most of the slots.
            if feature not in features or (self.replacement and rng.random() < 0.1):
                features.append(feature)
        return Subset(tuple(sorted(features)), summary)

    def neighbour(self, rng: Random, subset: Subset) -> Subset:
        """Replace one feature. The result may be the same subset."""
        feature, features = self._propose(rng), list(subset.features)
        if not self.replacement and feature in features:
            return subset
        features[int(rng.random() * len(features))] = feature
        return Subset(tuple(sorted(features)), subset.summary)

    def _propose(self, rng: Random) -> int:
        return self.features[bisect(self._cumulative, rng.random())]
