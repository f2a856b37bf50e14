import numpy as np
import pytest
from column_banks import build
from numpy.testing import assert_allclose, assert_array_equal


def test_flags_and_the_count_per_row():
    rows = np.arange(30)
    columns = {
        "a": np.where(rows % 2, rows, np.nan),
        "b": np.where(rows % 3, rows, -999),
        "c": [None if row < 4 else "x" for row in rows],
    }
    built = build(columns, "missing")
    assert_array_equal(built["missing(a)"], rows % 2 == 0)
    assert_array_equal(built["missing(b)"], rows % 3 == 0)
    assert_array_equal(built["cleaned(b)"], np.where(rows % 3, rows, np.nan))
    assert_array_equal(built["count(missing)"], np.sum([rows % 2 == 0, rows % 3 == 0, rows < 4], 0))


@pytest.mark.parametrize(
    ("values", "hidden"),
    [
        ([-1, -1, 20, 31, 45, 60], True),
        ([9999, 9999, 20, 31, 45, 60], True),
        ([-999, -999, -5, 0, 4, 7], True),
        ([-1, -1, 0, 1, 0, 1], False),
        ([-1, -1, -0.5, 0.2, 0.7, 1], False),
        ([999, 999, 199, 499, 799, 899], False),
        ([-1] * 2 + [0] * 4 + [1] * 9 + [2] * 4 + [3], False),
    ],
)
def test_a_stand_in_is_told_from_a_real_value(values, hidden):
    assert ("cleaned(x)" in build({"x": values}, "numbers", "missing")) == hidden


def test_stand_ins_stay_out_of_derived_columns():
    columns = {"a": [-999, -999, 2, 4, 6, 8], "b": [1, 2, 3, 4, 5, 6]}
    built = build(columns, "arithmetic", arithmetic=[("a", "b")])
    assert_array_equal(built["a + b"], [np.nan, np.nan, 5, 8, 11, 14])
    assert build(columns, "arithmetic", arithmetic=[("a", "b")], sentinels=[])["a + b"][0] == -998


def test_a_number_is_filled_with_the_median_of_its_group():
    rng = np.random.default_rng(0)
    title = rng.choice(["child", "adult"], 200)
    age = np.where(title == "child", 8, 40) + rng.normal(size=200)
    age[:30] = np.nan
    filled = build({"age": age, "title": title}, "fills")["filled(age by title)"]
    medians = [np.nanmedian(age[title == level]) for level in title[:30]]
    assert_allclose(filled, [*medians, *age[30:]], rtol=1e-6)


def test_a_category_is_filled_only_where_another_determines_it():
    section = ["film"] * 20 + ["music"] * 20 + ["stocks"] * 30 + ["other"] * 12
    desk = ["arts"] * 35 + [None] * 5 + ["money"] * 30 + ["arts", "money", None] * 4
    built = build({"desk": desk, "section": section}, "fills")
    new = built.new(
        {"desk": [None, None, None, "money"], "section": ["music", "stocks", "other", "film"]}
    )
    assert new["frequency(filled(desk by section))"].tolist() == [44, 34, 4, 34]
