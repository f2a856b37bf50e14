"""Choosing input columns, on tables whose useful columns are known."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from search_tasks import SMALL, estimator, fixed_folds, labels_for, shop

from covey.features.errors import InputError
from covey.features.persist import archive
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec
from covey.searchers import SubsetSelector
from covey.searchers.ensemble.refitting import refit_model
from covey.searchers.runtime.budget import Budget
from covey.searchers.runtime.workers import Workers


def clinic(rows=300, noise=2, seed=0):
    """`mri` says most, `xray` nearly repeats it, and `hb` and `wbc` say less and less."""
    rng = np.random.default_rng(seed)
    names = ["age", "mri", "hb", "wbc", *(f"n{number}" for number in range(noise))]
    X = pd.DataFrame(rng.normal(size=(rows, len(names))), columns=names)
    X["xray"] = X["mri"] + 0.3 * rng.normal(size=rows)
    return X, (3 * X["mri"] + 2 * X["hb"] + X["wbc"] + 0.3 * rng.normal(size=rows)).to_numpy()


def selector(**params):
    return SubsetSelector(**{"evaluations": 4, "cv": 2, "n_jobs": 1} | params)


def test_by_default_it_takes_the_fewest_columns_that_do_as_well_as_any():
    X, y = clinic(noise=30)
    found = selector().fit(X, y)
    assert list(found.transform(X)) == found.columns_ == ["mri", "hb", "wbc"]
    assert [point["chosen"] for point in found.curve_[:2]] == [["mri"], ["mri", "hb"]]
    # What the missing columns leave unexplained, with the noise.
    errors = [point["estimate"] for point in found.curve_[:3]]
    assert errors == pytest.approx(np.sqrt([5.09, 1.09, 0.09]), rel=0.15)
    assert all(p["interval"][0] < p["estimate"] < p["interval"][1] for p in found.curve_)
    assert found.curve_[-1] == found.choice_["all_columns"]
    assert found.curve_[-1]["columns"] == X.shape[1]
    assert {name for name, share in found.stability_.items() if share} == {"mri", "hb", "wbc"}
    assert found.stand_ins_ == {"mri": ["xray"], "hb": [], "wbc": []}
    assert json.loads(json.dumps(found.choice_)) == found.choice_


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"columns": 2, "require": ["age"]}, ["age", "mri"]),
        ({"costs": {"mri": 400}, "max_cost": 2}, ["hb", "xray"]),
        ({"costs": {"mri": 9, "xray": 9, "hb": 0.7, "wbc": 0.3}, "max_cost": 9}, ["mri"]),
        ({"bundles": {"blood": ["hb", "wbc"]}, "max_cost": 2}, ["mri", "hb", "wbc"]),
        ({"bundles": {"scan": ["mri", "n0", "n1"]}, "columns": 2}, ["hb", "xray"]),
        ({"bundles": {"b": ["hb", "n0"]}, "require": ["n0"], "columns": 3}, ["mri", "hb", "n0"]),
    ],
)
def test_limits_hold_at_every_point(limits, expected):
    found = selector(**limits).fit(*clinic())
    assert found.columns_ == expected
    for point in found.curve_:
        assert point["columns"] == len(point["chosen"])
        assert point["cost"] <= limits.get("max_cost", np.inf)
        assert set(limits.get("require", ())) <= set(point["chosen"])
        for bundle in limits.get("bundles", {}).values():
            assert len(set(bundle) & set(point["chosen"])) in (0, len(bundle))


@pytest.mark.parametrize(
    ("limits", "cure"),
    [
        ({"columns": 1, "require": ["age", "hb"]}, "Raise `columns` to 2"),
        ({"costs": {"mrii": 3}}, "Did you mean 'mri'"),
        ({"require": ["same"]}, "no input of the model"),
        ({"require": ["mri"], "costs": {"mri": 9}, "max_cost": 5}, "Raise `max_cost` to 9"),
        ({"max_cost": 0.5}, "at least 1"),
        ({"bundles": {"a": ["hb"], "b": ["hb", "wbc"]}}, "merge the two"),
        ({"bundles": {"blood": ["hb", "wbc"]}, "costs": {"hb": 2}}, "cost to 'blood'"),
        ({"bundles": {"age": ["hb", "wbc"]}}, "Rename it"),
        ({"costs": {"hb": -1}}, "select.costs"),
        ({"columns": 0}, "select.columns"),
    ],
)
def test_impossible_requests_are_refused_before_the_bank_is_built(limits, cure):
    def family(data, memory):
        pytest.fail("The bank was built.")

    X, y = clinic(40)
    with pytest.raises(InputError, match=cure):
        selector(features={"custom": [family]}, **limits).fit(X.assign(same=1), y)


def test_columns_that_matter_only_together_are_found():
    X = np.random.default_rng(0).normal(size=(500, 12))
    found = selector(columns=2).fit(X, X[:, 4] * X[:, 9] > 0)
    assert found.get_support(indices=True).tolist() == [4, 9]


def test_with_shuffled_labels_the_whole_curve_is_at_chance():
    """The best few of 200 such columns score an AUC above 0.7 on the rows that chose them."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 200)), rng.integers(2, size=150)
    curve = selector(columns=6, scoring="auc", cv=3).fit(X, y).curve_
    assert max(point["estimate"] for point in curve) < 0.62


