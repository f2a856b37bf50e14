"""What must hold of the event bank as a whole."""

import numpy as np
import polars as pl
import pytest
from event_logs import KINDS, dataset, dates, fit, produce, random_log, table
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

from covey.features.dataset import Dataset
from covey.features.events import log, vocabulary
from covey.features.family import Column, Evidence
from covey.features.persist import archive
from covey.studies.demo_data import generate_auctions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BID_KINDS = {"bid_id": "number"} | dict.fromkeys(
    ["auction", "merchandise", "device", "country", "ip", "url"], "category"
)


@pytest.fixture(scope="module")
def auctions():
    return [table.rename({"bidder_id": "key"}) for table in generate_auctions(900, 12_000)]


def assert_same(first, second):
    assert first[0].names == second[0].names
    assert_array_equal(first[1], second[1])


def columns(data, **options):
    return {item.name: item.values for item in produce(data, **options) if isinstance(item, Column)}


@pytest.mark.parametrize("seed", range(3))
def test_events_from_the_last_cutoff_on_change_nothing(seed):
    rows, events = random_log(seed, cutoffs=True)
    last = rows["cutoff"].max()
    late = random_log(seed + 10)[1].with_columns(
        time=last + pl.duration(days=pl.int_range(pl.len()) % 3 * 50),
        item=pl.lit("new"),
        amount=1e9,
    )
    short, long = (fit(dataset(rows, each)) for each in (events, pl.concat([late, events])))
    assert_same(short, long)
    assert (short[0].terms, short[0].findings) == (long[0].terms, long[0].findings)


def test_later_events_do_not_reach_a_row_with_an_earlier_cutoff():
    rows, events = random_log(3, cutoffs=True)
    bank, _ = fit(dataset(rows, events))
    together = bank.transform(dataset(rows, events))
    for place, cutoff in enumerate(rows["cutoff"]):
        past = events.filter(pl.col("time") < cutoff) if cutoff else events.clear()
        assert_array_equal(bank.transform(dataset(rows[place], past))[0], together[place])


@pytest.mark.parametrize("cutoffs", [False, True])
def test_a_saved_bank_scores_a_row_alone_as_in_training(cutoffs, tmp_path):
    rows, events = random_log(4, cutoffs)
    bank, matrix = fit(dataset(rows, events))
    archive.save(bank, tmp_path / "bank.npz")
    loaded = archive.load(tmp_path / "bank.npz")
    alone = np.vstack([loaded.transform(dataset(rows[n], events)) for n in range(len(rows))])
    assert_array_equal(alone, bank.transform(dataset(rows, events)))
    plain = [not feature.uses_labels for feature in bank.features]
    assert_array_equal(alone[:, plain], matrix[:, plain])


def test_a_seed_may_have_more_than_32_bits():
    bank, _ = fit(dataset(*random_log(0)), only=["event_values"], seed=2**40)
    assert "svd1(log.item)" in bank.names


@pytest.mark.parametrize("timed", [False, True])
def test_the_order_of_the_file_is_no_signal(timed):
    rows, events = random_log(5)
    events = events.unique(["key", "time"], maintain_order=True) if timed else events.drop("time")
    shuffled = events.sample(fraction=1, shuffle=True, seed=0)
    assert_same(fit(dataset(rows, events)), fit(dataset(rows, shuffled)))


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(log, "THREADED_EVENTS", 0)
    rows, events = random_log(6, cutoffs=True)
    assert_same(fit(dataset(rows, events)), fit(dataset(rows, events), jobs=3))


def test_with_a_clock_no_feature_tells_the_absolute_time():
    rows, events = random_log(7)
    kinds = KINDS | {"due": "datetime"}
    events = events.with_columns(due=pl.col("time") + pl.duration(hours=pl.int_range(pl.len())))
    later = events.with_columns(pl.col("time", "due") + pl.duration(weeks=30))
    for main, clock, same in [(rows, "day", True), (rows, None, False)]:
        bank, _ = fit(dataset(main, events, kinds, clock))
        now, then = (bank.transform(dataset(main, each, kinds, clock)) for each in (events, later))
        assert np.allclose(now, then, equal_nan=True) == same
    found = columns(dataset(*random_log(7, cutoffs=True), clock="day"))
    assert "recency(log)" in found and "last_time(log)" not in found


def test_rows_that_share_long_histories_keep_to_the_latest_events(monkeypatch):
    monkeypatch.setattr(log, "MAX_VISITS", 20_000)
    events = pl.DataFrame({"key": "k", "time": range(2000), "size": np.arange(2000) + 0.5})
    rows = pl.DataFrame({"key": "k", "cutoff": range(0, 2000, 10)})
    data = dataset(rows, events, {"size": "number"})
    found = columns(data)
    assert_array_equal(found["count(log)"], rows["cutoff"])
    assert_array_equal(found["min(log[-64:].size)"][10:], rows["cutoff"][10:] - 63.5)
    assert "latest 64 events" in fit(data)[0].notices[0].text


def test_rows_that_share_many_values_get_a_bounded_matrix(monkeypatch):
    monkeypatch.setattr(vocabulary, "MAX_ENTRIES", 5000)
    events = pl.DataFrame({"key": "k", "item": [f"{n % 500}th" for n in range(1000)]})
    items = produce(dataset(pl.DataFrame({"key": ["k"] * 100}), events, {"item": "category"}))
    assert max(item.matrix.nnz for item in items if isinstance(item, Evidence)) == 5000


