"""What the nearest training rows are like, on the map or among the principal components."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from .._utils.arrays import Floats, Ints
from ..dataset import Dataset
from ..encoders.nearest import NearestMean
from ..family import Column, Evidence, Memory
from .bounds import STEP_ROWS, allowance, sample_rows
from .components import fitted_components, projection
from .coordinates import coordinate_pairs, places
from .profile import clean_numbers, profile

#: The most training rows that are kept as neighbours.
MAX_REFERENCES = 100_000
MAX_AVERAGED = 6
#: Searching in more dimensions than a map has is slow, and so is kept to tables this short.
MAX_SIMILAR_ROWS = 10_000
#: A label mean over fewer rows than this is noise unless they are very near, as on a map.
SIMILAR_COUNTS = (5, 25)


def neighbours(data: Dataset, memory: Memory) -> Iterator[Column | Evidence]:
    counts = sorted(set(memory.settings.columns.neighbours))
    for place in places(data, memory):
        rows, stored = memory.learn(("references", *place.names), _references, data, place.points)
        if len(rows) < 2:
            continue
        distances, nearest = _query(stored, place.points, counts[-1])
        description = f"Mean label of the rows nearest to ({place.name}), less the overall mean"
        yield Evidence(
            f"neighbours({place.name})",
            description,
            nearest,
            NearestMean(rows, counts),
            inputs=place.names,
        )

        # Skip a neighbour at distance 0, so that a training row does not count itself.
        count = min(counts[len(counts) // 2], len(rows) - 1)
        others = np.arange(count) + (distances[:, :1] == 0)
        reach = np.take_along_axis(distances, others[:, -1:], axis=1)[:, 0]
        description = f"Distance from ({place.name}) within which {count} training rows lie"
        yield Column(f"sparseness({place.name})", description, reach, place.names)
        nearest = np.take_along_axis(nearest, others, axis=1)
        averaged = memory.learn(("averaged", *place.names), _averaged, data, memory, rows)
        for name, values in averaged.items():
            description = f"Mean {name} of the {count} training rows nearest to ({place.name})"
            means, inputs = _means(values[nearest]), [name, *place.names]
            yield Column(f"nearby({name}; {place.name})", description, means, inputs)


def similar_rows(data: Dataset, memory: Memory) -> Iterator[Evidence]:
    short = memory.learn("similar rows", lambda: data.rows <= MAX_SIMILAR_ROWS)
    if short and (points := projection(data, memory).T).size:
        rows, stored = memory.learn("similar references", _references, data, points)
        _, nearest = _query(stored, points, SIMILAR_COUNTS[-1])
        description = "Mean label of the rows with the most similar numbers, less the overall mean"
        yield Evidence(
            "similar_rows",
            description,
            nearest,
            NearestMean(rows, SIMILAR_COUNTS),
            inputs=fitted_components(data, memory)[0],
        )


def _references(data: Dataset, points: Floats) -> tuple[Ints, bytes]:
    rows = sample_rows(data, MAX_REFERENCES)
    rows = rows[~np.isnan(points[rows]).any(axis=1)]
    return rows, points[rows].tobytes()


@lru_cache(maxsize=4)
def _tree(stored: bytes, dimensions: int) -> Any:
    """Kept between calls, as building it would take most of the time of predicting one row."""
    from scipy.spatial import KDTree

    return KDTree(np.frombuffer(stored).reshape(-1, dimensions))


def _query(stored: bytes, points: Floats, needed: int) -> tuple[Floats, Ints]:
    """The distances and positions of the nearest references; NaN and -1 for a row with no place.

    Twice as many are listed as are needed, since each fit sees only some of the rows.
    """
    tree = _tree(stored, points.shape[1])
    count = min(2 * needed, tree.n)
    distances = np.full((len(points), count), np.nan)
    nearest = np.full(distances.shape, -1, np.int32)
    known = np.flatnonzero(~np.isnan(points).any(axis=1))
    for rows in np.array_split(known, len(known) // STEP_ROWS + 1):
        distances[rows], nearest[rows] = tree.query(points[rows], count)
    return distances, nearest


def _averaged(data: Dataset, memory: Memory, rows: Ints) -> dict[str, Floats]:
    """The references' values of the most varied numbers, and a last NaN for neighbour -1."""
    numbers, located = profile(data, memory), set(chain(*coordinate_pairs(data, memory)))
    names = [numbers.names[place] for place in np.argsort(-numbers.distinct, kind="stable")]
    names = [name for name in names if name not in located][: allowance(data, MAX_AVERAGED)]
    return {name: np.append(clean_numbers(data, memory, [name])[0][rows], np.nan) for name in names}


@np.errstate(invalid="ignore")
def _means(values: Floats) -> Floats:
    return np.asarray(np.nansum(values, axis=1) / (~np.isnan(values)).sum(axis=1))
