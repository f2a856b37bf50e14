import numpy as np
import pytest
from column_banks import build, correlation
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_trips_are_measured_in_kilometres_across_the_date_line():
    columns = {
        "fromLat": [51.5074, 0, 0],
        "fromLon": [-0.1278, 179.5, None],
        "to_latitude": [48.8566, 0, 1],
        "to_longitude": [2.3522, -179.5, 1],
    }
    distances = build(columns, "coordinates")[
        "distance(fromLat, fromLon to to_latitude, to_longitude)"
    ]
    assert_allclose(distances, [343.5, 111.2, np.nan], rtol=1e-3)


def test_named_columns_are_rotated_and_measured_from_the_densest_spot(rng):
    town = rng.normal([700, 200], 3, (100, 2))
    north, east = np.vstack([town, rng.uniform(0, 1000, (200, 2))]).T
    built = build({"y": north, "x": east}, "coordinates", coordinates=[("y", "x")])
    assert correlation(built["rotated(y, x, 30)"], east * 3**0.5 + north) == pytest.approx(1)
    assert_allclose(built["distance(y, x, spot 1)"], np.hypot(north - 700, east - 200), atol=25)


def test_neighbours_agree_with_a_search_of_every_row(rng):
    points, new = rng.uniform(1000, 2000, (200, 2)), rng.uniform(1000, 2000, (10, 2))
    labels, income = rng.normal(size=(2, 200))
    columns = {"northing": points[:, 0], "easting": points[:, 1], "income": income}
    built = build(columns, "neighbours", labels=labels)
    found = built.new({"northing": new[:, 0], "easting": new[:, 1], "income": np.zeros(10)})
    nearest = cdist(new, points).argsort(axis=1)
    for count in (3, 10, 30):
        expected = labels[nearest[:, :count]].mean(axis=1) - labels.mean()
        assert_allclose(found[f"neighbours(northing, easting)[{count}]"], expected, atol=1e-6)
    nearby = "nearby(income; northing, easting)"
    assert_allclose(found[nearby], income[nearest[:, :10]].mean(axis=1), atol=1e-6)

    # A training row leaves itself out.
    distances = cdist(points, points)
    assert_allclose(built[nearby], income[distances.argsort()[:, 1:11]].mean(axis=1), atol=1e-6)
    assert_allclose(built["sparseness(northing, easting)"], np.sort(distances)[:, 10], rtol=1e-6)


def test_a_row_with_no_place_has_no_neighbours(rng):
    columns = {"lat": rng.uniform(size=50), "lon": rng.uniform(size=50), "x": rng.normal(size=50)}
    built = build(columns, "neighbours", labels=columns["x"])
    found = built.new({"lat": [np.inf], "lon": [0.5], "x": [0]})
    assert found["neighbours(lat, lon)[3]"] == 0
    assert np.isnan(found["nearby(x; lat, lon)"])
