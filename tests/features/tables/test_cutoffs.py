"""Which date cuts off the events, and that it is compared with them on one clock."""

import numpy as np
import pandas as pd
import pytest

from covey.features.errors import InputError
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec

RANDOM = np.random.default_rng(0)
START = pd.Timestamp("2024-03-01")
OWNERS = np.arange(600) % 30
TIMES = START + pd.to_timedelta(RANDOM.integers(0, 96, 600), unit="h")
SCORED = START + pd.to_timedelta(RANDOM.integers(30, 60, 30), unit="h")
EARLIER = np.bincount(OWNERS[SCORED[OWNERS] > TIMES], minlength=30).tolist()


def load(dates, times=TIMES, more=None, clock=None, **spec):
    main = pd.DataFrame({"user": range(30), **dates})
    log = pd.DataFrame({"user": OWNERS, **(more or {}), "time": times, "sum": np.arange(600) % 7})
    training = load_training(DataSpec(train=main), [EventSpec(path=log, **spec)], clock=clock)
    assert counts(training.layout.load(main, [log])) == counts(training)
    return training


def counts(loaded):
    (log,) = loaded.data.events
    seen = [log.keys == key for key in log.row_keys]
    if log.cutoffs is not None:
        seen = [own & (log.times < end) for own, end in zip(seen, log.cutoffs, strict=True)]
    return [own.sum() for own in seen]


def unix(times, unit="s"):
    return (times - pd.Timestamp(0)) // pd.Timedelta(1, unit)


@pytest.mark.parametrize("spec", [{}, {"key": "user"}, {"key": "user", "time": "time"}])
def test_the_date_that_events_lie_around_is_the_cutoff(spec):
    training = load({"opened": SCORED - pd.Timedelta("90D"), "scored": SCORED}, **spec)
    assert counts(training) == EARLIER
    assert any("Took 'scored' as the cutoff" in notice.text for notice in training.notices)


def test_a_date_that_is_the_same_in_every_row_is_a_cutoff_too():
    early = np.bincount(OWNERS[TIMES.day == 1], minlength=30).tolist()
    assert counts(load({"scored": "2024-03-02"})) == early


@pytest.mark.parametrize(
    ("dates", "spec"),
    [
        ({"scored": SCORED}, {"cutoff": False}),
        ({"signup": START + pd.Timedelta("9h")}, {}),
        ({"exported": SCORED + pd.Timedelta("9D")}, {}),
        ({"complained": SCORED.where(np.arange(30) % 2 == 0)}, {}),
    ],
)
def test_other_dates_cut_off_nothing(dates, spec):
    training = load(dates, **spec)
    assert (training.layout.events[0].cutoff, counts(training)) == (None, [20] * 30)


def test_several_likely_dates_are_refused_unless_one_orders_validation():
    dates = {"called": SCORED - pd.Timedelta("5h"), "scored": SCORED}
    with pytest.raises(InputError, match="'called', 'scored'"):
        load(dates)
    assert counts(load(dates, clock="scored")) == EARLIER


@pytest.mark.parametrize("cutoff", [None, "as_of"])
@pytest.mark.parametrize(
    ("cutoffs", "times"),
    [
        (unix(SCORED, "ms"), unix(TIMES)),
        (unix(SCORED), unix(TIMES, "ns")),
        (unix(SCORED), TIMES),
        (unix(SCORED) - unix(START), unix(TIMES) - unix(START)),
        (SCORED, TIMES.tz_localize("Asia/Tokyo")),
        (SCORED.strftime("%Y-%m-%dT%H:%M-08:00"), TIMES),
        (SCORED.tz_localize("UTC"), TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo")),
        (unix(SCORED), TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo")),
    ],
)
def test_units_and_zones_are_reconciled(cutoffs, times, cutoff):
    assert counts(load({"as_of": cutoffs}, times, cutoff=cutoff)) == EARLIER


def test_a_cutoff_far_beyond_every_event_is_refused():
    with pytest.raises(InputError, match="one unit"):
        load({"as_of": np.arange(1, 31) * 9000}, np.arange(600) % 97, cutoff="as_of")


@pytest.mark.parametrize("name", ["signup_date", "contract"])
def test_a_date_that_is_fixed_for_each_entity_is_not_the_events_time(name):
    assert load({}, more={name: SCORED[OWNERS]}).layout.events[0].time == "time"
