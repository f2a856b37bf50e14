"""The peers' side of the event benchmarks. This file runs in its own environment:

    python benchmarks/events_peers.py bank TASK_FOLDER OUT.csv    # writes featuretools' features
    python benchmarks/events_peers.py getml FOLDER                # prints seconds and features

FOLDER holds generated `train.csv` and `bids.csv`.
"""

import json
import socket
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


def fastprop(folder):
    """Time getML's reading and transforming, and leave its fitting out."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("getML's engine listens on every interface. Run it where there is only loopback.")
    import getml

    getml.engine.launch(launch_browser=False, home_directory=folder, project_directory=folder)
    try:
        getml.engine.set_project("bids")
        started = time.perf_counter()
        roles = {"join_key": ["bidder_id"], "target": ["outcome"]}
        bidders = getml.DataFrame.from_csv(str(folder / "train.csv"), "bidders", roles=roles)
        roles = {"join_key": ["bidder_id"], "numerical": ["time"], "categorical": CATEGORIES}
        bids = getml.DataFrame.from_csv(str(folder / "bids.csv"), "bids", roles=roles)
        reading = time.perf_counter() - started
        schema = getml.data.StarSchema(train=bidders, alias="bidders")
        schema.join(bids, on="bidder_id", alias="bids")
        learner = getml.feature_learning.FastProp(loss_function="CrossEntropyLoss")
        pipeline = getml.Pipeline(data_model=schema.data_model, feature_learners=[learner])
        pipeline.fit(schema.train, check=False)
        started = time.perf_counter()
        features = pipeline.transform(schema.train).shape[1]
        return reading + time.perf_counter() - started, features
    finally:
        getml.engine.shutdown()


if __name__ == "__main__":
    job = {"bank": bank, "getml": fastprop}[sys.argv[1]]
    print(f"\n{json.dumps(job(*map(Path, sys.argv[2:])))}")