@pytest.mark.parametrize("select", [{"columns": 3}, {}])
def test_a_fold_is_predicted_the_same_whatever_its_labels(select):
    (X, y), (numbers, splits) = clinic(120), fixed_folds(120, 2)
    other = np.where(numbers == 0, 9 * X["n1"], y)
    first, second = (
        estimator("regression", cv=splits, select=select).fit(X, labels) for labels in (y, other)
    )
    assert "n1" in second.columns_
    np.testing.assert_array_equal(first.held_out_[numbers == 0], second.held_out_[numbers == 0])


@pytest.fixture(scope="module")
def compact():
    X, y = clinic()
    return estimator("regression", SMALL, cv=2, select={"columns": 3}).fit(X, y)


def test_the_model_reads_the_chosen_columns_alone(compact, tmp_path):
    X, y = clinic(seed=1)
    assert list(compact.get_feature_names_out()) == ["mri", "hb", "wbc"]
    assert {name for f in compact.model_.bank.features for name in f.inputs} == {"mri", "hb", "wbc"}
    errors = compact.predict(X[compact.columns_]) - y
    assert errors.std() == pytest.approx(compact.estimate_, rel=0.2)
    archive.save(compact.model_, tmp_path / "model.npz")
    assert archive.load(tmp_path / "model.npz").column_choice == compact.model_.column_choice


def test_no_group_median_is_taken_of_a_column_that_was_not_chosen():
    rng = np.random.default_rng(0)
    town, level = rng.integers(12, size=200), rng.normal(size=12)
    X = pd.DataFrame({"town": [f"t{n}" for n in town], "price": level[town] + rng.normal(size=200)})
    y = level[town] + 0.1 * rng.normal(size=200)
    for columns in (1, 2):
        select = {"columns": columns, "require": ["town"]}
        names = estimator("regression", select=select).fit(X, y).model_.bank.names
        assert ("median(price by town)" in names) == (columns == 2)


def test_intervals_hold_their_share_of_new_rows(compact):
    X, y = clinic(2000, seed=2)
    lower, upper = compact.predict_interval(X[compact.columns_], level=0.8).T
    assert 0.74 < np.mean((lower <= y) & (y <= upper)) < 0.92


def test_cores_change_nothing(compact):
    X, y = clinic()
    again = estimator("regression", SMALL, cv=2, select={"columns": 3}, n_jobs=3).fit(X, y)
    assert again.curve_ == compact.curve_
    assert again.estimate_ == compact.estimate_
    np.testing.assert_array_equal(again.predict(X), compact.predict(X))


