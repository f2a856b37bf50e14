"""Prediction over time: accuracy on a real log's last 90 days.

    python benchmarks/snapshots.py DATA_FOLDER --peers PYTHON

DATA_FOLDER holds `retail_log.csv`, invoice lines of UCI's "Online Retail". PYTHON is the
interpreter of an environment with AutoGluon and featuretools.
"""

import argparse
import json
import tempfile
from datetime import timedelta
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        accuracy(options.data, Path(folder), options.peers, options.seconds, options.seed)
