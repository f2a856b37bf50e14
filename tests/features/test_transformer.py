import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from search_tasks import fixed_folds, labels_for, shop
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from covey.features import FeatureBank, InputError
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec
from covey.searchers.prepare.building import bank_of
from covey.searchers.settings import Settings

UNWEIGHTED = "Label-free features count rows, so a weight of two is not the same as a copy."
EXEMPT = {
    "check_sample_weight_equivalence_on_dense_data": UNWEIGHTED,
    "check_sample_weight_equivalence_on_sparse_data": UNWEIGHTED,
}


# Several checks make the label from one column, which is reported as a leak.
@pytest.mark.filterwarnings("ignore:Possible leak")
@estimator_checks.parametrize_with_checks(
    [FeatureBank(n_jobs=1)], expected_failed_checks=lambda _: EXEMPT, xfail_strict=True
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
@pytest.mark.filterwarnings("ignore:Possible leak")
def test_scikit_learn_check_of_names(check):
    check("FeatureBank", FeatureBank(n_jobs=1))


@pytest.fixture(scope="module")
def data():
    return shop()


def shelves(rows=400, count=100):
    """A category of many small levels, and labels that go with it."""
    rng = np.random.default_rng(0)
    numbers = rng.integers(count, size=rows)
    X = pd.DataFrame({"shelf": [f"s-{n}" for n in numbers], "size": rng.normal(size=rows)})
    return X, (rng.random(rows) < np.where(numbers % 2, 0.75, 0.25)) * 1


def means(X, y, **params):
    bank = FeatureBank(n_jobs=1, cv=params.pop("cv", 5)).set_output(transform="pandas")
    return bank.fit_transform(X, y, **params)["target_mean(shelf)"].to_numpy(), bank


def test_fit_transform_has_not_seen_a_rows_own_label():
    X, y = shelves()
    numbers, splits = fixed_folds(len(X), 4)
    before, bank = means(X, y, cv=splits)
    after, _ = means(X, np.where(numbers == 0, 1 - y, y), cv=splits)
    np.testing.assert_array_equal(after[numbers == 0], before[numbers == 0])
    seen = bank.transform(X)["target_mean(shelf)"]
    assert 0.6 < roc_auc_score(y, before) < roc_auc_score(y, seen) - 0.1


@pytest.mark.filterwarnings("ignore:Possible leak")
def test_groups_and_copies_of_a_row_do_not_teach_each_other():
    X, _ = shelves()
    y = X["shelf"].str[2:].astype(int).to_numpy() % 2
    assert roc_auc_score(y, means(X, y)[0]) > 0.95
    assert np.ptp(means(X, y, groups=X["shelf"])[0]) == 0
    assert np.ptp(means(X.assign(size=X.groupby("shelf")["size"].transform("first")), y)[0]) == 0


def test_an_event_column_named_as_the_labels_is_left_out():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"user": range(30)}), pd.Series(np.arange(30) % 2, name="churned")
    log = pd.DataFrame({"user": np.arange(90) % 30, "churned": rng.random(90)})
    with pytest.warns(UserWarning, match="holds the target 'churned'"):
        bank = FeatureBank(n_jobs=1).fit(X, y, events=log.assign(sum=rng.random(90)))
    assert not any("churned" in name for name in bank.get_feature_names_out())


def test_splits_in_time_order_leave_the_oldest_rows_missing():
    values, _ = means(*shelves(), cv=TimeSeriesSplit(3))
    assert np.isnan(values).tolist() == [True] * 100 + [False] * 300


def test_it_gives_the_bank_of_the_features_command(data):
    y = labels_for("multiclass", data.signal)
    training = load_training(
        DataSpec(train=data.customers), [EventSpec(path=data.visits)], labels=y
    )
    names, matrix = bank_of(training, Settings(), 1)
    bank = FeatureBank(n_jobs=1)
    np.testing.assert_array_equal(bank.fit_transform(data.customers, y, events=data.visits), matrix)
    assert list(bank.get_feature_names_out()) == names
    copy = pickle.loads(pickle.dumps(bank))
    np.testing.assert_array_equal(copy.transform(data.customers), bank.transform(data.customers))


def test_without_labels_no_feature_uses_them(data):
    bank = FeatureBank(n_jobs=1)
    matrix = bank.fit_transform(data.customers, events=data.visits)
    np.testing.assert_array_equal(matrix, bank.transform(data.customers))
    assert not any(feature.uses_labels for feature in bank.bank_.features)


def test_frames_come_out_with_names_and_the_index(data):
    X = data.customers.set_index(data.customers.index + 1000)
    bank = FeatureBank(features={"only": ["numbers", "event_counts"]})
    frame = bank.set_output(transform="pandas").fit_transform(X, events={"visits": data.visits})
    assert frame.index.equals(X.index)
    counts = X["customer"].map(data.visits["customer"].value_counts()).fillna(0)
    assert frame["count(visits)"].tolist() == counts.tolist()
    new = bank.set_output(transform="polars").transform(X, events=pd.concat([data.visits] * 2))
    assert isinstance(new, pl.DataFrame)
    assert new["count(visits)"].to_list() == (2 * counts).tolist()


def test_it_feeds_any_model_in_a_pipeline(data):
    steps = FeatureBank(n_jobs=1), SimpleImputer(), StandardScaler(), LogisticRegression()
    y, given = labels_for("binary", data.signal), {"featurebank__events": data.visits}
    pipeline = make_pipeline(*steps)
    found = cross_val_score(pipeline, data.customers, y, cv=2, scoring="roc_auc", params=given)
    assert found.mean() > 0.65


@pytest.mark.parametrize(
    ("params", "message"),
    [({"cv": 1}, "at least 2"), ({"features": {"only": ["number"]}}, "Did you mean 'numbers'")],
)
def test_a_mistake_is_named(params, message):
    with pytest.raises(InputError, match=message):
        FeatureBank(**params).fit(*shelves())
