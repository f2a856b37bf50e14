"""Properties of the whole bank, on a table that sets every kind of family to work."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from column_banks import build, dataset
from numpy.testing import assert_array_equal

from covey.features.bank import build_bank
from covey.features.catalog import FAMILIES
from covey.features.cv.crossfit import Blocks
from covey.features.dataset import Dataset, Events
from covey.features.errors import InputError
from covey.features.family import Column
from covey.features.persist import archive
from covey.features.settings import FeatureSettings
from covey.features.target import Target

ROWS = 150
FOLDS = np.arange(ROWS) % 5
SETTINGS = FeatureSettings(enable=["category_score"], columns={"crosses": [("shop", "grade")]})
WORDS = ["good", "bad", "cheap", "late", "fresh", "cold", "rude", "the", "not", "pizza", "soup"]


def mixed_table(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    size, section = rng.lognormal(size=rows), rng.integers(0, 6, rows)
    blank = rng.random((3, rows)) < 0.15
    start = np.datetime64("2023-01-01", "us")
    table = dataset(
        {
            **{f"m{i}": size * rng.lognormal(0, 0.3, rows) for i in range(12)},
            "age": np.where(blank[0], -999, section * 9 + rng.integers(0, 30, rows)),
            "hour": rng.integers(0, 24, rows),
            "lat": np.where(blank[1], np.nan, rng.uniform(40, 41, rows).round(1)),
            "lon": rng.uniform(-74, -73, rows).round(1),
            "shop": [f"{'PQRS'[code % 4]}{code}" for code in rng.integers(0, 40, rows)],
            "grade": rng.choice(["poor", "fair", "good", "excellent"], rows),
            "section": [f"s{code}" for code in section],
            "desk": np.where(blank[2], None, (section // 2).astype(str)).tolist(),
            "opened": start + rng.integers(0, 500, rows).astype("timedelta64[h]"),
            "title": [" ".join(rng.choice(WORDS, 4)) for _ in range(rows)],
            "body": [" ".join(rng.choice(WORDS, 9)) for _ in range(rows)],
        }
    )
    count = rows * 8
    log = dataset(
        {"ip": rng.integers(0, 60, count).astype(str), "amount": rng.lognormal(size=count)}
    )
    events = Events(
        log.frame,
        log.kinds,
        name="bids",
        keys=pl.Series(rng.integers(3, rows, count).astype(str)),
        times=pl.Series(rng.uniform(0, 1000, count)),
        row_keys=pl.Series(np.arange(rows).astype(str)),
        cutoffs=None,
    )
    kinds = table.kinds | {"title": "text", "body": "text"}
    return Dataset(table.frame, kinds, rows, events=[events], pairs=[("title", "body")])


def random_target(task, seed):
    rng = np.random.default_rng(seed)
    classes = {"binary": 2, "multiclass": 3, "regression": 0}[task]
    values = rng.integers(0, classes, ROWS) if classes else rng.lognormal(size=ROWS)
    weights = np.random.default_rng(0).uniform(0.5, 2, ROWS)
    return Target(task, values, weights, list(range(classes)))


@cache
def fitted(task, changed=None, forward=False):
    """The mixed table's bank, with the labels of block `changed` drawn afresh."""
    target = random_target(task, 1)
    values = np.where(changed == FOLDS, random_target(task, 2).values, target.values)
    target = replace(target, values=values)
    return build_bank(mixed_table(0), target, Blocks(FOLDS, forward), SETTINGS)


def test_the_mixed_table_sets_the_families_to_work():
    families = {feature.family for feature in fitted("binary")[0].features}
    assert families >= {name for name in FAMILIES if FAMILIES[name].path.startswith("columns.")}
    assert {FAMILIES[name].path.partition(".")[0] for name in families} >= {"events", "text"}


@pytest.mark.parametrize(("task", "fold"), [("binary", 0), ("multiclass", 2), ("regression", 4)])
def test_no_label_of_a_fold_reaches_its_view_or_its_own_rows(task, fold):
    (bank, before), (other, after) = fitted(task), fitted(task, fold)
    assert bank.names == other.names
    assert_array_equal(before.take(fold), after.take(fold))
    assert_array_equal(before.take()[fold == FOLDS], after.take()[fold == FOLDS])
    assert not np.array_equal(before.take(), after.take(), equal_nan=True)


def test_forward_blocks_see_earlier_labels_only():
    (bank, before), (_, after) = fitted("binary", None, True), fitted("binary", 2, True)
    assert_array_equal(before.take()[FOLDS <= 2], after.take()[FOLDS <= 2])
    assert not np.array_equal(before.take()[FOLDS == 3], after.take()[FOLDS == 3], equal_nan=True)
    learned = [feature.uses_labels for feature in bank.features]
    assert np.isnan(before.take()[FOLDS == 0][:, learned]).all()


