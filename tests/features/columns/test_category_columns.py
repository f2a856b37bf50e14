import numpy as np
import pytest
from column_banks import build, correlation
from numpy.testing import assert_array_equal

from covey.features.columns.orders import natural_order


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_few_levels_get_one_hot_columns_and_no_target_mean():
    columns = {"sex": ["m", "f", "m", "m"], "port": ["S", "Q", None, "S"]}
    built = build(columns, "categories", labels=[1, 2, 3, 4])
    found = {name: values.tolist() for name, values in built.features.items()}
    assert found == {"sex=f": [0, 1, 0, 0], "port=S": [1, 0, 0, 1], "port=blank": [0, 0, 1, 0]}


def test_frequency_counts_training_rows_and_rare_levels_get_no_column():
    cells = ["w"] * 9 + ["x"] * 6 + ["y"] * 2 + ["z"]
    built = build({"c": cells}, "categories", labels=np.arange(18))
    assert set(built.features) == {"c=w", "c=x", "frequency(c)", "target_mean(c)"}
    new = built.new({"c": ["x", "y", "unseen", None]})
    assert new["frequency(c)"].tolist() == [6, 2, 1, 1]
    assert new["target_mean(c)"][2:].tolist() == [0, 0]


@pytest.mark.parametrize(
    "ordered",
    [
        ["Poor", "fair", "Good", "very_good", "EXCELLENT"],
        ["NA", "Po", "Fa", "TA", "Gd", "Ex"],
        ["S", "M", "L", "XL"],
        ["<5", "5-9", "10-19", "100+"],
        ["Jan", "Feb", "Aug", "Dec"],
    ],
)
def test_natural_orders(ordered):
    built = build({"c": ordered[::-1]}, "categories")
    assert (np.diff(built["order(c)"]) < 0).all()


def test_levels_off_the_scale_have_no_order():
    assert natural_order(["good", "poor", "purple"]) == {}


def test_a_given_order_covers_levels_that_training_lacks():
    built = build({"c": ["oak", "ash"]}, "categories", orders={"c": ["oak", "elm", "ash"]})
    assert_array_equal(built.new({"c": ["ash", "elm", "fir"]})["order(c)"], [2, 1, np.nan])


def test_categories_past_the_limits_still_tell_their_levels_apart(rng):
    columns = {f"c{i}": rng.choice(list("pqrst"), 100) for i in range(6)}
    built = build(columns, "categories", labels=np.arange(100), max_one_hot=0, max_target_means=2)
    assert sum(feature.uses_labels for feature in built.bank.features) == 2
    assert_array_equal(built["order(c5)"], [ord(cell) - ord("p") for cell in columns["c5"]])


def test_codes_split_into_prefix_and_number_even_when_unseen():
    cabins = [f"{'ABCD'[i % 4]}{i}" for i in range(42)]
    built = build({"cabin": cabins}, "codes", labels=[i % 4 == 1 for i in range(42)])
    assert_array_equal(built["number(cabin)"], range(42))
    new = built.new({"cabin": ["B 900", "D7", None]})
    assert_array_equal(new["number(cabin)"], [900, 7, np.nan])
    assert new["frequency(prefix(cabin))"].tolist() == [11, 10, 1]
    assert new["target_mean(prefix(cabin))"][0] > 0 > new["target_mean(prefix(cabin))"][1]


def test_a_cross_sees_what_neither_column_does(rng):
    first, second = rng.integers(0, 4, (2, 1000))
    labels = (first + second) % 2
    built = build({"a": first.astype(str), "b": second.astype(str)}, "crosses", labels=labels)
    (values,) = built.features.values()
    assert correlation(values, labels) > 0.99


def test_the_category_score_adds_up_effects(rng):
    codes, effects = rng.integers(0, 8, (4, 500)), rng.normal(size=(4, 8))
    labels = np.take_along_axis(effects, codes, axis=1).sum(axis=0)
    columns = {f"c{i}": column.astype(str) for i, column in enumerate(codes)}
    built = build(columns, "category_score", labels=labels)
    assert correlation(built["score(categories)"], labels) > 0.98
