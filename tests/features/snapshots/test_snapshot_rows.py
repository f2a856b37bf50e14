"""The snapshots' rows and labels, against a slow count."""

from datetime import datetime, timedelta

import polars as pl
import pytest
from order_logs import START, orders, windows

from covey.features import InputError, make_snapshots
from covey.features.snapshots import rows as snapshot_rows

MONTH = timedelta(days=30)
LOG = orders()


def cut(log=LOG, target="any(orders)", horizon="30d", **more):
    return make_snapshots(log, target, horizon, key="customer", time="ordered_at", **more)


def labels(rows):
    return {(customer, cutoff): label for customer, cutoff, label in rows.iter_rows()}


@pytest.mark.parametrize(
    ("target", "label"),
    [
        ("any(orders)", bool),
        ("none(orders)", lambda paid: not paid),
        ("count(orders)", len),
        ("sum(orders.amount)", lambda paid: sum(order["amount"] for order in paid)),
    ],
)
@pytest.mark.parametrize("active", [None, 20])
def test_labels_equal_a_slow_count(target, label, active):
    rows = cut(LOG.reverse(), target, where={"status": "paid"}, active=active and f"{active}d")
    cutoffs = rows["cutoff"].unique()
    slow = windows(LOG, cutoffs, MONTH, active and timedelta(days=active))
    paid = {row: [e for e in later if e["status"] == "paid"] for row, later in slow.items()}
    assert labels(rows) == pytest.approx({row: float(label(own)) for row, own in paid.items()})
    assert timedelta(0) <= LOG["ordered_at"].max() - cutoffs.max() - MONTH < timedelta(days=1)


@pytest.mark.parametrize(("unit", "dtype"), [(86_400, pl.Float64), (1e-9, pl.Int64)])
def test_numbers_serve_as_time(unit, dtype):
    seconds = (pl.col("ordered_at") - START).dt.total_seconds()
    times = seconds / unit if unit > 1 else seconds * 10**9 + 3 * 10**18
    log, horizon = LOG.with_columns(times.cast(dtype)), round(30 * 86_400 / unit)
    rows = cut(log, "count(orders)", horizon)
    slow = windows(log, rows["cutoff"].unique(), horizon)
    assert labels(rows) == {row: len(later) for row, later in slow.items()}


def test_a_mistyped_year_adds_no_idle_snapshots():
    stray = LOG.head(2).with_columns(
        ordered_at=pl.Series([datetime(2099, 1, 1), datetime(1970, 1, 1)])
    )
    assert cut(pl.concat([LOG, stray]))["cutoff"].unique().equals(cut()["cutoff"].unique())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"horizon": "120d"}, "too short for a horizon of 120d.*at most 86d"),
        ({"every": "170d"}, "Set `every` to 30d"),
        ({"every": "1min"}, "too many for memory"),
        ({"horizon": 30}, "`horizon` = 30.* dates"),
        ({"horizon": "0d"}, "above 0"),
        ({"where": {"status": "payed"}}, "No event .* status = 'payed'.*'paid'"),
        ({"where": {"amount": LOG["amount"][200]}}, "nearly constant: it is 0"),
        ({"target": "sum(orders)"}, r"sum\(orders.COLUMN\)"),
        ({"target": "sum(orders.status)"}, "must hold finite numbers"),
        ({"target": "mean(orders.amount)"}, "no target for snapshots"),
    ],
)
def test_a_mistake_is_named(given, message):
    with pytest.raises(InputError, match=message):
        cut(**given)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(snapshot_rows, "ROW_LIMIT", 300)
    with pytest.raises(InputError, match=r"too many for memory.*`active`"):
        cut()
