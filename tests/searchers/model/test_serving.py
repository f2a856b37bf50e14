"""A fitted model as a service: the columns that it needs, threads, and intervals."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

from covey.features import InputError
from covey.searchers import SubsetEnsembleRegressor
from covey.studies import Study


def houses(rows, seed):
    """The noise is six times as great where `old` is positive."""
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({name: rng.normal(size=rows) for name in ["size", "old", *"abcdefghij"]})
    noise = np.where(table["old"] > 0, 1.8, 0.3) * rng.normal(size=rows)
    return table, 3 * table["size"].to_numpy() + noise


@pytest.fixture(scope="module")
def fitted():
    return SubsetEnsembleRegressor(evaluations=20, members=5, n_jobs=1).fit(*houses(1200, 0))


def bounds(fitted, table, level):
    model = fitted.model_
    (matrix,) = model.chunks(model.reading(fitted.layout_).load(table).data)
    return model.predict_interval(matrix, level).T


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_hold_their_share_of_new_rows(fitted, level):
    table, values = houses(4000, 1)
    lower, upper = bounds(fitted, table, level)
    assert np.mean((lower <= values) & (values <= upper)) == pytest.approx(level, abs=0.04)


def test_intervals_follow_the_noise_and_are_narrower_than_one_width(fitted):
    table, values = houses(4000, 1)
    lower, upper = bounds(fitted, table, 0.9)
    widths, old = upper - lower, table["old"].to_numpy() > 0
    assert widths[old].mean() > 2 * widths[~old].mean()
    assert widths.mean() < 2 * np.quantile(np.abs(values - fitted.predict(table)), 0.9)


@pytest.mark.parametrize(("level", "text"), [(90, "between 0 and 1"), (0.99999, "too few")])
def test_an_impossible_level_is_refused(fitted, level, text):
    with pytest.raises(InputError, match=text):
        bounds(fitted, houses(3, 1)[0], level)


def test_threads_that_share_a_fresh_model_get_the_batch_s_answers(fitted):
    table, fresh = houses(40, 1)[0], pickle.loads(pickle.dumps(fitted))
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(fresh.predict, table.iter_slices(1))))
    np.testing.assert_allclose(alone, fitted.predict(table), 1e-12)


def test_a_model_needs_the_columns_that_it_names_and_no_others(tmp_path):
    table, values = houses(300, 0)
    options = {"sizes": 2, "members": 2, "summaries": False, "features": {"only": ["numbers"]}}
    small = SubsetEnsembleRegressor(evaluations=20, n_jobs=1, search={"invent": False}, **options)
    expected = small.fit(table, values).predict(table)
    names = small.model_.input_names(small.layout_)
    assert set(names) == {name for member in small.members_ for name in member.features}
    np.testing.assert_array_equal(small.predict(table[names]), expected)
    study = Study.from_estimator(small, tmp_path / "study")
    np.testing.assert_allclose(study.predict(table[names])["prediction"], expected, 1e-12)
    spoiled = table.with_columns(pl.exclude(names).cast(pl.String) + " or so")
    np.testing.assert_array_equal(small.predict(spoiled), expected)
    with pytest.raises(InputError, match=f"has no column '{names[0]}'"):
        small.predict(table.drop(names[0]))


@pytest.mark.parametrize("width", [6, 40])
def test_a_pandas_frame_s_unread_columns_are_not_converted(width):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, width))).add_prefix("c")
    options = {"sizes": 2, "members": 2, "summaries": False, "features": {"only": ["numbers"]}}
    small = SubsetEnsembleRegressor(evaluations=20, n_jobs=1, search={"invent": False}, **options)
    expected = small.fit(table, np.sin(table["c1"]) - table["c4"] ** 2).predict(
        pl.from_pandas(table)
    )
    names = small.model_.input_names(small.layout_)
    # Complex numbers are refused in any column that is converted.
    spoiled = table.astype(dict.fromkeys(table.columns.difference(names), complex))
    assert len(names) < width
    for given in (table, spoiled, spoiled.iloc[:, ::-1]):
        np.testing.assert_array_equal(small.predict(given), expected)
    with pytest.raises(InputError, match=f"has no column '{names[0]}'"):
        small.predict(table.drop(columns=names))
