"""Places: rotated axes, distances to dense spots and distances between a row's places."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from .._utils.arrays import Floats, Mask
from ..dataset import Dataset
from ..family import Column, Memory
from .bounds import allowance, sample_rows
from .names import require_usable, usable, words
from .profile import clean_numbers

EARTH_KM = 6371.0
NORTH_WORDS = {"lat", "latitude", "northing"}
EAST_WORDS = {"lon", "lng", "long", "longitude", "easting"}
ANGLES = (30, 60, 120, 150)
MAX_PLACES = 3
DENSE_SPOTS = 4


@dataclass(frozen=True)
class Place:
    """Two columns that locate each row.

    Attributes:
        points: Of shape (rows, 3): kilometres from the Earth's centre, or a plane's own units.
    """

    names: tuple[str, str]
    north: Floats
    east: Floats
    points: Floats

    @property
    def name(self) -> str:
        return ", ".join(self.names)

    @property
    def known(self) -> Mask:
        return np.asarray(~np.isnan(self.points).any(axis=1))


def coordinates(data: Dataset, memory: Memory) -> Iterator[Column]:
    every = places(data, memory)
    for place in every:
        key = ("dense spots", *place.names)
        (north, east), spots = memory.learn(key, _centre_and_spots, data, place)
        for angle in ANGLES:
            sine, cosine = np.sin(np.radians(angle)), np.cos(np.radians(angle))
            turned = (place.east - east) * cosine + (place.north - north) * sine
            description = f"Position of ({place.name}) along an axis {angle} degrees from east"
            yield Column(f"rotated({place.name}, {angle})", description, turned, place.names)
        distances = [_distance(place.points, spot) for spot in spots]
        for number, values in enumerate(distances, 1):
            description = f"Distance from ({place.name}) to dense spot {number}"
            yield Column(f"distance({place.name}, spot {number})", description, values, place.names)
        if distances:
            description = f"Distance from ({place.name}) to the nearest dense spot"
            yield Column(
                f"distance({place.name}, any spot)", description, np.min(distances, 0), place.names
            )
    for start, end in combinations(every, 2):
        trip, told = f"{start.name} to {end.name}", f"from ({start.name}) to ({end.name})"
        both = start.names + end.names
        yield Column(
            f"distance({trip})", f"Distance {told}", _distance(start.points, end.points), both
        )
        direction = np.degrees(np.arctan2(end.east - start.east, end.north - start.north))
        yield Column(f"direction({trip})", f"Direction on the map {told}", direction, both)


def coordinate_pairs(data: Dataset, memory: Memory) -> list[tuple[str, str]]:
    """The (north, east) columns that the user named, or else those whose names say so."""
    return memory.learn("coordinates", _find_pairs, data, memory.settings.columns.coordinates)


def places(data: Dataset, memory: Memory) -> list[Place]:
    found = []
    for names in coordinate_pairs(data, memory):
        north, east = clean_numbers(data, memory, names)
        if memory.learn(("degrees", *names), _are_degrees, north, east):
            up, around = np.radians(north), np.radians(east)
            axes = [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]
            points = EARTH_KM * np.column_stack(axes)
        else:
            points = np.column_stack([north, east, np.zeros(data.rows)])
        found.append(Place(names, north, east, points))
    return found


def _find_pairs(data: Dataset, given: list[tuple[str, str]]) -> list[tuple[str, str]]:
    require_usable(data, "coordinates", chain(*given), "number")
    split = {name: words(name) for name in usable(data, "number")}
    # Each axis is keyed by the rest of its name, which pairs `pickup_lat` with `pickup_lon`.
    norths, easts = (
        {
            tuple(word for word in parts if word not in marks): name
            for name, parts in split.items()
            if not marks.isdisjoint(parts)
        }
        for marks in (NORTH_WORDS, EAST_WORDS)
    )
    found = [(name, easts[rest]) for rest, name in norths.items() if rest in easts]
    return given or found[:MAX_PLACES]


def _are_degrees(north: Floats, east: Floats) -> bool:
    """Whether the values are latitudes and longitudes, allowing for 1% of mistyped rows."""
    return bool(((np.abs(north) > 90) | (np.abs(east) > 360)).mean() < 0.01)


def _centre_and_spots(data: Dataset, place: Place) -> tuple[Floats, list[Floats]]:
    """Take the most crowded point, clear its surroundings, and repeat."""
    from scipy.spatial import KDTree

    rows = sample_rows(data)
    rows = rows[place.known[rows]]
    if not len(rows):
        return np.zeros(2), []
    points = place.points[rows]
    radius = np.quantile(_distance(points, np.median(points, axis=0)), 0.9) / 20
    crowds = KDTree(points).query_ball_point(points, radius, return_length=True)
    spots: list[Floats] = []
    while crowds.any() and len(spots) < allowance(data, DENSE_SPOTS):
        spots.append(points[crowds.argmax()])
        crowds[_distance(points, spots[-1]) <= 4 * radius] = 0
    return np.median([place.north[rows], place.east[rows]], axis=1), spots


def _distance(points: Floats, others: Floats) -> Floats:
    return np.asarray(np.sqrt(((points - others) ** 2).sum(axis=1)))
