"""Tasks, labels, weights and leaks."""

import numpy as np
import pandas as pd
import pytest

from covey.features.errors import InputError
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec, LookupSpec


def train(y, name="y", columns=None, **spec):
    table = {"a": np.random.default_rng(9).random(len(y)), name: y, **(columns or {})}
    return load_training(DataSpec(train=table, target=name, **spec))


def said(training, prominent=False):
    return " ".join(notice.text for notice in training.notices if notice.prominent == prominent)


@pytest.mark.parametrize(
    "pair", [("no", "yes"), ("False", "True"), ("-1", "1"), ("0.0", "1.0"), ("human", "bot")]
)
def test_any_spelling_of_two_labels_gives_the_same_target(pair):
    training = train([pair[position] for position in (1, 0, 0, 1, 0)])
    assert training.target.values.tolist() == [1, 0, 0, 1, 0]
    assert (training.target.task, training.target.labels) == ("binary", list(pair))
    assert f"positive label is {pair[1]!r}" in said(training)


def test_an_affirmative_label_is_positive_even_when_common():
    assert train(["Yes", "yes", "no", "yes "]).target.labels == ["no", "Yes"]
    assert train(["1", "1.0", "0", "1"]).target.values.tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize(
    ("y", "positive", "values"),
    [
        (["bot", "human", "human"], "human", [0, 1, 1]),
        (["0.0", "1.0", "1.0"], 0, [1, 0, 0]),
        (["true", "false", "true"], False, [0, 1, 0]),
        (["A", "B", "C", "D"], ["B", "D"], [0, 1, 0, 1]),
        (["-2", "-1", "0.4", "2"], "<= -1", [1, 1, 0, 0]),
        (["<=50", ">50", ">50"], ">50", [0, 1, 1]),
    ],
)
def test_the_positive_label_can_be_chosen(y, positive, values):
    target = train(y, positive=positive).target
    assert (target.task, target.values.tolist(), len(target.labels)) == ("binary", values, 2)


@pytest.mark.parametrize("pair", [(False, True), (0, 1), (0.0, 1.0), ("0", "1"), ("A", "NA")])
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical])
def test_labels_from_python_keep_their_values(pair, wrap):
    labels = wrap([pair[0], pair[1], pair[0]])
    target = load_training(DataSpec(train=np.eye(3)), labels=labels).target
    assert [(type(label), label) for label in target.labels] == [(type(v), v) for v in pair]


@pytest.mark.parametrize(
    ("y", "name", "task"),
    [
        (np.arange(300) % 3, "y", "multiclass"),
        (np.arange(300) % 10, "y", "multiclass"),
        (np.arange(300) % 40, "label", "multiclass"),
        (np.arange(300) % 40, "y", "regression"),
        (np.arange(300) % 4, "visit_count", "regression"),
        (np.random.default_rng(0).poisson(2, 300), "y", "regression"),
        (np.arange(300) % 3 / 2, "y", "regression"),
        (["$1,200.50", "$3", "$7"], "y", "regression"),
        (["01", "02", "03"], "y", "multiclass"),
    ],
)
def test_the_task_is_inferred(y, name, task):
    assert train(y, name).target.task == task


def test_the_task_can_be_forced():
    assert train(["2", "10", "2"], task="regression").target.values.tolist() == [2, 10, 2]
    assert train(["2", "10", "1"], task="multiclass").target.labels == ["1", "2", "10"]


@pytest.mark.parametrize(
    "y", [["1", "", "0", "NA"], ["bot", None, "human", "?"], [1, np.nan, 0, None]]
)
def test_rows_with_no_label_are_left_out_and_counted(y):
    columns = {"id": list("pqrs"), "w": [2, None, 3, 1]}
    training = train(y, columns=columns, id="id", weight="w")
    assert training.ids.to_list() == ["p", "r"]
    assert training.target.weights.tolist() == [2, 3]
    assert (training.data.rows, list(training.data.kinds)) == (2, ["a"])
    assert "2 rows with no label" in said(training)


def test_na_is_a_class_among_country_codes():
    assert train(["NA", "US", "FR"]).target.labels == ["FR", "NA", "US"]


def test_a_rare_class_is_kept_and_noticed():
    training = train(["a", "b"] * 10 + ["c"])
    assert training.target.labels == ["a", "b", "c"]
    assert "'c' (1)" in said(training)


@pytest.mark.parametrize(
    ("y", "spec", "message"),
    [
        (["a", "a"], {}, "one label only, 'a'"),
        ([], {}, "no rows"),
        (["", None], {}, "blank in every row"),
        ([0, 1], {"drop": ["a"]}, "no usable column: 'a' is listed in `drop`"),
        (["a", "b", "c"], {"task": "binary"}, "3 labels"),
        (["a", "b"], {"task": "regression"}, "should hold numbers"),
        ([*map(str, range(30)), "oops"], {}, "should hold numbers, and has 'oops'"),
        ([1.5, np.inf, 2], {}, "infinity"),
        ([1.5, -1e300, 2], {}, "a number beyond"),
        (["a", "b"], {"positive": "c"}, "no label 'c'.*'a', 'b'"),
        ([1, 2, 3], {"positive": "> 5"}, "holds for no row"),
        ([f"c{row}" for row in range(1001)], {}, "1,001 classes"),
        ([0, 1], {"weight": "w", "columns": {"w": [1, -1]}}, "negative"),
        ([0, 1], {"weight": "w", "columns": {"w": [0, 0]}}, "zero in every row"),
    ],
)
def test_an_unusable_target_is_refused_with_its_cause(y, spec, message):
    with pytest.raises(InputError, match=message):
        train(y, **spec)


