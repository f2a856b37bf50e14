"""Dated rows: the horizon, labels that overlap, and dates that shuffling would hide."""

import numpy as np
import pandas as pd
import pytest
from search_tasks import estimator
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import TimeSeriesSplit

from covey.features import InputError
from covey.features.cv.horizon import infer_horizon
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec
from covey.features.target import Target
from covey.searchers.prepare.dating import telling_date
from covey.searchers.prepare.identity import identities
from covey.searchers.prepare.splitting import split_rows
from covey.searchers.settings import Settings

START = pd.Timestamp("2021-03-01")


def dated(days):
    return START + pd.to_timedelta(days, unit="D")


def split(X, y, splits=None, **validation):
    settings = Settings(validation=validation)
    columns, clock = settings.validation.columns(), settings.validation.time
    training = load_training(DataSpec(train=X), labels=y, reserved=columns, clock=clock)
    return training, *split_rows(training, settings, identities(training), splits=splits)


def scattered():
    rng = np.random.default_rng(0)
    days = rng.integers(300, size=400)
    return pd.DataFrame({"t": days, "x": rng.normal(size=400)}), rng.normal(size=400), days


@pytest.mark.parametrize(("horizon", "length"), [("10d", 10), ("12 weeks", 84), (25, 25)])
@pytest.mark.parametrize("by", [5, "part"])
def test_every_split_learns_from_just_the_windows_that_have_ended(horizon, length, by):
    X, y, days = scattered()
    X = X.assign(t=days if horizon == length else dated(days), part=days // 50)
    training, folds, _ = split(X, y, time="t", horizon=horizon, folds=by)
    for fold in folds.held_out:
        held = folds.blocks.rows(fold)
        ended = np.flatnonzero(days + length <= days[held].min())
        assert len(ended)
        np.testing.assert_array_equal(folds.training_rows(fold), ended)
        crossed = folds.dealt(fold)
        for block in set(crossed.numbers[held]):
            np.testing.assert_array_equal(crossed.rows(*crossed.training_blocks(block)), ended)
    rows = folds.training_rows(folds.deciding[0])
    inner = folds.inner(None, rows, training.target, 0)
    assert len(rows) == 400
    for block in inner.predictable:
        latest = days[inner.rows(*inner.training_blocks(block))].max()
        assert latest + length <= days[inner.rows(block)].min()


def test_labels_within_the_horizon_reach_no_held_out_prediction():
    X, y, days = scattered()
    X["shop"] = [f"shop {number % 9}" for number in range(400)]
    given = {"validation": {"time": "t", "horizon": 40}, "summaries": True, "sizes": [2]}
    model = estimator("regression", **given).fit(X, y)
    before, last = model.held_out_, model.model_.assessment.folds.blocks.rows(2)
    after = model.fit(X, y + 100 * (days + 40 > days[last].min())).held_out_
    np.testing.assert_array_equal(after[last], before[last])


@pytest.mark.parametrize(
    ("validation", "message"),
    [
        ({"horizon": 5}, "needs folds by"),
        ({"time": "t", "horizon": "5d"}, "times that are numbers"),
        ({"time": "t", "horizon": -1}, "0 or more"),
        ({"time": "date", "horizon": 5}, "times that are dates"),
        ({"time": "date", "horizon": "3m"}, "times that are dates"),
        ({"time": "date", "horizon": "400d"}, "spans 299d"),
    ],
)
def test_a_horizon_that_cannot_apply_is_refused(validation, message):
    X, y, days = scattered()
    with pytest.raises(InputError, match=message):
        split(X.assign(date=dated(days)), y, **validation)


def test_a_splitter_keeps_its_gap():
    X, y, _ = scattered()
    splits = list(TimeSeriesSplit(3, gap=17).split(X))
    folds = split(X, y, splits)[1]
    for fold, (train, test) in zip(folds.held_out, splits, strict=True):
        np.testing.assert_array_equal(folds.training_rows(fold), train)
        np.testing.assert_array_equal(folds.blocks.rows(fold), test)


def panel(window):
    """Eighty shops over forty weeks, with lasting levels, a shared trend and summed sales."""
    rng = np.random.default_rng(1)
    sales = rng.normal(size=(40 + window, 80)) + rng.normal(size=80) / 2
    sums = np.array([sales[week : week + window].sum(axis=0) + week / 4 for week in range(40)])
    weeks, shops = np.divmod(np.arange(3200), 80)
    return weeks, shops, sums.ravel()


@pytest.mark.parametrize(("window", "least", "most"), [(1, 0, 0), (3, 3, 5), (12, 12, 18)])
def test_the_horizon_is_read_from_labels_that_overlap(window, least, most):
    weeks, shops, y = panel(window)
    target = Target("regression", y, np.ones(len(y)), [])
    assert least <= infer_horizon(shops, 1.0 * weeks, target) <= most


def test_an_entity_is_known_by_a_fixed_trait_and_a_horizon_of_zero_overrules():
    weeks, shops, y = panel(8)
    X = pd.DataFrame({"week": weeks, "area": np.sqrt(shops)})
    for given, least, most in [(None, 8, 13), (0, 1, 1)]:
        _, folds, notices = split(X, y, time="week", horizon=given)
        gap = weeks[folds.blocks.rows(3)].min() - weeks[folds.training_rows(3)].max()
        assert least <= gap <= most
        assert len(notices) == (given is None)


def wandering(drift, name="sold"):
    rng = np.random.default_rng(2)
    days, x = rng.permutation(600), rng.normal(size=600)
    return pd.DataFrame({name: dated(days), "x": x}), x + drift * days + rng.normal(size=600), days


@pytest.mark.parametrize(
    ("drift", "name", "stretch", "tells"),
    [
        (0.02, "sold", 1, True),
        (0, "sold", 1, False),
        (0.02, "DOB", 1, False),
        (0.02, "d", 30, False),
    ],
)
def test_only_a_date_of_the_row_that_matters_is_found(drift, name, stretch, tells):
    X, y, days = wandering(drift, name)
    training, folds, _ = split(X.assign(**{name: dated(days * stretch)}), y)
    assert (telling_date(training, training.target, folds, 0) is not None) == tells


def test_dates_that_matter_change_the_estimate_and_not_the_model():
    X, y, days = wandering(0.02)
    given = {"learners": ["forest"], "cv": 3}
    checked = estimator("regression", **given).fit(X, y)
    shuffled = estimator("regression", validation={"time": False}, **given).fit(X, y)
    np.testing.assert_array_equal(checked.predict(X), shuffled.predict(X))
    assert checked.estimate_ > 1.4 * shuffled.estimate_
    assert np.isnan(checked.held_out_[days < 100]).all()
    assert any("'sold'" in notice for notice in checked.notices_)


@pytest.mark.parametrize("numeric", [False, True])
def test_time_validation_keeps_the_recent_level(numeric):
    X, y, days = wandering(0.02)
    X, old = X.assign(sold=days) if numeric else X, days < 550
    model = estimator("regression", validation={"time": "sold"}, evaluations=40).fit(X[old], y[old])
    # The mean of the training rows is off by 6.
    assert root_mean_squared_error(y[~old], model.predict(X[~old])) < 2
