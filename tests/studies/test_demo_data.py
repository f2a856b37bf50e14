import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from covey.studies.demo_data import DAY, START, generate_auctions


@pytest.fixture(scope="module")
def tables():
    return generate_auctions(3000, 100_000)


@pytest.fixture(scope="module")
def habits(tables):
    bidders, bids = tables
    summary = bids.group_by("bidder_id").agg(
        pl.len(),
        pl.col("auction", "device", "country", "ip", "url").n_unique(),
        gap=pl.col("time").diff().median(),
    )
    return bidders.select("bidder_id", "outcome").join(summary, on="bidder_id", how="left")


def test_tables_have_the_competition_s_columns(tables):
    bidders, bids = tables
    assert bidders.columns == ["bidder_id", "payment_account", "address", "outcome"]
    assert (
        " ".join(bids.columns) == "bid_id bidder_id auction merchandise device time country ip url"
    )
    assert (bidders["bidder_id"].n_unique(), bids.height) == (3000, 100_000)
    assert set(bids["bidder_id"]) < set(bidders["bidder_id"])


def test_time_is_masked_in_three_blocks_with_a_daily_cycle(tables):
    time = tables[1]["time"]
    assert time.is_sorted() and time.min() > 2**53
    days = (time.to_numpy() - START) / DAY
    assert np.diff(days)[np.diff(days) > 1].round().tolist() == [11, 11]
    hours = np.bincount((days % 1 * 24).astype(int))
    assert hours.max() > 3 * hours.min()


def test_bots_are_busy_but_the_busiest_bidder_is_human(habits):
    active = habits.drop_nulls("len")
    medians = dict(active.group_by("outcome").agg(pl.col("len").median()).iter_rows())
    assert medians[1] > 3 * medians[0]
    assert active.sort("len")["outcome"][-1] == 0
    assert 0.04 < habits["outcome"].mean() < 0.06


def test_no_single_feature_separates_bots(habits):
    for column in habits.drop("bidder_id", "outcome").fill_null(0):
        assert 0.1 < roc_auc_score(habits["outcome"], column) < 0.9


@pytest.mark.parametrize(("bidders", "bids"), [(2, 0), (2, 1), (50, 20), (40, 3000)])
def test_any_size_repeats_for_a_seed(bidders, bids):
    first, again, other = (generate_auctions(bidders, bids, seed) for seed in (1, 1, 2))
    assert [table.height for table in first] == [bidders, bids]
    assert all(a.equals(b) for a, b in zip(first, again, strict=True))
    assert not first[0].equals(other[0])