def test_a_misspelt_target_and_too_few_labels_are_refused():
    with pytest.raises(InputError, match="Did you mean 'outcome'"):
        load_training(DataSpec(train={"a": [1, 2], "outcome": [0, 1]}, target="outcom"))
    with pytest.raises(InputError, match="one value for each row"):
        load_training(DataSpec(train=np.eye(3)), labels=[0, 1])


def noisy_table(task):
    random = np.random.default_rng(0)
    y = {
        "binary": (random.random(400) < 0.05).astype(int),
        "multiclass": random.integers(0, 12, 400),
        "regression": random.normal(size=400),
    }[task]
    columns = {f"n{position}": random.normal(size=400) for position in range(100)}
    columns |= {
        f"c{size}": random.integers(0, size, 400).astype(str) + "c" for size in (2, 90, 300)
    }
    columns["strong"] = y / y.std() / 2 + random.normal(size=400)
    columns["sparse"] = np.arange(400) == 7
    return y, columns


@pytest.mark.parametrize(
    ("task", "copy"),
    [
        ("binary", lambda y: 1 - y),
        ("binary", lambda y: np.where(y, "bot", "human")),
        ("binary", lambda y: np.where(y, 5.0, np.nan)),
        ("binary", lambda y: y + np.linspace(0, 0.05, len(y))),
        ("binary", lambda y: np.where(y, np.linspace(-9, 8, len(y)), 0)),
        ("binary", lambda y: np.where(y, -1, np.linspace(3, 8, len(y)))),
        (
            "binary",
            lambda y: [f"gone for reason {n} of many" if v else "" for n, v in enumerate(y)],
        ),
        ("binary", lambda y: [f"2024-01-{n % 28 + 1}" if v else None for n, v in enumerate(y)]),
        ("multiclass", lambda y: np.where(y == 3, np.nan, np.linspace(0, 1, len(y)))),
        ("multiclass", lambda y: y * 5 % 12),
        ("multiclass", lambda y: y.astype(str) + "x"),
        ("regression", lambda y: y),
        ("regression", lambda y: -np.exp(3 * y)),
    ],
)
def test_a_copy_of_the_target_is_left_out_unless_kept(task, copy):
    y, columns = noisy_table(task)
    training = train(y, columns=columns | {"copy": copy(y)}, task=task)
    assert said(training, prominent=True).count("Possible leak") == 1
    assert "'copy'" in said(training, prominent=True)
    assert "copy" not in training.data.kinds
    assert training.layout.load(columns | {"a": y}).data.kinds == training.data.kinds
    kept = train(y, columns=columns | {"copy": copy(y)}, task=task, keep=["copy"])
    assert "copy" in kept.data.kinds
    assert not said(kept, prominent=True)


def test_columns_that_an_honest_rule_or_chance_could_explain_stay():
    random = np.random.default_rng(0)
    x = random.normal(size=400)
    y = x > 0
    often_blank = np.where(random.random(400) < np.where(y, 0.05, 0.95), np.nan, random.random(400))
    assert {"x", "blank"} < set(train(y, columns={"x": x, "blank": often_blank}).data.kinds)
    assert "x" in train(3 * x + random.normal(0, 0.02, 400), columns={"x": x}).data.kinds


def test_the_parts_of_a_total_are_left_out():
    members, guests = np.random.default_rng(0).integers(0, 90, (2, 200))
    training = train(members + guests, columns={"members": members, "guests": guests})
    assert list(training.data.kinds) == ["a"]


def test_a_copy_of_the_target_in_a_linked_table_is_left_out():
    random = np.random.default_rng(0)
    y, owners = random.integers(2, size=60), random.integers(60, size=300)
    main = {"user": np.arange(60), "y": y}
    log = {"user": owners, "state": np.where(y[owners], "gone", "here"), "sum": random.random(300)}
    lookup = {"user": np.arange(60), "flag": 1 - y, "size": random.random(60)}
    linked = [EventSpec(path=log)], [LookupSpec(path=lookup)]
    training = load_training(DataSpec(train=main, target="y"), *linked)
    del log["state"]
    for data in (training.data, training.layout.load(main, [log]).data):
        assert (data.frame.columns, data.events[0].frame.columns) == (["lookup.size"], ["sum"])
    log["state"] = y[owners]
    spec = DataSpec(train=main, target="y", keep=["events.state", "lookup.flag"])
    assert not said(load_training(spec, *linked), prominent=True)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_strong_honest_column_is_no_leak(task):
    y, columns = noisy_table(task)
    assert not said(train(y, columns=columns, task=task), prominent=True)


def test_a_target_that_sums_two_columns_is_noticed():
    _, columns = noisy_table("regression")
    training = train(columns["n3"] + columns["n8"], columns=columns)
    assert "sum of 'n3' and 'n8'" in said(training, prominent=True)


def test_a_row_number_in_a_table_sorted_by_label_is_an_id():
    table = {"n": range(60), "a": [0.5, 1.5, 2.5] * 20, "y": [0] * 30 + [1] * 30}
    training = load_training(DataSpec(train=table, target="y"))
    assert (training.layout.id, list(training.data.kinds)) == ("n", ["a"])
    assert not said(training, prominent=True)
