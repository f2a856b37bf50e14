"""The passes that change course on long inputs."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from covey.features.events.codes import factorise, match
from covey.features.events.runs import LONG_RUN, Runs


def test_codes_agree_with_pandas_as_the_table_grows():
    drawn = np.random.default_rng(0).integers(2_000_000, size=700_000)
    values = pl.Series(drawn).scatter(np.flatnonzero(drawn % 50 == 0), None)
    expected, distinct = pd.factorize(values.to_numpy())
    codes, firsts = factorise(values)
    np.testing.assert_array_equal(codes, expected)
    np.testing.assert_array_equal(values.gather(firsts), distinct)
    known = pl.Series(distinct[:1000])
    np.testing.assert_array_equal(match(values, known), np.where(expected < 1000, expected, -1))


def test_long_and_short_runs_are_described_alike():
    values = np.random.default_rng(0).lognormal(size=4 * LONG_RUN)
    values[::7] = values[3 * LONG_RUN :] = np.nan
    starts, stops = np.array([0, 5, 9, 3 * LONG_RUN]), np.array([2, 1, 3, 4]) * LONG_RUN
    found = Runs(starts, stops).describe(values)
    for run, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        part = pd.Series(values[start:stop])
        expected = [part.mean(), part.var(), part.quantile(0.1), part.max()]
        assert [found[name][run] for name in ("mean", "var", "q10", "max")] == pytest.approx(
            expected, nan_ok=True
        )
