"""A shop's log, and labels for it that are worked out one row at a time."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

START = datetime(2023, 1, 1)


def orders(customers=60, days=200, seed=0):
    """Some customers order often and some seldom. Many orders fall exactly on a midnight."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(customers), 1 + random.poisson(random.gamma(1, 8, customers)))
    hours = 12 * random.integers(2 * days, size=len(who))
    return pl.DataFrame(
        {
            "customer": who + 100,
            "ordered_at": [START + timedelta(hours=int(hour)) for hour in hours],
            "amount": random.gamma(2, 10, len(who)).round(2),
            "status": random.choice(["paid", "returned"], len(who), p=[0.7, 0.3]),
        }
    ).sort("ordered_at", maintain_order=True)


def windows(log, cutoffs, horizon, active=None):
    """For each active customer and cutoff, the orders in the window that follows."""
    found, events = {}, log.to_dicts()
    for cutoff in cutoffs:
        past = [e for e in events if e["ordered_at"] < cutoff]
        recent = [e for e in past if active is None or e["ordered_at"] >= cutoff - active]
        later = [e for e in events if cutoff <= e["ordered_at"] < cutoff + horizon]
        for customer in {event["customer"] for event in recent}:
            found[customer, cutoff] = [e for e in later if e["customer"] == customer]
    return found
