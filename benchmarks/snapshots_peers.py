"""AutoGluon on featuretools' features of the snapshots. `snapshots.py` runs this for each target.

    python benchmarks/snapshots_peers.py FOLDER any|sum SECONDS

The time limit is AutoGluon's alone: making the features is free.
"""

import sys
from pathlib import Path

import featuretools
import pandas as pd
from autogluon.tabular import TabularPredictor

KEY, TIME = "CustomerID", "InvoiceDate"


def features(home, rows):
    orders = pd.read_csv(home / "orders.csv", parse_dates=[TIME], dtype={"InvoiceNo": str})
    kinds = dict.fromkeys(["InvoiceNo", "StockCode", "Country"], "Categorical")
    tables = featuretools.EntitySet().add_dataframe(
        orders, "orders", "line", kinds, make_index=True, time_index=TIME
    )
    tables.normalize_dataframe("orders", "customers", KEY)
    usual = ["sum", "std", "max", "skew", "min", "mean", "count", "num_unique", "mode"]
    matrix, _ = featuretools.dfs(
        entityset=tables,
        target_dataframe_name="customers",
        cutoff_time=rows[[KEY, "cutoff"]].rename(columns={"cutoff": "time"}),
        include_cutoff_time=False,
        cutoff_time_in_index=True,
        agg_primitives=[*usual, "time_since_last", "time_since_first", "avg_time_between"],
    )
    return matrix.loc[list(zip(rows[KEY], rows["cutoff"], strict=True))].reset_index(drop=True)


def main(home, name, seconds):
    train, test = (
        pd.read_csv(home / f"{n}.csv", parse_dates=["cutoff"]) for n in ("train", "test")
    )
    stored = home / "featuretools.pkl"
    if not stored.exists():
        features(home, pd.concat([train, test], ignore_index=True)).to_pickle(stored)
    matrix = pd.read_pickle(stored)
    task, metric = ("binary", "roc_auc") if name == "any" else ("regression", "rmse")
    model = TabularPredictor("target", task, metric, path=str(home / f"peer-{name}"), verbosity=0)
    model.fit(matrix[: len(train)].assign(target=train["target"]), time_limit=seconds, num_cpus=1)
    new = matrix[len(train) :]
    scores = model.predict_proba(new)[1] if name == "any" else model.predict(new)
    scores.rename("prediction").to_csv(home / "scores.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
