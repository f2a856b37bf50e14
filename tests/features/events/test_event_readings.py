"""Logs in long form."""

import numpy as np
import polars as pl
import pytest
from event_logs import dataset, fit

KINDS = {"test": "category", "result": "number"}


def readings(apart):
    rng = np.random.default_rng(0)
    tests = rng.integers(3, size=600)
    events = pl.DataFrame(
        {
            "key": [f"k{n}" for n in rng.integers(30, size=600)],
            "time": rng.permutation(600),
            "test": np.array(["pulse", "sugar", "salt"])[tests],
            "result": apart * tests + rng.normal(size=600),
        }
    )
    rows = pl.DataFrame({"key": [f"k{n}" for n in range(30)]})
    bank, matrix = fit(dataset(rows, events, KINDS), only=["event_counts", "event_readings"])
    return rows, events, dict(zip(bank.names, matrix.T, strict=True))


@pytest.mark.parametrize("statistic", ["mean", "last"])
def test_each_kind_of_reading_gets_its_own_statistics(statistic):
    rows, events, features = readings(apart=50)
    own = events.filter(test="sugar").sort("time").group_by("key")
    expected = rows.join(
        own.agg(getattr(pl, statistic)("result")), "key", "left", maintain_order="left"
    )
    found = features[f"{statistic}(log.result where test = sugar)"]
    np.testing.assert_allclose(found, expected["result"], rtol=1e-6)


def test_a_category_that_says_nothing_of_the_number_gives_none():
    assert list(readings(apart=0)[2]) == ["count(log)"]