def test_the_recipe_is_ten_of_the_default_features(auctions):
    bidders, bids = auctions
    labels = bidders["outcome"].to_numpy()
    ten, small = fit(dataset(bidders, bids, BID_KINDS), labels, only=["event_recipe"])
    assert " ".join(ten.names).replace("log.", "") == (
        "count(log) median(gap(log)) var(gap(log)) once_share(ip) gini(device) gini(ip) gini(url) "
        "distinct(auction) blacklist(device) blacklist(country)"
    )
    bank, large = fit(dataset(bidders, bids, BID_KINDS), labels)
    assert_array_equal(small, large[:, [bank.names.index(name) for name in ten.names]])
    assert len(bank.names) > 150 and not any("bid_id" in name for name in bank.names)
    listed = bids.join(bidders, on="key").filter(
        pl.col("country") == next(iter(ten.terms["blacklist(log.country)"]))
    )
    assert listed.unique("key")["outcome"].mean() > 2 * labels.mean()


def test_blacklists_are_at_chance_for_shuffled_labels(auctions):
    bidders, bids = auctions
    data = dataset(bidders, bids, dict.fromkeys(["device", "country"], "category"))

    def scores(labels):
        bank, matrix = fit(data, labels, only=["event_recipe"])
        lists = matrix[:, [feature.uses_labels for feature in bank.features]]
        return [roc_auc_score(labels, column) for column in lists.T]

    labels, random = bidders["outcome"].to_numpy(), np.random.default_rng(0)
    assert max(scores(labels)) > 0.6
    shuffled = [scores(random.permutation(labels)) for _ in range(20)]
    assert np.mean(shuffled) == pytest.approx(0.5, abs=0.02)


def test_columns_that_number_the_events_are_left_out():
    random = np.random.default_rng(0)
    numbers = {
        "line": random.permutation(200),
        "order_id": random.integers(10**15, size=200),
        "cents": random.choice(10**7, 200, replace=False),
    }
    events = pl.DataFrame(numbers).with_columns(
        key=pl.Series(random.choice(list("abcd"), 200)), token=pl.format("t{}", "line")
    )
    kinds = dict.fromkeys(numbers, "number") | {"token": "category"}
    names = " ".join(columns(dataset(pl.DataFrame({"key": list("abc")}), events, kinds)))
    assert [column for column in kinds if f"log.{column}" in names] == ["cents"]


def test_text_dates_and_numbered_labels_become_features():
    events = pl.DataFrame(
        {
            "key": ["a", "a", "b", "b", "c"],
            "time": dates([0, 10, 20, 30, 40]),
            "due": dates([60, 130, None, 30, 50]),
            "note": ["Very good", "good", None, "很好 good", "bad"],
            "model": ["type 1", "type 4", "type 4", "type 9", "type 9"],
        }
    )
    kinds = {"due": "datetime", "note": "text", "model": "category"}
    rows = pl.DataFrame({"key": ["a", "b", "z"]})
    found = columns(dataset(rows, pl.concat([events] * 10), kinds))
    for name, expected in {
        "mean(lead(log.due))": [90, 0, np.nan],
        "mean(length(log.note))": [6.5, 7, np.nan],
        "distinct(words(log.note))": [2, 3, 0],
        "share(words(log.note) = good)": [2 / 3, 1 / 3, np.nan],
        "mean(suffix(log.model))": [2.5, 6.5, np.nan],
    }.items():
        np.testing.assert_allclose(found[name], expected, err_msg=name)


def test_wide_and_many_tables_give_a_bounded_bank():
    random = np.random.default_rng(0)
    rows, events = random_log(8)
    wide = {f"x{n}": random.random(len(events)) for n in range(300)}
    events, kinds = events.with_columns(**wide), dict.fromkeys(wide, "number") | KINDS
    bank, _ = fit(dataset(rows, events, kinds))
    assert len(bank.names) < 1400 and "gini(log.shop)" in bank.names
    assert "columns of log are left out" in bank.notices[0].text
    tables = [table(rows, events, KINDS, f"log{n}") for n in range(30)]
    items = produce(Dataset(pl.DataFrame(), {}, len(rows), tables))
    assert sum(isinstance(item, Column | Evidence) for item in items) < 1600


def test_one_event_a_row_gives_each_column_once():
    rows, events = random_log(9)
    found = columns(dataset(rows, events.unique("key", keep="first", maintain_order=True)))
    assert [name for name in found if "log.size" in name] == ["mean(log.size)"]
    assert not any("gap" in name or "gini" in name for name in found)


@pytest.mark.parametrize("cutoffs", [False, True])
def test_extreme_and_absent_events_give_no_infinity(cutoffs):
    rows, events = random_log(10, cutoffs)
    events = events.with_columns(pl.col("time").dt.epoch("s").cast(float))
    rows = rows.with_columns(pl.col("^cutoff$").dt.epoch("s").cast(float))
    wild = events.with_columns(
        size=events["size"].scatter([0, 1, 2], [np.inf, -np.inf, 1e300]),
        time=events["time"].scatter([3, 4, 5], [np.inf, -1e300, 1e300]),
    )
    for training in (events, wild, events.with_columns(time=pl.lit(5.0))):
        bank, matrix = fit(dataset(rows, training))
        for new in (wild, events.clear()):
            assert not np.isinf(np.vstack([matrix, bank.transform(dataset(rows, new))])).any()


def test_cutoffs_that_hide_every_event_are_noticed():
    events = pl.DataFrame({"key": "k", "time": range(100, 120), "size": np.arange(20) + 0.5})
    for last, noticed in ((100, True), (101, False)):
        rows = pl.DataFrame({"key": "k", "cutoff": [5, 50, last]})
        texts = [getattr(i, "text", "") for i in produce(dataset(rows, events, {"size": "number"}))]
        assert any(text.startswith("No event of log") for text in texts) == noticed