def test_a_row_gets_the_same_features_alone_and_in_any_batch():
    bank, new = fitted("multiclass")[0], mixed_table(5, 40)
    whole = bank.transform(new)
    for start, length in [(0, 1), (7, 1), (22, 1), (39, 1), (3, 2), (10, 17), (5, 0)]:
        assert_array_equal(bank.transform(new.slice(start, length)), whole[start : start + length])


def test_training_rows_get_their_label_free_features_again():
    bank, matrix = fitted("binary")
    assert_array_equal(bank.transform(mixed_table(0))[:, : len(matrix.plain)], matrix.plain.T)


def test_a_saved_bank_loads_without_trust_and_gives_the_same_features(tmp_path):
    bank, new = fitted("binary")[0], mixed_table(5, 40)
    archive.save(bank, tmp_path / "bank.npz")
    assert_array_equal(archive.load(tmp_path / "bank.npz").transform(new), bank.transform(new))


def test_a_row_of_blanks_has_features():
    bank, new = fitted("binary")[0], mixed_table(5, 40).slice(0, 1)
    features = bank.transform(replace(new, frame=new.frame.clear(1)))
    assert features.shape == (1, len(bank.names))
    assert np.isnan(features[0, bank.names.index("m0")])


@pytest.mark.filterwarnings("error")
def test_infinities_stay_finite():
    data = mixed_table(0)
    extremes = [np.inf, -np.inf, 1e300, -1e300, 1e-300]
    spoiled = [data[name].clone().scatter(range(5), extremes) for name in data.columns("number")]
    spoiled = replace(data, frame=data.frame.with_columns(spoiled))
    bank, matrix = build_bank(spoiled, random_target("binary", 1), Blocks(FOLDS), SETTINGS)
    for features in matrix.take(), bank.transform(spoiled), fitted("binary")[0].transform(spoiled):
        assert not np.isinf(features**2).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [2, 3, 7])
def test_tiny_tables_with_empty_columns_build(rows):
    data = mixed_table(0).slice(0, rows)
    emptied = [data[name].clear(rows) for name in ("m0", "lat", "desk", "opened")]
    data = replace(data, frame=data.frame.with_columns(emptied), events=[])
    target = random_target("regression", 1).take(np.arange(rows))
    bank, _ = build_bank(data, target, Blocks(FOLDS[:rows]), SETTINGS)
    assert "m1" in bank.names
    assert "m0" not in bank.names
    assert len(bank.transform(replace(mixed_table(1), events=[]))) == ROWS


def test_odd_names_stay_distinct_and_unchanged():
    rng = np.random.default_rng(0)
    names = ["a[0]", "a,b", "a:b", "<b>", "年齢", "^a.*$", "*", "frequency(c)", "c=p"]
    columns = {name: rng.lognormal(size=200) for name in names}
    columns["^a.*$"][:20] = np.nan
    columns["c"] = columns["^c$"] = rng.choice(list("pqrst"), 200)
    columns["^t$"] = mixed_table(0, 200)["opened"].to_numpy()
    built = build(columns, labels=columns["a:b"])
    assert len(set(built.bank.names)) == len(built.bank.names)
    assert {"frequency(c) #2", "c=p #2"} <= set(built.features)
    for name in names:
        assert_array_equal(built.new(columns)[name], columns[name].astype(np.float32))


def test_constant_and_repeated_columns_are_dropped():
    assert list(build({"a": [1, 2], "b": [1, 2], "c": [5, 5]}, "numbers").features) == ["a"]
    with pytest.raises(InputError, match="No usable column"):
        build({"c": [5, 5]})


def test_a_custom_family_remembers_the_training_rows():
    def centred(data, memory):
        yield Column("centred", "x less its mean", data["x"] - memory.learn("mean", data["x"].mean))

    settings = FeatureSettings(only=[], custom=[centred])
    bank, _ = build_bank(dataset({"x": [1, 3]}), None, Blocks(np.arange(2)), settings)
    assert bank.transform(dataset({"x": [10]})).tolist() == [[8]]


def test_a_family_that_omits_a_feature_on_new_rows_is_named():
    def by_value(data, memory):
        for value in data["x"].unique():
            yield Column(f"x is {value:g}", "", data["x"] == value)

    settings = FeatureSettings(only=[], custom=[by_value])
    bank, _ = build_bank(dataset({"x": [1, 3, 4]}), None, Blocks(np.arange(3)), settings)
    with pytest.raises(InputError, match="'by_value' yielded 'x is 4'"):
        bank.transform(dataset({"x": [1, 3]}))


def test_huge_values_keep_their_order_in_training_and_new_rows():
    def huge(data, memory):
        yield Column("huge", "", 10.0 ** data["x"].to_numpy())

    settings, rows = FeatureSettings(only=[], custom=[huge]), dataset({"x": range(10, 40)})
    bank, matrix = build_bank(rows, None, Blocks(np.arange(30) % 3), settings)
    assert (np.diff(matrix.take()[:, 0]) > 0).all()
    assert_array_equal(bank.transform(rows), matrix.take())