@pytest.mark.parametrize("narrow", [False, True])
def test_a_refit_keeps_the_columns(narrow):
    X, y = clinic(120)
    old = estimator("regression", select={"columns": 2, "costs": {"age": 2}}).fit(X, y)
    table = (X[old.columns_] if narrow else X).assign(y=y + 9 * X["n1"] * (not narrow))
    training = load_training(DataSpec(train=table, target="y"), [], [])
    _, new = refit_model(old.model_, training, Budget(4), Workers(1))
    assert new.column_choice["chosen"] == ["mri", "hb"]
    assert any("optimistic" in notice.text for notice in new.notices) == narrow


def test_a_second_fit_resumes_from_the_storage(tmp_path):
    X, y = clinic(120)
    model = estimator("regression", select={"columns": 2}, storage=tmp_path / "search.db")
    first = model.fit(X, y).study_name_, model.predict(X)
    assert model.fit(X, y).study_name_ == first[0]
    np.testing.assert_array_equal(model.predict(X), first[1])


def test_in_time_order_the_folds_choose_from_earlier_rows():
    X, y = clinic()
    model = estimator("multiclass", select={"columns": 2}, validation={"time": "day"})
    model.fit(X.assign(day=np.arange(len(X))), labels_for("multiclass", y))
    assert "hb" in model.columns_
    assert np.isnan(model.held_out_[0]).all()


def test_event_columns_count_one_by_one_and_their_keys_are_free():
    data = shop(150)
    spent = data.visits.groupby("customer")["spent"].max()
    y = data.customers["customer"].map(spent).fillna(0) + 0.1 * data.customers["age"].fillna(40)
    X = data.customers.drop(columns="review")
    model = estimator("regression", select={"columns": 2}).fit(X, y, events={"visits": data.visits})
    assert model.columns_ == ["age", "visits.spent"]
    assert list(model.get_feature_names_out()) == ["customer", "age"]
    needed = model.layout_.required_columns(f.inputs for f in model.model_.bank.features)
    assert needed == ["customer", "age", "visits.customer", "visits.spent"]


def test_a_lookup_costs_its_key():
    rng = np.random.default_rng(0)
    shops = pd.DataFrame({"shop": [f"s{n}" for n in range(60)], "size": rng.normal(size=60)})
    X = pd.DataFrame({"shop": shops["shop"].sample(200, replace=True, random_state=0)})
    y = X.merge(shops, how="left")["size"].to_numpy() + rng.normal(size=200)
    X["noise"] = rng.normal(size=200)
    assert selector(columns=1).fit(X, y, lookups={"shops": shops}).columns_ == ["shop"]
    with pytest.raises(InputError, match="Name its key instead: 'shop'"):
        selector(require=["shops.size"]).fit(X, y, lookups={"shops": shops})


def test_the_page_runs_as_written():
    page = (Path(__file__).parents[3] / "docs" / "selecting.md").read_text("utf-8")
    code, names = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {}
    code = code.replace('time="10s"', 'time="1s", summaries=False, members=2, learners=["linear"]')
    exec(re.sub(r'time="\d+s"', "evaluations=4, cv=2, n_jobs=1", code), names)
    assert {"age", "bmi", "s5"} < set(names["selector"].columns_)
    assert np.corrcoef(names["predictions"], names["y"])[0, 1] > 0.6


def test_a_search_with_no_time_left_still_finds_the_useful_columns():
    found = selector(columns=3, evaluations=None, time=0.001).fit(*clinic(noise=30))
    assert "hb" in found.columns_
    assert {"mri", "xray"} & set(found.columns_)


def test_no_nearby_mean_is_taken_of_a_column_that_was_not_chosen():
    X = pd.DataFrame(np.random.default_rng(0).uniform(size=(120, 3)), columns=["lat", "lon", "tax"])
    X["tax"] += 3 * X["lat"]
    y = X["tax"] + np.random.default_rng(1).normal(size=120)
    for columns in (2, 3):
        select = {"columns": columns, "require": ["lat", "lon"]}
        names = estimator("regression", select=select).fit(X, y).model_.bank.names
        assert ("nearby(tax; lat, lon)" in names) == (columns == 3)
