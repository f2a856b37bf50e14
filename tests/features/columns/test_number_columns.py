import numpy as np
import pytest
from column_banks import build, correlation
from numpy.testing import assert_allclose, assert_array_equal

from covey.features.errors import InputError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_number_keeps_its_name_and_values():
    built = build({"a b": [1.5, None, -3.0]}, "numbers")
    assert_array_equal(built["a b"], [1.5, np.nan, -3])


@pytest.mark.parametrize(
    "values",
    [
        [1.7e9 + step for step in range(50)],
        [10**17 + step for step in range(50)],
        [0.0, *(1.7e9 + step for step in range(49))],
        [1e30 * step for step in range(50)],
        [1e-60 * step for step in range(50)],
    ],
)
def test_values_that_float32_would_merge_stay_apart(values):
    built = build({"x": values}, "numbers")
    assert (np.diff(built["x"]) > 0).all()
    assert built.new({"x": values[7:8]})["x"] == built["x"][7]


def test_a_numeric_clock_reaches_one_feature(rng):
    size = rng.lognormal(size=300)
    columns = {"week": np.arange(300) // 9, "size": size, "load": size * rng.uniform(1, 2, 300)}
    built = build(columns, labels=size, clock="week")
    assert "size" in built
    assert [name for name in built.features if "week" in name] == ["elapsed(week)"]


def test_a_part_goes_over_its_whole_among_unrelated_columns(rng):
    rooms = rng.lognormal(5, 1, 500)
    bedrooms = rooms * rng.uniform(0.1, 0.4, 500)
    noise = {f"n{i}": rng.lognormal(size=500) for i in range(20)}
    built = build({"rooms": rooms, "beds": bedrooms, **noise}, "arithmetic")
    assert list(built.features) == ["beds / rooms"]
    assert_allclose(built["beds / rooms"], bedrooms / rooms, rtol=1e-6)
    assert np.isnan(built.new({"rooms": [0], "beds": [1]})["beds / rooms"])


def test_differences_sums_and_products_follow_what_the_columns_are(rng):
    inside, built_in = rng.normal(size=600), rng.integers(1900, 2000, 600)
    columns = {
        "inside": inside,
        "outside": inside + rng.normal(0, 0.3, 600),
        "built": built_in,
        "sold": rng.integers(2005, 2010, 600),
        "FullBath": rng.integers(0, 4, 600),
        "HalfBath": rng.integers(0, 3, 600),
        "price": rng.uniform(1, 2, 600),
        "quantity": rng.uniform(10, 20, 600),
    }
    built = build(columns, "arithmetic")
    assert_array_equal(built["sold - built"], columns["sold"] - built_in)
    assert_array_equal(built["FullBath + HalfBath"], columns["FullBath"] + columns["HalfBath"])
    assert_allclose(built["price * quantity"], columns["price"] * columns["quantity"], rtol=1e-6)
    assert "inside - outside" in built or "outside - inside" in built


def test_a_named_pair_gets_every_operation():
    built = build({"a": [6, 8], "b": [3, 2]}, "arithmetic", arithmetic=[("a", "b")])
    found = {name: values.tolist() for name, values in built.features.items()}
    assert found == {"a / b": [2, 4], "a - b": [3, 6], "a * b": [18, 16], "a + b": [9, 10]}


@pytest.mark.parametrize("option", ["arithmetic", "crosses", "coordinates"])
def test_a_misspelt_column_in_an_option_is_refused(option):
    with pytest.raises(InputError, match=f"{option} names 'widht'.*Did you mean 'width'"):
        build({"width": [1, 2], "depth": [2, 1]}, **{option: [("widht", "depth")]})


@pytest.fixture
def factors(rng):
    """Two hidden factors, measured 12 and 6 times, among 20 columns of noise."""
    hidden = rng.normal(size=(2, 400))
    columns = {f"m{i}": hidden[i // 12] + rng.normal(0, 0.3, 400) for i in range(18)}
    return hidden, columns | {f"n{i}": rng.normal(size=400) for i in range(20)}


def test_components_recover_hidden_factors(factors):
    hidden, columns = factors
    built = build(columns, "components")
    assert len(built.features) == 2
    for number, factor in enumerate(hidden, 1):
        assert abs(correlation(built[f"component({number})"], factor)) > 0.97


def test_similar_rows_see_an_interaction_of_hidden_factors(factors):
    hidden, columns = factors
    labels = np.sign(hidden[0] * hidden[1])
    assert (
        correlation(build(columns, "similar_rows", labels=labels)["similar_rows[5]"], labels) > 0.8
    )


def test_integer_codes_get_target_means_and_measurements_do_not(rng):
    shares, effects = rng.dirichlet(np.full(30, 0.7)), rng.normal(size=30)
    shop = rng.choice(30, 2000, p=shares)
    columns = {
        "shop": shop,
        "height": rng.normal(170, 8, 2000).round(),
        "hour": np.arange(2000) % 24,
    }
    built = build(columns, "repeats", labels=effects[shop] + rng.normal(0, 0.1, 2000))
    assert correlation(built["target_mean(shop)"], effects[shop]) > 0.98
    assert_array_equal(built["frequency(shop)"], np.bincount(shop)[shop])
    assert "target_mean(hour)" in built
    assert "target_mean(height)" not in built


def test_group_statistics_are_medians_within_the_telling_category(rng):
    city = rng.choice(["a", "b", "c"], 300)
    rent = rng.normal(size=300) + (city == "a") * 3
    columns = {"rent": rent, "colour": rng.choice(["x", "y"], 300), "city": city}
    built = build(columns, "group_statistics")
    medians = np.array([np.median(rent[city == level]) for level in city])
    assert_allclose(built["median(rent by city)"], medians, rtol=1e-6)
    assert_allclose(built["rent - median(rent by city)"], rent - medians, atol=1e-6)
    unseen = built.new({"rent": [1], "city": ["z"]})
    assert unseen["median(rent by city)"] == pytest.approx(np.median(rent))


def test_a_wide_table_gains_few_columns(rng):
    shared = rng.normal(size=100)
    columns = {f"c{i}": shared + rng.normal(size=100) for i in range(1500)}
    assert 1500 < len(build(columns, labels=shared).features) < 1550
