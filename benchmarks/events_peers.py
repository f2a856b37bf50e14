"""featuretools' side of the event benchmarks. This file runs in its own environment:

    python benchmarks/events_peers.py bank TASK_FOLDER OUT.csv    # writes its features
    python benchmarks/events_peers.py speed FOLDER                # prints seconds and features

FOLDER holds generated `train.csv` and `bids.csv`.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd

CATEGORIES = ["auction", "merchandise", "device", "country", "ip", "url"]


def bank(folder, out):
    from peers import _with_featuretools
    from tasks import Task

    task = Task.open(folder)
    ids = pd.read_csv(folder / "table.csv", usecols=[task.id])
    _with_featuretools(task, ids, ids[:0])[0].drop(columns=task.id).to_csv(out, index=False)


def speed(folder):
    """Time the reading and the default aggregates."""
    import featuretools

    started = time.perf_counter()
    bidders, bids = pd.read_csv(folder / "train.csv"), pd.read_csv(folder / "bids.csv")
    tables = featuretools.EntitySet()
    tables.add_dataframe(bidders[["bidder_id"]].copy(), "bidders", index="bidder_id")
    kinds = dict.fromkeys(CATEGORIES, "Categorical")
    tables.add_dataframe(bids, "bids", index="bid_id", logical_types=kinds)
    tables.add_relationship("bidders", "bidder_id", "bids", "bidder_id")
    features = featuretools.dfs(entityset=tables, target_dataframe_name="bidders")[0].shape[1]
    return time.perf_counter() - started, features


if __name__ == "__main__":
    job = {"bank": bank, "speed": speed}[sys.argv[1]]
    print(f"\n{json.dumps(job(*map(Path, sys.argv[2:])))}")
