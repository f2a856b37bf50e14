"""A feature depends on the input columns that it lists, and on no others."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from text_tables import FILLER, questions, reviews

from covey.features import Column, InputError
from covey.features.bank import build_bank
from covey.features.catalog import FAMILIES
from covey.features.cv.crossfit import Blocks
from covey.features.persist import archive
from covey.features.settings import FeatureSettings
from covey.features.tables.history import History
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec, LookupSpec
from covey.features.text.sentences import SentenceEncoder

ROWS = 160
START = np.datetime64("2023-01-01", "us")
LOOKUPS = [
    LookupSpec(
        name="shops",
        key="shop",
        path=pl.DataFrame(
            {"shop": list("pqrstu"), "floor": [1.5, 4, 2, 8, 3, 5], "town": [*"xyzxyz"]}
        ),
    ),
    LookupSpec(
        name="towns",
        key="town",
        parent="shops",
        path=pl.DataFrame({"town": list("xyz"), "people": [7.5, 1.0, 30.0]}),
    ),
    LookupSpec(
        name="brands",
        key="brand",
        parent="orders",
        path=pl.DataFrame({"brand": list("abcd"), "rating": [2.5, 4.0, 1.0, 3.5]}),
    ),
]


def moments(rng, count):
    return START + rng.integers(0, 60 * 24 * 60, count).astype("timedelta64[m]")


def numbers(rng):
    size, section = rng.lognormal(size=ROWS), rng.integers(0, 6, ROWS)
    blank = rng.random((3, ROWS)) < 0.15
    columns = {
        **{f"m{i}": size * rng.lognormal(0, 0.3, ROWS) for i in range(12)},
        "age": np.where(blank[0], -999, section * 9 + rng.integers(0, 30, ROWS)),
        "hour": rng.integers(0, 24, ROWS),
        **{f"{end}_lat": rng.uniform(40, 41, ROWS) for end in ("home", "work")},
        **{f"{end}_lon": rng.uniform(-74, -73, ROWS) for end in ("home", "work")},
        "seat": [f"{'PQRS'[code % 4]}{code}" for code in rng.integers(0, 40, ROWS)],
        "grade": rng.choice(["poor", "fair", "good", "excellent"], ROWS),
        "section": [f"s{code}" for code in section],
        "desk": np.where(blank[1], None, np.array(list("uvw"))[section // 2]).tolist(),
        "opened": moments(rng, ROWS),
        "closed": moments(rng, ROWS),
    }
    return {"": pl.DataFrame(columns)}


def texts(rng):
    first, second = np.array(questions(ROWS, 0)[:2])[:, rng.integers(ROWS, size=ROWS)]
    body = reviews(ROWS, rng)[0]
    columns = {
        "first": first,
        "second": second,
        "title": reviews(ROWS, rng, cues=("sad", "happy"), filler=FILLER[16:])[0],
        "body": body,
        "copy": [text + " again" * (row % 20 == 0) for row, text in enumerate(body)],
        "stars": rng.normal(size=ROWS),
        "topic": rng.choice(list("abc"), ROWS),
    }
    return {"": pl.DataFrame(columns)}


def linked(rng):
    count = 6 * ROWS
    main = {
        "customer": [f"c{row}" for row in range(ROWS)],
        "as_of": moments(rng, ROWS),
        "shop": rng.choice(list("pqrstu"), ROWS),
        "shops.floor": rng.normal(size=ROWS),
        "amount": rng.lognormal(size=ROWS),
        "brand": rng.choice(list("abcd"), ROWS),
    }
    orders = {
        "buyer": rng.choice(main["customer"], count),
        "order": [f"o{row}" for row in range(count)],
        "time": moments(rng, count),
        "due": moments(rng, count),
        "amount": rng.lognormal(size=count),
        "brand": rng.choice(list("abcd"), count),
        "ip": [f"host {code}" for code in rng.integers(0, 30, count)],
        "note": reviews(count, rng)[0],
    }
    items = {"order": rng.choice(orders["order"], count), "weight": rng.lognormal(size=count)}
    return {"": pl.DataFrame(main), "orders": pl.DataFrame(orders), "items": pl.DataFrame(items)}


#: Each case's tables, its cutoff and its settings.
CASES = {
    "columns": (numbers, None, {"columns": {"crosses": [("seat", "grade")]}}),
    "text": (texts, None, {"embeddings": "letters"}),
    "events": (linked, None, {}),
    "cutoff": (linked, "as_of", {}),
    "depth": (linked, None, {"events": {"depth": 3}}),
    "recipe": (linked, None, {"only": ["numbers", "event_recipe"]}),
}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Gives a case's layout and bank. Counts of letters stand in for a sentence encoder."""
    vectors = tmp_path_factory.mktemp("inputs") / "vectors.txt"
    lines = (f"{word} {len(word)} {place} {place % 3}\n" for place, word in enumerate(FILLER))
    vectors.write_text("".join(lines))

    @cache
    def fit(case):
        make, cutoff, options = CASES[case]
        tables = make(np.random.default_rng(0))
        words = [name for name in ("title", "body", "copy") if name in tables[""]]
        data = DataSpec(
            train=tables[""],
            types=dict.fromkeys(words, "text"),
            pairs=[("first", "second")] if words else [],
        )
        links = {
            "orders": {
                "key": {"parent": "customer", "child": "buyer"},
                "time": "time",
                "cutoff": cutoff or False,
            },
            "items": {"key": "order", "parent": "orders"},
        }
        events = [EventSpec(name=n, path=tables[n], **links[n]) for n in links if n in tables]
        labels = np.random.default_rng(1).integers(2, size=ROWS)
        training = load_training(data, events, LOOKUPS if events else (), labels=labels)
        text = {"vectors": str(vectors), "topics": [2]}
        settings = FeatureSettings(**{"only": list(FAMILIES), "text": text} | options)
        blocks = Blocks(np.arange(ROWS) % 2)
        bank, _ = build_bank(training.data, training.target, blocks, settings, nested=False)
        return training.layout, bank

    def embed(texts, jobs):
        return np.array([[text.count(letter) / 9 for letter in "aeiou"] for text in texts])

    with patch.object(SentenceEncoder, "find", lambda name: SimpleNamespace(embed=embed)):
        yield fit


