"""Invented features, against plain computations in pandas."""

import numpy as np
import pandas as pd
import pytest

from covey.features.cv.crossfit import Blocks
from covey.features.family import Memory
from covey.features.invented.evaluating import CrossFitter, Evaluator
from covey.features.invented.expressions import STATISTICS, name_of
from covey.features.invented.sources import Sources, all_sources
from covey.features.settings import FeatureSettings
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec
from covey.features.target import Target

ROWS = 40


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {"who": [f"p{n}" for n in range(ROWS)], "as_of": rng.uniform(300, 900, ROWS)}
    )
    events = pd.DataFrame(
        {
            "who": people["who"].to_numpy()[rng.integers(ROWS - 2, size=900)],
            "time": rng.permutation(1000)[:900] + 0.5,
            "kind": rng.choice(["buy", "view", "call"], 900),
            "shop": rng.choice(list("abcdefg"), 900),
            "amount": np.where(rng.random(900) < 0.1, np.nan, rng.normal(50, 20, 900).round(1)),
        }
    )
    spec = EventSpec(path=events, name="log", key="who", time="time", cutoff="as_of")
    data = load_training(DataSpec(train=people), [spec], labels=rng.random(ROWS)).data
    sources = all_sources(data, Memory(FeatureSettings()))
    return people, events.sort_values("time"), Evaluator(sources, slice(None), ROWS, {}.__getitem__)


def by_hand(own, walked, statistic, as_of):
    if statistic == "distinct":
        return own["shop"].nunique()
    if statistic in ("count", "sum"):
        return len(own) if statistic == "count" else own["amount"].sum()
    if statistic == "share":
        return len(own) / walked if walked else np.nan
    if len(own) < (2 if statistic in ("mean_gap", "std", "change", "trend") else 1):
        return np.nan
    amounts, times = own["amount"], own["time"]
    return {
        "recency": lambda: as_of - times.iloc[-1],
        "mean_gap": lambda: times.diff().mean(),
        "last": lambda: amounts.iloc[-1],
        "first": lambda: amounts.iloc[0],
        "change": lambda: amounts.iloc[-1] - amounts.iloc[0],
        "trend": lambda: np.polyfit(times, amounts, 1)[0],
    }.get(statistic, lambda: amounts.agg(statistic))()


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize(
    ("where", "window"),
    [(None, None), (("kind", "=", "buy"), ("200", 200.0)), (("amount", ">", 45.0), 3)],
)
def test_event_statistics_see_the_filtered_events_before_the_cutoff(log, statistic, where, window):
    people, events, evaluator = log
    of_events = statistic in ("count", "share", "recency", "mean_gap")
    column = None if of_events else "shop" if statistic == "distinct" else "amount"
    expected = []
    for who, as_of in people.itertuples(index=False):
        start = as_of - window[1] if isinstance(window, tuple) else 0
        seen = events[(events["who"] == who) & events["time"].between(start, as_of, "left")]
        own = (
            seen.query(f"{where[0]} {where[1].replace('=', '==')} {where[2]!r}") if where else seen
        )
        own = own.dropna(subset=[column] if column else [])
        if isinstance(window, int) and len(own) >= window:
            own = own.tail(window)
            seen = seen[seen["time"] >= own["time"].iloc[0]]
        expected.append(by_hand(own, len(seen), statistic, as_of))
    found = evaluator.values(("event", "log", statistic, column, where, window))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("forward", "hidden"), [(False, None), (False, 2), (True, None)])
def test_a_cross_learns_from_the_blocks_that_it_may_see(forward, hidden):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.integers(4, size=(120, 3)), columns=["a", "b", "block"])
    table["y"] = rng.normal(size=120)
    sources = Sources({name: table[name].to_numpy() for name in "ab"})
    evaluator = Evaluator(sources, slice(None), 120, {}.__getitem__)
    target = Target("regression", table["y"].to_numpy(), np.ones(120), [])
    fitter = CrossFitter(evaluator, target, Blocks(table["block"].to_numpy(), forward), hidden)

    def expected(row, seen):
        cell = seen[(seen["a"] == row.a) & (seen["b"] == row.b)]
        mean = (cell["y"] - seen["y"].mean()).sum() / (len(cell) + 1)
        return mean, len(cell) * 120 / max(1, len(seen))

    def seen_by(block):
        blocks = table["block"]
        return table[blocks < block if forward else ~blocks.isin([block, hidden])]

    crosses = ("target_mean", ("a", "b"), 0), ("frequency", ("a", "b"))
    trained = [expected(row, seen_by(row.block)) for row in table.itertuples()]
    np.testing.assert_allclose(np.transpose([*map(fitter.values, crosses)]), trained, atol=1e-5)
    new = [evaluator.new_values(cross, fitter.state(cross)) for cross in crosses]
    whole = [expected(row, table) for row in table.itertuples()]
    np.testing.assert_allclose(np.transpose(new), whole, atol=1e-5)
    unseen = Evaluator(Sources({"a": np.array([-1]), "b": np.array([0])}), slice(None), 1, None)
    assert [unseen.new_values(cross, fitter.state(cross))[0] for cross in crosses] == [0, 0]


def test_names_keep_the_order_of_operations():
    a, ratio, gap = (("feature", name) for name in ("a", "b / c", "mean(d - e)"))
    assert name_of(("/", ("-", a, gap), ratio), []) == "(a - mean(d - e)) / (b / c)"
    last = "event", "log", "last", "value", ("test", "=", "pulse"), 3
    assert name_of(last, []) == "last(log.value where test = pulse, last 3 events)"
