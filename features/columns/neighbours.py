"""What the training rows near a place are like: their labels, their numbers, their density."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..dataset import Dataset
from ..encoders.nearest import NearestMean
from ..family import Column, Evidence, Memory
from .bounds import allowance, sample_rows
from .coordinates import Place, coordinate_pairs, places
from .profile import clean_numbers, profile

#: The most training rows that are kept as neighbours.
MAX_REFERENCES = 100_000
MAX_AVERAGED = 6


def neighbours(data: Dataset, memory: Memory) -> Iterator[Column | Evidence]:
    counts = sorted(set(memory.settings.columns.neighbours))
    for place in places(data, memory):
        rows, points = memory.learn(("references", *place.names), _references, data, place)
        if len(rows) < 2:
            continue
        # A lesson holds only some of the rows, so that twice as many are listed as are needed.
        distances, nearest = _query(points, place, min(2 * counts[-1], len(rows)))
        description = f"Mean label of the rows nearest to ({place.name}), less the overall mean"
        encoder = NearestMean(rows, counts)
        yield Evidence(f"neighbours({place.name})", description, nearest, encoder)

        count = min(counts[len(counts) // 2], len(rows))
        description = f"Distance from ({place.name}) within which {count} training rows lie"
        yield Column(f"sparseness({place.name})", description, distances[:, count - 1])
        averaged = memory.learn(("averaged", *place.names), _averaged, data, memory, rows)
        for name, values in averaged.items():
            description = f"Mean {name} of the {count} training rows nearest to ({place.name})"
            means = _known_means(values[nearest[:, :count]])
            yield Column(f"nearby({name}; {place.name})", description, means)


def _references(data: Dataset, place: Place) -> tuple[Ints, bytes]:
    rows = sample_rows(data, MAX_REFERENCES)
    rows = rows[place.known[rows]]
    return rows, place.points[rows].tobytes()


@lru_cache(maxsize=4)
def _tree(points: bytes) -> Any:
    """Kept between calls, as building it would take most of the time of predicting one row."""
    from scipy.spatial import KDTree

    return KDTree(np.frombuffer(points).reshape(-1, 3))


def _query(points: bytes, place: Place, count: int) -> tuple[Floats, Ints]:
    """The nearest references and their distances; -1 and NaN for a row with no place."""
    distances = np.full((len(place.points), count), np.nan, np.float32)
    nearest = np.full(distances.shape, -1, np.int32)
    known = np.flatnonzero(place.known)
    for rows in np.array_split(known, len(known) // 50_000 + 1):
        distances[rows], nearest[rows] = _tree(points).query(place.points[rows], count)
    return distances, nearest


def _averaged(data: Dataset, memory: Memory, rows: Ints) -> dict[str, Floats]:
    """The references' values of the most varied numbers, and a last NaN for neighbour -1."""
    numbers, located = (
        profile(data, memory),
        set(chain(*coordinate_pairs(data, memory))),
    )
    names = [numbers.names[place] for place in np.argsort(-numbers.distinct, kind="stable")]
    names = [name for name in names if name not in located][: allowance(data, MAX_AVERAGED)]
    return {name: np.append(clean_numbers(data, memory, [name])[0][rows], np.nan) for name in names}


@np.errstate(invalid="ignore")
def _known_means(values: Floats) -> Floats:
    return np.asarray(np.nansum(values, axis=1) / (~np.isnan(values)).sum(axis=1))
