"""The passing of time is no drift."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from order_logs import START, orders

from covey.searchers import SubsetEnsembleRegressor

LOG = orders(customers=400, days=400)
EVENTS = {"table": LOG, "key": "customer", "time": "ordered_at", "cutoff": "as_of"}


def customers(days, seed):
    """Each has a cutoff on one of the `days`. The price rises with time, as under inflation."""
    rng, ids = np.random.default_rng(seed), LOG["customer"].unique().sort()
    days = rng.choice(days, len(ids))
    cutoffs = [START + timedelta(days=int(day)) for day in days]
    price = days / 100 + rng.normal(0, 0.3, len(ids))
    return pl.DataFrame({"customer": ids, "as_of": cutoffs, "price": price})


@pytest.mark.parametrize(
    ("days", "time"),
    [(range(100, 300), "as_of"), (range(100, 300), None), ([200], None)],
    ids=["in time order", "shuffled", "one cutoff"],
)
def test_later_rows_are_older_without_a_notice_but_higher_prices_get_one(days, time):
    train = customers(days, seed=0)
    first = LOG.group_by("customer").agg(pl.min("ordered_at")).sort("customer")["ordered_at"]
    age = (train["as_of"] - first).dt.total_days().clip(0)
    model = SubsetEnsembleRegressor(
        features={"only": ["numbers", "dates", "event_times", "event_numbers"]},
        validation={"time": time},
        cv=2,
        learners=["linear"],
        sizes=[30],
        members=2,
        evaluations=10,
        n_jobs=1,
    ).fit(
        train, np.random.default_rng(2).normal(train["price"] + age / 30), events={"orders": EVENTS}
    )
    fitted, later = model.model_, customers([390], seed=1)

    def shifted(log):
        (matrix,) = fitted.bank.chunks(model.layout_.load(later, [log]).data)
        return {fitted.names[feature] for feature, _ in fitted.drift.shifts(matrix)}

    growing = {f"{name}(orders)" for name in ("age", "span", "moments", "last_time")}
    assert fitted.names.index("age(orders)") in fitted.drift.features
    assert shifted(LOG) & {"price", "days(as_of)", "month(as_of)", *growing} == {"price"}
    assert any("amount" in name for name in shifted(LOG.with_columns(pl.col("amount") * 10)))
