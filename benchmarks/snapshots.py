"""Prediction over time: accuracy on a real log's last 90 days, and the cost of a large log.

    python benchmarks/snapshots.py accuracy DATA_FOLDER --peers PYTHON
    python benchmarks/snapshots.py scale

DATA_FOLDER holds `retail_log.csv`, invoice lines of UCI's "Online Retail". PYTHON is the
interpreter of an environment with AutoGluon and featuretools.
"""

import argparse
import json
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from commands import COVEY, ONE_CORE, measure
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from covey.features import make_snapshots

KEY, TIME, HORIZON = "CustomerID", "InvoiceDate", timedelta(days=90)
TARGETS = {"any": "any(orders)", "sum": "sum(orders.spend)"}


def accuracy(data, home, peers, seconds, seed):
    log = pl.read_csv(data / "retail_log.csv", try_parse_dates=True, infer_schema_length=None)
    log = log.with_columns(spend=pl.col("Quantity") * pl.col("UnitPrice"))
    cutoff = log[TIME].dt.truncate("1d").max() - HORIZON
    past = log.filter(pl.col(TIME) < cutoff)
    future = log.filter(pl.col(TIME).is_between(cutoff, cutoff + HORIZON, "left"))
    past.write_csv(home / "orders.csv")
    truth = past.select(KEY).unique().sort(KEY).with_columns(cutoff=cutoff)
    totals = future.group_by(KEY).agg(any=1, sum=pl.sum("spend"))
    truth = truth.join(totals, KEY, "left", maintain_order="left").fill_null(0)
    truth[KEY, "cutoff"].write_csv(home / "test.csv")
    for name, target in TARGETS.items():
        score = roc_auc_score if name == "any" else root_mean_squared_error
        flags = "--target", target, "--horizon", "90d", "--key", KEY, "--time", f"{seconds}s"
        study, out = home / name, home / "scores.csv"
        measure(
            COVEY, "run", home / "orders.csv", *flags, "--seed", seed, "--jobs", 1, "--out", study
        )
        measure(COVEY, "predict", study, "--at", cutoff.date(), "--out", out)
        status = json.loads(measure(COVEY, "status", study, "--json").printed)
        rows = make_snapshots(past, target, "90d", key=KEY, time=TIME)
        predictions = {
            "covey": pl.read_csv(out).sort(KEY)["prediction"],
            "linear": linear(past, rows, truth, name == "any"),
            "linear, logarithms": linear(past, rows, truth, name == "any", np.arcsinh),
        }
        if peers:
            rows.write_csv(home / "train.csv")
            script = Path(__file__).with_name("snapshots_peers.py")
            measure(peers, script, home, name, seconds, **ONE_CORE)
            predictions["AutoGluon"] = pl.read_csv(out)["prediction"]
        scores = {who: score(truth[name], found) for who, found in predictions.items()}
        print(target, {key: status[key] for key in ("metric", "estimate", "interval")}, scores)


def linear(log, train, test, is_binary, scale=np.asarray):
    """Recency, frequency and spend in a linear model."""

    def features(rows):
        seen = rows.with_row_index().join(log, KEY).filter(pl.col(TIME) < pl.col("cutoff"))
        recency = (pl.col("cutoff") - pl.col(TIME)).min().dt.total_hours() / 24
        found = seen.group_by("index").agg(recency, pl.n_unique("InvoiceNo"), pl.sum("spend"))
        return scale(found.sort("index").drop("index").to_numpy())

    model = LogisticRegression(max_iter=2000) if is_binary else LinearRegression()
    model.fit(features(train), train["target"])
    return model.decision_function(features(test)) if is_binary else model.predict(features(test))


def scale(home, sizes, seconds):
    """Seventy events an entity, over a span that makes 12 monthly cutoffs."""
    for events in sizes:
        random, entities = np.random.default_rng(0), events // 70
        weights = random.gamma(0.7, size=entities)
        offsets = random.integers(400 * 86_400, size=events) * 10**6
        log = {
            "customer": random.choice(entities, events, p=weights / weights.sum()),
            "ordered_at": np.datetime64(datetime(2023, 1, 1), "us") + np.sort(offsets),
            "amount": random.gamma(2, 20, events).round(2),
            "shop": pl.Series([f"shop {c}" for c in "abcdefgh"])[random.integers(8, size=events)],
        }
        pl.DataFrame(log).write_csv(home / "orders.csv")
        del log, offsets
        (home / "study.toml").write_text(
            'events = [{ path = "orders.csv", key = "customer", time = "ordered_at" }]\n'
            'snapshots = { target = "any(orders)", horizon = "30d", every = "30d" }\n'
        )
        budget = "--time", f"{seconds}s", "--jobs", 1, "--out", home / f"study-{events}"
        run = measure(COVEY, "run", home / "study.toml", *budget)
        print(next(line for line in run.printed.splitlines() if "cutoffs" in line))
        print(f"{events:,} events: {run.seconds:.0f} s, {run.gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["accuracy", "scale"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--events", type=int, nargs="+", default=[700_000, 7_000_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.job == "scale":
            scale(Path(folder), options.events, options.seconds)
        else:
            accuracy(options.data, Path(folder), options.peers, options.seconds, options.seed)
