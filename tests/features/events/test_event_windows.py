"""The windows' lengths and names, and the unit of rates."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from covey.features.events.scales import Scales, fit_scales
from covey.features.settings import EventOptions

HOURLY = pl.datetime_range(datetime(2020, 1, 1), datetime(2022, 1, 1), "1h", eager=True)
YEARLY = pl.Series([datetime(1990, 1, 1) + timedelta(days=366 * n) for n in range(30)])


@pytest.mark.parametrize(
    ("times", "options", "names"),
    [
        (HOURLY, {"horizon": "90d"}, "1 day, 7 days, 30 days, 90 days, 180 days, 365 days"),
        (HOURLY, {"horizon": "90d", "windows": ["2w", "36h"]}, "36 hours, 14 days"),
        (YEARLY, {}, "365 days, 3 years, 10 years"),
        (pl.Series("day", range(400)), {}, "1 day, 7 days, 30 days, 90 days"),
        (pl.Series("week_no", range(60)), {"horizon": 4}, "1 week, 4 weeks, 10 weeks, 20 weeks"),
        (pl.Series("t", np.arange(3201) * 1e5), {}, "320000, 3.2 million, 32 million, 96 million"),
    ],
)
def test_windows_read_naturally(times, options, names):
    assert ", ".join(fit_scales(times, EventOptions(**options)).windows) == names


@pytest.mark.parametrize(
    ("name", "cycle", "day"), [("t", 30.4, None), ("day", 50, None), ("t", 24, 24)]
)
def test_a_cycle_of_days_is_not_taken_for_a_day(name, cycle, day):
    steps = np.arange(1000)
    counts = np.random.default_rng(0).poisson(20 + 15 * np.sin(2 * np.pi * steps / cycle))
    assert fit_scales(pl.Series(name, np.repeat(steps, counts))).day == day


def test_scales_that_were_stored_with_no_rate_unit_keep_rates_per_second():
    scales = fit_scales(HOURLY)
    assert (scales.rate_unit, Scales(*scales[:9]).rate_unit) == (86_400, 1)
