"""Categories as numbers."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..dataset import Dataset
from ..encoders.means import TargetMean, one_hot
from ..family import Column, Evidence, Memory


def categories(data: Dataset, memory: Memory) -> Iterator[Column | Evidence]:
    for name in data.columns("category"):
        cells = data[name].to_list()
        counts = memory.learn(("levels", name), lambda c: dict(Counter(c).most_common()), cells)
        places = {level: place for place, level in enumerate(counts)}
        codes = np.array([places.get(cell, -1) for cell in cells])
        for level in list(counts)[: 1 if len(counts) == 2 else 4]:
            yield Column(f"{name}={level}", f"Whether {name} is {level}", codes == places[level])
        if len(counts) > 3:
            frequency = [counts.get(cell, 1) for cell in cells]
            yield Column(f"frequency({name})", f"Training rows with the same {name}", frequency)
            matrix = one_hot(codes, len(counts))
            yield Evidence(f"target_mean({name})", f"Mean label by {name}", matrix, TargetMean())