def inputs_by_name(bank):
    return {feature.name: feature.inputs for feature in bank.features}


def test_every_built_in_family_declares_its_inputs(fitted):
    features = [feature for case in CASES for feature in fitted(case)[1].features]
    assert {feature.family for feature in features} == set(FAMILIES)
    assert [feature.name for feature in features if not feature.inputs] == []


@pytest.mark.parametrize("case", CASES)
def test_a_feature_changes_with_the_columns_that_it_needs_and_no_others(fitted, case):
    layout, bank = fitted(case)
    rng = np.random.default_rng(2)
    tables = CASES[case][0](rng)
    needs = [layout.required_columns([feature.inputs]) for feature in bank.features]

    def transform(tables):
        main, *events = tables.values()
        return bank.transform(layout.load(main, events).data)

    before = transform(tables)
    for table, frame in tables.items():
        for column in frame:
            name = f"{table}.{column.name}" if table else column.name
            shuffled = frame.with_columns(column.gather(rng.permutation(len(column))))
            after = transform(tables | {table: shuffled})
            # Sums follow the order of events, so their last bit may differ.
            changed = ~np.isclose(before, after, 1e-5, 1e-6, equal_nan=True).all(axis=0)
            needed = np.array([name in columns for columns in needs])
            assert np.array(bank.names)[changed & ~needed].tolist() == [], name


