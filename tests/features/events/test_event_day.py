import numpy as np
import polars as pl
import pytest
from event_logs import dataset, fit, produce

from covey.features.events.scales import fit_scales
from covey.features.family import Column, Finding
from covey.studies.demo_data import DAY, generate_auctions


def day_of(times):
    return fit_scales(pl.Series(np.sort(times))).day


def draw(random, rate, count=20_000):
    """Times whose density follows `rate`, which has one entry a unit of time."""
    return random.choice(len(rate), count, p=rate / rate.sum()) + random.random(count)


@pytest.mark.parametrize(("seed", "count"), [(0, 3000), (1, 30_000), (2, 30_000)])
def test_the_masked_day_is_recovered_and_reported(seed, count):
    bidders, bids = generate_auctions(300, count, seed)
    rows, events = (table.rename({"bidder_id": "key"}) for table in (bidders, bids))
    bank, _ = fit(dataset(rows, events, {}))
    (finding,) = bank.findings
    assert (finding.topic, finding.subject) == ("activity", "log")
    facts = finding.facts
    assert facts["day"] == pytest.approx(DAY, rel=0.003)
    assert sum(facts["counts"]) == sum(facts["hours"]) == count
    assert len(facts["edges"]) == len(facts["counts"]) + 1
    assert facts["edges"][0] == pytest.approx(bids["time"].min(), abs=2)
    assert facts["edges"][-2] < bids["time"].max() < facts["edges"][-1]
    assert "length of a day" in bank.notices[0].text
    assert {"entropy(hour(log))", "peak(log, 1 hour)"} <= set(bank.names)


HOURS = np.arange(24 * 56)
WAVE = np.sin(2 * np.pi * HOURS / 24)


@pytest.mark.parametrize(
    "rate",
    [
        (1 + 0.5 * WAVE) * np.linspace(1, 10, len(HOURS)),
        (1 + 0.4 * WAVE) * np.where(HOURS // 24 % 7 < 5, 1, 0.1),
        1 + 0.3 * WAVE + 0.6 * np.sin(4 * np.pi * HOURS / 24),
        1.0 * (WAVE > 0.5)[: 24 * 6],
    ],
    ids=["growth", "quiet weekends", "rush hours", "silent nights"],
)
def test_the_day_is_told_from_other_movements(rate):
    assert day_of(draw(np.random.default_rng(0), rate)) == pytest.approx(24, rel=0.02)


def test_a_day_in_seconds_is_exact():
    assert day_of(3600 * draw(np.random.default_rng(0), 1 + 0.5 * WAVE)) == 86_400


NOISES = {
    "even": lambda random: random.random(5000),
    "few": lambda random: random.random(60),
    "decay": lambda random: random.exponential(size=5000),
    "drift": lambda random: draw(random, np.exp(random.normal(0, 0.05, 2000).cumsum()), 5000),
    "bursts": lambda random: random.random(100).repeat(50) + random.normal(0, 0.002, 5000),
    "blocks": lambda random: 14 * random.integers(3, size=5000) + 3 * random.random(5000),
    "whole steps": lambda random: random.integers(13_001, size=5000),
    "weeks of days": lambda random: draw(random, 1.0 + (np.arange(400) % 7 < 5), 5000) // 1,
}


@pytest.mark.parametrize("noise", NOISES)
def test_no_day_is_claimed_for_noise(noise):
    days = [day_of(NOISES[noise](np.random.default_rng(seed))) for seed in range(8)]
    assert days == [None] * 8


def test_holes_in_the_log_stay_out_of_the_gaps():
    block = np.arange(0, 1000, 2)
    times = 2**55 + np.concatenate([block, block + 50_000])
    keys = np.where(np.arange(1000) % 5, "busy", "steady")
    events = pl.DataFrame({"key": keys, "time": times})
    items = produce(dataset(pl.DataFrame({"key": ["steady", "busy"]}), events, {}))
    steady = {item.name: item.values[0] for item in items if isinstance(item, Column)}
    assert (steady["max(gap(log))"], steady["span(log)"]) == (10, 50_990)
    assert [item.facts["day"] for item in items if isinstance(item, Finding)] == [None]
