"""Every statistic against a plain pandas computation, one row at a time."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from event_logs import MONDAY, dataset, produce, random_log

from covey.features.family import Column, Evidence

DAY = 86_400
WINDOWS = {"1 minute": 60, "1 hour": 3600, "1 day": DAY, "7 days": 7 * DAY}
HALF_LIFE = DAY
QUANTILES = {"min": 0, "q10": 0.1, "q25": 0.25, "median": 0.5, "q75": 0.75, "q90": 0.9, "max": 1}
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
CASES = [(0, False, None), (1, True, None), (2, True, 4)]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:numpy")


def over(top, bottom):
    return top / bottom if bottom else np.nan


def at(values, place):
    return values.iloc[place] if len(values) else np.nan


def of(subject, found):
    return {f"{name}({subject})": value for name, value in found.items()}


def distribution(values):
    found = dict(zip(QUANTILES, values.quantile(list(QUANTILES.values())), strict=True))
    offsets = values - values.mean()
    skewed = len(values) > 2 and values.nunique() > 1
    return found | {
        "mean": values.mean(),
        "sum": values.sum(min_count=1),
        "var": values.var(),
        "std": values.std(),
        "range": values.max() - values.min(),
        "variation": over(values.std(), values.mean()),
        "skew": (offsets**3).mean() / (offsets**2).mean() ** 1.5 if skewed else np.nan,
    }


def spread(values):
    counts = values.value_counts()
    shares = counts / counts.sum()
    return {
        "distinct": len(counts),
        "gini": 1 - (shares**2).sum(min_count=1),
        "entropy": -(shares * np.log(shares)).sum(min_count=1),
        "top_share": shares.max(),
        "once_share": (counts == 1).mean(),
        "events_per": counts.mean(),
        "blank_share": values.isna().mean(),
    }


def extent(own, moment):
    times = own.time.dropna()
    recency, age = moment - times.max(), moment - times.min()
    found = {
        "count": len(own),
        "first_time": times.min(),
        "last_time": times.max(),
        "recency": recency,
        "age": age,
        "span": times.max() - times.min(),
        "rate": over(len(times), age / 86_400),
        "repeat_rate": over(times.nunique() - 1, age / 86_400),
        "idle_share": over(recency, age),
        "overdue": recency / times.drop_duplicates().diff().mean(),
        "moments": times.nunique(),
        "simultaneous_share": (times.diff().dropna() == 0).mean(),
    }
    recent = {
        f"count(log, last {name})": (times >= moment - w).sum() for name, w in WINDOWS.items()
    }
    return of("log", found) | recent


def rhythm(times, moment, log):
    gaps = times.diff().dropna()
    found = of(f"gap({log})", distribution(gaps) | {"first": at(gaps, 0), "last": at(gaps, -1)})
    found[f"decayed_count({log})"] = (0.5 ** ((moment - times) / HALF_LIFE)).sum()
    for name, window in WINDOWS.items():
        sizes = (times.diff() >= window).cumsum().value_counts()
        within = [((times.values >= t) & (times.values < t + window)).sum() for t in times]
        crowds = {"peak": max(within, default=np.nan), "bursts": len(sizes) or np.nan}
        crowds |= {"burst_size": sizes.mean(), "longest_burst": sizes.max()}
        found |= of(f"{log}, {name}", crowds)
    return found


def calendar(times, log):
    stamps = pd.to_datetime(times + MONDAY, unit="s").dt
    turn = np.exp(2j * np.pi * (stamps.hour + 0.5) / 24).mean() if len(times) else np.nan * 1j
    circle = {"mean_cos": turn.real, "mean_sin": turn.imag, "focus": abs(turn)}
    found = of(f"hour({log})", spread(stamps.hour) | circle)
    found |= of(f"date({log})", spread(stamps.date)) | of(
        f"weekday({log})", spread(stamps.day_of_week)
    )
    for hour in range(0, 24, 3):
        found[f"share(hour({log}) = {hour}-{hour + 3})"] = stamps.hour.between(
            hour, hour + 2
        ).mean()
    names = stamps.day_name()
    return found | {f"share(weekday({log}) = {day})": (names == day).mean() for day in WEEKDAYS}


def number(own, column, moment, log):
    known = own.dropna(subset=["time", column])
    values, changes = known[column], known[column].diff().dropna()
    weights = 0.5 ** ((moment - known.time) / HALF_LIFE)
    found = distribution(own[column].dropna()) | {
        "zero_share": (own[column] == 0).mean(),
        "missing_share": own[column].isna().mean(),
        "first": at(values, 0),
        "last": at(values, -1),
        "recent_mean": values.tail(3).mean(),
        "decayed_mean": over((values * weights).sum(), weights.sum()),
        "decayed_sum": (values * weights).sum(min_count=1),
        "sum_rate": over(own[column].sum(min_count=1), (moment - own.time.min()) / 86_400),
        "change": at(values, -1) - at(values, 0),
        "last_change": at(changes, -1),
        "last_excess": at(values, -1) - own[column].mean(),
        "mean_step": changes.abs().mean(),
        "rise_share": (changes > 0).mean(),
        "max_position": values.argmax() / len(changes) if len(changes) else np.nan,
        "trend": np.polyfit(known.time / 86_400, values, 1)[0]
        if known.time.nunique() > 1
        else np.nan,
    }
    found = of(f"{log}.{column}", found)
    for name, window in WINDOWS.items():
        recent = values[known.time >= moment - window].sum() if len(own) else np.nan
        found[f"sum({log}.{column}, last {name})"] = recent
    return found


def category(own, column, every, log):
    ordered = own.dropna(subset=["time", column])[column]
    found = spread(own[column]) | {
        "switch_rate": (ordered != ordered.shift())[1:].mean(),
        "last_share": (ordered == at(ordered, -1)).mean(),
    }
    found = of(f"{log}.{column}", found)
    shares = own[column].value_counts(normalize=True)
    sums = own.groupby(column)[["amount", "size"]].sum().to_dict()
    absent = 0 if len(own) else np.nan
    for value in every:
        found[f"share({log}.{column} = {value})"] = shares.get(value, absent)
        for name, totals in sums.items():
            found[f"sum({log}.{name} where {column} = {value})"] = totals.get(value, absent)
    other = "shop" if column == "item" else "item"
    within = own.dropna(subset=[column, other]).groupby(other)[column].nunique()
    return found | of(f"distinct({log}.{column}) per {other}", within.agg(["mean", "max"]))


def context(own, visible, column, log):
    own = own.dropna(subset=column)
    groups = visible.groupby(column).agg(
        events=("key", "size"), keys=("key", "nunique"), start=("time", "min"), end=("time", "max")
    )
    held = groups.loc[own[column].unique()]
    others = held["keys"] - 1
    timed = own.dropna(subset="time").join(groups, on=column)
    held_timed = len(held) if len(timed) else 0
    found = {
        "popularity": np.log(held.events).mean(),
        "others": others.mean(),
        "fewest_others": others.min(),
        "most_others": others.max(),
        "exclusive_share": (others == 0).mean(),
        "dominance": (own[column].value_counts() / held.events).mean(),
        "opened_share": over(timed[timed.time == timed.start][column].nunique(), held_timed),
        "closed_share": over(timed[timed.time == timed.end][column].nunique(), held_timed),
        "progress": ((timed.time - timed.start) / (timed.end - timed.start)).fillna(0).mean(),
        "time_left": (timed.end - timed.time).mean(),
    }
    pairs = timed.reset_index().merge(visible, on=column, suffixes=("", "_other"))
    earlier = pairs[pairs.time_other < pairs.time]
    rivals = earlier[earlier.key_other != earlier.key]
    delays = (rivals.time - rivals.time_other).groupby(rivals["index"]).min()
    name = f"{log}.{column}"
    position = {f"mean(position({name}))": over(len(earlier), len(timed))}
    return of(name, found) | of(f"delay({name})", distribution(delays)) | position


def in_seconds(frame):
    seconds = {
        name: frame[name].dt.epoch("s") - MONDAY for name in {"time", "cutoff"} & {*frame.columns}
    }
    return frame.with_columns(**seconds).to_pandas()


@cache
def case(seed, cutoffs, depth):
    """Return what the families yield, each row's expected features, and each row's events."""
    rows, events = random_log(seed, cutoffs)
    items = produce(dataset(rows, events), depth=depth)
    rows, events = in_seconds(rows), in_seconds(events).sort_values("time", kind="stable")
    log = f"log[-{depth}:]" if depth else "log"
    expected, histories = [], []
    for row in rows.itertuples():
        visible = events[events.time < row.cutoff] if cutoffs else events
        moment = row.cutoff if cutoffs else events.time[events.key.isin(rows.key)].max()
        own = visible[visible.key == row.key]
        found = extent(own, moment)
        own = own.tail(depth or len(own))
        found |= rhythm(own.time.dropna(), moment, log) | calendar(own.time.dropna(), log)
        for column in ("amount", "size"):
            found |= number(own, column, moment, log)
        for top, bottom in [("amount", "size"), ("size", "amount")]:
            sums = (own[name].sum(min_count=1) for name in (top, bottom))
            found[f"ratio({log}.{top}, {log}.{bottom})"] = over(*sums)
        for column in ("shop", "item"):
            found |= category(own, column, events[column].dropna().unique(), log)
            found |= context(own, visible, column, log)
        expected.append(found)
        histories.append(own)
    return items, pd.DataFrame(expected, dtype=float), histories


@pytest.mark.parametrize(("seed", "cutoffs", "depth"), CASES)
def test_every_statistic_matches_pandas(seed, cutoffs, depth):
    items, expected, _ = case(seed, cutoffs, depth)
    columns = [item for item in items if isinstance(item, Column) and item.name[:3] != "svd"]
    assert len(columns) > 150
    for column in columns:
        np.testing.assert_allclose(
            column.values, expected[column.name], rtol=1e-7, atol=1e-9, err_msg=column.name
        )
        assert "{" not in column.description


def evidence(items, name):
    return next(item for item in items if isinstance(item, Evidence) and item.name == name)


@pytest.mark.parametrize(("seed", "cutoffs", "depth"), CASES[:2])
def test_evidence_holds_each_row_s_values(seed, cutoffs, depth):
    items, _, histories = case(seed, cutoffs, depth)
    terms = evidence(items, "blacklist(log.item)").terms
    assert set(terms) == set(pd.concat(histories)["item"].dropna())

    def by_value(measure):
        return np.array([measure(own).reindex(terms).fillna(0) for own in histories], float)

    shares = by_value(lambda own: own["item"].value_counts(normalize=True))
    latest = by_value(
        lambda own: own.dropna(subset=["time", "item"])["item"].tail(1).value_counts()
    )
    sums = by_value(lambda own: own.groupby("item")["size"].sum())
    for name, matrix in {
        "blacklist(log.item)": shares,
        "target_max(log.item)": shares,
        "score(log.item)": np.sqrt(shares),
        "target_mean(last(log.item))": latest,
    }.items():
        np.testing.assert_allclose(evidence(items, name).matrix.toarray(), matrix, err_msg=name)
    amounts = evidence(items, "score(log.size by item)").matrix.toarray()
    np.testing.assert_array_equal(np.argsort(amounts, stable=True), np.argsort(sums, stable=True))

    sets = [frozenset(own.shop.dropna()) for own in histories]
    matrix = evidence(items, "target_mean(set(log.shop))").matrix
    assert (matrix @ matrix.T).toarray().tolist() == [[a == b for a in sets] for b in sets]


def test_components_are_those_of_an_exact_svd():
    items, _, histories = case(*CASES[0])
    # The last three rows repeat earlier keys.
    shares = pd.DataFrame([own["item"].value_counts(normalize=True) for own in histories]).fillna(0)
    roots = np.sqrt(shares.loc[:, (shares > 0).sum() > 1].to_numpy())
    exact = roots @ np.linalg.svd(roots[:-3])[2][:6].T
    found = [
        item.values for item in items if re.match(r"svd\d\(log.item", getattr(item, "name", ""))
    ]
    np.testing.assert_allclose(np.abs(np.nan_to_num(found)).T, np.abs(exact), atol=1e-6)


@pytest.mark.parametrize(("seed", "cutoffs", "depth"), CASES[:2])
def test_a_row_s_own_columns_are_compared_with_its_events(seed, cutoffs, depth):
    rows, events = random_log(seed, cutoffs)
    main = random_log(seed + 20)[1].head(len(rows)).select("shop", "amount")
    data = replace(
        dataset(rows, events), frame=main, kinds={"shop": "category", "amount": "number"}
    )
    found = {item.name: item.values for item in produce(data) if isinstance(item, Column)}
    _, expected, histories = case(seed, cutoffs, depth)
    moments = expected["last_time(log)"] + expected["recency(log)"]
    for row, (own, (shop, amount)) in enumerate(
        zip(histories, main.to_pandas().values, strict=True)
    ):
        same, excess = own[own.shop == shop], amount - own.amount.mean()
        for name, value in {
            "count(log, same shop)": len(same),
            "share(log, same shop)": over(len(same), len(own)),
            "recency(log, same shop)": moments[row] - same.time.max(),
            "excess(amount, log.amount)": excess,
            "z_score(amount, log.amount)": over(excess, own.amount.std()),
            "relative(amount, log.amount)": over(amount, own.amount.dropna().median()),
        }.items():
            assert found[name][row] == pytest.approx(value, nan_ok=True), name
