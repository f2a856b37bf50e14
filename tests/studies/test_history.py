"""New rows and the events that a study keeps."""

import numpy as np
import polars as pl
import pytest

from covey.features.bank import build_bank
from covey.features.cv.crossfit import Blocks
from covey.features.settings import FeatureSettings
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec
from covey.studies.demo_data import generate_auctions
from covey.studies.folder.history import History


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
    found = bank.transform(history.around(layout.load(bidders, [own])).data)
    np.testing.assert_allclose(found[:20], expected[:20], rtol=1e-6)
    assert not found[20:, bank.names.index("count(events)")].any()


def test_rows_that_the_kept_events_do_not_know_get_a_notice(auctions):
    bidders, _, layout, history, _ = auctions
    strangers = bidders.with_columns(bidder_id="new " + pl.col("bidder_id"))
    assert not history.behind(layout.load(bidders)).notices
    (notice,) = history.behind(layout.load(strangers)).notices
    assert "--events" in notice.text
