from datetime import datetime, timedelta

import numpy as np
import pytest
from column_banks import build, correlation
from numpy.testing import assert_allclose, assert_array_equal

from covey.features.errors import InputError

PARTS = {
    "hour": lambda time: time.hour,
    "minute": lambda time: time.minute,
    "weekday": lambda time: time.weekday(),
    "weekend": lambda time: time.weekday() >= 5,
    "day_of_month": lambda time: time.day,
    "month": lambda time: time.month,
    "day_of_year": lambda time: time.timetuple().tm_yday,
    "sin_day": lambda time: np.sin((time.hour + time.minute / 60) * np.pi / 12),
}


def random_times(start, days, count=300, seed=0):
    minutes = np.random.default_rng(seed).integers(0, days * 1440, count)
    return [start + timedelta(minutes=int(minute)) for minute in minutes]


def test_parts_agree_with_the_calendar_on_both_sides_of_1970():
    times = random_times(datetime(1965, 1, 1), 4000)
    built = build({"t": [*times, None]}, "dates")
    for part, read in PARTS.items():
        assert_allclose(built[f"{part}(t)"], [*map(read, times), np.nan], atol=1e-6)


def test_time_since_a_moment_and_between_dates():
    opened = [datetime(2020, 1, 2), datetime(2020, 3, 1, 12)]
    columns = {"opened": opened, "closed": [datetime(2020, 1, 9), datetime(2020, 3, 2)]}
    assert build(columns, "dates")["days(opened)"].tolist() == [0, 59.5]
    built = build(columns, "dates", moment=datetime(2020, 1, 1).date())
    assert built["days(opened)"].tolist() == [1, 60.5]
    assert built["days(closed - opened)"].tolist() == [7, 0.5]


def test_time_order_leaves_the_clock_cycles_that_have_come_round_and_differences():
    times = random_times(datetime(2024, 1, 1), 60)
    columns = {"t": times, "joined": random_times(datetime(2020, 1, 1), 900, seed=1)}
    built = build(columns, "dates", labels=np.arange(300), clock="t")
    assert {"days(t)", "weekday(t)", "month(joined)", "days(joined - t)"} <= set(built.features)
    absolute = {"days(joined)", "month(t)", "day_of_year(t)", "target_mean(date(t))"}
    assert not absolute & set(built.features)


def test_target_means_by_day_and_by_hour_of_the_week():
    times = random_times(datetime(2024, 1, 1), 28, 3000)
    rush = [time.weekday() < 5 and time.hour == 8 for time in times]
    storm = [time.day == 17 for time in times]
    built = build({"t": times}, "dates", labels=np.add(rush, storm, dtype=float))
    assert correlation(built["target_mean(hour_of_week(t))"], rush) > 0.8
    assert correlation(built["target_mean(date(t))"], storm) > 0.9


def test_days_to_and_from_holidays_in_later_years_too():
    times = [datetime(2023, 7, 1), datetime(2023, 7, 4, 18), datetime(2023, 12, 27), None]
    built = build({"t": times}, "holidays")
    assert_array_equal(built["days_to_holiday(t)"], [3, 0, 5, np.nan])
    assert_array_equal(built["days_from_holiday(t)"], [12, 0, 2, np.nan])
    assert built.new({"t": [datetime(2030, 12, 23)]})["days_to_holiday(t)"] == 2
    assert build({"t": times}, "holidays", country="FR")["days_to_holiday(t)"][0] == 13


def test_an_unknown_country_is_refused():
    with pytest.raises(InputError, match=r"country is 'Narnia'.*ISO 3166"):
        build({"t": [datetime(2023, 7, 1)]}, "holidays", country="Narnia")


def test_placeholder_dates_at_the_ends_of_the_calendar_work():
    built = build({"t": [datetime.min, datetime(2023, 7, 1), datetime(9999, 12, 31)]})
    assert built["month(t)"].tolist() == [1, 7, 12]
    assert built["days_to_holiday(t)"][1] == 3