@pytest.mark.parametrize("case", CASES)
def test_some_features_are_computed_from_their_own_columns_alone(fitted, case):
    layout, bank = fitted(case)
    tables = CASES[case][0](np.random.default_rng(2))
    main, *events = tables.values()
    whole = bank.transform(layout.load(main, events).data)
    alike = {}
    for place, feature in enumerate(bank.features):
        alike.setdefault(tuple(layout.required_columns([feature.inputs])), []).append(place)
    for needed, places in list(alike.items())[:: max(1, len(alike) // 12)]:
        main, *events = (
            frame.select(c for c in frame.columns if f"{table}.{c}".lstrip(".") in needed)
            for table, frame in tables.items()
        )
        rows = layout.needing([bank.features[places[0]].inputs]).load(main, events)
        (found,) = bank.chunks(rows.data, only=bank.selection(places))
        np.testing.assert_allclose(found[:, places], whole[:, places], 1e-5, 1e-6, err_msg=needed)
        assert not [notice for notice in rows.notices if notice.prominent]


def test_a_pandas_frame_keeps_an_id_that_links_only_unread_events():
    main = pl.DataFrame({"user": list("abcdef"), "age": [3, 1, 4, 1, 5, 9], "y": [0, 1] * 3})
    visits = pl.DataFrame({"user": list("aabcdf"), "spent": [2, 7, 1, 8, 2, 8]})
    events = [EventSpec(path=visits, key="user", name="visits")]
    layout = load_training(DataSpec(train=main, target="y", id="user"), events).layout
    rows = layout.needing([["age"]]).load(main.to_pandas())
    assert rows.ids.to_list() == list("abcdef")


def test_column_families_skip_the_columns_that_no_wanted_feature_reads(fitted):
    layout, bank = fitted("columns")
    data = layout.load(numbers(np.random.default_rng(2))[""]).data
    last = {"numbers", "categories", "arithmetic", "dates", "holidays"}
    for place in {f.family: p for p, f in enumerate(bank.features) if f.family in last}.values():
        own = replace(data, frame=data.frame.select(bank.features[place].inputs))
        (found,) = bank.chunks(own, only=bank.selection([place]))
        np.testing.assert_array_equal(found[:, place], bank.transform(data)[:, place])


def test_a_feature_is_found_when_its_namesake_is_not_wanted():
    frame = pl.DataFrame({"a": ["x", "x", "x", "b=c"], "a=b": ["c", "y", "y", "y"]})
    data = load_training(DataSpec(train=frame)).data
    bank = build_bank(data, None, Blocks(np.arange(4) % 2), FeatureSettings(only=["categories"]))[0]
    assert bank.names == ["a=b=c", "a=b=c #2"]
    (found,) = bank.chunks(data, only=bank.selection([1]))
    assert found[:, 1].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("case", ["events", "cutoff", "depth", "recipe"])
def test_an_entity_s_own_events_serve_all_built_in_features(fitted, case, monkeypatch):
    monkeypatch.setattr("covey.features.tables.history.PARTIAL_SHARE", 1)
    layout, bank = fitted(case)
    main, *events = linked(np.random.default_rng(2)).values()
    history = History.read(layout, events)
    assert not bank.selection(range(len(bank.features))).needs_context
    whole = bank.transform(history.load(layout, main).data)[3:5]
    own = history.load(replace(layout, context=False), main[3:5]).data
    assert len(own.events[0].keys) <= events[0]["buyer"].is_in(["c3", "c4"]).sum() + 1
    assert own.events[0].times.max() == events[0]["time"].max()
    np.testing.assert_allclose(bank.transform(own), whole, 1e-5, 1e-6)


@pytest.mark.parametrize(
    ("case", "feature", "inputs"),
    [
        ("columns", "target_mean(seat & grade)", ("seat", "grade")),
        ("columns", "median(age by section)", ("age", "section")),
        ("text", "words(body)", ("body", "copy")),
        ("events", "count(orders)", ("orders.buyer",)),
        ("events", "gini(orders.ip)", ("orders.ip",)),
        ("events", "last(orders.amount)", ("orders.amount", "orders.time")),
        ("events", "last(items.weight)", ("items.weight", "orders.time")),
        ("cutoff", "count(orders)", ("orders.time", "as_of")),
        ("cutoff", "count(items)", ("items.order", "orders.time", "as_of")),
        ("depth", "count(orders)", ("orders.buyer",)),
    ],
)
def test_inputs_have_the_names_that_the_user_knows(fitted, case, feature, inputs):
    assert inputs_by_name(fitted(case)[1])[feature] == inputs


@pytest.mark.parametrize(
    ("inputs", "columns"),
    [
        (["towns.people", "amount"], ["shop", "amount"]),
        (["shops.floor"], ["shops.floor"]),
        (["shops.floor'"], ["shop"]),
        (["orders.brands.rating"], ["customer", "orders.buyer", "orders.brand"]),
        (["items.order"], ["customer", "orders.buyer", "orders.order", "items.order"]),
    ],
)
def test_inputs_lead_to_the_columns_that_a_user_supplies(fitted, inputs, columns):
    assert fitted("events")[0].required_columns([inputs]) == columns


def test_a_feature_with_no_inputs_needs_every_column(fitted):
    layout, bank = fitted("cutoff")
    every = layout.required_columns(feature.inputs for feature in bank.features)
    assert layout.required_columns([["amount"], None]) == every


def custom_bank(inputs):
    def doubled(data, memory):
        yield Column("doubled", "Twice the amount", 2 * data["amount"], inputs)

    data = load_training(DataSpec(train=pl.DataFrame({"amount": [0.5, 2.5]}))).data
    settings = FeatureSettings(only=[], custom=[doubled])
    return build_bank(data, None, Blocks(np.arange(2)), settings)[0]


@pytest.mark.parametrize(
    ("given", "kept"), [(None, None), (["amount"] * 2, ("amount",)), ("amount", ("amount",))]
)
def test_a_custom_family_s_inputs_are_stored(given, kept, tmp_path):
    archive.save(custom_bank(given).features, tmp_path / "features.npz")
    assert archive.load(tmp_path / "features.npz")[0].inputs == kept


def test_an_unknown_input_is_refused():
    with pytest.raises(InputError, match="'doubled' lists the unknown input 'amont'"):
        custom_bank(["amont"])
