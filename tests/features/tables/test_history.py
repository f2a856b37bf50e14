"""New rows and the training events that a study or an estimator keeps."""

import numpy as np
import polars as pl
import pytest

from covey.features import FeatureBank
from covey.features.bank import build_bank
from covey.features.cv.crossfit import Blocks
from covey.features.settings import FeatureSettings
from covey.features.tables.history import History
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec
from covey.studies.demo_data import generate_auctions


@pytest.fixture(scope="module")
def auctions():
    bidders, bids = generate_auctions(bidders=300, bids=3000)
    training = load_training(DataSpec(train=bidders, target="outcome"), [EventSpec(path=bids)])
    settings = FeatureSettings(only=["event_counts", "event_context"])
    bank, _ = build_bank(training.data, training.target, Blocks(np.arange(300) % 2), settings)
    return bidders, bids, training.layout, History.of(training.data), bank


def test_a_row_given_its_own_events_keeps_the_others_as_context(auctions):
    bidders, bids, layout, history, bank = auctions
    expected = bank.transform(layout.load(bidders, [bids]).data)
    own = bids.filter(pl.col("bidder_id").is_in(bidders["bidder_id"][:20].implode()))
    found = bank.transform(history.load(layout, bidders, [own]).data)
    np.testing.assert_allclose(found[:20], expected[:20], rtol=1e-6)
    assert not found[20:, bank.names.index("count(events)")].any()


def test_rows_that_the_kept_events_do_not_know_get_a_notice(auctions):
    bidders, _, layout, history, _ = auctions
    strangers = bidders.with_columns(bidder_id="new " + pl.col("bidder_id"))
    assert not history.load(layout, bidders).notices
    (notice,) = history.load(layout, strangers).notices
    assert "--events" in notice.text


@pytest.mark.parametrize("as_file", [False, True])
def test_an_estimator_given_new_events_keeps_the_same_context(auctions, as_file, tmp_path):
    bidders, bids, layout, history, bank = auctions
    bids.write_csv(path := tmp_path / "events.csv")
    estimator = FeatureBank(features={"only": bank.settings.only}, n_jobs=1)
    estimator.fit(bidders.drop("outcome"), events=path if as_file else bids)
    own = bids.filter(pl.col("bidder_id").is_in(bidders["bidder_id"][:20].implode()))[::2]
    expected = bank.transform(history.load(layout, bidders, [own]).data)
    np.testing.assert_array_equal(estimator.transform(bidders, events=own), expected)
    assert not np.array_equal(bank.transform(layout.load(bidders, [own]).data), expected, True)


def test_an_array_with_a_lookup_takes_its_histories_from_the_training_events():
    X = np.array([["a", "p"], ["b", "q"], ["c", "p"]], object)
    events = {"table": pl.DataFrame({"x0": list("aab")}), "key": "x0"}
    lookups = {"table": pl.DataFrame({"x1": ["p", "q"], "size": [1.5, 4.0]}), "key": "x1"}
    estimator = FeatureBank(features={"only": ["numbers", "event_counts"]}, n_jobs=1)
    estimator.fit(X, events=events, lookups=lookups)
    assert estimator.transform(X).tolist() == [[1.5, 2], [4, 1], [1.5, 0]]
