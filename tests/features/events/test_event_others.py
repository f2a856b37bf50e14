"""A few entities scored against the indexes of a kept log, and against the whole of that log."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from event_logs import dates, fit

from covey.features.tables.history import History
from covey.features.tables.loading import load_training
from covey.features.tables.partial import PartialEvents
from covey.features.tables.specs import DataSpec, EventSpec

DAY, ENTITIES = 86_400, 80
FAMILIES = ["event_counts", "event_times", "event_context"]


def log(seed, count=1500):
    """Unsorted, with ties, blanks, a hole of 20 days, and entities that pause for longer."""
    random = np.random.default_rng(seed)

    def blanked(values):
        return pl.Series(values).scatter(np.flatnonzero(random.random(count) < 0.05), None)

    seconds = random.integers(0, 40 * 8, count) * DAY // 8
    seconds += 20 * DAY * (seconds > 15 * DAY)
    keys = random.integers(ENTITIES, size=count)
    keys[(keys == 1) & (seconds > 2 * DAY) & (seconds < 55 * DAY)] = 0
    return pl.DataFrame(
        {
            "key": [f"k{n}" for n in keys],
            "time": blanked(dates(seconds)),
            "room": blanked([f"{n}th" for n in random.integers(30, size=count)]),
            "ip": blanked([f"{n}th" for n in random.integers(900, size=count)]),
            "grade": random.integers(seed, seed + 5, count),
        }
    )


@pytest.fixture(scope="module", params=["cutoffs", "times", "sorted", "no times"])
def trained(request):
    rows, events = pl.DataFrame({"key": [f"k{n}" for n in range(ENTITIES)] * 2}), log(0)
    cutoff = "as_of" if request.param == "cutoffs" else False
    if cutoff:
        rows = rows.with_columns(as_of=events["time"].head(len(rows)))
    if request.param == "sorted":
        events = events.drop_nulls("time").sort("time")
    time = None if request.param == "no times" else "time"
    spec = EventSpec(path=events, key="key", time=time, cutoff=cutoff)
    training = load_training(DataSpec(train=rows), [spec])
    bank, _ = fit(training.data, only=FAMILIES)
    return rows, training.layout, History.of(training.data), bank


def assert_same_as_whole(trained, keys, *events):
    rows, layout, history, bank = trained
    rows = rows.filter(pl.col("key").is_in(keys))
    whole = history.load(layout, rows, events).data
    part = history.load(replace(layout, context=False), rows, events).data
    assert isinstance(part.events[0], PartialEvents)
    assert len(part.events[0].keys) < len(whole.events[0].keys) / 10
    np.testing.assert_array_equal(bank.transform(part), bank.transform(whole))


@pytest.mark.parametrize("keys", [["k1"], ["k7"], ["k2", "k3", "k30"]])
def test_kept_histories_have_the_features_that_the_whole_log_gives(trained, keys):
    assert_same_as_whole(trained, keys)


@pytest.mark.parametrize("days", [0, 10, 100])
def test_given_events_replace_their_entities_and_may_fill_or_open_holes(trained, days):
    given = log(1).filter(pl.col("key").is_in(["k1", "k2", "k9"]))
    given = given.with_columns(pl.col("time") + pl.duration(days=days))
    assert_same_as_whole(trained, ["k1", "k2", "k5"], given)


def test_threads_may_share_a_log_that_is_not_yet_indexed(trained):
    rows, layout, history, bank = trained
    expected = bank.transform(history.load(layout, rows).data)[:6]
    fresh, narrow = History(history.tables), replace(layout, context=False)
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda row: bank.transform(fresh.load(narrow, rows[row]).data), range(6))
    np.testing.assert_array_equal(np.vstack(list(found)), expected)
